//! The rights that a type asks for.

use crate::cloud::{ActionPlace, Kind, MadeBy, Update};
use crate::rest::{Mapping, rights};
use crate::writer::{Writer, after};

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
    Elsewhere(&'static str),
    UncheckedConstraint(&'static str),
    Declared(Kind, &'static [Mapping]),
    All(&'static [Capability]),
}

#[derive(Debug, Clone, Copy)]
pub(crate) enum Use {
    Declare,
    List,
    /// Of an object that the properties name.
    Read,
    Change,
    LookUp,
    Manage,
}

#[derive(Debug, Clone, Copy)]
struct Route {
    service: &'static str,
    methods: &'static str,
    /// Below the kind's path, if it is a kind's route.
    path: &'static str,
    actions: &'static [&'static str],
    action_in: Option<ActionPlace>,
    reads: &'static [&'static str],
    is_undone_by_delete: bool,
    headers: &'static [&'static str],
    allow: &'static [&'static str],
}

impl Route {
    const fn new(service: &'static str, methods: &'static str, path: &'static str) -> Self {
        let (actions, reads, headers, allow) = (&[], &[], &[], &[]);
        let (action_in, is_undone_by_delete) = (None, false);
        Self {
            service,
            methods,
            path,
            actions,
            action_in,
            reads,
            is_undone_by_delete,
            headers,
            allow,
        }
    }

    /// Writes all but its path, and leaves the list for the parts of that open.
    const fn open(&self, kind: Option<&Kind>, out: &mut Writer) {
        out.open("{");
        out.key("route").open("{");
        out.key("service").string(self.service);
        out.key("methods").string(self.methods);
        out.key("actions").strings(self.actions);
        if let Some(place) = self.action_in {
            place.write(out.key("action_in"));
        }
        out.key("reads").strings(self.reads);
        out.flag("undone_by_delete", self.is_undone_by_delete);
        out.key("headers").strings(self.headers);
        out.key("allow").strings(match (self.allow, kind) {
            ([], Some(kind)) => kind.privileges,
            (own, _) => own,
        });
        out.key("path").open("[");
    }

    const fn write(&self, kind: Option<&Kind>, out: &mut Writer) {
        self.open(kind, out);
        match kind {
            // An owned object vouches for its parents. Otherwise the properties must name them.
            Some(kind) if after(self.path, "/{own:").is_some() => {
                kind.write_path(["{parent}", kind.path, self.path], out);
            }
            Some(kind) => kind.write_path(["{ref}", kind.path, self.path], out),
            None => out.string(self.path),
        }
        out.close("]}}");
    }

    /// Writes it for one of a kind's objects that the resource owns.
    const fn write_own(&self, kind: &Kind, out: &mut Writer) {
        self.open(Some(kind), out);
        kind.write_path(["{parent}", kind.path, "/{own:"], out);
        out.string(kind.name);
        out.string("}");
        out.string(self.path);
        out.close("]}}");
    }

    /// Writes it for a kind's object, with `path` in the place of each segment of the id.
    const fn write_each(&self, kind: &Kind, out: &mut Writer) {
        self.open(Some(kind), out);
        kind.write_path(["{ref}", kind.path, ""], out);
        let mut segments = kind.id_length();
        while segments > 0 {
            out.string(self.path);
            segments -= 1;
        }
        out.close("]}}");
    }
}

impl Capability {
    /// The functions of [`stacks`](crate::stacks).
    pub const STACKS: Self = Self(Right::Import("stacks"));
    /// The functions of [`peers`](crate::peers).
    pub const PEERS: Self = Self(Right::Import("peers"));
    /// The functions of [`signals`](crate::signals).
    pub const SIGNALS: Self = Self(Right::Import("signals"));
    /// [`signals::let_guest_read`](crate::signals::let_guest_read).
    pub const SIBLING_METADATA: Self = Self(Right::Import("sibling-metadata"));
    /// The functions of [`configs`](crate::configs).
    pub const CONFIGS: Self = Self(Right::Import("configs"));

    /// Several rights as one.
    pub const fn all(capabilities: &'static [Self]) -> Self {
        Self(Right::All(capabilities))
    }

    /// Sends all the type's requests to the region or cloud that this property names, in a map with
    /// `region_name`, `credential_secret_id`, `ca_cert` and `insecure`. The host logs in there.
    pub const fn elsewhere(property: &'static str) -> Self {
        Self(Right::Elsewhere(property))
    }

    /// A type that the child stack may hold although the properties do not name it. `*` is any.
    pub const fn child_type(name: &'static str) -> Self {
        Self(Right::ChildType(name))
    }

    /// A route of a catalog type or a named endpoint.
    pub const fn route(service: &'static str, methods: &'static str, path: &'static str) -> Self {
        Self(Right::Route(None, Route::new(service, methods, path)))
    }

    /// A custom constraint that templates may name, and that accepts any value until some kind
    /// provides it.
    pub const fn unchecked_constraint(name: &'static str) -> Self {
        Self(Right::UncheckedConstraint(name))
    }

    /// For a service that takes everything at one path: where a request names its action, and the
    /// actions that only read. A query may send those, and they are never in doubt.
    /// [`actions`](Self::actions) names the others.
    #[must_use]
    pub const fn reads(mut self, place: ActionPlace, actions: &'static [&'static str]) -> Self {
        (self.as_route().action_in, self.as_route().reads) = (Some(place), actions);
        self
    }

    /// Promises that the type's `delete` undoes whatever a POST to this route may have made. Without
    /// it, one whose answer was lost keeps the resource until a user has looked.
    #[must_use]
    pub const fn undone_by_delete(mut self) -> Self {
        self.as_route().is_undone_by_delete = true;
        self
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
    /// | `in_queries` | sending this POST or PUT, which changes nothing, from a query such as `attribute` |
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

    /// What the driver needs for a declared type.
    #[doc(hidden)]
    pub const fn declared(kind: Kind, mappings: &'static [Mapping]) -> Self {
        Self(Right::Declared(kind, mappings))
    }

    /// Writes it as items of an array.
    pub(crate) const fn write(&self, out: &mut Writer) {
        match &self.0 {
            Right::Route(kind, route) => {
                if let Some(kind) = kind {
                    kind.write(out);
                }
                route.write(kind.as_ref(), out);
            }
            Right::Kind(kind, purpose) => kind.write_use(*purpose, out),
            Right::Import(name) => write_named("import", name, out),
            Right::Elsewhere(property) => write_named("elsewhere", property, out),
            Right::ChildType(name) => write_named("child_type", name, out),
            Right::UncheckedConstraint(name) => write_named("unchecked_constraint", name, out),
            Right::Declared(kind, mappings) => rights::write(kind, mappings, out),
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

    /// The right to [`update`](crate::cloud::Handle::update) the objects that the resource owns.
    pub const fn allow_update(&self) -> Capability {
        Capability(Right::Kind(*self, Use::Change))
    }

    /// No right at all. It provides the kind's [constraint](Self::constraint).
    pub const fn declare(&self) -> Capability {
        Capability(Right::Kind(*self, Use::Declare))
    }

    /// A route at or below the kind's path: `allow("GET PUT", "/{own:port}")`.
    pub const fn allow(&self, methods: &'static str, below: &'static str) -> Capability {
        Capability(Right::Route(Some(*self), Route::new(self.service, methods, below)))
    }

    pub(crate) const fn write_use(&self, purpose: Use, out: &mut Writer) {
        let service = self.service;
        self.write(out);
        let lists = match purpose {
            Use::List | Use::LookUp => true,
            Use::Manage => !self.is_keyed_by_id(),
            Use::Declare | Use::Read | Use::Change => false,
        };
        if lists {
            let path = if self.list_path.is_empty() { self.path } else { self.list_path };
            let mut listed = *self;
            listed.path = path;
            Route::new(service, "GET", "").write(Some(&listed), out);
        }
        match purpose {
            Use::Declare | Use::List => {}
            Use::Read | Use::LookUp => Route::new(service, "GET", "/{ref}").write_each(self, out),
            Use::Change => self.update_route().write_own(self, out),
            Use::Manage => {
                self.write_create(&[], out);
                Route::new(service, "GET DELETE", "").write_own(self, out);
            }
        }
    }

    /// The route that makes an object, with these [privileges](Capability::privileges).
    pub(crate) const fn write_create(&self, allow: &'static [&'static str], out: &mut Writer) {
        let route = Route { allow, ..Route::new(self.service, "PUT", "") };
        match self.made_by {
            MadeBy::Post => Route { methods: "POST", ..route }.write(Some(self), out),
            MadeBy::Put => route.write(Some(self), out),
            MadeBy::PutAtId => Route { path: "/*", ..route }.write_each(self, out),
        }
    }

    /// A PUT to a path below an owned object.
    pub(crate) const fn write_put_below(&self, path: &'static str, out: &mut Writer) {
        Route::new(self.service, "PUT", path).write_own(self, out);
    }

    const fn update_route(&self) -> Route {
        let route = Route::new(self.service, "PATCH", "");
        match self.changed_by {
            Update::Put | Update::PutAll => Route { methods: "PUT", ..route },
            Update::Patch => route,
            Update::JsonPatch(_) | Update::JsonReplace(_) => {
                Route { headers: &["Content-Type"], ..route }
            }
        }
    }
}
