//! Parses JSON that a plugin wrote, within bounds.

use cresset_text::json::Shape;
use serde::de::DeserializeOwned;

use crate::limits::{JSON_DEPTH, JSON_VALUES};

/// The error finishes a sentence that begins with what the text is, and never quotes it.
pub fn parse<T: DeserializeOwned>(text: &[u8]) -> Result<T, String> {
    measure(text)?;
    serde_json::from_slice(text).map_err(|error| match error.is_data() {
        true => "is JSON of the wrong shape".to_owned(),
        false => format!("is not JSON: {error}"),
    })
}

/// Checks depth and size before anything is allocated.
fn measure(text: &[u8]) -> Result<(), String> {
    let Shape { depth, values, .. } = Shape::of(text);
    if depth > JSON_DEPTH {
        return Err(format!("is nested deeper than the limit of {JSON_DEPTH} levels"));
    } else if values > JSON_VALUES {
        return Err(format!("holds more than the limit of {JSON_VALUES} values"));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;

    #[test]
    fn depth_is_counted_outside_strings_only() {
        let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
        assert!(parse::<Value>(nested(JSON_DEPTH).as_bytes()).is_ok());
        assert!(parse::<Value>(nested(JSON_DEPTH + 1).as_bytes()).unwrap_err().contains("deeper"));
        assert!(parse::<Value>(format!(r#""\"{}""#, nested(500)).as_bytes()).is_ok());
        let after_backslash = format!(r#"["\\",{}]"#, nested(JSON_DEPTH));
        assert!(parse::<Value>(after_backslash.as_bytes()).is_err());
    }

    #[test]
    fn a_flood_of_small_values_is_refused() {
        let text = format!("[{}0]", "0,".repeat(JSON_VALUES));
        assert!(parse::<Value>(text.as_bytes()).unwrap_err().contains("values"));
    }
}
