//! The `context` import: facts, the ledger, private data and logs.

use std::sync::atomic::Ordering::Relaxed;

use cresset_contract::{Fault, Invocation, Owned};
use cresset_sandbox::Bindings;
use cresset_template::DeletionPolicy;
use serde_json::{Value, json};

use super::effect::{Effect, Handled, refuse, to_json};
use crate::records::Birthplace;
use crate::status::Action;
use crate::task::markers::{SHORT_FACT, short_marker};
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::{json_size, now};

/// Heat's limit, which its clients may count on.
const LONGEST_PHYSICAL_ID: usize = 255;

/// Each watched object is looked up again at every update.
const MOST_WATCHED: usize = 256;

impl Run<'_> {
    pub(super) fn fact(&self, name: &str) -> Value {
        let (record, stack) = (self.incarnation.record(), self.context.stack.record());
        match name {
            "resource-name" => json!(record.birthplace(&stack).resource_name),
            "resource-id" => json!(record.id),
            "physical-id" => json!(record.kept.physical_id),
            "physical-name" => json!(record.physical_name(&stack)),
            "status" => json!(record.life.status().to_string()),
            "attributes" => json!(record.kept.attributes),
            "deletion-policy" => match record.spec.deletion_policy {
                DeletionPolicy::Snapshot => json!("Snapshot"),
                DeletionPolicy::Delete | DeletionPolicy::Retain => json!("Delete"),
            },
            "update-policy" => json!(record.spec.update_policy),
            "operation" => json!(self.operation().as_str()),
            "stack-name" => json!(record.birthplace(&stack).stack_name),
            "stack-id" => json!(record.birthplace(&stack).stack_id),
            "stack-path" => {
                let Birthplace { mut above, stack_name, resource_name, .. } =
                    record.birthplace(&stack);
                above.push((stack_name, resource_name));
                to_json(above)
            }
            "described" => json!(self.described),
            "root-stack-id" => json!(stack.root_id),
            "deadline" => json!(self.running.map(|running| running.cause.deadline)),
            "project-id" => json!(stack.tenant.project_id),
            "region" => json!(stack.tenant.region),
            "user-id" => {
                json!(
                    self.context.services.session().ok().map(|session| &session.identity().user_id)
                )
            }
            "reference" => json!(record.kept.reference),
            "properties" => {
                let committed =
                    record.baseline(self.context.tree.epoch()).and_then(|it| it.holder.as_ref());
                json!(committed.map_or(&record.properties, |holder| &holder.properties))
            }
            "health" => to_json(self.health),
            "claims" => to_json(self.running.map(|running| &running.claims)),
            "may-land" => {
                let latest = record.ledger.doubts.iter().rfind(|doubt| !doubt.settled);
                json!(latest.is_some_and(|doubt| doubt.is_open(now())))
            }
            "settings" => self.plugin.settings.clone(),
            "sensitive" => json!(record.spec.sensitive),
            _ => json!(name.strip_prefix(SHORT_FACT).map(|key| short_marker(&record.id, key))),
        }
    }

    /// The action of the operation that the invocation is for. In a plan, that is yet to begin.
    fn operation(&self) -> Action {
        if let Some(running) = self.running {
            return running.cause.goal.action();
        }
        let (stack, root) = (self.context.stack.record(), self.context.root());
        let is_a_read = matches!(self.invocation, Invocation::Attribute { .. });
        match (&self.context.foresight, root) {
            (Some(foresight), _) if foresight.rolls_back => Action::Rollback,
            (Some(_), Some(_)) => Action::Update,
            (_, Some(root)) if !stack.status.is_in_progress() && !is_a_read => {
                if root.status.is_in_progress() {
                    root.operation.goal.action()
                } else {
                    Action::Update
                }
            }
            _ => stack.operation.goal.action(),
        }
    }

    pub(super) fn set_physical_id(id: Option<String>) -> Handled {
        if id.as_ref().is_some_and(|id| id.chars().count() > LONGEST_PHYSICAL_ID) {
            let cause = format!("a physical id may have {LONGEST_PHYSICAL_ID} characters");
            return refuse(Fault::INVALID, cause);
        }
        Ok(Effect::done().with(|record, _| record.kept.physical_id = id))
    }

    pub(super) fn release(object: Owned) -> Effect {
        Effect::done().with(move |record, _| record.release(&object))
    }

    pub(super) async fn claim(&self, object: Owned, waiter: &mut Waiter<'_>) -> Handled {
        let (kind, record) = (self.kind(&object.kind)?, self.incarnation.record());
        // A rule that its group has handed over belongs to that group, which is only referred to.
        let has_inherited = self.running.is_some_and(|it| !it.claims.inherited.is_empty());
        let (is_due, is_adopted) = self.bound(|bound| {
            let is_due = record.ledger.objects.contains(&object)
                || bound.learnt.dependants.contains(&object)
                || (has_inherited && bound.is_related(&object.kind, &object.id));
            // An export names an object's parents by itself, or by way of the properties.
            let is_known = |id: &String| bound.refers_to(id);
            (is_due, bound.is_exported(&object.id) && kind.parents.iter().all(is_known))
        });
        let denied = |why: &str| {
            let Owned { kind, id } = &object;
            refuse(Fault::DENIED, format!("the claim to {kind} {id} is denied: {why}"))
        };
        if !(is_due || is_adopted) || record.spec.external_id.is_some() {
            return denied("it belongs to no owned object, and is not being adopted");
        }
        let _alone = if is_due { None } else { self.alone_with(&object.id, waiter).await? };
        // An import that failed has left its claim, and is forgotten before the next.
        let is_former_try = |id| {
            let named = self.context.stack.named(&record.name);
            self.is_rehearsal && named.iter().any(|it| it.id == id && !it.record().life.is_made())
        };
        if let Some(owner) = self.owner(&kind, &object.id).await?
            && !is_former_try(owner.resource.clone())
            && (!is_due || owner.root != self.context.tree.root_id)
        {
            return denied(&self.owned_by(&owner));
        }
        if !is_due && self.has_lodger(&kind, &object.id).await? {
            return denied("something in it belongs to another project");
        }
        // Stored before the lock is let go, so that the next claim finds it.
        self.context.edit(self.incarnation, |record| record.own(object));
        Ok(Effect::done())
    }

    pub(super) async fn watch(&self, ids: &[String]) -> Handled {
        if ids.len() > MOST_WATCHED || ids.iter().any(|id| id.len() > LONGEST_PHYSICAL_ID) {
            let limit = format!("{MOST_WATCHED} objects, with ids of {LONGEST_PHYSICAL_ID} bytes");
            return refuse(Fault::INVALID, format!("a resource may watch {limit}"));
        }
        let record = self.incarnation.record();
        if self.running.is_none() {
            let has_news = self.context.foreseen(&record.name).is_some_and(|it| it.has_news);
            self.has_met_unknown.fetch_or(has_news, Relaxed);
            return Ok(Effect::value(to_json(&record.kept.watched)));
        }
        let watcher = self.context.host().ports.watcher;
        let watched = watcher.look(self.context, &record.name, ids.to_vec()).await?;
        Ok(Effect::value(to_json(&watched)).with(|record, _| record.kept.watched = watched))
    }

    pub(super) fn check_size(&self, bytes: u64, what: &str) -> crate::error::Work {
        self.check_limit(bytes, self.plugin.limits.data_bytes, &format!("bytes of {what}"))
    }

    pub(super) fn set_data(&self, key: String, value: Value) -> Handled {
        let record = self.incarnation.record();
        let others = record.kept.data.iter().filter(|(other, _)| **other != key);
        let kept: u64 = others.map(|entry| json_size(&entry)).sum();
        self.check_size(kept + json_size(&(&key, &value)), "private data")?;
        Ok(Effect::done().with(|record, _| {
            if value.is_null() {
                record.kept.data.shift_remove(&key);
            } else {
                record.kept.data.insert(key, value);
            }
        }))
    }

    pub(super) fn conceal(&self, secret: String) -> Handled {
        self.check_size(
            json_size(&self.incarnation.record().spec.concealed) + secret.len() as u64,
            "secrets",
        )?;
        self.secrets.lock().add_text(&secret);
        Ok(Effect::done().with(|record, _| {
            if !secret.is_empty() && !record.spec.concealed.contains(&secret) {
                record.spec.concealed.push(secret);
            }
        }))
    }

    pub(super) fn log(&self, level: &str, message: &str) -> Effect {
        let stack = self.context.stack.record();
        let (stack, resource) = (&stack.name, &self.incarnation.name);
        self.note_line(level, message);
        // As a field, the text is quoted, so it cannot forge a line or move a cursor.
        let text = self.scrub(message);
        match level {
            "error" => tracing::error!(target: "plugin", stack, resource, text),
            "warn" => tracing::warn!(target: "plugin", stack, resource, text),
            "info" => tracing::info!(target: "plugin", stack, resource, text),
            _ => tracing::debug!(target: "plugin", stack, resource, text),
        }
        Effect::done()
    }

    pub(super) fn progress(&self, message: &str) -> Effect {
        if self.running.is_some() {
            self.show(self.scrub(message));
        }
        Effect::done()
    }
}
