//! Writes JSON as block-style YAML 1.1, which is how cloud-init reads it. The emitter
//! is a port of libyaml's, so the text is the one that Heat makes.

use cresset_sdk::{Error, Result, Value};
use libyaml_safer::{Emitter, Encoding, Event, MappingStyle, ScalarStyle, SequenceStyle};
use regex_lite::Regex;

/// The unquoted scalars that YAML 1.1 does not read as text.
const NOT_TEXT: &str = r"(?x) ^(?:
    | ~ | << | =
    | null|Null|NULL | yes|Yes|YES | no|No|NO | on|On|ON | off|Off|OFF
    | true|True|TRUE | false|False|FALSE
    | [-+]? (?: 0b[01_]+ | 0x[0-9a-fA-F_]+ | 0[0-7_]* | [1-9][0-9_]* (?: :[0-5]?[0-9] )* )
    | (?: [-+]? [0-9][0-9_]* \.[0-9_]* | \.[0-9][0-9_]* ) (?: [eE][-+][0-9]+ )?
    | [-+]? [0-9][0-9_]* (?: :[0-5]?[0-9] )+ \.[0-9_]*
    | [-+]? \.(?: inf|Inf|INF ) | \.(?: nan|NaN|NAN )
    | \d{4}-\d\d-\d\d
    | \d{4}-\d\d?-\d\d? (?: [Tt] | \s+ ) \d\d?:\d\d:\d\d .*
)$";

/// A document with its keys sorted. Its depth is bounded by the host's limit on JSON.
pub fn document(value: &Value) -> Result<String> {
    let failed = |error: &dyn std::fmt::Display| Error::failed(format!("writing YAML: {error}"));
    let not_text = Regex::new(NOT_TEXT).map_err(|error| failed(&error))?;
    let mut events =
        vec![Event::stream_start(Encoding::Utf8), Event::document_start(None, &[], true)];
    add(value, &not_text, &mut events);
    events.extend([Event::document_end(true), Event::stream_end()]);

    let mut text = Vec::new();
    let mut emitter = Emitter::new();
    emitter.set_output_string(&mut text);
    events.into_iter().try_for_each(|event| emitter.emit(event)).map_err(|error| failed(&error))?;
    drop(emitter);
    String::from_utf8(text).map_err(|error| failed(&error))
}

fn add(value: &Value, not_text: &Regex, events: &mut Vec<Event>) {
    let scalar = |text: &str, may_be_plain| {
        Event::scalar(None, None, text, may_be_plain, true, ScalarStyle::Plain)
    };
    match value {
        Value::Object(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            entries.sort_by_key(|(key, _)| *key);
            events.push(Event::mapping_start(None, None, true, MappingStyle::Block));
            for (key, value) in entries {
                events.push(scalar(key, !not_text.is_match(key)));
                add(value, not_text, events);
            }
            events.push(Event::mapping_end());
        }
        Value::Array(items) => {
            events.push(Event::sequence_start(None, None, true, SequenceStyle::Block));
            items.iter().for_each(|item| add(item, not_text, events));
            events.push(Event::sequence_end());
        }
        Value::String(text) => events.push(scalar(text, !not_text.is_match(text))),
        Value::Number(number) => events.push(scalar(&with_point(&number.to_string()), true)),
        other => events.push(scalar(&other.to_string(), true)),
    }
}

/// YAML 1.1 takes an exponent only after a point, and with a sign.
fn with_point(number: &str) -> String {
    let Some((digits, exponent)) = number.split_once('e') else { return number.to_owned() };
    let point = if digits.contains('.') { "" } else { ".0" };
    let sign = if exponent.starts_with(['-', '+']) { "" } else { "+" };
    format!("{digits}{point}e{sign}{exponent}")
}

#[cfg(test)]
mod tests {
    use cresset_sdk::json;

    use super::*;

    #[test]
    fn lists_and_maps_nest_in_block_style() {
        let value = json!({"users": [{"name": "a", "groups": ["x", []]}], "b": {"c": null}});
        let expected = "b:\n  c: null\nusers:\n- groups:\n  - x\n  - []\n  name: a\n";
        assert_eq!(document(&value).unwrap(), expected);
    }

    #[test]
    fn texts_that_look_like_something_else_are_quoted() {
        let value = json!(["0644", "no", "a: b", "2001-01-01", "", "10.0.0.1", "é\n", 1e21]);
        let expected = "- '0644'\n- 'no'\n- 'a: b'\n- '2001-01-01'\n- ''\n- 10.0.0.1\n- \"\\xE9\\n\"\n- 1.0e+21\n";
        assert_eq!(document(&value).unwrap(), expected);
    }
}
