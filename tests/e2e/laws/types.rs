//! What the oracle knows of each built-in type: its manifest, the cases of its fixture, and the
//! notes in the `.stories.yaml` beside that. `docs/reliability.md` gives their format.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use cresset_contract::{Method, Object, TypeManifest};
use cresset_plugin_test::{Case, Fixture};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::harness::builtin_fixture;
use crate::reliability::host::REGISTRY;

/// By name.
pub static TYPES: LazyLock<BTreeMap<String, Type>> = LazyLock::new(|| {
    let catalog = REGISTRY.catalog("");
    let mut types = BTreeMap::new();
    for name in catalog.names() {
        let of = catalog.get(&name).unwrap();
        if of.manifest.name == name {
            // Stories are played as a plain member. `plugin test` checks the laws for the others.
            let fixture = read::<Fixture>(&of.plugin, "");
            let is_members = |case: &Case| !fixture.admin && !case.admin;
            let cases = fixture.cases.into_iter().filter(is_members).collect();
            let notes = read(&of.plugin, ".stories");
            types.insert(name, Type { manifest: TypeManifest::clone(&of.manifest), cases, notes });
        }
    }
    types
});

fn read<T: DeserializeOwned + Default>(plugin: &str, kind: &str) -> T {
    let path = builtin_fixture(plugin, kind);
    let Ok(text) = std::fs::read_to_string(&path) else {
        return T::default();
    };
    serde_norway::from_str(&text).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub struct Type {
    pub manifest: TypeManifest,
    pub cases: Vec<Case>,
    pub notes: Notes,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Notes {
    /// The ways to start a resource of this type.
    pub starts: Vec<Start>,
    /// Edits that suit each of them. Null removes a property.
    pub changes: Vec<Object>,
    /// Properties that the schema lets change in place, and whose change destroys data.
    pub forces: Vec<String>,
    /// Numbers that the cloud can only raise.
    pub grows: Vec<String>,
    /// Properties that set what also changes by other means, so that leaving one out sets nothing.
    pub sticks: Vec<String>,
    /// Its metadata is the signals that it has had, and not what a template says.
    pub keeps_signals: bool,
    /// What the cloud chooses for a property that is left out.
    pub implied: Object,
    /// The property that `get_resource` gives, if that is not a fresh id.
    pub reference: Option<String>,
    /// The properties that an attribute follows, if not all of them.
    pub follows: BTreeMap<String, Vec<String>>,
    /// Attributes that differ from one create to the next.
    pub fresh: Vec<String>,
    /// The key in the body of a request that destroys the resource's data and keeps its id.
    pub wiped_by: Option<String>,
    /// How the same thing is said in another resource's properties.
    pub inline: Vec<Inline>,
    pub by_hand: Vec<Hand>,
    /// The ways in which the type holds other resources.
    pub forms: Vec<Form>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    /// What others ask for when they need such a resource.
    pub role: String,
    /// How often it is chosen, beside others.
    #[serde(default = "one")]
    pub weight: u32,
    #[serde(default)]
    pub properties: Object,
    /// Edits that suit only this start.
    #[serde(default)]
    pub changes: Vec<Object>,
}

fn one() -> u32 {
    1
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Inline {
    /// This type's property that refers to the other resource.
    pub owner: String,
    /// The other resource's type.
    #[serde(rename = "type")]
    pub type_name: String,
    /// Its property.
    pub property: String,
    /// That property's value, or one item if it is a list. `$name` is a property of this type.
    pub value: Value,
}

/// A change behind Cresset's back.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Hand {
    pub name: String,
    /// It applies only to a resource that has this property.
    pub needs: Option<String>,
    /// The resource is gone or beyond repair afterwards.
    #[serde(default)]
    pub destroys: bool,
    /// It is nothing that a template can set, so no update is asked to take it back.
    #[serde(default)]
    pub is_outage: bool,
    pub send: HandRequest,
    /// Takes the change back.
    pub undo: Option<HandRequest>,
}

/// In the path and the body, `{id}` is the physical id, `{NAME}` a property or one of the cloud's
/// own objects, and `{KIND.FIELD}` an object whose field holds the physical id.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HandRequest {
    pub service: String,
    pub method: Method,
    pub path: String,
    #[serde(default)]
    pub body: Value,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Form {
    pub name: String,
    /// The resource, with `$count`, `$type` and `$properties` for its members.
    pub resource: Value,
    /// What an output's name follows in the attribute that gives it.
    #[serde(default)]
    pub output_prefix: String,
    /// How many members it asks to have removed, whatever its count.
    #[serde(default)]
    pub removes: usize,
}

impl Type {
    pub fn named(name: &str) -> Option<&'static Self> {
        TYPES.get(name)
    }

    /// Whether it holds any number of members, whose names mean nothing.
    pub fn is_group(&self) -> bool {
        self.notes.forms.iter().any(|form| form.resource.to_string().contains("$count"))
    }
}
