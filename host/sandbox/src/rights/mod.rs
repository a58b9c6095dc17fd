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

use std::collections::HashMap;

use cresset_contract::{
    Capabilities, CloudGrant, Fault, Import, MadeBy, Method, Request, Verb, Wire,
};

use self::call::{CloudCall, Power, action_at, header_matches};
use self::path::{Pattern, Segment};
use self::rule::{Grants, within};
use crate::error::excerpt;

/// Among a manifest's child types, it stands for all.
pub(crate) const ANY_TYPE: &str = "*";

/// What the engine knows of the resource on whose behalf a request is made.
pub trait Bindings {
    /// Whether the object is in the resource's ledger. Its kind has the ids of its parents.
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
    /// For each of its methods that is a plain request of a kind: that kind, and what it does.
    pub deeds: HashMap<Method, Deed>,
}

/// What a route does to a kind.
#[derive(Debug, Clone)]
pub(crate) struct Deed {
    pub kind: String,
    pub verb: Verb,
    pub wire: Option<Wire>,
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
            let request = request.as_written();
            let (service, path) = (excerpt(&request.service), excerpt(&request.path));
            let (method, reason) = (request.method, excerpt(&reason));
            Fault::new(Fault::DENIED, format!("{method} {path} on {service} is denied: {reason}"))
        })
    }

    /// Whether a POST or a PUT may be sent by a query, which can otherwise only read. It
    /// must pass [`Rights::check`] as well.
    pub fn is_open_to_queries(&self, request: &Request) -> bool {
        let opens = |route: &Route| {
            route.grant.allow.iter().any(|name| name == Power::InQueries.name())
                && route.grant.actions.is_empty()
        };
        matches!(request.method, Method::Post | Method::Put)
            && within(&self.operator.powers, &Power::InQueries)
            && self.fitting(request).any(opens)
    }

    /// Whether a grant says that a request's action only reads. It must pass
    /// [`Rights::check`] as well.
    pub fn only_reads(&self, request: &Request) -> bool {
        self.fitting(request).any(|route| {
            let action = route.grant.action_in.as_ref().and_then(|at| action_at(at, request));
            action.is_some_and(|action| route.grant.reads.contains(&action))
        })
    }

    /// The action that a request names, if its route takes all at one path.
    pub fn action_of(&self, request: &Request) -> Option<String> {
        self.fitting(request).find_map(|route| route.action_of(request))
    }

    /// Whether a grant says that a POST leaves nothing that the type's delete would not undo. An
    /// action on an object only changes that object.
    pub fn is_undone_by_delete(&self, request: &Request) -> bool {
        self.fitting(request).any(|Route { grant, .. }| {
            grant.undone_by_delete || (!grant.actions.is_empty() && grant.action_in.is_none())
        })
    }

    /// Whether the operator's policy lets through a read that the host makes for the type by
    /// itself, to check a constraint.
    pub fn is_tolerated(&self, request: &Request, project_id: &str) -> bool {
        let call = CloudCall::parse(request.as_sent(), project_id);
        call.and_then(|call| self.operator.check(&call)).is_ok()
    }

    /// Whether the policy withholds every route by which the type does something to a kind.
    pub fn withholds(&self, kind: &str, verb: Verb) -> bool {
        let mut ways = self.routes.iter().flat_map(|route| {
            let deeds = route.deeds.iter().filter(|(_, it)| it.kind == kind && it.verb == verb);
            deeds.map(|(method, _)| self.operator.admits(route, *method))
        });
        ways.next().is_some_and(|is_open| !is_open && !ways.any(|is_open| is_open))
    }

    /// Whether the type has ways to make objects, and the policy withholds them all.
    pub fn withholds_every_create(&self) -> bool {
        let deeds = self.routes.iter().flat_map(|route| route.deeds.values());
        let mut made = deeds.filter(|deed| deed.verb == Verb::Create).peekable();
        made.peek().is_some() && made.all(|deed| self.withholds(&deed.kind, Verb::Create))
    }

    /// The routes that the policy withholds, each with one method.
    pub fn withheld(&self) -> Vec<String> {
        let routes = self.routes.iter().flat_map(|route| {
            let CloudGrant { service, methods, path, .. } = &route.grant;
            let shut = methods.iter().filter(|method| !self.operator.admits(route, **method));
            shut.map(move |method| format!("{service} {method} {path}"))
        });
        routes.collect()
    }

    fn fitting<'a>(&'a self, request: &'a Request) -> impl Iterator<Item = &'a Route> {
        let path = path::of_request(request).unwrap_or_default();
        self.routes.iter().filter(move |route| route.fits(request, &path))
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
        self.child_types.iter().any(|allowed| allowed == type_name || allowed == ANY_TYPE)
    }

    /// Whether its child stack may hold any type at all.
    pub fn allows_any_child_type(&self) -> bool {
        self.allows_child_type(ANY_TYPE)
    }

    /// Whether the operator lets the type go to another region or cloud, if it asks to.
    pub fn may_go_elsewhere(&self) -> bool {
        within(&self.operator.powers, &Power::Elsewhere)
    }

    /// The routes are for a request as its plugin writes it, and the operator's rules for the one
    /// that leaves.
    fn judge(&self, routed: &Request, bindings: &dyn Bindings) -> Result<(), String> {
        let (request, project_id) = (routed.as_written(), bindings.project_id());
        let mut call = CloudCall::parse(request, project_id)?;
        let sent = routed.wired.as_ref().map(|it| CloudCall::parse(&it.request, project_id));
        let sent = sent.transpose()?;
        call.powers.extend(sent.iter().flat_map(|sent| &sent.powers));
        let mut reason = None;
        for route in self.routes.iter().filter(|route| route.fits(request, &call.path)) {
            if let Err(lack) = route.covers(&call, bindings) {
                reason = reason.or(Some(lack));
                continue;
            }
            let mut sent = sent.unwrap_or(call);
            let wired = routed.wired.as_ref().and_then(|it| it.action()).map(str::to_owned);
            if let Some(action) = wired.or_else(|| route.action_of(request)) {
                sent.keys = vec![action];
            }
            return self.operator.check(&sent);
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
            let pattern = Pattern::parse(&grant.path, asked).ok()?;
            let deed =
                |method: &Method| Some((*method, Deed::of(grant, &pattern, *method, asked)?));
            let deeds = grant.methods.iter().filter_map(deed).collect();
            Some(Self { pattern, grant: grant.clone(), deeds })
        })
    }

    /// The route and the method that its requests with a method really take, if those are others.
    pub fn as_sent(&self, method: Method) -> Option<(Self, Method)> {
        let wire = self.deeds.get(&method)?.wire.as_ref()?;
        let segment = |word: &str| match word.contains('{') {
            true => Segment::Any,
            false => Segment::Literal(word.to_owned()),
        };
        let pattern = Pattern(wire.path.split('/').skip(1).map(segment).collect());
        Some((Self { grant: self.grant.clone(), pattern, deeds: HashMap::new() }, wire.method))
    }

    /// The action that a request names, if the route takes all at one path.
    pub fn action_of(&self, request: &Request) -> Option<String> {
        action_at(self.grant.action_in.as_ref()?, request)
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
        if self.grant.action_in.is_some() {
            let action = self.action_of(call.request).ok_or("it must name exactly one action")?;
            if !actions.contains(&action) && !self.grant.reads.contains(&action) {
                return Err(format!("the grant for {path} does not name the action {action:?}"));
            }
        } else if call.is_action || (call.request.method.mutates() && !actions.is_empty()) {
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

impl Deed {
    fn of(
        grant: &CloudGrant,
        pattern: &Pattern,
        method: Method,
        asked: &Capabilities,
    ) -> Option<Self> {
        let word = |segment: &Segment| match segment {
            Segment::Literal(word) => format!("/{word}"),
            _ => "/*".to_owned(),
        };
        let sample =
            Request::new(&grant.service, method, String::from_iter(pattern.0.iter().map(word)));
        let found = asked.recognise(&sample)?;
        let kind = found.kind.split('/').next()?;
        let declared = asked.objects.get(kind)?;
        // The host sends a PUT at an id that is not the plugin's own only if nothing is there.
        let is_at_id = method == Method::Put && declared.made_by == MadeBy::PutAtId;
        let makes = is_at_id && pattern.0.last() == Some(&Segment::Any);
        let verb = if makes { Verb::Create } else { found.verb };
        Some(Self { kind: kind.to_owned(), verb, wire: declared.sent_as.get(&found.verb).cloned() })
    }
}
