//! The name of an artifact: `oci://HOST[:PORT]/REPOSITORY[:TAG][@sha256:HEX]`.

use std::fmt;
use std::str::FromStr;

use super::Error;

/// Where a plugin is in a registry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Reference {
    pub(super) registry: String,
    pub(super) repository: String,
    pub(super) tag: Option<String>,
    pub(super) digest: Option<String>,
}

impl Reference {
    /// What tells a reference from a file's name.
    pub const SCHEME: &str = "oci://";

    /// The host of the registry's API, and the repository's name there. Docker Hub's differ from
    /// those that people write.
    pub(super) fn location(&self) -> (&str, String) {
        let Self { registry, repository, .. } = self;
        if !["docker.io", "index.docker.io"].iter().any(|it| registry.eq_ignore_ascii_case(it)) {
            return (registry, repository.clone());
        }
        let owner = if repository.contains('/') { "" } else { "library/" };
        ("registry-1.docker.io", format!("{owner}{repository}"))
    }

    fn parse(text: &str) -> Option<Self> {
        let (registry, rest) = text.strip_prefix(Self::SCHEME).unwrap_or(text).split_once('/')?;
        let (rest, digest) = split(rest, '@');
        let (repository, tag) = split(rest, ':');
        let is_part = |part: &str| is_made_of(part, "._-") && part == part.to_ascii_lowercase();
        let is_valid = is_made_of(registry.trim_start_matches('['), ".-:]")
            && repository.split('/').all(is_part)
            && tag.is_none_or(|tag| is_made_of(tag, "._-"))
            && digest.is_none_or(is_digest);
        is_valid.then(|| Self {
            registry: registry.to_owned(),
            repository: repository.to_owned(),
            tag: tag.map(str::to_owned),
            digest: digest.map(str::to_owned),
        })
    }
}

fn split(text: &str, at: char) -> (&str, Option<&str>) {
    text.split_once(at).map_or((text, None), |(before, after)| (before, Some(after)))
}

fn is_made_of(text: &str, marks: &str) -> bool {
    (1..=255).contains(&text.len())
        && !text.starts_with(['.', '-'])
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}

pub(super) fn is_digest(text: &str) -> bool {
    let is_hex = |hex: &str| hex.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    text.strip_prefix("sha256:").is_some_and(|hex| hex.len() == 64 && is_hex(hex))
}

impl FromStr for Reference {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        // What stands before an `@` in the host's place is a password.
        let shown = || match text.trim_start_matches(Self::SCHEME).split('/').next() {
            Some(host) if host.contains('@') => "a reference with credentials in it",
            _ => text,
        };
        Self::parse(text).ok_or_else(|| Error::Reference(shown().to_owned()))
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}/{}", Self::SCHEME, self.registry, self.repository)?;
        self.tag.iter().try_for_each(|tag| write!(f, ":{tag}"))?;
        self.digest.iter().try_for_each(|digest| write!(f, "@{digest}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reference_comes_back_as_it_was_written() {
        let pinned = format!("oci://[::1]:5000/a/b-c:1.0@sha256:{}", "0a".repeat(32));
        for text in ["oci://example.org/a", "oci://localhost:5000/a/b:v1_x", &pinned] {
            assert_eq!(text.parse::<Reference>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn nothing_that_could_change_the_url_is_a_reference() {
        let bad = "a  h/  h/a/../b  h/A  h/a?x  h/a:..  h/a:b/c  h/a@sha256:0  u:secret@h/a  h#/a";
        for text in bad.split("  ") {
            let message = text.parse::<Reference>().unwrap_err().to_string();
            assert!(!message.contains("secret"), "{message}");
        }
    }
}
