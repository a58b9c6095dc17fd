//! The rights that a type asks for.

use crate::cloud::Kind;
use crate::writer::Writer;

/// One right, or a group of them, for [`Resource::CAPABILITIES`](crate::Resource::CAPABILITIES).
///
/// The host denies every request that no route covers, those behind waits,
/// look-ups and deletes included. Rights that are asked for twice count once,
/// so a library can offer a constant for each of its helpers.
///
/// A route is a list of methods, such as `"GET PUT"`, and a path whose segments
/// are literal or one of these:
///
/// | Segment | Matches |
/// |---|---|
/// | `{own:KIND}` | an object in the resource's ledger |
/// | `{ref}` | an id that the properties hold, or that a name in them was found to have |
/// | `{related:KIND}` | an object that [belongs to](Kind::belongs_to) one of these |
/// | `{marked}` | a name that holds one of the resource's markers |
/// | `{own:KIND\|ref}` | either |
/// | `*` | any one segment |
/// | `**`, last | the rest of the path: one segment or more |
///
/// ```
/// use cresset_sdk::prelude::*;
///
/// const VOLUME: Kind = Kind::new("volume", "block-storage", "/volumes").envelope("volume");
///
/// const EXTEND: Capability = Capability::all(&[
///     VOLUME.allow("POST", "/{own:volume}/action").actions(&["os-extend"]),
///     Capability::route("block-storage", "GET", "/limits"),
/// ]);
///
/// const CAPABILITIES: &[Capability] = &[VOLUME.manage(), EXTEND, Capability::SIGNALS];
/// ```
#[derive(Debug, Clone, Copy)]
pub struct Capability(Right);

#[derive(Debug, Clone, Copy)]
enum Right {
    Route(Option<Kind>, Route),
    Kind(Kind, Use),
    Import(&'static str),
    ChildType(&'static str),
    All(&'static [Capability]),
}

#[derive(Debug, Clone, Copy)]
enum Use {
    List,
    LookUp,
    Manage,
}

#[derive(Debug, Clone, Copy)]
struct Route {
    service: &'static str,
    methods: &'static str,
    /// The parts of the path.
    path: [&'static str; 4],
    actions: &'static [&'static str],
    headers: &'static [&'static str],
    allow: &'static [&'static str],
}

impl Route {
    const fn new(service: &'static str, methods: &'static str, path: [&'static str; 4]) -> Self {
        Self { service, methods, path, actions: &[], headers: &[], allow: &[] }
    }

    const fn write(&self, out: &mut Writer) {
        out.open("{");
        out.key("route").open("{");
        out.key("service").string(self.service);
        out.key("methods").string(self.methods);
        out.key("path").strings(&self.path);
        out.key("actions").strings(self.actions);
        out.key("headers").strings(self.headers);
        out.key("allow").strings(self.allow);
        out.close("}}");
    }
}

impl Capability {
    /// The functions of [`stacks`](crate::stacks).
    pub const STACKS: Self = Self(Right::Import("stacks"));
    /// The functions of [`peers`](crate::peers).
    pub const PEERS: Self = Self(Right::Import("peers"));
    /// The functions of [`signals`](crate::signals).
    pub const SIGNALS: Self = Self(Right::Import("signals"));
    /// The functions of [`configs`](crate::configs).
    pub const CONFIGS: Self = Self(Right::Import("configs"));

    /// Several rights as one.
    pub const fn all(capabilities: &'static [Self]) -> Self {
        Self(Right::All(capabilities))
    }

    /// A type that the child stack may hold although the properties do not name it.
    pub const fn child_type(name: &'static str) -> Self {
        Self(Right::ChildType(name))
    }

    /// A route of a catalog type or a named endpoint.
    pub const fn route(service: &'static str, methods: &'static str, path: &'static str) -> Self {
        Self(Right::Route(None, Route::new(service, methods, [path, "", "", ""])))
    }

    /// The keys that the body of a request to this `/action` route may have.
    #[must_use]
    pub const fn actions(mut self, keys: &'static [&'static str]) -> Self {
        self.as_route().actions = keys;
        self
    }

    /// The headers that a request to this route may set. A name may end in `*`.
    #[must_use]
    pub const fn headers(mut self, names: &'static [&'static str]) -> Self {
        self.as_route().headers = names;
        self
    }

    /// What the host denies on this route unless it is named. Operators see each
    /// marked as dangerous.
    ///
    /// | Name | Allows |
    /// |---|---|
    /// | `identity` | a service that makes credentials, or acts with all of the user's |
    /// | `all_tenants` | listing every project's objects |
    /// | `other_projects` | naming another project in the query or the body |
    /// | `in_queries` | sending this POST, which changes nothing, from a query such as `attribute` |
    #[must_use]
    pub const fn privileges(mut self, names: &'static [&'static str]) -> Self {
        self.as_route().allow = names;
        self
    }

    const fn as_route(&mut self) -> &mut Route {
        match &mut self.0 {
            Right::Route(_, route) => route,
            _ => panic!("this applies to `Capability::route` and `Kind::allow` only"),
        }
    }

    /// Writes it as items of an array.
    pub(crate) const fn write(&self, out: &mut Writer) {
        match &self.0 {
            Right::Route(kind, route) => {
                if let Some(kind) = kind {
                    kind.write(out);
                }
                route.write(out);
            }
            Right::Kind(kind, purpose) => kind.write_use(*purpose, out),
            Right::Import(name) => write_named("import", name, out),
            Right::ChildType(name) => write_named("child_type", name, out),
            &Right::All(mut capabilities) => {
                while let [capability, rest @ ..] = capabilities {
                    capability.write(out);
                    capabilities = rest;
                }
            }
        }
    }
}

const fn write_named(key: &str, name: &str, out: &mut Writer) {
    out.open("{");
    out.key(key).string(name);
    out.close("}");
}

/// Rights over a kind of object. Each of these also declares the kind to the host.
impl Kind {
    /// The right to make objects of this kind, to list them in search of a
    /// marker, and to read, wait for and delete those that the resource owns.
    pub const fn manage(&self) -> Capability {
        Capability(Right::Kind(*self, Use::Manage))
    }

    /// The right to [`find`](Self::find) and read objects that the properties name.
    pub const fn look_up(&self) -> Capability {
        Capability(Right::Kind(*self, Use::LookUp))
    }

    /// The right to [`list`](Self::list).
    pub const fn allow_list(&self) -> Capability {
        Capability(Right::Kind(*self, Use::List))
    }

    /// A route at or below the kind's path: `allow("GET PUT", "/{own:port}")`.
    pub const fn allow(&self, methods: &'static str, below: &'static str) -> Capability {
        let route = Route::new(self.service, methods, [self.path, below, "", ""]);
        Capability(Right::Route(Some(*self), route))
    }

    const fn write_use(&self, purpose: Use, out: &mut Writer) {
        let Self { name, service, path, .. } = *self;
        self.write(out);
        let list = if self.list_path.is_empty() { path } else { self.list_path };
        Route::new(service, "GET", [list, "", "", ""]).write(out);
        match purpose {
            Use::List => {}
            Use::LookUp => Route::new(service, "GET", [path, "/{ref}", "", ""]).write(out),
            Use::Manage => {
                Route::new(service, "POST", [path, "", "", ""]).write(out);
                Route::new(service, "GET DELETE", [path, "/{own:", name, "}"]).write(out);
            }
        }
    }
}
