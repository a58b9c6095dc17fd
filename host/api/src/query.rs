//! Query strings, read as Heat reads them.

use std::collections::BTreeSet;
use std::convert::Infallible;

use axum::extract::FromRequestParts;
use http::request::Parts;
use url::form_urlencoded;

use crate::error::ApiError;

/// A request's query parameters, decoded and in order.
#[derive(Debug, Clone, Default)]
pub(crate) struct Query(Vec<(String, String)>);

impl Query {
    pub fn parse(text: &[u8]) -> Self {
        Self(form_urlencoded::parse(text).into_owned().collect())
    }

    pub fn pairs(&self) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value.as_str()))
    }

    /// Every value of a parameter. An empty one counts as not given.
    pub fn all(&self, name: &str) -> Vec<&str> {
        let given = self.pairs().filter(|(key, value)| *key == name && !value.is_empty());
        given.map(|(_, value)| value).collect()
    }

    /// The last value of a parameter.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.all(name).pop()
    }

    /// The values of a filter that has several names.
    pub fn any_of(&self, names: &[&str]) -> BTreeSet<&str> {
        names.iter().flat_map(|name| self.all(name)).collect()
    }

    /// Whether `value` passes the filter of this name, or there is no such filter.
    pub fn admits(&self, name: &str, value: &str) -> bool {
        self.admits_any(&[name], &[value])
    }

    /// The same for a filter that has several names, and a value that has several forms.
    pub fn admits_any(&self, names: &[&str], forms: &[&str]) -> bool {
        let given = self.pairs().filter(|(name, value)| names.contains(name) && !value.is_empty());
        let mut wanted = given.map(|(_, value)| value).peekable();
        wanted.peek().is_none() || wanted.any(|value| forms.contains(&value))
    }

    pub fn flag(&self, name: &str) -> Result<Option<bool>, ApiError> {
        self.get(name).map(|value| boolean(name, value)).transpose()
    }

    /// A flag that is off unless given.
    pub fn is_set(&self, name: &str) -> Result<bool, ApiError> {
        Ok(self.flag(name)?.unwrap_or(false))
    }

    pub fn count(&self, name: &str) -> Result<Option<usize>, ApiError> {
        self.get(name).map(|value| count(name, value)).transpose()
    }

    /// The `sort_keys` that are among `known`, and whether the order is descending. As in Heat,
    /// other keys are passed over, and with none left the newest comes first.
    pub fn order(&self, known: &[&str]) -> Result<(Vec<&str>, bool), ApiError> {
        let mut keys = self.all("sort_keys");
        keys.retain(|key| known.contains(key));
        let descending = match self.get("sort_dir") {
            None => keys.is_empty(),
            Some("asc") => false,
            Some("desc") => true,
            Some(other) => {
                let message = format!("sort_dir is asc or desc, not \"{other}\".");
                return Err(ApiError::refused("ValueError", message));
            }
        };
        Ok((keys, descending))
    }

    /// The query as text, with one parameter set anew.
    pub fn with(&self, name: &str, value: &str) -> String {
        let kept = self.pairs().filter(|(key, _)| *key != name);
        encode(kept.chain([(name, value)]))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Query {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self::parse(parts.uri.query().unwrap_or_default().as_bytes()))
    }
}

pub(crate) fn encode<'a>(pairs: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish()
}

/// `true` or `false`, in any case: Python clients send `True`.
pub(crate) fn boolean(name: &str, value: &str) -> Result<bool, ApiError> {
    value.to_ascii_lowercase().parse().map_err(|_| {
        ApiError::bad_request(format!(
            "Unrecognized value \"{value}\" for \"{name}\": give true or false."
        ))
    })
}

pub(crate) fn count(name: &str, value: &str) -> Result<usize, ApiError> {
    value.parse().map_err(|_| {
        ApiError::bad_request(format!("'{name}' takes a non-negative integer, not \"{value}\"."))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeated_filters_are_alternatives_and_empty_ones_are_ignored() {
        let query = Query::parse(b"name=a&name=b%20c&status=");
        assert!(query.admits("name", "b c"));
        assert!(!query.admits("name", "c"));
        assert!(query.admits("status", "anything"));
    }

    #[test]
    fn numbers_and_flags_are_strict() {
        let query = Query::parse(b"on=True&odd=yes&limit=-1&depth=3");
        assert_eq!(query.flag("on").unwrap(), Some(true));
        assert_eq!(query.count("depth").unwrap(), Some(3));
        assert!(query.flag("odd").is_err());
        assert!(query.count("limit").is_err());
    }

    #[test]
    fn a_new_marker_replaces_the_old_one() {
        assert_eq!(Query::parse(b"marker=1&tags=a%26b").with("marker", "2"), "tags=a%26b&marker=2");
    }
}
