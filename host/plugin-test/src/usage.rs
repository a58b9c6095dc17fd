//! Which of the rights that a type asks for it has been seen to use.

use std::collections::{BTreeMap, HashSet};

use cresset_contract::{Call, Capabilities, Import, TypeManifest};
use serde_json::json;

use crate::{Log, Verdict};

#[derive(Default)]
pub struct Usage {
    /// By name.
    rights: HashSet<String>,
    /// The child stacks that it applied, as JSON.
    children: HashSet<String>,
}

impl Usage {
    pub fn note_call(&mut self, call: &Call) {
        self.rights.extend(call.needs().map(import_right));
        if let Call::ApplyChild(child) = call {
            self.children.insert(child.to_string());
        }
    }

    pub fn note_rights(&mut self, rights: &[String]) {
        self.rights.extend(rights.iter().cloned());
    }

    pub fn extend(&mut self, other: Self) {
        self.rights.extend(other.rights);
        self.children.extend(other.children);
    }

    /// Fails each right that was not used, unless the fixture says why.
    pub fn judge(&self, of: &TypeManifest, untested: &BTreeMap<String, String>, log: &mut Log<'_>) {
        let unused = self.unused(&of.capabilities);
        for right in &unused {
            let (verdict, detail) =
                match untested.get(right).or_else(|| untested.get(right.split(' ').next()?)) {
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

    fn unused(&self, asked: &Capabilities) -> Vec<String> {
        let mut unused = cresset_sandbox::route_rights(asked);
        unused.extend(asked.imports.iter().copied().map(import_right));
        unused.retain(|right| !self.rights.contains(right));
        let is_idle = |name: &&String| {
            !self.children.iter().any(|child| *name == "*" || child.contains(*name))
        };
        unused.extend(asked.child_types.iter().filter(is_idle).map(|name| format!("child {name}")));
        unused
    }
}

fn import_right(import: Import) -> String {
    format!("import {}", json!(import).as_str().unwrap_or_default())
}
