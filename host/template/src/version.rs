//! The template formats and their versions.

use crate::diagnostic::quote;
use crate::syntax::{Node, Span};
use crate::{Diagnostic, ErrorKind};

/// A version of one of the formats. Within a format, later ones compare greater.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
pub enum Version {
    /// `HeatTemplateFormatVersion`: CloudFormation's format without conditions.
    HeatCfn,
    /// `AWSTemplateFormatVersion`.
    AwsCfn,
    Icehouse,
    Juno,
    Kilo,
    Liberty,
    Mitaka,
    Newton,
    Ocata,
    Pike,
    Queens,
    Rocky,
    Wallaby,
}

/// The names that a format gives to its sections and keys.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct Words {
    pub description: &'static str,
    pub parameters: &'static str,
    pub resources: &'static str,
    pub outputs: &'static str,
    pub conditions: &'static str,
    pub condition: &'static str,
    pub type_name: &'static str,
    pub properties: &'static str,
    pub metadata: &'static str,
    pub depends_on: &'static str,
    pub deletion_policy: &'static str,
    pub update_policy: &'static str,
    pub value: &'static str,
    pub default: &'static str,
}

const HOT: Words = Words {
    description: "description",
    parameters: "parameters",
    resources: "resources",
    outputs: "outputs",
    conditions: "conditions",
    condition: "condition",
    type_name: "type",
    properties: "properties",
    metadata: "metadata",
    depends_on: "depends_on",
    deletion_policy: "deletion_policy",
    update_policy: "update_policy",
    value: "value",
    default: "default",
};

const CFN: Words = Words {
    description: "Description",
    parameters: "Parameters",
    resources: "Resources",
    outputs: "Outputs",
    conditions: "Conditions",
    condition: "Condition",
    type_name: "Type",
    properties: "Properties",
    metadata: "Metadata",
    depends_on: "DependsOn",
    deletion_policy: "DeletionPolicy",
    update_policy: "UpdatePolicy",
    value: "Value",
    default: "Default",
};

const HOT_KEY: &str = "heat_template_version";
const AWS_KEY: &str = "AWSTemplateFormatVersion";
const HEAT_CFN_KEY: &str = "HeatTemplateFormatVersion";
const KEYS: [&str; 3] = [HOT_KEY, AWS_KEY, HEAT_CFN_KEY];

impl Version {
    /// Every version, in the order in which Heat lists them.
    pub const ALL: [Version; 13] = [
        Self::AwsCfn,
        Self::HeatCfn,
        Self::Icehouse,
        Self::Juno,
        Self::Kilo,
        Self::Liberty,
        Self::Mitaka,
        Self::Newton,
        Self::Ocata,
        Self::Pike,
        Self::Queens,
        Self::Rocky,
        Self::Wallaby,
    ];

    /// The key that declares it in a template.
    pub fn key(self) -> &'static str {
        match self {
            Self::HeatCfn => HEAT_CFN_KEY,
            Self::AwsCfn => AWS_KEY,
            _ => HOT_KEY,
        }
    }

    /// Its date, such as `2021-04-16`.
    pub fn date(self) -> &'static str {
        self.names().0
    }

    /// The release name that may be written for the date.
    pub fn alias(self) -> Option<&'static str> {
        self.names().1
    }

    fn names(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::HeatCfn => ("2012-12-12", None),
            Self::AwsCfn => ("2010-09-09", None),
            Self::Icehouse => ("2013-05-23", None),
            Self::Juno => ("2014-10-16", None),
            Self::Kilo => ("2015-04-30", None),
            Self::Liberty => ("2015-10-15", None),
            Self::Mitaka => ("2016-04-08", None),
            Self::Newton => ("2016-10-14", Some("newton")),
            Self::Ocata => ("2017-02-24", Some("ocata")),
            Self::Pike => ("2017-09-01", Some("pike")),
            Self::Queens => ("2018-03-02", Some("queens")),
            Self::Rocky => ("2018-08-31", Some("rocky")),
            Self::Wallaby => ("2021-04-16", Some("wallaby")),
        }
    }

    /// Whether it is HOT, rather than one of the CloudFormation formats.
    pub fn is_hot(self) -> bool {
        self >= Self::Icehouse
    }

    /// The version with a key, and a date or alias.
    pub fn find(key: &str, name: &str) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|v| v.key() == key && (v.date() == name || v.alias() == Some(name)))
    }

    /// What its format calls each section and key.
    pub fn words(self) -> &'static Words {
        if self.is_hot() { &HOT } else { &CFN }
    }

    pub(crate) fn has_conditions(self) -> bool {
        self == Self::AwsCfn || self >= Self::Newton
    }

    /// The keys at the top of a template.
    pub fn sections(self) -> Vec<&'static str> {
        let words = self.words();
        let mut sections = match self.is_hot() {
            true => vec![HOT_KEY, "parameter_groups"],
            false => vec![AWS_KEY, HEAT_CFN_KEY, "Mappings"],
        };
        sections.extend([words.description, words.parameters, words.resources, words.outputs]);
        sections.extend(self.has_conditions().then_some(words.conditions));
        sections
    }

    /// The keys of a resource.
    pub fn resource_keys(self) -> Vec<&'static str> {
        let words = self.words();
        let mut keys = vec![words.type_name, words.properties, words.metadata, words.depends_on];
        keys.extend([words.deletion_policy, words.update_policy, words.description]);
        keys.extend(self.has_conditions().then_some(words.condition));
        keys.extend((self >= Self::Newton).then_some("external_id"));
        keys
    }

    /// The keys of an output.
    pub fn output_keys(self) -> Vec<&'static str> {
        let words = self.words();
        let mut keys = vec![words.value, words.description];
        keys.extend(self.has_conditions().then_some(words.condition));
        keys
    }

    /// The parameters that every template has: the stack's id, then two more facts of it.
    pub fn pseudo_parameters(self) -> [&'static str; 3] {
        match self.is_hot() {
            true => ["OS::stack_id", "OS::project_id", "OS::stack_name"],
            false => ["AWS::StackId", "AWS::StackName", "AWS::Region"],
        }
    }

    /// The version that a document declares, if that is a known one.
    pub fn of(root: &Node) -> Option<Self> {
        Self::declared(root).ok()
    }

    /// Advice to move to the first later version of this format that has something.
    pub(crate) fn upgrade_help(self, has: impl Fn(Version) -> bool) -> Option<String> {
        let later = |other: &Version| *other > self && other.is_hot() == self.is_hot();
        let first = Self::ALL.into_iter().filter(later).find(|other| has(*other))?;
        let or_later = if first.is_hot() && first != Self::Wallaby { " or later" } else { "" };
        Some(format!("it needs {}: {}{or_later}", first.key(), first.date()))
    }

    /// An error for a key that is not among `keys`, which a later version may have.
    pub(crate) fn unknown_key(
        self,
        noun: &str,
        key: &str,
        keys: fn(Self) -> Vec<&'static str>,
    ) -> Diagnostic {
        let error = Diagnostic::error(format!("unknown {noun} {}", quote(key)));
        match self.upgrade_help(|later| keys(later).contains(&key)) {
            Some(help) => error.with_help(help),
            None => error.offering(key, &keys(self)),
        }
    }

    /// A quick test of whether a text could be a template.
    pub fn is_mentioned_in(text: &str) -> bool {
        KEYS.iter().any(|key| text.contains(key))
    }

    /// The version that a template declares.
    pub(crate) fn declared(root: &Node) -> Result<Self, (Span, Diagnostic)> {
        let present = || KEYS.iter().filter_map(|key| root.entry(key));
        let mut named = present().filter(|entry| entry.value.text().is_some());
        let Some(entry) = named.next().or_else(|| present().next()) else {
            return Err(missing_version(root));
        };
        if let Some(other) = named.next() {
            let message = format!("both {} and {} are declared", entry.key, other.key);
            return Err((other.span, invalid(&message).with_help("keep one of them")));
        }
        let name = crate::python::text(&entry.value.to_value());
        Self::find(&entry.key, &name).ok_or_else(|| {
            let same_key = || Self::ALL.into_iter().filter(|version| version.key() == &*entry.key);
            let known: Vec<_> =
                same_key().map(Self::date).chain(same_key().filter_map(Self::alias)).collect();
            let error = invalid(&format!("unknown {} {}", entry.key, quote(&name)));
            (entry.value.span, error.offering(&name, &known))
        })
    }
}

/// Clients of Heat look for these opening words.
fn invalid(reason: &str) -> Diagnostic {
    Diagnostic::error(format!("The template version is invalid: {reason}"))
        .of_kind(ErrorKind::InvalidTemplateVersion)
}

fn missing_version(root: &Node) -> (Span, Diagnostic) {
    let error = invalid("none is declared");
    let slip = root
        .entries()
        .iter()
        .take(100)
        .find_map(|entry| crate::diagnostic::closest(&entry.key, KEYS).map(|_| entry));
    match slip {
        Some(entry) => (entry.span, error.suggesting(&entry.key, KEYS)),
        None => {
            let help = format!("start it with \"{HOT_KEY}: {}\"", Version::Wallaby.date());
            (root.span, error.with_help(help))
        }
    }
}
