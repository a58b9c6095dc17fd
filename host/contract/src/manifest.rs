//! A plugin's manifest: the types that it holds and the rights that they ask for.

use std::borrow::Cow;

use indexmap::IndexMap;
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use crate::{
    ActionPlace, Attribute, Method, ObjectKind, Properties, Recognised, Request, Support,
    is_default,
};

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
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
    /// It is for a cloud's administrators.
    #[serde(skip_serializing_if = "is_default")]
    pub for_admins: bool,
    /// The catalog type of the service that it cannot do without.
    #[serde(skip_serializing_if = "is_default")]
    pub service: Option<String>,
    /// The alias of the extension that it needs of that service.
    #[serde(skip_serializing_if = "is_default")]
    pub extension: Option<String>,
    /// The property whose value is its reference, whenever that property is given.
    #[serde(skip_serializing_if = "is_default")]
    pub named_by: Option<String>,
    /// The kind of object that each of its resources is. A plan refuses a resource that would not be
    /// allowed to make, read or delete one.
    #[serde(skip_serializing_if = "is_default")]
    pub object: Option<String>,
    /// The optional exports that it has.
    pub exports: Vec<Export>,
    /// The rights that it asks for.
    #[schemars(with = "crate::Object")]
    pub capabilities: Capabilities,
}

impl TypeManifest {
    /// Whether the type has an optional export.
    pub fn has(&self, export: Export) -> bool {
        self.exports.contains(&export)
    }

    /// The service that it cannot do without: the one that it names, its object's, or its only one.
    pub fn needed_service(&self) -> Option<&str> {
        let asked = &self.capabilities;
        let object = self.object.as_ref().and_then(|name| asked.objects.get(name));
        let only = asked.cloud.first().map(|grant| &grant.service).filter(|first| {
            asked.elsewhere.is_none() && asked.cloud.iter().all(|grant| grant.service == **first)
        });
        self.service.as_ref().or(object.map(|kind| &kind.service)).or(only).map(String::as_str)
    }
}

/// The optional exports, named as their WIT interfaces are.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
    /// No interface: with it, the private data `guest_reads` counts.
    SiblingMetadata,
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
    /// The property that may name another region or cloud, to which all its requests then go. With it
    /// comes the fact `inheritance`.
    #[serde(skip_serializing_if = "is_default")]
    pub elsewhere: Option<String>,
    /// Types that its child stack may hold, beyond those that its properties name. `*` is any.
    #[serde(skip_serializing_if = "is_default")]
    pub child_types: Vec<String>,
    /// Custom constraints that templates may name, and that accept any value unless some kind
    /// provides them.
    #[serde(skip_serializing_if = "is_default")]
    pub unchecked_constraints: Vec<String>,
}

impl Capabilities {
    /// A kind by the name that a call gives it. For a kind with parents, their ids follow
    /// the name, each after a slash: `member/POOL_ID`.
    pub fn kind(&self, reference: &str) -> Option<Cow<'_, ObjectKind>> {
        let mut parts = reference.split('/');
        self.objects.get(parts.next()?)?.below(parts.map(str::to_owned).collect())
    }

    /// The kind that a request is about, if it is a plain request to a collection or an object.
    pub fn recognise(&self, request: &Request) -> Option<Recognised> {
        self.objects.iter().find_map(|(name, kind)| kind.recognise(name, request))
    }

    /// The request, ready to be sent as its kind says that the service takes it.
    pub fn route(&self, request: &Request) -> Request {
        let wired = self.recognise(request).and_then(|found| {
            self.kind(&found.kind)?.wire(found.verb, found.id.as_deref(), request)
        });
        Request { wired, ..request.clone() }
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
    /// in `{own:port|ref}`. A last `**` is one segment or more. `{parent}` stands
    /// where the path of a later `{own:KIND}` has it.
    pub path: String,
    /// For an `/action` route, the keys that the body may have. With `action_in`, the actions
    /// that may change something.
    #[serde(skip_serializing_if = "is_default")]
    pub actions: Vec<String>,
    /// For a service that takes everything at one path: where a request names its action.
    #[serde(skip_serializing_if = "is_default")]
    pub action_in: Option<ActionPlace>,
    /// The actions there that only read. A query may send them, and they are never in doubt.
    #[serde(skip_serializing_if = "is_default")]
    pub reads: Vec<String>,
    /// The type's delete undoes whatever a POST here may have made, so a lost one cannot leak.
    #[serde(skip_serializing_if = "is_default")]
    pub undone_by_delete: bool,
    /// Headers that may be set. A name may end in `*`.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<String>,
    /// What is denied unless named here: `identity`, `all_tenants`, `other_projects`,
    /// `in_queries`.
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
}
