//! What a type asks for, in plain words, with the risks marked.
//!
//! `{own}` and `{related}` mean only what the manifest's object kinds make them
//! mean. So each way in which a kind can take in a stranger's object is marked too.

use cresset_contract::{
    Capabilities, Import, MadeBy, Method, ObjectKind, TypeManifest, Verb, Wire,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::error::excerpt;
use crate::rights::path::{Binding, Segment, collection_of};
use crate::rights::rule::within;
use crate::rights::{ANY_TYPE, Deed, Route};
use crate::{Grants, Power};

/// One thing that a type asks to do.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Right {
    /// What it is.
    pub text: String,
    /// Why it is dangerous, if it is.
    pub dangers: Vec<String>,
    /// The operator's policy withholds it.
    pub withheld: bool,
    /// The version compared with did not ask for it.
    pub new: bool,
}

impl Right {
    fn new(text: String, dangers: Vec<String>, granted: bool) -> Self {
        Self { text, dangers, withheld: !granted, new: false }
    }
}

/// The rights of a type, after a word on whom it is for.
pub fn describe_type(of: &TypeManifest, grants: &Grants) -> Vec<Right> {
    let as_admin = of.for_admins.then(|| {
        let danger = "what it makes and changes concerns other projects, or the whole cloud";
        Right::new("act for an administrator".to_owned(), vec![danger.to_owned()], true)
    });
    as_admin.into_iter().chain(describe(&of.capabilities, grants)).collect()
}

fn describe(asked: &Capabilities, grants: &Grants) -> Vec<Right> {
    let routes: Vec<_> = Route::all(asked).collect();
    let mut rights = Vec::new();
    for route in &routes {
        for &method in &route.grant.methods {
            let (text, dangers) =
                (route_text(route, method, asked), route_dangers(route, method, asked));
            rights.push(Right::new(text, dangers, grants.admits(route, method)));
        }
    }
    for (name, kind) in &asked.objects {
        rights.extend(ownership(name, kind, &routes).into_iter().chain(kinship(name, kind)));
    }
    for import in &asked.imports {
        let (text, danger) = import_words(*import);
        let dangers = danger.into_iter().map(str::to_owned).collect();
        rights.push(Right::new(text.to_owned(), dangers, within(&grants.imports, import)));
    }
    for name in &asked.child_types {
        let (who, which) = match name.as_str() {
            ANY_TYPE => ("any plugin", "any type".to_owned()),
            name => (name, format!("the type {name}")),
        };
        let danger = format!("it can do whatever {who} can, to objects of its own choosing");
        let text = format!("put resources of {which} in its child stack");
        rights.push(Right::new(text, vec![danger], within(&grants.child_types, name)));
    }
    if let Some(property) = &asked.elsewhere {
        let text = format!("send its requests to the region or cloud that {property:?} names");
        let danger = power_words(Power::Elsewhere).to_owned();
        rights.push(Right::new(text, vec![danger], within(&grants.powers, &Power::Elsewhere)));
    }
    rights
}

/// The first segment that varies, and its position. It decides whose objects a route reaches.
fn subject(route: &Route) -> Option<(usize, &Segment)> {
    let is_fixed = |segment: &Segment| matches!(segment, Segment::Literal(_) | Segment::Parent);
    route.pattern.0.iter().enumerate().find(|(_, one)| !is_fixed(one))
}

/// Whether the id that begins at a position ends the route.
fn is_last(route: &Route, at: usize) -> bool {
    route.pattern.0[at + 1..].iter().all(|segment| *segment == Segment::Part)
}

/// The kind that a route's requests make objects of, each of which enters the ledger.
fn made(route: &Route, method: Method) -> Option<&str> {
    route.deeds.get(&method).filter(|deed| deed.verb == Verb::Create).map(|deed| &*deed.kind)
}

fn route_text(route: &Route, method: Method, asked: &Capabilities) -> String {
    let (grant, deed) = (&route.grant, route.deeds.get(&method));
    let holder = |at| match subject(route) {
        Some((first, whose)) if first < at => format!(" in {}", whose_text(whose)),
        _ => String::new(),
    };
    let words = match (made(route, method), deed, subject(route)) {
        (Some(name), ..) => {
            let length = asked.objects.get(name).map_or(0, |it| it.path.matches('/').count());
            format!("create a new {name}{}", holder(length))
        }
        (_, Some(Deed { kind, verb: Verb::List, .. }), _) => {
            format!("list every {kind}{}", holder(usize::MAX))
        }
        (.., None) if grant.action_in.is_some() && grant.actions.is_empty() => "read".to_owned(),
        (.., None) if method.mutates() => "write to one path".to_owned(),
        (.., None) => "read all that is at one path".to_owned(),
        (.., Some((at, whose))) => {
            let verb = match method {
                Method::Get | Method::Head => "read",
                Method::Delete if is_last(route, at) => "delete",
                Method::Delete if route.pattern.is_open_ended() => "delete what is in",
                _ => "change",
            };
            format!("{verb} {}", whose_text(whose))
        }
    };
    let sent = deed.and_then(|deed| deed.wire.as_ref()).map(wire_text).unwrap_or_default();
    let mut text = format!("{}: {words} ({method} {}{sent})", grant.service, grant.path);
    let lists = [
        ("action", &grant.actions),
        ("reading action", &grant.reads),
        ("header", &grant.headers),
        ("power", &grant.allow),
    ];
    for (label, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
        let plural = if list.len() > 1 { "s" } else { "" };
        text += &format!(", with the {label}{plural} {}", list.join(", "));
    }
    text
}

fn wire_text(wire: &Wire) -> String {
    let action = wire.action.iter().map(|(_, action)| format!(" {action}"));
    let query = wire.query.iter().map(|(name, value)| format!(" {name}={value}"));
    let rest = action.chain(query).chain(wire.body.iter().map(|body| format!(" {body}")));
    excerpt(&format!(", sent as {} {}{}", wire.method, wire.path, String::from_iter(rest)))
}

fn whose_text(whose: &Segment) -> String {
    match whose {
        Segment::Bound(any) => any.iter().map(noun).collect::<Vec<_>>().join(" or "),
        _ => "any object".to_owned(),
    }
}

fn noun(binding: &Binding) -> String {
    match binding {
        Binding::Own(kind) => format!("its own {kind}"),
        Binding::Ref => "an object that its properties name".to_owned(),
        Binding::Related(kind) => format!("a related {kind}"),
        Binding::Marked => "an object named with its marker".to_owned(),
    }
}

fn route_dangers(route: &Route, method: Method, asked: &Capabilities) -> Vec<String> {
    let powers = route.grant.allow.iter().filter_map(|name| Power::parse(name));
    let mut dangers: Vec<_> = powers.map(|power| power_words(power).to_owned()).collect();
    dangers.extend(route.deeds.get(&method).and_then(|deed| wire_danger(deed, asked)));
    let is_made = made(route, method).is_some_and(|name| {
        let length = asked.objects.get(name).map_or(0, |it| it.path.matches('/').count());
        !route.pattern.0.iter().take(length).any(|it| matches!(it, Segment::Any | Segment::Rest))
    });
    match subject(route) {
        _ if !method.mutates() || is_made => {}
        _ if route.grant.action_in.is_some() && route.grant.actions.is_empty() => {}
        None if method == Method::Post => {
            dangers.push("the host cannot track or delete what that makes or changes".into());
        }
        None => dangers.push("what is at that path is not the plugin's own".into()),
        Some((at, Segment::Bound(any))) => {
            let is_whole = is_last(route, at) || route.pattern.is_open_ended();
            let deletes = method == Method::Delete && is_whole;
            if deletes && any.iter().any(|one| matches!(one, Binding::Ref | Binding::Related(_))) {
                dangers.push("it can delete objects that it did not make".into());
            }
            for name in any.iter().filter_map(Binding::kind) {
                if !asked.objects.get(name).is_some_and(|kind| addresses(route, at, kind)) {
                    dangers.push(format!(
                        "the id comes from another collection ({name}), where the plugin may be \
                         able to choose it"
                    ));
                }
            }
        }
        Some(_) => dangers.push("it reaches objects that are not the plugin's own".into()),
    }
    dangers
}

/// A grant binds the ids of the plain request. They hold only if the one that leaves has them all.
fn wire_danger(deed: &Deed, asked: &Capabilities) -> Option<String> {
    let (wire, kind) = (deed.wire.as_ref()?, asked.objects.get(&deed.kind)?);
    let ids = match deed.verb {
        Verb::Read | Verb::List => return None,
        Verb::Create if kind.made_by != MadeBy::PutAtId => kind.parent_count(),
        _ => kind.parent_count() + kind.id_length(),
    };
    let all = format!("{} {:?} {:?}", wire.path, wire.query, wire.body);
    let names_all = (0..ids).all(|at| all.contains(&format!("{{{at}}}")));
    (!names_all).then(|| "what is sent does not say which object it is for".to_owned())
}

fn power_words(power: Power) -> &'static str {
    match power {
        Power::Identity => "it can make credentials, or act with all the user's rights",
        Power::AllTenants => "under an admin, it sees every project's objects",
        Power::OtherProjects => "under an admin, it acts in other projects",
        Power::InQueries => "it can send this whenever its attributes are read",
        Power::Elsewhere => "it acts with a credential from Barbican, and reads the stack's files",
    }
}

/// Whether the segment at a position is where an id of this kind belongs.
fn addresses(route: &Route, at: usize, kind: &ObjectKind) -> bool {
    let is_its_collection = |collection: Vec<Segment>| collection == route.pattern.0[..at];
    route.grant.service == kind.service && collection_of(&kind.path).is_ok_and(is_its_collection)
}

/// How an object of this kind comes to count as the plugin's own, if any route depends on it.
fn ownership(name: &str, kind: &ObjectKind, routes: &[Route]) -> Option<Right> {
    let own = Binding::Own(name.to_owned());
    routes.iter().find(|route| route.pattern.bindings().any(|binding| *binding == own))?;
    let field = kind.id_names().join("/");
    let place = kind.envelope.iter().chain([&field]).map(String::as_str).collect::<Vec<_>>();
    let method = if kind.made_by == MadeBy::Post { Method::Post } else { Method::Put };
    let made = match kind.made_by {
        MadeBy::PutAtId => format!("what it puts at a free id in {}", kind.path),
        _ => format!("what {method} {} gives as {}", kind.path, place.join(".")),
    };
    let found = match kind.is_keyed() {
        true => "has the key of a create whose answer was lost".to_owned(),
        false => format!("bears its marker at {}", kind.list_path.as_ref().unwrap_or(&kind.path)),
    };
    let text = excerpt(&format!("{}: count as its own {name} {made}", kind.service));
    let text = format!("{text}, and what {found}");
    let mut dangers = Vec::new();
    // The host makes sure that nothing has a natural key before it lets one be made.
    if !field.eq_ignore_ascii_case("id") && !kind.is_keyed_by_id() && !kind.id_is_url {
        dangers
            .push(format!("if it can choose the {field}, it can pass off another's id as its own"));
    }
    let marks_others = |route: &Route| match subject(route) {
        Some((at, whose))
            if route.grant.methods.iter().any(|m| m.mutates() && *m != Method::Delete) =>
        {
            let owned = |binding: &Binding| matches!(binding, Binding::Own(_) | Binding::Marked);
            addresses(route, at, kind)
                && !matches!(whose, Segment::Bound(any) if any.iter().all(owned))
        }
        _ => false,
    };
    if !kind.is_keyed() && routes.iter().any(marks_others) {
        dangers.push(format!("it can write its marker on another's {name}, and so take it over"));
    }
    Some(Right::new(text, dangers, true))
}

/// Which objects of this kind count as related, and can be claimed.
fn kinship(name: &str, kind: &ObjectKind) -> impl Iterator<Item = Right> {
    kind.belongs_to.iter().map(move |pointer| {
        let field = pointer.rsplit('/').next().unwrap_or_default();
        let is_id = field == "id" || field.ends_with("_id") || field.ends_with("Id");
        let is_shared = ["project", "tenant", "user", "owner"].iter().any(|w| pointer.contains(w));
        let danger = (is_shared || !is_id)
            .then(|| "objects that have nothing to do with it may share that value".to_owned());
        let text = format!(
            "{}: count as related each {name} at {} whose {pointer} is an object that it owns or \
             names, and take over those of one that it owns",
            kind.service, kind.path
        );
        Right::new(text, danger.into_iter().collect(), true)
    })
}

fn import_words(import: Import) -> (&'static str, Option<&'static str>) {
    match import {
        Import::Stacks => (
            "keep one child stack, of types that its properties name",
            Some("it can do whatever those types can, to objects of its own choosing"),
        ),
        Import::Peers => ("read and signal the resources that its properties refer to", None),
        Import::Signals => ("issue URLs and credentials for signalling it, and read signals", None),
        Import::SiblingMetadata => (
            "let its credentials read the metadata of the stack's other resources",
            Some("metadata can hold secrets, and other resources' credentials"),
        ),
        Import::Configs => (
            "keep software configs and deployments",
            Some("a deployment runs the plugin's script on a server that its properties name"),
        ),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    /// The dangers of a type that makes and deletes ports, with one thing changed or added.
    fn dangers(kind_field: (&str, Value), route: (&str, &str)) -> String {
        let grant =
            |(method, path)| json!({"service": "network", "methods": [method], "path": path});
        let mut port = json!({"service": "network", "path": "/ports", "envelope": "port"});
        port[kind_field.0] = kind_field.1;
        let cloud = [("POST", "/ports"), ("DELETE", "/ports/{own:port}"), route].map(grant);
        let asked = serde_json::from_value(json!({"objects": {"port": port}, "cloud": cloud}));
        let rights = describe(&asked.unwrap(), &Grants::default());
        rights.into_iter().flat_map(|right| right.dangers).collect()
    }

    #[test]
    fn a_type_that_keeps_to_its_own_objects_has_no_dangers() {
        assert_eq!(dangers(("belongs_to", json!(["/device_id"])), ("GET", "/ports/*")), "");
    }

    #[test]
    fn each_way_to_a_strangers_object_is_marked() {
        let (plain, read) = (("id_field", Value::Null), ("GET", "/ports"));
        let cases = [
            (("id_field", json!("name")), read, "pass off another's id"),
            (("belongs_to", json!(["/tenant_id"])), read, "share that value"),
            (("belongs_to", json!(["/status"])), read, "share that value"),
            (plain.clone(), ("DELETE", "/routers/{own:port}"), "another collection"),
            (plain.clone(), ("PUT", "/ports/{ref}"), "write its marker"),
            (plain.clone(), ("DELETE", "/ports/{ref}"), "did not make"),
            (plain.clone(), ("DELETE", "/{ref}/**"), "did not make"),
            (plain.clone(), ("DELETE", "/*/{own:port}"), "not the plugin's own"),
            (plain.clone(), ("POST", "/routers"), "cannot track"),
            (plain, ("DELETE", "/ports/5d1c"), "not the plugin's own"),
        ];
        for (field, route, expected) in cases {
            let found = dangers(field, route);
            assert!(found.contains(expected), "{route:?}: {found}");
        }
    }
}
