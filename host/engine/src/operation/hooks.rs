//! Hooks: points at which an environment has a resource wait for the user.

use cresset_template::Hook;

use super::turn::Turn;
use crate::error::{Error, Result, Stop, Work};
use crate::records::{Driver, HookState, ResourceRecord, StackRecord};
use crate::state::Context;
use crate::status::Action;

impl Turn {
    /// Waits at a hook until the user clears it, if the resource has that hook.
    pub async fn pause_at(&mut self, hook: Hook, hooks: &[Hook], record: &ResourceRecord) -> Work {
        if !hooks.contains(&hook) {
            return Ok(());
        }
        let action = match hook {
            Hook::PreCreate | Hook::PostCreate => Action::Create,
            Hook::PreUpdate | Hook::PostUpdate => Action::Update,
            Hook::PreDelete | Hook::PostDelete => Action::Delete,
        };
        let is_this = |state: &&HookState| state.resource == record.name && state.hook == hook;
        let state_in =
            |stack: &StackRecord| stack.operation.hooks.iter().find(is_this).map(|it| it.cleared);
        let context = &self.context;
        if state_in(&context.stack.record()).is_none() {
            context.edit_stack(|stack, write| {
                self.walk.check_wanted()?;
                let state = HookState {
                    resource: record.name.clone(),
                    type_name: record.spec.type_name.clone(),
                    hook,
                    cleared: false,
                };
                stack.operation.hooks.push(state);
                let reason = format!("{action} paused until Hook {hook} is cleared");
                write.resource_event(stack, record, record.life.status(), reason);
                Ok::<_, Stop>(())
            })?;
        }
        let cleared = context.stack.until(|stack| state_in(stack).filter(|cleared| *cleared));
        self.walk.wait(&mut self.slot, cleared).await.map(drop)
    }
}

/// Lets a resource past the hook that it is waiting at.
pub(crate) fn clear_hook(context: &Context, resource: &str, hook: &str) -> Result<()> {
    let current = context.stack.current(resource).map(|incarnation| incarnation.record());
    // The clean-up of a nested stack is part of the root stack's operation.
    let root = context.tree.loaded(&context.tree.root_id);
    let is_root_busy = root.is_some_and(|root| root.record().status.is_in_progress());
    context.edit_stack(|stack, write| {
        let is_busy = is_root_busy || stack.status.is_in_progress();
        let is_it = |it: &&mut HookState| {
            it.resource == resource && it.hook.to_string() == hook && !it.cleared
        };
        let waiting = stack.operation.hooks.iter_mut().find(is_it).filter(|_| is_busy);
        let Some(state) = waiting else {
            return Err(Error::BadRequest(format!(
                "The {hook:?} hook is not defined on resource {resource:?}"
            )));
        };
        state.cleared = true;
        let unbegun = || ResourceRecord::new(resource, &state.type_name, Driver::Template).into();
        let record = current.unwrap_or_else(unbegun);
        write.resource_event(
            stack,
            &record,
            record.life.status(),
            format!("Hook {hook} is cleared"),
        );
        Ok(())
    })
}
