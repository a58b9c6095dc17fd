//! A plugin's manifest: the types that it holds and the rights that they ask for.

use indexmap::IndexMap;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{Attribute, Method, Properties, Support, is_default};

/// The name of the component's custom section that holds the manifest as JSON.
pub const MANIFEST_SECTION: &str = "cresset-manifest";

/// The newest manifest format that this host reads.
pub const MANIFEST_FORMAT: u32 = 1;

/// All that the host knows of a plugin without running it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    /// The version of this layout.
    pub format: u32,
    /// The plugin's name.
    pub name: String,
    /// The plugin's version, which is that of each of its types.
    pub version: Version,
    /// Its resource types.
    pub types: Vec<TypeManifest>,
}

/// One resource type.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeManifest {
    /// Such as `Acme::DNS::Record`.
    pub name: String,
    /// Older names for the same type.
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    /// What it makes.
    pub description: String,
    /// Whether it is meant to be used.
    #[serde(skip_serializing_if = "is_default")]
    pub support: Support,
    /// Its properties.
    pub properties: Properties,
    /// Properties beyond those are accepted, and passed on unchecked.
    #[serde(skip_serializing_if = "is_default")]
    pub open_properties: bool,
    /// Its attributes. The host adds `show` if it is missing, with the value null.
    pub attributes: IndexMap<String, Attribute>,
    /// Attributes beyond those may be asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub open_attributes: bool,
    /// What its `update_policy` takes.
    #[serde(skip_serializing_if = "is_default")]
    pub update_policy: Properties,
    /// Its delete honours the `Snapshot` deletion policy.
    #[serde(skip_serializing_if = "is_default")]
    pub snapshot_policy: bool,
    /// `plan` is asked even when no property has changed.
    #[serde(skip_serializing_if = "is_default")]
    pub always_plan: bool,
    /// It holds users' data, so replacing or deleting it counts as destructive.
    #[serde(skip_serializing_if = "is_default")]
    pub holds_data: bool,
    /// The property whose value is its reference, whenever that property is given.
    #[serde(skip_serializing_if = "is_default")]
    pub named_by: Option<String>,
    /// The optional exports that it has.
    pub exports: Vec<Export>,
    /// The rights that it asks for.
    pub capabilities: Capabilities,
}

impl TypeManifest {
    /// Whether the type has an optional export.
    pub fn has(&self, export: Export) -> bool {
        self.exports.contains(&export)
    }
}

/// The optional exports, named as their WIT interfaces are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Export {
    Validate,
    Plan,
    Effects,
    Claims,
    Order,
    Observe,
    Attribute,
    Expand,
    UpgradeState,
    Update,
    ImportExisting,
    Suspend,
    Resume,
    Snapshot,
    Restore,
    DeleteSnapshot,
    PrepareReplace,
    UndoReplace,
    Signal,
}

/// The imports that are granted as a whole.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs)]
pub enum Import {
    Stacks,
    Peers,
    Signals,
    Configs,
}

/// What a type may reach beyond its own record.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Capabilities {
    /// The kinds of cloud object that it deals with, by a name of its choice.
    /// Declaring one grants nothing: each request still needs a route in `cloud`.
    #[serde(skip_serializing_if = "is_default")]
    pub objects: IndexMap<String, ObjectKind>,
    /// The routes that it may call.
    #[serde(skip_serializing_if = "is_default")]
    pub cloud: Vec<CloudGrant>,
    /// The other imports that it may use.
    #[serde(skip_serializing_if = "is_default")]
    pub imports: Vec<Import>,
    /// Types that its child stack may hold, beyond those that its properties name.
    #[serde(skip_serializing_if = "is_default")]
    pub child_types: Vec<String>,
}

/// How a service lays out one kind of object, so that the host can keep the
/// ledger, find, poll and sweep without knowing the service.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ObjectKind {
    /// A catalog type or a named endpoint.
    pub service: String,
    /// The microversion for the host's own reads and deletes.
    #[serde(skip_serializing_if = "is_default")]
    pub microversion: Option<String>,
    /// A successful POST here makes one, and `<path>/<id>` reads and deletes it.
    pub path: String,
    /// The key that wraps one object in a body, if any: `server`.
    #[serde(skip_serializing_if = "is_default")]
    pub envelope: Option<String>,
    /// Where whole objects are listed, if not at `path`: `/servers/detail`.
    #[serde(skip_serializing_if = "is_default")]
    pub list_path: Option<String>,
    /// The key that holds a page's array, if any: `servers`.
    #[serde(skip_serializing_if = "is_default")]
    pub list_key: Option<String>,
    /// The field that addresses an object, if not `id`.
    #[serde(skip_serializing_if = "is_default")]
    pub id_field: Option<String>,
    /// The field that `find` compares, if not `name`.
    #[serde(skip_serializing_if = "is_default")]
    pub name_field: Option<String>,
    /// The query parameter that narrows a list to a name, if the service has
    /// one that takes the name literally.
    #[serde(skip_serializing_if = "is_default")]
    pub name_filter: Option<String>,
    /// The query that narrows a list to a marker, which stands for `{marker}`.
    /// With or without it, the host looks for the marker in each object's body.
    #[serde(skip_serializing_if = "is_default")]
    pub marker_query: Vec<(String, String)>,
    /// Pointers to fields that hold the id of what an object belongs to, such as
    /// a port's `/device_id`. They decide what `{related:KIND}` matches.
    #[serde(skip_serializing_if = "is_default")]
    pub belongs_to: Vec<String>,
    /// A pointer to a field that holds the id of what an object was filled from, such as a
    /// backup. It tells a copy, which has the original's marker too, from a twin.
    #[serde(skip_serializing_if = "is_default")]
    pub source_field: Option<String>,
}

impl ObjectKind {
    /// The object in the body of an answer about one object.
    pub fn unwrap<'a>(&self, body: &'a serde_json::Value) -> Option<&'a serde_json::Value> {
        match &self.envelope {
            Some(key) => body.get(key),
            None => Some(body),
        }
    }

    /// An object's id.
    pub fn id_of(&self, object: &serde_json::Value) -> Option<String> {
        match object.get(self.id_field.as_deref().unwrap_or("id"))? {
            serde_json::Value::String(id) => Some(id.clone()),
            serde_json::Value::Number(id) => Some(id.to_string()),
            _ => None,
        }
    }
}

/// One route that a type may call.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct CloudGrant {
    /// A catalog type or a named endpoint.
    pub service: String,
    /// The methods.
    pub methods: Vec<Method>,
    /// Segments that are literal, `*` (any one), or bound to ids: `{own:KIND}`
    /// is in the ledger, `{ref}` is named in the properties or found by such a
    /// name, `{related:KIND}` belongs to an object that is one of these, and
    /// `{marked}` holds a marker of this resource's. `|` joins alternatives, as
    /// in `{own:port|ref}`. A last `**` is one segment or more.
    pub path: String,
    /// For an `/action` route, the keys that the body may have.
    #[serde(skip_serializing_if = "is_default")]
    pub actions: Vec<String>,
    /// Headers that may be set. A name may end in `*`.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<String>,
    /// What is denied unless named here: `identity`, `all_tenants`, `other_projects`,
    /// `in_queries`.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
}
