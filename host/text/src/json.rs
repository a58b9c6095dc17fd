//! What can be told of a JSON text before it is parsed, so that limits come before any cost.

/// serde_json takes an object whose first key is this for a marker of its own, and reads another value.
pub const RESERVED_KEY: &str = "$serde_json::private::RawValue";

/// How large a JSON text is once it has been parsed.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Shape {
    /// The values in its arrays and objects, or a few more.
    pub values: usize,
    /// The keys in its objects.
    pub keys: usize,
    /// How deep those nest.
    pub depth: usize,
    /// Whether an object opens with [`RESERVED_KEY`], as serde_json would write that.
    pub has_marker: bool,
}

impl Shape {
    /// It takes no memory, and does not check that the text is JSON.
    pub fn of(text: &[u8]) -> Self {
        let (mut shape, mut rest, mut depth) = (Self::default(), text.iter(), 0_usize);
        while let Some(byte) = rest.next() {
            match byte {
                b'"' => skip_string(&mut rest),
                b',' => shape.values += 1,
                b':' => shape.keys += 1,
                b'[' | b'{' => {
                    depth += 1;
                    (shape.values, shape.depth) = (shape.values + 1, shape.depth.max(depth));
                    shape.has_marker |= *byte == b'{' && begins_with_marker(rest.as_slice());
                }
                b']' | b'}' => depth = depth.saturating_sub(1),
                _ => {}
            }
        }
        shape
    }
}

fn skip_string(rest: &mut std::slice::Iter<'_, u8>) {
    while rest.find(|byte| matches!(byte, b'"' | b'\\')) == Some(&b'\\') {
        rest.next();
    }
}

fn begins_with_marker(text: &[u8]) -> bool {
    let after = text.strip_prefix(b"\"").and_then(|it| it.strip_prefix(RESERVED_KEY.as_bytes()));
    after.is_some_and(|after| after.starts_with(b"\""))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_stands_in_a_text_is_no_part_of_the_shape() {
        let shape = Shape::of(br#"{"a": [1, "[[,:\"[", "\\"], "b": {}}"#);
        assert_eq!(shape, Shape { values: 6, keys: 2, depth: 2, has_marker: false });
    }

    #[test]
    fn only_a_first_key_is_a_marker() {
        let has_marker =
            |text: &str| Shape::of(text.replace('K', RESERVED_KEY).as_bytes()).has_marker;
        assert!(has_marker(r#"[{"K":1}]"#));
        assert!(!has_marker(r#"["K",{"K2":1,"K":1},"{\"K\":1}"]"#));
    }
}
