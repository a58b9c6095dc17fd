//! Checks the kinds and the routes that a type asks for.

use cresset_contract::{
    ActionPlace, Capabilities, CloudGrant, Method, ObjectKind, PARENT, Verb, Wire,
};

use super::{Checked, check_name, is_lower_name, is_shallow, is_type_name, require};
use crate::limits::{OBJECT_KINDS, ROUTES, SCHEMA_DEPTH};
use crate::rights::ANY_TYPE;
use crate::rights::call::{
    Power, is_plain_parameter, is_reserved_header, is_word, lends_identity, takes_action,
};
use crate::rights::path::{Binding, Pattern, Segment, collection_of, reads_as, segments};

/// The most segments in an id.
pub const LONGEST_ID: usize = 4;

pub(super) fn check(asked: &Capabilities) -> Checked {
    require(asked.cloud.len() <= ROUTES, || format!("it asks for more than {ROUTES} routes"))?;
    require(asked.objects.len() <= OBJECT_KINDS, || {
        format!("it declares more than {OBJECT_KINDS} kinds of object")
    })?;
    for (name, kind) in &asked.objects {
        require(is_lower_name(name), || format!("{name:?} is not a name for a kind of object"))?;
        check_kind(kind).map_err(|fault| format!("object kind {name:?}: {fault}"))?;
    }
    for grant in &asked.cloud {
        check_route(grant, asked).map_err(|fault| format!("route {:?}: {fault}", grant.path))?;
    }
    asked.unchecked_constraints.iter().try_for_each(|name| check_constraint_name(name))?;
    asked.elsewhere.iter().try_for_each(|name| check_name(name))?;
    asked.child_types.iter().try_for_each(|name| {
        require(is_type_name(name) || name == ANY_TYPE, || {
            format!("the child type {name:?} is not a type name")
        })
    })
}

fn check_service(service: &str) -> Checked {
    require(is_lower_name(service), || format!("{service:?} is not a service's name"))
}

fn check_constraint_name(name: &str) -> Checked {
    check_name(name)?;
    require(is_word(name) && name.contains('.'), || {
        format!("{name:?} is not a constraint's name such as \"acme.zone\"")
    })
}

fn check_kind(kind: &ObjectKind) -> Checked {
    check_service(&kind.service)?;
    for path in kind.list_path.iter().chain([&kind.path]) {
        collection_of(path).map_err(|fault| format!("the path {path:?} is no good: {fault}"))?;
        require(path.matches(PARENT).count() == kind.parent_count(), || {
            "its list_path must have as many parents as its path".into()
        })?;
    }
    // Otherwise an object of one collection would vouch for an id in another.
    let is_plain = !kind.is_listed_elsewhere() && kind.parent_count() == 0;
    require(kind.belongs_to.is_empty() || is_plain, || {
        format!("with belongs_to it must have no parent, and be listed at or below {:?}", kind.path)
    })?;
    // The host fills this parameter itself, with any name that the plugin looks for.
    require(kind.name_filter.as_deref().is_none_or(is_plain_parameter), || {
        "its name_filter would change the method, or reach other projects".into()
    })?;
    let fields = [&kind.envelope, &kind.list_key, &kind.id_field, &kind.name_field];
    let lists = [&kind.belongs_to, &kind.id_fields, &kind.natural_key].into_iter().flatten();
    fields.into_iter().flatten().chain(lists).try_for_each(|name| check_name(name))?;
    require(kind.id_length() <= LONGEST_ID, || format!("an id has at most {LONGEST_ID} fields"))?;
    require(!kind.key_repeats || (kind.is_keyed() && !kind.is_keyed_by_id()), || {
        "key_repeats needs a natural key that is not the id".into()
    })?;
    require(kind.source_field.iter().all(|pointer| pointer.starts_with('/')), || {
        "source_field must be a JSON pointer such as \"/backup_id\"".into()
    })?;
    require(kind.belongs_to.iter().all(|pointer| pointer.starts_with('/')), || {
        "each of belongs_to must be a JSON pointer such as \"/device_id\"".into()
    })?;
    if let Some(constraint) = &kind.constraint {
        check_constraint_name(&constraint.name)?;
        constraint.noun.iter().chain(&constraint.extension).try_for_each(|it| check_name(it))?;
        require(kind.parent_count() == 0, || "a kind with parents provides no constraint".into())?;
    }
    kind.sent_as.iter().try_for_each(|(verb, wire)| check_wire(*verb, wire))
}

fn check_wire(verb: Verb, wire: &Wire) -> Checked {
    segments(&wire.path.replace(['{', '}'], ""))
        .map_err(|fault| format!("the path {:?} is no good: {fault}", wire.path))?;
    let is_read =
        wire.method == Method::Get || (wire.method == Method::Post && wire.action.is_some());
    require(!matches!(verb, Verb::Read | Verb::List) || is_read, || {
        "a read must be a GET, or a POST that names its action".into()
    })?;
    require(wire.body.iter().all(|body| is_shallow(body, SCHEMA_DEPTH)), || {
        format!("a body is nested deeper than {SCHEMA_DEPTH} levels")
    })?;
    require(!wire.gone.iter().any(String::is_empty), || "each of `gone` must be a word".into())?;
    wire.action.iter().try_for_each(|(place, action)| check_place(place).and(check_name(action)))
}

fn check_place(place: &ActionPlace) -> Checked {
    match place {
        ActionPlace::Header(name) => check_header(name),
        ActionPlace::Parameter(name) | ActionPlace::Field(name) => check_name(name),
    }
}

fn check_header(header: &str) -> Checked {
    let stem = header.strip_suffix('*').unwrap_or(header);
    require(is_word(stem) && !is_reserved_header(stem), || {
        format!("the header {header:?} cannot be granted")
    })
}

fn check_route(grant: &CloudGrant, asked: &Capabilities) -> Checked {
    check_service(&grant.service)?;
    require(!grant.methods.is_empty(), || "it names no method".into())?;
    let pattern = Pattern::parse(&grant.path, asked)?;
    for kind in pattern.bindings().filter_map(Binding::kind) {
        require(asked.objects.contains_key(kind), || format!("the kind {kind:?} is not declared"))?;
    }
    check_parents(&pattern, asked)?;
    let is_action = grant.path.rsplit('/').next().is_some_and(|last| reads_as(last, "action"));
    let writes = grant.methods.iter().any(|method| takes_action(*method));
    require(!(is_action && writes && grant.actions.is_empty()), || {
        "it must name the actions that it uses".into()
    })?;
    grant.actions.iter().chain(&grant.reads).try_for_each(|action| check_name(action))?;
    grant.action_in.iter().try_for_each(check_place)?;
    require(grant.reads.is_empty() || grant.action_in.is_some(), || {
        "`reads` needs action_in".into()
    })?;
    require(grant.action_in.is_none() || grant.methods == [Method::Post], || {
        "with action_in, its one method is POST".into()
    })?;
    grant.headers.iter().try_for_each(|header| check_header(header))?;
    for name in &grant.allow {
        require(Power::parse(name).is_some(), || {
            format!("{name:?} is not one of identity, all_tenants, other_projects and in_queries")
        })?;
    }
    let identity = Power::Identity.name();
    require(!lends_identity(&grant.service) || grant.allow.iter().any(|a| a == identity), || {
        format!("the {} service is denied unless the route allows {identity:?}", grant.service)
    })
}

/// Only the owned object that follows a `{parent}` vouches for it.
fn check_parents(pattern: &Pattern, asked: &Capabilities) -> Checked {
    let Some(last) = pattern.0.iter().rposition(|it| *it == Segment::Parent) else { return Ok(()) };
    let leads_to_own = |at: usize| match pattern.0[at].bindings() {
        [Binding::Own(name)] => (asked.objects.get(name))
            .is_some_and(|kind| collection_of(&kind.path).is_ok_and(|it| it == pattern.0[..at])),
        _ => false,
    };
    require((last..pattern.0.len()).any(leads_to_own), || {
        format!("{PARENT} must lead to {{own:KIND}}, as it does in that kind's path")
    })
}
