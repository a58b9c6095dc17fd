//! An update or a delete of a nested stack, apart from its root.
//!
//! Like what a signal sets off, it is a commit of its own. The stack keeps it until an update of the
//! root gives it its parent's template again. No plan of the root has seen it, so it is allowed only
//! in a tree that is complete, at rest and without protection.

use super::commands::{Command, admit, check_grant};
use super::defining::Update;
use crate::error::{Error, Result};
use crate::ids::DefinitionId;
use crate::operation::{self, Launch};
use crate::records::{Definition, Goal, Source, StackRecord, keys};
use crate::requests::{StackAction, StackUpdate, Submission};
use crate::secrets::MASK;
use crate::state::{Context, trusts};
use crate::status::Action;

/// Refuses what only an update of a root stack can do.
pub(super) fn check_update(update: &StackUpdate, current: &Definition) -> Result<()> {
    let unsupported =
        |what: &str| Err(Error::NotSupported(format!("{what} in an update of a nested stack")));
    let has_secrets = !current.secrets.is_empty()
        || !current.sensitive_properties.is_empty()
        || !current.sensitive_parameters.is_empty();
    let Submission { template, environment, files, .. } = &update.submission;
    let has_mask = || {
        let environment = serde_json::json!(environment).to_string();
        [template, &environment].into_iter().chain(files.values()).any(|text| text.contains(MASK))
    };
    if update.settings.rollback {
        unsupported("A rollback")
    } else if !update.settings.tags.is_empty() {
        unsupported("A tag")
    } else if !update.moves.is_empty() || !update.imports.is_empty() {
        unsupported("A move or an import")
    } else if has_secrets && has_mask() {
        let cause = "which stands for a hidden value in what was read of the stack";
        Err(Error::BadRequest(format!("The update holds {MASK}, {cause}. Give the value itself.")))
    } else {
        Ok(())
    }
}

/// Gives a user's definition for a nested stack what the stack has from its parent.
pub(super) fn inherit(new: &mut Definition, current: &Definition) {
    new.facade.clone_from(&current.facade);
    new.secrets.clone_from(&current.secrets);
    new.sensitive_parameters.clone_from(&current.sensitive_parameters);
    new.sensitive_properties.clone_from(&current.sensitive_properties);
    if matches!(current.template, Source::Text { .. }) && new.template == current.template {
        new.user_texts.clone_from(&current.user_texts);
    }
}

/// Refuses an operation while one that a user has begun on a nested stack is under way.
pub(super) fn check_none_is_under_way(context: &Context) -> Result<()> {
    match context.tree.loaded_records().into_iter().find(|it| is_at_work_apart(it)) {
        Some(it) => Err(Error::InProgress { stack: it.name.clone(), action: it.status.action }),
        None => Ok(()),
    }
}

/// Refuses an alarm from outside a nested stack that a user is changing, which would take that over.
pub(super) fn check_alarm(context: &Context) -> Result<()> {
    let own = context.stack.record();
    let is_around =
        |it: &StackRecord| it.id == own.id || own.parents.iter().any(|up| up.stack_id == it.id);
    match context.tree.loaded_records().iter().any(|it| is_at_work_apart(it) && is_around(it)) {
        true => Ok(()),
        false => check_none_is_under_way(context),
    }
}

/// Refuses a snapshot or an export of a tree that its root's template would not bring back.
pub(super) fn check_is_whole(root: &StackRecord) -> Result<()> {
    if !root.is_changed_apart {
        return Ok(());
    }
    Err(Error::BadRequest(format!(
        "A nested stack of {0} has been changed by itself, which a snapshot or an export cannot \
         hold. Update {0} first, with that change in its templates if it is to stay.",
        root.name
    )))
}

fn is_at_work_apart(stack: &StackRecord) -> bool {
    stack.parent().is_some() && stack.status.is_in_progress() && stack.operation.task.is_none()
}

pub(super) fn carry_out(
    (root, context): (&Context, &Context),
    command: Command,
    launch: impl Fn(Goal) -> Launch,
) -> Result<()> {
    let stack = context.stack.record();
    match command {
        Command::Update(update) => {
            let Update { definition, files, description, converge, .. } = *update;
            let key = keys::files(&stack.root_id) + &definition.files;
            let (definition, description) =
                (Some((DefinitionId::generate(), definition)), Some(description));
            let launch = Launch { definition, description, ..launch(Goal::Update { converge }) };
            begin((root, context), launch, |batch| batch.put(key, &files))
        }
        Command::Act(StackAction::Delete) if stack.status == Action::Delete.in_progress() => Ok(()),
        Command::Act(StackAction::Delete) => begin((root, context), launch(Goal::Delete), |_| {}),
        Command::Act(StackAction::Cancel { rollback: false }) if is_at_work_apart(&stack) => {
            operation::cancel(context);
            Ok(())
        }
        _ => Err(Error::NotSupported(
            "For a nested stack, anything but an update, a delete, or their cancel without a rollback".to_owned(),
        )),
    }
}

fn begin(
    (root, context): (&Context, &Context),
    mut launch: Launch,
    more: impl FnOnce(&mut cresset_store::Batch),
) -> Result<()> {
    let (grant, goal) = (launch.grant.take(), launch.operation.goal.clone());
    launch.operation.origin = None;
    operation::launch(context, launch, |(stack, write)| {
        check_tree(root)?;
        admit(stack, &goal)?;
        root.edit_stack_in(write, |root, write| {
            check_grant(root, grant.as_ref())?;
            trusts::begin(root, grant.as_ref(), write);
            root.changes += 1;
            root.is_changed_apart = true;
            Ok::<_, Error>(())
        })?;
        more(&mut write.batch);
        Ok(())
    })
}

fn check_tree(root: &Context) -> Result<()> {
    let record = root.stack.record();
    let (stack, status) = (record.name.clone(), record.status);
    if status.is_in_progress() {
        Err(Error::InProgress { stack, action: status.action })
    } else if status.is_failed() || status.action == Action::Suspend {
        Err(Error::NotSupported(format!("Changing a nested stack while stack {stack} is {status}")))
    } else if !record.protected.is_empty() {
        Err(Error::Protected(format!(
            "Stack {stack} has protection, so it is changed only as a whole."
        )))
    } else {
        check_none_is_under_way(root)?;
        root.tree
            .is_quiet()
            .then_some(())
            .ok_or(Error::InProgress { stack, action: Action::Signal })
    }
}
