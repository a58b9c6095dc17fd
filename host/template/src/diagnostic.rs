//! Errors and warnings, with their place in a file.

use std::collections::HashSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// After this many findings a run stops looking for more.
pub(crate) const MAX_DIAGNOSTICS: usize = 500;

/// Whether a finding refuses the template.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    /// The template is refused.
    Error,
    /// The template is accepted, but may not mean what its author meant.
    Warning,
}

/// The kinds of error that Heat's API tells apart, under its names for them.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[allow(missing_docs)]
pub enum ErrorKind {
    #[default]
    StackValidationFailed,
    UserParameterMissing,
    UnknownUserParameter,
    InvalidTemplateVersion,
    InvalidTemplateSection,
    InvalidTemplateReference,
    CircularDependencyException,
    RequestLimitExceeded,
    InvalidSchemaError,
    ResourceTypeUnavailable,
    Forbidden,
}

impl ErrorKind {
    fn is_general(&self) -> bool {
        *self == Self::default()
    }
}

/// A place in a file. Lines and columns count characters, from 1.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Location {
    /// The name under which the file was parsed.
    pub file: String,
    /// The line.
    pub line: usize,
    /// The column.
    pub column: usize,
    /// How many characters of that line are meant.
    pub length: usize,
    /// The text of the line. It may hold a secret, so only the side that read the
    /// file fills it in: see [`Bundle::relocate`](crate::Bundle::relocate).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Excerpt>,
}

/// A line of a file, or the part of a very long line around a location.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Excerpt {
    /// The column of its first character.
    pub column: usize,
    /// The characters.
    pub text: String,
}

/// One finding.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Diagnostic {
    /// Whether it refuses the template.
    pub severity: Severity,
    /// What is wrong.
    pub message: String,
    /// What to do about it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
    /// The word that was probably meant, if the advice names one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suggestion: Option<Box<str>>,
    /// Where it is.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub location: Option<Box<Location>>,
    /// For an error in a property, the way to it: `resources.db.properties.flavor`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<String>,
    /// What Heat would call it.
    #[serde(default, skip_serializing_if = "ErrorKind::is_general")]
    pub kind: ErrorKind,
    /// How Heat's API would put it.
    #[serde(skip)]
    pub in_heat: Option<Box<InHeat>>,
}

/// The parts of Heat's report of an error that its clients compare.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub struct InHeat {
    /// The sentence around it, with `{}` in its place. If that is empty, the API gives the message alone.
    pub quoted_in: Option<String>,
    /// The way to its nested stack: `resources.group<nested_stack>.resources.0<member.yaml>.`
    pub holders: String,
    /// Its words for the cause, where clients compare them.
    pub cause: Option<String>,
}

impl Diagnostic {
    /// An error with no place yet.
    pub fn error(message: impl Into<String>) -> Self {
        Self {
            severity: Severity::Error,
            message: message.into(),
            help: None,
            suggestion: None,
            location: None,
            path: None,
            kind: ErrorKind::default(),
            in_heat: None,
        }
    }

    /// An error for input past one of the [`Limits`](crate::Limits).
    pub(crate) fn over_limit(message: String, limit: &str) -> Self {
        let error = Self::error(message).of_kind(ErrorKind::RequestLimitExceeded);
        error.with_help(format!("the limit is {limit}"))
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.kind = kind;
        self
    }

    /// A warning with no place yet.
    pub fn warning(message: impl Into<String>) -> Self {
        Self::error(message).into_warning()
    }

    /// Whether it refuses the template.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Adds advice.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        (self.help, self.suggestion) = (Some(help.into()), None);
        self
    }

    /// Adds a "did you mean", if one of the candidates is close to the word.
    pub fn suggesting<S: AsRef<str>>(
        self,
        word: &str,
        candidates: impl IntoIterator<Item = S>,
    ) -> Self {
        let Some(found) = closest(word, candidates) else { return self };
        let advised = self.with_help(format!("did you mean {}?", quote(found.as_ref())));
        Self { suggestion: Some(found.as_ref().into()), ..advised }
    }

    /// Adds a "did you mean" or, failing that, the list of all the choices.
    pub(crate) fn offering(self, word: &str, choices: &[&str]) -> Self {
        self.with_help(format!("expected one of: {}", choices.join(", "))).suggesting(word, choices)
    }

    /// The same finding, as one that does not refuse the template.
    pub fn into_warning(mut self) -> Self {
        self.severity = Severity::Warning;
        self
    }

    /// Rewrites all of its text, as for masking secrets.
    pub fn map_text(mut self, rewrite: impl Fn(&str) -> String) -> Self {
        let line =
            self.location.as_mut().and_then(|at| at.source.as_mut()).map(|line| &mut line.text);
        let cause = self.in_heat.as_mut().and_then(|it| it.cause.as_mut());
        for text in [Some(&mut self.message), self.help.as_mut(), line, cause].into_iter().flatten()
        {
            *text = rewrite(text);
        }
        self.suggestion.take_if(|word| rewrite(word) != **word);
        self
    }

    /// Sets the sentence in which Heat's API would report it: see [`InHeat::quoted_in`].
    pub fn quoted_in(mut self, sentence: Option<&str>) -> Self {
        self.in_heat.get_or_insert_default().quoted_in = sentence.map(str::to_owned);
        self
    }

    /// Notes that it was found in the child stack of a resource.
    pub fn note_holder(&mut self, name: &str, file: Option<&str>) {
        let file = file.unwrap_or("nested_stack");
        let holders = &mut self.in_heat.get_or_insert_default().holders;
        holders.insert_str(0, &format!("resources.{name}<{file}>."));
    }

    /// Names what the finding is about, as in `resource "db": ...`.
    pub(crate) fn about(mut self, kind: &str, name: &str) -> Self {
        let subject = format!("{kind} {}", quote(name));
        if !self.message.starts_with(&subject) {
            self.message = format!("{subject}: {}", self.message);
        }
        self
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{}:{}: ", location.file, location.line)?;
        }
        f.write_str(&self.message)?;
        self.help.iter().try_for_each(|help| write!(f, "; {help}"))
    }
}

/// The findings of a run that failed: at least one error, and any warnings.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostics(pub Vec<Diagnostic>);

impl Diagnostics {
    /// Whether any finding is an error.
    pub fn has_errors(&self) -> bool {
        self.0.iter().any(Diagnostic::is_error)
    }

    /// Drops repeats and the warnings that an error repeats, and puts the rest in the order of their files and lines.
    pub fn tidied(mut self) -> Self {
        let mut seen = HashSet::new();
        self.0.retain(|found| seen.insert((found.location.clone(), found.message.clone())));
        let line = |it: &Diagnostic| it.location.as_ref().map(|at| (at.file.clone(), at.line));
        let errors = self.0.iter().filter(|found| found.is_error());
        let errors: Vec<_> = errors.map(|error| (line(error), error.message.clone())).collect();
        self.0.retain(|found| {
            let says_it =
                |(at, text): &(_, String)| *at == line(found) && text.ends_with(&found.message);
            found.is_error() || !errors.iter().any(says_it)
        });
        self.0.sort_by_cached_key(|diagnostic| {
            diagnostic.location.as_ref().map(|at| (at.file.clone(), at.line, at.column))
        });
        self
    }
}

impl From<Diagnostic> for Diagnostics {
    fn from(diagnostic: Diagnostic) -> Self {
        Self(vec![diagnostic])
    }
}

impl fmt::Display for Diagnostics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut separator = "";
        for error in self.0.iter().filter(|diagnostic| diagnostic.is_error()) {
            write!(f, "{separator}{error}")?;
            separator = "\n";
        }
        Ok(())
    }
}

impl std::error::Error for Diagnostics {}

/// A user's text for a message: quoted, escaped and of bounded length.
pub(crate) fn quote(text: &str) -> String {
    format!("{:?}", shorten(text))
}

pub(crate) fn shorten(text: &str) -> String {
    const SHOWN: usize = 160;
    let mut short: String = text.chars().take(SHOWN).collect();
    if short.len() < text.len() {
        short.push_str("...");
    }
    short
}

/// The candidate that the word is most likely a slip for.
pub(crate) fn closest<S: AsRef<str>>(
    word: &str,
    candidates: impl IntoIterator<Item = S>,
) -> Option<S> {
    // These keep a huge template with many errors from costing their product.
    const MAX_CANDIDATES: usize = 1000;
    const MAX_LENGTH: usize = 80;
    if word.len() > MAX_LENGTH {
        return None;
    }
    let lower = word.to_lowercase();
    let tolerance = (word.chars().count() / 3).min(3);
    candidates
        .into_iter()
        .take(MAX_CANDIDATES)
        .filter(|other| other.as_ref() != word)
        .filter(|other| other.as_ref().len().abs_diff(word.len()) <= tolerance)
        .map(|other| (strsim::osa_distance(&lower, &other.as_ref().to_lowercase()), other))
        .filter(|(distance, _)| *distance <= tolerance)
        .min_by_key(|(distance, _)| *distance)
        .map(|(_, other)| other)
}
