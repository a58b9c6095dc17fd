//! Whatever the text, the parser and the evaluator give a result or a diagnostic.

#![allow(clippy::unwrap_used)]

use std::collections::BTreeMap;
use std::sync::Arc;

use cresset_contract::TypeManifest;
use cresset_template::{
    Blueprint, Environment, Inputs, Library, Limits, Lookup, NothingKnown, Scope, Template, decode,
    parse_value,
};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

const FUNCTIONS: &str = "get_param get_attr get_resource get_file list_join str_replace \
    str_replace_strict str_replace_vstrict str_split repeat digest map_merge map_replace filter \
    list_concat list_concat_unique contains make_url yaql if equals not and or resource_facade Ref \
    Fn::Join Fn::Select Fn::Split Fn::Replace Fn::Base64 Fn::GetAZs Fn::GetAtt Fn::FindInMap Fn::If \
    Fn::MemberListToMap Fn::Equals Fn::Not Fn::And";
const KEYS: &str = "template params for_each permutations expression data keys values host port \
    query a é";
const WORDS: [&str; 16] = [
    "", "a", "é", ",", "p", "j", "r", "c", "f", "md5", "-1", "0", "[1]", "$.data", "🔥x",
    "metadata",
];
const YAML_PIECES: [&str; 34] = [
    "\n",
    "\r\n",
    "  ",
    "\t",
    "- ",
    ": ",
    "? ",
    ",",
    "[",
    "]",
    "{",
    "}",
    "'",
    "\"",
    "\\",
    "#",
    "&a ",
    "*a",
    "<<",
    "!!int ",
    "!!binary ",
    "!x ",
    "|",
    ">-",
    "---",
    "%YAML 1.1",
    "a",
    "é",
    "🔥",
    "0x",
    "1:30",
    "1e9999",
    "\u{feff}",
    "\0",
];
const YAQL_PIECES: &str = "$ $.data $1 1 -1 0 9223372036854775807 1.5 'é' '' null true [ ] ( ) { } , . ?. \
    + - * / mod = < in and not -> => =~ [1,2] {a=>1} let(x=>1) $x range( .select( .where( .len() \
    .substring( .split( .skip( .take( .slice( .splitAt( .insert( .delete( .replace( .indexOf( .join( \
    .orderBy( .groupBy( .aggregate( .toDict( .flatten() .repeat( .cycle() pow( round( int( hex( \
    shiftBitsLeft( regex( .search( .matches( switch( dict( set( sequence( .sum() .max() .zip(";

fn words(list: &'static str) -> impl Strategy<Value = &'static str> {
    select(Vec::from_iter(list.split_whitespace()))
}

fn expression() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        1 => Just(Value::Null),
        1 => any::<bool>().prop_map(Value::from),
        2 => select(vec![0, 1, -1, 2, i64::MAX, i64::MIN]).prop_map(Value::from),
        1 => select(vec![0.5, -0.0, 1e300]).prop_map(Value::from),
        8 => select(&WORDS[..]).prop_map(Value::from),
    ];
    leaf.prop_recursive(5, 40, 4, |inner| {
        prop_oneof![
            3 => vec(inner.clone(), 0..4).prop_map(Value::from),
            2 => vec((words(KEYS), inner.clone()), 0..4).prop_map(Value::from_iter),
            3 => (words(FUNCTIONS), inner).prop_map(|(name, arguments)| json!({name: arguments})),
        ]
    })
}

/// Every resource has the same value for everything.
struct Always(Value);

impl Scope for Always {
    fn reference(&self, resource: &str) -> Lookup {
        Lookup::Known { value: resource.into(), sensitive: false }
    }

    fn attribute(&self, _: &str, _: &[Value]) -> Lookup {
        Lookup::Known { value: self.0.clone(), sensitive: false }
    }

    fn availability_zones(&self) -> Lookup {
        self.attribute("", &[])
    }
}

/// Compiles a template whatever is wrong with it, and computes all that it holds.
fn exercise(text: &str, scope: &dyn Scope) {
    let limits = Limits { max_value_bytes: 1 << 20, max_yaql_steps: 5_000, ..Limits::default() };
    let Ok(template) = Template::parse("t", text, &limits) else { return };
    let library = Library::new(BTreeMap::from([("f".into(), "text".into())]), limits);
    let open = json!({"name": "Any::Type", "open_properties": true, "open_attributes": true});
    let catalog: Vec<Arc<TypeManifest>> = vec![serde_json::from_value(open).unwrap()];
    let inputs = Inputs::new(Arc::new(template), Environment::default(), Arc::new(library));
    let (blueprint, errors) = Blueprint::compile_leniently(inputs, &catalog);
    let mut found = [errors, blueprint.check()].concat();
    for resource in blueprint.resources() {
        found.extend(blueprint.properties(resource, scope).err().unwrap_or_default().0);
    }
    for output in blueprint.outputs() {
        found.extend(blueprint.output(output, scope).err().unwrap_or_default().0);
    }
    for diagnostic in found {
        let line = diagnostic.location.map_or(1, |at| at.line);
        assert!(!diagnostic.message.is_empty() && line <= text.split(['\n', '\r']).count());
    }
}

fn hot(version: &str, value: &Value, other: &Value) -> String {
    let mut template = json!({
        "heat_template_version": version,
        "parameters": {"p": {"type": "string", "default": "a,é"}, "j": {"type": "json", "default": other}},
        "resources": {"r": {"type": "Any::Type"}, "s": {"type": "Any::Type", "properties": {"v": value}}},
        "outputs": {"o": {"value": value}},
    });
    if version == "wallaby" {
        template["conditions"] = json!({"c": true, "a": value});
    }
    template.to_string()
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(3),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn on_any_bytes(bytes in vec(any::<u8>(), 0..24)) {
        if let Ok(text) = decode("t", &bytes) {
            exercise(&text, &NothingKnown);
        }
    }

    #[test]
    fn on_any_run_of_yaml_tokens(pieces in vec(select(&YAML_PIECES[..]), 0..24)) {
        let text = pieces.concat();
        exercise(&format!("heat_template_version: wallaby\nresources:\n  r: {text}"), &NothingKnown);
        if let Err(errors) = Environment::parse("e", &text, &Limits::default()) {
            prop_assert!(errors.has_errors());
        }
    }

    #[test]
    fn on_any_calls(value in expression(), other in expression()) {
        let cloudformation = json!({
            "HeatTemplateFormatVersion": "2012-12-12",
            "Mappings": {"a": {"a": {"a": other}}},
            "Resources": {"r": {"Type": "Any::Type"}},
            "Outputs": {"o": {"Value": value}},
        });
        let versions = ["2013-05-23", "2015-10-15", "wallaby"].map(|it| hot(it, &value, &other));
        for text in versions.into_iter().chain([cloudformation.to_string()]) {
            exercise(&text, &Always(other.clone()));
        }
    }

    #[test]
    fn on_any_value_in_any_section(
        section in words("parameters parameter_groups resources outputs conditions description"),
        key in words("type default constraints properties metadata depends_on update_policy \
            deletion_policy external_id condition value parameters"),
        value in expression(),
    ) {
        for body in [json!({"x": {"type": "Any::Type", key: value}}), json!([{key: value}]), value] {
            let template = json!({"heat_template_version": "wallaby", section: body});
            exercise(&template.to_string(), &NothingKnown);
        }
    }

    #[test]
    fn on_any_run_of_yaql_tokens(pieces in vec(words(YAQL_PIECES), 1..7), data in expression()) {
        let text = pieces.join(" ");
        let open = text.matches('(').count().saturating_sub(text.matches(')').count());
        let call = json!({"yaql": {"expression": text + &")".repeat(open), "data": {"get_attr": ["r", "a"]}}});
        exercise(&hot("wallaby", &call, &json!({})), &Always(data));
    }

    #[test]
    fn and_json_reads_back_as_it_was_written(value in expression()) {
        let read = parse_value("t", &json!([value]).to_string(), &Limits::default()).unwrap();
        prop_assert_eq!(&read[0], &value);
    }
}
