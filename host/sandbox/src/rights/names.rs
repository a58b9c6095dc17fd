//! Rights by name, so that a test can tell which of those asked for were needed.
//!
//! A right is a route with one method, as in `network PUT /ports/{own:port}`. Each of
//! the route's actions, headers and powers is a right too, named after it.

use cresset_contract::{Capabilities, CloudGrant, Method, Request};

use super::call::{CloudCall, Power, action_at, header_matches};
use super::path::Segment;
use super::{Bindings, Rights, Route};

/// The name of each right to a route that a type asks for.
pub fn route_rights(asked: &Capabilities) -> Vec<String> {
    let mut all = Vec::new();
    for grant in &asked.cloud {
        for name in grant.methods.iter().flat_map(|method| names(grant, *method, None)) {
            if !all.contains(&name) {
                all.push(name);
            }
        }
    }
    all
}

impl Rights {
    /// Those of [`route_rights`] that a request needs. It does not need a wildcard
    /// where a narrower route covers it.
    pub fn needed_by(&self, request: &Request, bindings: &dyn Bindings) -> Vec<String> {
        let request = request.as_written();
        let Ok(call) = CloudCall::parse(request, bindings.project_id()) else { return Vec::new() };
        let covers = |route: &&Route| {
            route.fits(request, &call.path) && route.covers(&call, bindings).is_ok()
        };
        let covering: Vec<_> = self.routes.iter().filter(covers).collect();
        let fewest = covering.iter().map(|route| wildcards(route)).min();
        let narrowest = covering.iter().filter(|route| Some(wildcards(route)) == fewest);
        narrowest.flat_map(|route| names(&route.grant, request.method, Some(&call))).collect()
    }
}

fn wildcards(route: &Route) -> usize {
    route.pattern.0.iter().filter(|one| matches!(one, Segment::Any | Segment::Rest)).count()
}

/// A route's rights with one method: those that a call uses, or all.
fn names(grant: &CloudGrant, method: Method, call: Option<&CloudCall<'_>>) -> Vec<String> {
    let route = format!("{} {method} {}", grant.service, grant.path);
    let mut names = Vec::new();
    if let Some(place) = &grant.action_in {
        let named = call.map(|call| action_at(place, call.request));
        let all = grant.actions.iter().chain(&grant.reads);
        let used = all.filter(|it| named.as_ref().is_none_or(|named| named.as_ref() == Some(it)));
        names.extend(used.map(|action| format!("{route} {action}")));
    } else if method.mutates() && !grant.actions.is_empty() {
        let used = grant.actions.iter().filter(|key| call.is_none_or(|it| it.keys.contains(key)));
        names.extend(used.map(|action| format!("{route} {action}")));
    } else {
        names.push(route);
    }

    // A header or a power is asked for once for all of a route's methods.
    let place = format!("{} {}", grant.service, grant.path);
    let sets = |call: &CloudCall<'_>, granted: &str| {
        call.request.headers.iter().any(|(name, _)| header_matches(granted, name))
    };
    let headers = grant.headers.iter().filter(|granted| call.is_none_or(|it| sets(it, granted)));
    names.extend(headers.map(|header| format!("{place} header {header}")));
    let needs =
        |call: &CloudCall<'_>, power| power == Power::InQueries || call.powers.contains(&power);
    let powers = grant.allow.iter().filter_map(|name| Power::parse(name));
    let powers = powers.filter(|power| call.is_none_or(|it| needs(it, *power)));
    names.extend(powers.map(|power| format!("{place} power {}", power.name())));
    names
}
