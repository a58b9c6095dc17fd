//! The ids that an invocation's grants are bound to.
//!
//! What a plugin learns from the cloud is taken from the answers alone, so a replay
//! ends up with the same rights.

use std::collections::HashSet;
use std::sync::Arc;

use cresset_contract::{
    Call, Invocation, Method, ObjectKind, Owned, Response, TypeManifest, end_of_url,
};
use cresset_sandbox::Bindings;
use serde::Deserialize;
use serde_json::Value;

use super::markers::marker_in;
use crate::caller::Tenant;
use crate::records::{ResourceRecord, Task};
use crate::text::strings;

/// Ids in an export may stand inside longer texts, such as JSON in a string. A
/// shorter id than this could match by chance.
const SHORTEST_EMBEDDED_ID: usize = 16;

/// What has come to light during an invocation.
#[derive(Default)]
pub(super) struct Learnt {
    /// Ids found by a name that the properties hold.
    found: HashSet<String>,
    /// Objects that belong to an owned, referred or related one.
    related: HashSet<Owned>,
    /// Those of them that go back to an owned one.
    pub dependants: HashSet<Owned>,
    /// Late twins, which the host is deleting.
    pub twins: HashSet<Owned>,
}

/// All that decides what a pattern's id may be, at one instant.
pub(super) struct Bound<'a> {
    pub record: Arc<ResourceRecord>,
    pub invocation: &'a Invocation,
    pub project_id: &'a str,
    pub learnt: &'a mut Learnt,
    /// The request in question changes nothing.
    pub is_read: bool,
}

/// An object with parents, or with an id of several fields, is named with slashes between them.
fn is_or_has_part(text: &str, id: &str) -> bool {
    format!("/{text}/").contains(&format!("/{id}/"))
}

impl Bound<'_> {
    /// Whether the user wrote this text in the resource's properties.
    pub fn is_named(&self, text: &str) -> bool {
        self.has_text(|named| named == text)
    }

    fn has_text(&self, fits: impl Fn(&str) -> bool) -> bool {
        let record = &self.record;
        // The old properties of a plan or an update may be what `observe` said.
        let given = match self.invocation {
            Invocation::Plan { new, .. } | Invocation::Effects { new, .. } => vec![&new.values],
            Invocation::Update { new, .. } => vec![new],
            other => other.properties(),
        };
        let all = given
            .into_iter()
            .chain([&record.properties])
            .chain(record.history.attempted.as_deref());
        let is_users = |text: &str| record.spec.plugin_texts.iter().all(|own| own != text);
        strings(all.flat_map(|values| values.values())).any(|text| fits(text) && is_users(text))
    }

    /// Whether the export that is being adopted holds this id.
    pub fn is_exported(&self, id: &str) -> bool {
        let Some(Task::Adopt(export)) = self.record.life.task() else { return false };
        strings([export]).any(|text| {
            is_or_has_part(text, id) || (id.len() >= SHORTEST_EMBEDDED_ID && text.contains(id))
        })
    }

    /// Whether the object is in the ledger now.
    pub fn holds(&self, kind: &str, id: &str) -> bool {
        self.record.ledger.objects.iter().any(|owned| owned.kind == kind && owned.id == id)
    }

    fn owned(&self) -> impl Iterator<Item = &Owned> {
        let released = self.record.life.running().into_iter().flat_map(|it| &it.progress.released);
        self.record.ledger.objects.iter().chain(released)
    }

    /// Takes note of what an answer shows.
    pub fn learn(&mut self, schema: &TypeManifest, call: &Call, answer: &Value) {
        let kinds = &schema.capabilities.objects;
        match call {
            Call::Find { name_or_id, .. } if self.refers_to(name_or_id) => {
                self.learnt.found.extend(answer.as_str().map(str::to_owned));
            }
            Call::ListAll { kind: name, .. } => {
                let Some(kind) = kinds.get(name) else { return };
                answer.as_array().into_iter().flatten().for_each(|it| self.see(name, kind, it));
            }
            Call::Wait { condition, .. } => {
                for target in condition.targets() {
                    if let Some((kind, body)) = kinds.get(&target.kind).zip(answer.get(&target.id))
                    {
                        self.see(&target.kind, kind, body);
                    }
                }
            }
            Call::Send(request) if request.method == Method::Get => {
                let read = kinds.iter().filter(|(_, kind)| {
                    kind.service == request.service && !kind.belongs_to.is_empty()
                });
                for (name, kind) in read {
                    self.see_response(name, kind, &request.path, answer);
                }
            }
            _ => {}
        }
    }

    fn see_response(&mut self, name: &str, kind: &ObjectKind, path: &str, answer: &Value) {
        let is_list = path == kind.list_path.as_deref().unwrap_or(&kind.path);
        let is_one = path.rsplit_once('/').is_some_and(|(parent, _)| parent == kind.path);
        if !is_list && !is_one {
            return;
        }
        let response = Response::deserialize(answer).ok().filter(Response::is_success);
        let Some(body) = response.and_then(|response| response.json()) else { return };
        if is_list {
            let page = kind.list_key.as_ref().map_or(Some(&body), |key| body.get(key));
            let page = page.and_then(Value::as_array).into_iter().flatten();
            page.for_each(|object| self.see(name, kind, object));
        } else if let Some(object) = kind.unwrap(&body) {
            self.see(name, kind, object);
        }
    }

    fn see(&mut self, name: &str, kind: &ObjectKind, object: &Value) {
        let Some(id) = kind.id_of(object) else { return };
        let seen = Owned { kind: name.to_owned(), id };
        let holders = kind.belongs_to.iter().filter_map(|pointer| object.pointer(pointer));
        let holders =
            holders.flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |all| all));
        for holder in holders.filter_map(Value::as_str).filter(|holder| !holder.is_empty()) {
            let is = |other: &Owned| other.id == holder;
            if self.owned().any(is) || self.learnt.dependants.iter().any(is) {
                self.learnt.dependants.insert(seen.clone());
            } else if !self.refers_to(holder) && !self.learnt.related.iter().any(is) {
                continue;
            }
            self.learnt.related.insert(seen.clone());
        }
    }
}

impl Bindings for Bound<'_> {
    fn owns(&self, kind: &str, id: &str) -> bool {
        let is = |owned: &Owned| owned.kind == kind && owned.id == id;
        // After a delete that failed half way, a plugin may look for what it has deleted.
        let is_recalled =
            self.is_read && self.record.life.has_met_delete() && self.record.ledger.is_released(id);
        self.owned().any(is) || self.learnt.twins.iter().any(is) || is_recalled
    }

    fn refers_to(&self, id: &str) -> bool {
        let is_saved = matches!(
            self.record.life.task(),
            Some(Task::Restore { objects, .. }) if objects.iter().any(|object| object.id == id)
        );
        self.learnt.found.contains(id)
            || self.record.kept.found.iter().any(|(name, found)| found == id && self.is_named(name))
            || self.record.spec.external_id.as_ref().is_some_and(|text| is_or_has_part(text, id))
            || self.has_text(|text| text == id || end_of_url(text) == Some(id))
            || self.record.kept.written.contains(id)
            || self.is_exported(id)
            || is_saved
    }

    fn is_related(&self, kind: &str, id: &str) -> bool {
        self.learnt.related.contains(&Owned { kind: kind.to_owned(), id: id.to_owned() })
    }

    fn is_marked(&self, segment: &str) -> bool {
        marker_in(&self.record.id, segment).is_some()
    }

    fn project_id(&self) -> &str {
        self.project_id
    }
}

/// The grant check for a request that is made for a resource outside any invocation.
pub(crate) fn permit_at_rest(
    record: &Arc<ResourceRecord>,
    plugin: &cresset_sandbox::ResourceType,
    tenant: &Tenant,
    request: &cresset_contract::Request,
) -> Result<(), cresset_contract::Fault> {
    let bound = Bound {
        record: record.clone(),
        invocation: &Invocation::Observe { properties: Default::default() },
        project_id: &tenant.project_id,
        learnt: &mut Learnt::default(),
        is_read: !request.method.mutates(),
    };
    plugin.rights.check(request, &bound)
}
