//! The grant check: pure, and made before every request leaves.
//!
//! A request passes if it is well formed ([`call`], [`path`]), one of the
//! manifest's routes covers all of it, and the operator's rules ([`rule`]) agree.

pub(crate) mod call;
pub(crate) mod names;
pub(crate) mod path;
pub(crate) mod rule;
#[cfg(test)]
mod tests;

use cresset_contract::{Capabilities, CloudGrant, Fault, Import, Method, Request};

use self::call::{CloudCall, Power, header_matches};
use self::path::Pattern;
use self::rule::{Grants, within};
use crate::error::excerpt;

/// What the engine knows of the resource on whose behalf a request is made.
pub trait Bindings {
    /// Whether the object is in the resource's ledger.
    fn owns(&self, kind: &str, id: &str) -> bool;
    /// Whether the resource's properties name the object.
    fn refers_to(&self, id: &str) -> bool;
    /// Whether the object belongs to one that is owned or referred to.
    fn is_related(&self, kind: &str, id: &str) -> bool;
    /// Whether a path segment holds a marker of this resource's.
    fn is_marked(&self, segment: &str) -> bool;
    /// The stack's project.
    fn project_id(&self) -> &str;
}

/// What a type may do: what its manifest asks for, less what the operator withholds.
#[derive(Debug, Clone, Default)]
pub struct Rights {
    routes: Vec<Route>,
    imports: Vec<Import>,
    child_types: Vec<String>,
    operator: Grants,
}

#[derive(Debug, Clone)]
pub(crate) struct Route {
    pub grant: CloudGrant,
    pub pattern: Pattern,
}

impl Rights {
    /// A route whose path does not parse grants nothing.
    pub fn new(asked: &Capabilities, operator: &Grants) -> Self {
        let imports = asked.imports.iter().filter(|import| within(&operator.imports, *import));
        let types = asked.child_types.iter().filter(|name| within(&operator.child_types, *name));
        Self {
            routes: Route::all(asked).collect(),
            imports: imports.copied().collect(),
            child_types: types.cloned().collect(),
            operator: operator.clone(),
        }
    }

    /// Allows a request, or says which grant it lacks.
    pub fn check(&self, request: &Request, bindings: &dyn Bindings) -> Result<(), Fault> {
        self.judge(request, bindings).map_err(|reason| {
            let (service, path) = (excerpt(&request.service), excerpt(&request.path));
            let (method, reason) = (request.method, excerpt(&reason));
            Fault::new(Fault::DENIED, format!("{method} {path} on {service} is denied: {reason}"))
        })
    }

    /// Whether a POST may be sent by a query, which can otherwise only read. It
    /// must pass [`Rights::check`] as well.
    pub fn is_open_to_queries(&self, request: &Request) -> bool {
        let Ok(path) = path::of_request(request) else { return false };
        let opens = |route: &Route| {
            route.grant.allow.iter().any(|name| name == Power::InQueries.name())
                && route.grant.actions.is_empty()
                && route.fits(request, &path)
        };
        request.method == Method::Post
            && within(&self.operator.powers, &Power::InQueries)
            && self.routes.iter().any(opens)
    }

    /// Whether the type may use an import that is granted as a whole.
    pub fn allows(&self, import: Import) -> bool {
        self.imports.contains(&import)
    }

    /// Whether the type may make any request to a service.
    pub fn uses_service(&self, service: &str) -> bool {
        self.routes.iter().filter(|route| route.grant.service == service).any(|route| {
            route.grant.methods.iter().any(|method| self.operator.admits(route, *method))
        })
    }

    /// Whether the type's child stack may hold a type that its properties do not name.
    pub fn allows_child_type(&self, type_name: &str) -> bool {
        self.child_types.iter().any(|allowed| allowed == type_name)
    }

    fn judge(&self, request: &Request, bindings: &dyn Bindings) -> Result<(), String> {
        let call = CloudCall::parse(request, bindings.project_id())?;
        let mut reason = None;
        for route in self.routes.iter().filter(|route| route.fits(request, &call.path)) {
            match route.covers(&call, bindings) {
                Ok(()) => return self.operator.check(&call),
                Err(lack) => reason = reason.or(Some(lack)),
            }
        }
        Err(reason.unwrap_or_else(|| match self.uses_service(&request.service) {
            true => "the plugin has no grant for that method and path".into(),
            false => "the plugin has no grant for that service".into(),
        }))
    }
}

impl Route {
    pub fn all(asked: &Capabilities) -> impl Iterator<Item = Self> {
        asked.cloud.iter().filter_map(|grant| {
            Some(Self { pattern: Pattern::parse(&grant.path).ok()?, grant: grant.clone() })
        })
    }

    /// Whether a request has its service, method and shape, whoever the ids belong to.
    fn fits(&self, request: &Request, path: &[String]) -> bool {
        self.grant.service == request.service
            && self.grant.methods.contains(&request.method)
            && self.pattern.fits(path)
    }

    /// Whether a route that fits also grants the call's ids, action, headers and powers.
    fn covers(&self, call: &CloudCall<'_>, bindings: &dyn Bindings) -> Result<(), String> {
        let CloudGrant { path, actions, headers, allow, .. } = &self.grant;
        if let Some(id) = self.pattern.stranger(&call.path, bindings) {
            return Err(format!("the grant is for {path}, and {id:?} is not this resource's"));
        }
        if call.is_action || (call.request.method.mutates() && !actions.is_empty()) {
            if call.keys.is_empty() {
                return Err("the body names no action".into());
            }
            if let Some(key) = call.keys.iter().find(|key| !actions.contains(key)) {
                return Err(format!("the grant for {path} does not name the action {key:?}"));
            }
        }
        for (name, _) in &call.request.headers {
            if !headers.iter().any(|granted| header_matches(granted, name)) {
                return Err(format!("the grant for {path} does not name the header {name:?}"));
            }
        }
        match call.powers.iter().find(|power| !allow.iter().any(|name| name == power.name())) {
            Some(power) => Err(format!("the grant for {path} does not allow {}", power.name())),
            None => Ok(()),
        }
    }
}
