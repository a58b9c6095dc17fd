//! Properties of which some are not known yet.

use serde_json::Value;

use crate::{Error, Object, Property, Result, ValueExt};

/// A resource's properties before all of them can be computed.
///
/// A value that depends on a resource not yet made is *unknown*. It reads as
/// null, but counts as given. A `path` is a property's name, or a JSON pointer
/// such as `/networks/0/port`.
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// let mut draft = Draft::new(json!({"size": 2, "imageRef": null}), &["/imageRef"]);
/// draft.rename("imageRef", "image")?;
/// assert!(draft.is_given("image") && !draft.is_known("image"));
/// assert_eq!(draft.known::<u64>("size")?, Some(2));
/// assert!(draft.at_most_one(&["image", "size"]).is_err());
/// # Ok::<(), Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Draft {
    values: Value,
    unknown: Vec<String>,
    pub(crate) references: Vec<(String, String)>,
    warnings: Vec<String>,
    edited: bool,
}

fn pointer(path: &str) -> String {
    if path.is_empty() || path.starts_with('/') {
        path.to_owned()
    } else {
        format!("/{}", path.replace('~', "~0").replace('/', "~1"))
    }
}

/// The rest of `inner`, if it points at or into `outer`.
fn below<'a>(inner: &'a str, outer: &str) -> Option<&'a str> {
    inner.strip_prefix(outer).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// A path as a message shows it.
fn shown(path: &str) -> String {
    format!("\"{}\"", path.trim_start_matches('/').replace('/', "."))
}

fn listed(paths: &[&str], conjunction: &str) -> String {
    paths.iter().map(|path| shown(path)).collect::<Vec<_>>().join(conjunction)
}

impl Draft {
    /// A draft of an object of values, with the pointers of the unknown ones.
    pub fn new(values: Value, unknown: &[&str]) -> Self {
        Self::of(values, unknown.iter().map(|&pointer| pointer.to_owned()).collect())
    }

    pub(crate) fn of(values: Value, unknown: Vec<String>) -> Self {
        Self { values, unknown, references: Vec::new(), warnings: Vec::new(), edited: false }
    }

    /// The value at a path, with null for what is absent or unknown. The empty
    /// path gives all the properties.
    pub fn get(&self, path: &str) -> &Value {
        self.values.at(path)
    }

    /// The pointers of the unknown values.
    pub fn unknown(&self) -> &[String] {
        &self.unknown
    }

    /// Whether the value at the path, and all that it holds, is known. An
    /// absent value is.
    pub fn is_known(&self, path: &str) -> bool {
        let path = pointer(path);
        !self.unknown.iter().any(|it| below(it, &path).or(below(&path, it)).is_some())
    }

    /// Whether the template gives a value there: one that is unknown, or that is
    /// not null, an empty string, an empty list or an empty map.
    pub fn is_given(&self, path: &str) -> bool {
        match self.get(path) {
            Value::Null => self.unknown.contains(&pointer(path)),
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(members) => !members.is_empty(),
            Value::Bool(_) | Value::Number(_) => true,
        }
    }

    /// The value at a path as a Rust type, or none if it is absent or any part
    /// of it is unknown.
    pub fn known<T: Property>(&self, path: &str) -> Result<Option<T>> {
        if self.is_known(path) { self.values.read(path) } else { Ok(None) }
    }

    /// All the properties, once every one is known.
    pub fn complete<T: Property>(&self) -> Result<Option<T>> {
        if self.unknown.is_empty() { T::from_value(&self.values).map(Some) } else { Ok(None) }
    }

    /// The pointer of each item of the list at a path.
    pub fn items(&self, path: &str) -> Vec<String> {
        let list = pointer(path);
        (0..self.values.items(path).len()).map(|index| format!("{list}/{index}")).collect()
    }

    /// The name of the resource whose reference stands at a path. Only
    /// [`order`](crate::Resource::order) is told of references.
    pub fn sibling(&self, path: &str) -> Option<&str> {
        let path = pointer(path);
        self.references.iter().find(|(at, _)| *at == path).map(|(_, name)| name.as_str())
    }

    /// Refuses the properties if more than one of these is given.
    pub fn at_most_one(&self, paths: &[&str]) -> Result<()> {
        let given: Vec<_> = paths.iter().copied().filter(|path| self.is_given(path)).collect();
        if given.len() > 1 {
            let given = listed(&given, " and ");
            return Err(Error::invalid(format!("{given} cannot be given together")));
        }
        Ok(())
    }

    /// Refuses the properties if none of these is given.
    pub fn at_least_one(&self, paths: &[&str]) -> Result<()> {
        if paths.iter().any(|path| self.is_given(path)) {
            return Ok(());
        }
        Err(Error::invalid(format!("{} must be given", listed(paths, " or "))))
    }

    /// Refuses the properties unless exactly one of these is given.
    pub fn exactly_one(&self, paths: &[&str]) -> Result<()> {
        self.at_least_one(paths)?;
        self.at_most_one(paths)
    }

    /// Tells the user of something that is allowed but unwise.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// Sets a member of a map that exists, or with null removes it. The other
    /// methods of the resource see the properties as edited.
    pub fn set(&mut self, path: &str, value: Value) {
        let path = pointer(path);
        let Some((parent, key)) = path.rsplit_once('/') else { return };
        let Some(Value::Object(members)) = self.values.pointer_mut(parent) else { return };
        let key = key.replace("~1", "/").replace("~0", "~");
        if value.is_null() {
            members.shift_remove(&key);
        } else {
            members.insert(key, value);
        }
        self.unknown.retain(|unknown| below(unknown, &path).is_none());
        self.edited = true;
    }

    /// Moves a value from an old name to the new one, and refuses the two together.
    pub fn rename(&mut self, old: &str, new: &str) -> Result<()> {
        if !self.is_given(old) {
            return Ok(());
        }
        self.at_most_one(&[old, new])?;
        let (from, to) = (pointer(old), pointer(new));
        let inside = self.unknown.iter().filter_map(|unknown| below(unknown, &from));
        let moved: Vec<_> = inside.map(|rest| format!("{to}{rest}")).collect();
        self.set(new, self.get(old).clone());
        self.set(old, Value::Null);
        self.unknown.extend(moved);
        Ok(())
    }

    /// The answer of `validate`.
    pub(crate) fn into_report(self) -> Value {
        let mut report = Object::new();
        report.insert("warnings".to_owned(), self.warnings.into());
        if self.edited {
            report.insert("properties".to_owned(), self.values);
            report.insert("unknown".to_owned(), self.unknown.into());
        }
        report.into()
    }
}
