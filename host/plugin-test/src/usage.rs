//! Which of the rights that a type asks for it has been seen to use.

use std::collections::{BTreeMap, HashSet};

use cresset_contract::{Call, CloudGrant, Import, Method, Object, Request, TypeManifest};
use cresset_sandbox::has_shape_of;
use serde_json::json;

use crate::{Log, Verdict};

#[derive(Default)]
pub struct Usage {
    /// Each request's service, method and path, alone and with each key of its body.
    requests: HashSet<(String, Method, String, Option<String>)>,
    imports: HashSet<Import>,
    /// The child stacks that it applied, as JSON.
    children: HashSet<String>,
}

impl Usage {
    pub fn note_call(&mut self, call: &Call) {
        self.imports.extend(call.needs());
        if let Call::ApplyChild(child) = call {
            self.children.insert(child.to_string());
        }
    }

    pub fn note_request(&mut self, request: &Request) {
        let Request { service, method, path, body, .. } = request;
        let keys = serde_json::from_slice::<Object>(body).into_iter().flatten();
        let keys = keys.map(|(key, _)| Some(key)).chain([None]);
        self.requests.extend(keys.map(|key| (service.clone(), *method, path.clone(), key)));
    }

    pub fn extend(&mut self, other: Self) {
        self.requests.extend(other.requests);
        self.imports.extend(other.imports);
        self.children.extend(other.children);
    }

    /// Fails each right that was not used, unless the fixture says why.
    pub fn judge(&self, of: &TypeManifest, untested: &BTreeMap<String, String>, log: &mut Log<'_>) {
        let unused = self.unused(of);
        for right in &unused {
            let (verdict, detail) = match untested.get(right) {
                Some(reason) => (Verdict::Untested, reason.as_str()),
                None => (
                    Verdict::Failed,
                    "no case uses it; drop it, or add a case, or list it as `untested`",
                ),
            };
            log.add(verdict, &of.name, &format!("the right \"{right}\""), Some(detail.to_owned()));
        }
        if unused.is_empty() {
            log.add(Verdict::Passed, &of.name, "every right is used", None);
        }
    }

    fn unused(&self, of: &TypeManifest) -> Vec<String> {
        let asked = &of.capabilities;
        let mut unused = Vec::new();
        for grant in &asked.cloud {
            for &method in &grant.methods {
                let route = format!("{} {method} {}", grant.service, grant.path);
                if grant.actions.is_empty() || !method.mutates() {
                    unused.extend((!self.has_sent(grant, method, None)).then_some(route));
                    continue;
                }
                let idle =
                    grant.actions.iter().filter(|key| !self.has_sent(grant, method, Some(key)));
                unused.extend(idle.map(|action| format!("{route} {action}")));
            }
        }
        let imports = asked.imports.iter().filter(|import| !self.imports.contains(import));
        unused.extend(
            imports.map(|import| format!("import {}", json!(import).as_str().unwrap_or_default())),
        );
        let is_unused = |name: &&String| !self.children.iter().any(|child| child.contains(*name));
        unused
            .extend(asked.child_types.iter().filter(is_unused).map(|name| format!("child {name}")));
        unused
    }

    fn has_sent(&self, grant: &CloudGrant, method: Method, action: Option<&String>) -> bool {
        let mut alike = self.requests.iter().filter(|it| it.1 == method && it.3.as_ref() == action);
        alike.any(|(service, _, path, _)| has_shape_of(&Request::new(service, method, path), grant))
    }
}
