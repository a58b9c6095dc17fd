//! The path and query of a request, built so that no name can change their shape.

use std::fmt::Display;

use anyhow::Result;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::exit::Usage;

/// What is escaped in one segment of a path.
pub const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

#[derive(Clone, Debug)]
pub struct Route {
    root: &'static str,
    segments: Vec<String>,
    query: Vec<(String, String)>,
    pub(super) needs_cloud: bool,
}

impl Route {
    /// A collection of the caller's own project, such as `stacks`.
    pub fn new(collection: &str) -> Self {
        Self {
            root: "/v1/-",
            segments: vec![collection.to_owned()],
            query: Vec::new(),
            needs_cloud: true,
        }
    }

    /// One of the routes that only the process with the store open has.
    pub fn of_holder(name: &str) -> Self {
        Self { root: "/holder", ..Self::new(name).without_cloud() }
    }

    /// A collection of a project that Heat has, which knows no `-` for the caller's own.
    pub fn of_heat(project: &str, collection: &str) -> Self {
        Self { root: "/v1", ..Self::new(project) }.push(collection)
    }

    pub fn push(mut self, segment: impl AsRef<str>) -> Self {
        self.segments.push(segment.as_ref().to_owned());
        self
    }

    pub fn query(mut self, key: &str, value: impl Display) -> Self {
        self.query.push((key.to_owned(), value.to_string()));
        self
    }

    /// Adds the key once for each value. An `Option` will do.
    pub fn query_each(self, key: &str, values: impl IntoIterator<Item = impl Display>) -> Self {
        values.into_iter().fold(self, |route, value| route.query(key, value))
    }

    /// On local state, the request needs no credentials.
    pub fn without_cloud(mut self) -> Self {
        self.needs_cloud = false;
        self
    }

    pub(super) fn path_and_query(&self) -> Result<String> {
        let mut text = self.root.to_owned();
        for segment in &self.segments {
            // Escaped or not, these would lead to another route.
            if matches!(segment.as_str(), "" | "." | "..") {
                return Err(Usage(format!("{segment:?} cannot be used as a name")).into());
            }
            text.push('/');
            text.extend(utf8_percent_encode(segment, ESCAPED));
        }
        if !self.query.is_empty() {
            text.push('?');
            text.push_str(
                &url::form_urlencoded::Serializer::new(String::new())
                    .extend_pairs(&self.query)
                    .finish(),
            );
        }
        Ok(text)
    }
}

#[cfg(test)]
mod tests {
    use super::Route;

    #[test]
    fn names_stay_names() {
        let route = Route::new("stacks").push("a/../b?c#é").query("tags", "x&y=z");
        assert_eq!(
            route.path_and_query().unwrap(),
            "/v1/-/stacks/a%2F..%2Fb%3Fc%23%C3%A9?tags=x%26y%3Dz"
        );
        assert!(Route::new("stacks").push("..").path_and_query().is_err());
    }
}
