//! Multipart MIME messages, as far as cloud-init uses them.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};

/// The longest line of base64 that MIME allows holds this many bytes.
const BYTES_PER_LINE: usize = 57;

/// One part of a message: its headers, an empty line and its encoded body.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Part(String);

impl Part {
    /// A part of type `text/<subtype>`, whose file name may be empty.
    /// What is not ASCII travels as base64.
    pub fn text(filename: &str, subtype: &str, content: &str) -> Self {
        let subtype: String = subtype.chars().filter(|c| is_token(*c)).collect();
        let (charset, encoding, body) = if content.is_ascii() {
            ("us-ascii", "7bit", content.to_owned())
        } else {
            let lines = content.as_bytes().chunks(BYTES_PER_LINE);
            ("utf-8", "base64", lines.map(|line| BASE64_STANDARD.encode(line) + "\n").collect())
        };
        let disposition = match filename {
            "" => String::new(),
            name => format!("Content-Disposition: attachment; {}\n", filename_parameter(name)),
        };
        Self(format!(
            "Content-Type: text/{subtype}; charset=\"{charset}\"\n\
             MIME-Version: 1.0\n\
             Content-Transfer-Encoding: {encoding}\n{disposition}\n{body}"
        ))
    }
}

fn is_token(c: char) -> bool {
    c.is_ascii_graphic() && !"()<>@,;:\\\"/[]?=".contains(c)
}

fn filename_parameter(name: &str) -> String {
    if name.chars().all(|c| c == ' ' || (c.is_ascii_graphic() && c != '"' && c != '\\')) {
        format!("filename=\"{name}\"")
    } else {
        format!("filename*=utf-8''{}", utf8_percent_encode(name, NON_ALPHANUMERIC))
    }
}

/// The message that holds these parts. The same parts always give the same text.
pub fn join(parts: &[Part]) -> String {
    let boundary = boundary_for(parts);
    let mut message =
        format!("Content-Type: multipart/mixed; boundary=\"{boundary}\"\nMIME-Version: 1.0\n\n");
    for Part(part) in parts {
        message.push_str(&format!("--{boundary}\n{part}\n"));
    }
    message + &format!("--{boundary}--\n")
}

/// A boundary that no part holds, found in one pass over the parts.
fn boundary_for(parts: &[Part]) -> String {
    const STEM: &str = "==cresset-";
    let taken: std::collections::BTreeSet<&str> = parts
        .iter()
        .flat_map(|Part(part)| part.split(STEM).skip(1))
        .filter_map(|rest| rest.split('=').next())
        .collect();
    let free = (0..=taken.len()).find(|number| !taken.contains(number.to_string().as_str()));
    format!("{STEM}{}==", free.unwrap_or_default())
}

/// The parts of a multipart message, each exactly as it was written. None for any other text.
pub fn split(message: &str) -> Option<Vec<Part>> {
    let delimiter = format!("--{}", boundary_of(message)?);
    let mut parts = Vec::new();
    let mut current: Option<String> = None;
    for line in message.split_inclusive('\n') {
        match line.trim_end().strip_prefix(&delimiter) {
            Some(end @ ("" | "--")) => {
                // The line break before a delimiter belongs to the delimiter.
                parts.extend(current.take().map(|part| Part(without_last_break(part))));
                if end == "--" {
                    break;
                }
                current = Some(String::new());
            }
            _ => current.iter_mut().for_each(|part| part.push_str(line)),
        }
    }
    parts.extend(current.map(Part));
    (!parts.is_empty()).then_some(parts)
}

fn without_last_break(mut text: String) -> String {
    for end in ['\n', '\r'] {
        if text.ends_with(end) {
            text.pop();
        }
    }
    text
}

fn boundary_of(message: &str) -> Option<String> {
    let content_type = header(message, "content-type")?;
    let lower = content_type.to_ascii_lowercase();
    if !lower.starts_with("multipart/") {
        return None;
    }
    let start = lower.find("boundary=")? + "boundary=".len();
    let value = content_type.get(start..)?;
    let boundary = match value.strip_prefix('"') {
        Some(quoted) => quoted.split('"').next()?,
        None => value.split(';').next()?.trim(),
    };
    (!boundary.is_empty()).then(|| boundary.to_owned())
}

/// A header's value, unfolded. The headers end at the first line that is not one.
fn header(message: &str, wanted: &str) -> Option<String> {
    let is_continuation = |line: &&str| line.starts_with([' ', '\t']);
    let mut lines = message.lines().skip_while(|line| line.starts_with("From ")).peekable();
    loop {
        let (name, value) = lines.next()?.split_once(':')?;
        if !name.chars().all(|c| c.is_ascii_graphic()) {
            return None;
        }
        let mut value = value.to_owned();
        while let Some(more) = lines.next_if(is_continuation) {
            value.push_str(more);
        }
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value.trim().to_owned());
        }
    }
}

#[cfg(all(test, not(target_family = "wasm")))]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_script_is_not_a_message() {
        assert_eq!(split("#!/bin/sh\nContent-Type: multipart/mixed; boundary=x\n\n--x\n"), None);
        assert_eq!(split("Content-Type: text/plain\n\nhello"), None);
    }

    #[test]
    fn folded_headers_and_crlf_are_read() {
        let message = "MIME-Version: 1.0\r\nCONTENT-TYPE: Multipart/Mixed;\r\n boundary=ab\r\n\r\n\
                       preamble\r\n--ab\r\nA: 1\r\n\r\none\r\n--abc\r\n--ab--\r\nepilogue";
        assert_eq!(split(message), Some(vec![Part("A: 1\r\n\r\none\r\n--abc".into())]));
    }

    #[test]
    fn a_name_cannot_add_a_header() {
        let Part(part) = Part::text("a\"\nX-Evil: 1", "plain\nX-Evil: 2", "");
        assert!(!part.contains("\nX-Evil"), "{part}");
    }

    #[test]
    fn a_message_can_be_a_part_of_another() {
        let inner = join(&[Part::text("a", "plain", "one")]);
        let parts = vec![Part::text("inner", "plain", &inner), Part::text("b", "plain", "two")];
        assert_eq!(split(&join(&parts)), Some(parts));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn split_undoes_join(
            texts in prop::collection::vec(("\\PC{0,8}", "(--|==cresset-[01]==|\n|é|[ -~]){0,20}"), 1..4)
        ) {
            let parts: Vec<_> =
                texts.iter().map(|(name, content)| Part::text(name, "plain", content)).collect();
            prop_assert_eq!(split(&join(&parts)), Some(parts));
        }

        #[test]
        fn parts_of_any_text_are_pieces_of_it(rest in "(\"|;|--|x|é|\r|\n| ){0,30}") {
            let message = format!("Content-Type: multipart/mixed; boundary={rest}");
            for Part(part) in split(&message).unwrap_or_default() {
                prop_assert!(message.contains(&part));
            }
        }
    }
}
