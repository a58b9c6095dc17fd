//! Turns the descriptions that the SDK leaves in a module into a manifest.

use cresset_contract::{
    ActionPlace, Capabilities, CloudGrant, Import, MANIFEST_FORMAT, Manifest, Method, ObjectKind,
    TypeManifest,
};
use serde::Deserialize;
use wasm_encoder::RawSection;
use wasmparser::{Parser, Payload};

use super::Error;

/// The custom section that holds one JSON object for each type.
const SECTION: &str = "cresset-types";

#[derive(Deserialize)]
struct Description {
    plugin: String,
    version: String,
    capabilities: Vec<Capability>,
    #[serde(rename = "type")]
    manifest: TypeManifest,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum Capability {
    Object(String, Box<ObjectKind>),
    Route(Route),
    Import(Import),
    ChildType(String),
    Elsewhere(String),
    UncheckedConstraint(String),
}

#[derive(Deserialize)]
struct Route {
    service: String,
    methods: String,
    path: Vec<String>,
    actions: Vec<String>,
    #[serde(default)]
    action_in: Option<ActionPlace>,
    #[serde(default)]
    reads: Vec<String>,
    #[serde(default)]
    undone_by_delete: bool,
    headers: Vec<String>,
    allow: Vec<String>,
}

/// The module without its descriptions, and the manifest that they make.
pub fn lift(module: &[u8]) -> Result<(Vec<u8>, Manifest), Error> {
    let (mut rest, mut text) = (wasm_encoder::Module::new(), Vec::new());
    for payload in Parser::new(0).parse_all(module) {
        match payload.map_err(|error| Error::Component(error.to_string()))? {
            Payload::CustomSection(section) if section.name() == SECTION => {
                text.extend_from_slice(section.data());
            }
            other => {
                if let Some((id, range)) = other.as_section() {
                    rest.section(&RawSection { id, data: module.get(range).unwrap_or_default() });
                }
            }
        }
    }
    Ok((rest.finish(), manifest(&text).map_err(Error::Manifest)?))
}

fn manifest(text: &[u8]) -> Result<Manifest, String> {
    let descriptions = (serde_json::Deserializer::from_slice(text).into_iter())
        .collect::<Result<Vec<Description>, _>>()
        .map_err(|error| format!("a type's description is malformed: {error}"))?;
    let first = descriptions.first().ok_or("the crate has no `#[resource]`")?;
    let name = first.plugin.clone();
    let version = first.version.parse().map_err(|error| format!("bad version: {error}"))?;

    let mut types = Vec::new();
    for Description { mut manifest, capabilities, .. } in descriptions {
        for capability in capabilities {
            add(&mut manifest.capabilities, capability)
                .map_err(|problem| format!("{}: {problem}", manifest.name))?;
        }
        types.push(manifest);
    }
    types.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(Manifest { format: MANIFEST_FORMAT, name, version, types })
}

fn add(all: &mut Capabilities, capability: Capability) -> Result<(), String> {
    match capability {
        Capability::Object(name, kind) => {
            if *all.objects.entry(name.clone()).or_insert_with(|| *kind.clone()) != *kind {
                return Err(format!("two different kinds are named \"{name}\""));
            }
        }
        Capability::Route(route) => add_route(&mut all.cloud, route)?,
        Capability::Import(import) => include(&mut all.imports, [import]),
        Capability::Elsewhere(property) => all.elsewhere = Some(property),
        Capability::ChildType(name) => include(&mut all.child_types, [name]),
        Capability::UncheckedConstraint(name) => include(&mut all.unchecked_constraints, [name]),
    }
    Ok(())
}

/// Adds a route, joined with an earlier one where that grants no more than the two.
fn add_route(grants: &mut Vec<CloudGrant>, route: Route) -> Result<(), String> {
    let Route {
        service,
        methods,
        path,
        actions,
        action_in,
        reads,
        undone_by_delete,
        headers,
        allow,
    } = route;
    let path = path.concat();
    let methods = (methods.split_whitespace())
        .map(|name| Method::parse(name).ok_or_else(|| format!("{path}: no method \"{name}\"")))
        .collect::<Result<Vec<_>, _>>()?;

    let alike = grants.iter_mut().filter(|grant| {
        (&grant.service, &grant.path, &grant.headers, &grant.allow)
            == (&service, &path, &headers, &allow)
            && (&grant.action_in, &grant.reads, grant.undone_by_delete)
                == (&action_in, &reads, undone_by_delete)
    });
    for grant in alike {
        if grant.actions == actions {
            include(&mut grant.methods, methods);
            return Ok(());
        }
        if grant.methods == methods && !grant.actions.is_empty() && !actions.is_empty() {
            include(&mut grant.actions, actions);
            return Ok(());
        }
    }
    grants.push(CloudGrant {
        service,
        methods,
        path,
        actions,
        action_in,
        reads,
        undone_by_delete,
        headers,
        allow,
    });
    Ok(())
}

fn include<T: PartialEq>(set: &mut Vec<T>, items: impl IntoIterator<Item = T>) {
    for item in items {
        if !set.contains(&item) {
            set.push(item);
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn capabilities(list: &[Value]) -> Result<Capabilities, String> {
        let description = json!({
            "plugin": "acme",
            "version": "1.0.0",
            "capabilities": list,
            "type": {"name": "Acme::Thing"},
        });
        Ok(manifest(description.to_string().as_bytes())?.types.remove(0).capabilities)
    }

    fn route(methods: &str, actions: &[&str]) -> Value {
        json!({"route": {
            "service": "compute", "methods": methods, "path": ["/servers", "/{ref}"],
            "actions": actions, "headers": [], "allow": [],
        }})
    }

    #[test]
    fn routes_are_joined_without_granting_more() {
        let list = [
            route("GET", &[]),
            route("POST", &["resize"]),
            route("GET DELETE", &[]),
            route("POST", &["rebuild"]),
        ];
        let grants = capabilities(&list).unwrap().cloud;
        assert_eq!(grants.len(), 2);
        assert_eq!(grants[0].methods, [Method::Get, Method::Delete]);
        assert_eq!(grants[1].methods, [Method::Post]);
        assert_eq!(grants[1].actions, ["resize", "rebuild"]);
    }

    #[test]
    fn a_kind_may_be_repeated_but_not_contradicted() {
        let kind = |path| json!({"object": ["server", {"service": "compute", "path": path}]});
        assert_eq!(capabilities(&[kind("/a"), kind("/a")]).unwrap().objects.len(), 1);
        let error = capabilities(&[kind("/a"), kind("/b")]).unwrap_err();
        assert_eq!(error, "Acme::Thing: two different kinds are named \"server\"");
    }

    #[test]
    fn an_unknown_method_is_named() {
        let error = capabilities(&[route("get", &[])]).unwrap_err();
        assert_eq!(error, "Acme::Thing: /servers/{ref}: no method \"get\"");
    }
}
