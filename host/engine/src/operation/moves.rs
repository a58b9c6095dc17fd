//! Gives an incarnation another name, in any stack of the tree. Its objects are not touched.

use std::sync::Arc;

use super::turn::Turn;
use super::walk::Walk;
use crate::error::{Failure, Stop, Work};
use crate::records::{Parent, Released, StackRecord, Transition, keys, within};
use crate::state::{Context, Incarnation, Placed, Write, inbox};
use crate::status::Action;
use crate::task;

/// Fetches the incarnation that the operation's steering sends to the turn's name, if it has not come.
pub(super) async fn receive(turn: &mut Turn) -> Work {
    let (home, name) = (turn.context.clone(), turn.name.clone());
    while let Some(placed) = home.arriving(&name).await? {
        let source = home.with(placed.stack.clone());
        turn.visit(&placed).await?;
        let below = match source.child(&placed.incarnation.record()).await? {
            Some(child) => child.subtree(|_| true).await?,
            None => Vec::new(),
        };
        let arrived = turn.write(|write| {
            let Placed { stack, incarnation } = &placed;
            if !stack.holds(incarnation) || incarnation.record().life.running().is_some() {
                return Ok(None);
            }
            for other in home.stack.named(&name).iter().filter(|it| it.is_current()) {
                home.dismiss(other, Transition::Replace, write)?;
            }
            let from = source.path_to(&incarnation.name).join("/");
            let arrived = transplant((&source, incarnation), (&home, &name), &below, write)?;
            home.advance(&arrived, Transition::Arrive, write)?;
            let (status, reason) = (Action::Update.complete(), format!("moved from {from}"));
            write.resource_event(&home.stack.record(), &arrived.record(), status, reason);
            Ok(Some(arrived))
        })?;
        if let Some(arrived) = arrived {
            task::watch_for_twins(&home, &arrived);
            inbox::wake(&home, &arrived);
        }
    }
    turn.go_to(home, name).await
}

/// Stores an incarnation under a name, with all that says where it is. `below` is its child stack
/// and those within that. The caller saves the result.
pub(super) fn transplant(
    (source, incarnation): (&Context, &Incarnation),
    (home, name): (&Context, &str),
    below: &[Context],
    write: &mut Write<'_>,
) -> Work<Arc<Incarnation>> {
    let (left, entered) = (source.stack.record(), home.stack.record());
    let (from, to) = (source.path_to(&incarnation.name).join("/"), home.path_to(name).join("/"));
    let record = incarnation.record().renamed(name, &left);
    source.remove(incarnation, write);
    let moved = home.stack.add(record);
    write.batch.put(keys::forwarding(&moved.id), &home.location_of(&moved));

    let (stack_id, stack_name) = (entered.id.clone(), entered.name.clone());
    let holder = Parent { stack_id, stack_name, resource_name: name.to_owned() };
    let above = [&entered.parents[..], &[holder]].concat();
    for context in below {
        context.edit_stack_in(write, |stack, _| {
            stack.parents.splice(..=left.parents.len(), above.clone());
            Ok::<_, Stop>(())
        })?;
    }
    if let Some(root) = home.at_root().filter(|it| !it.stack.record().protected.is_empty()) {
        root.edit_stack_in(write, |stack, _| {
            carry_protection(stack, &from, &to);
            Ok::<_, Stop>(())
        })?;
    }
    Ok(moved)
}

/// Protects at its new path all that was protected at the old one. The old path stays protected
/// for as long as something has it.
fn carry_protection(root: &mut StackRecord, from: &str, to: &str) {
    for (path, since) in root.protected.clone() {
        let is_left_behind = within(from, &path).is_some() && within(to, &path).is_none();
        if let Some(rest) = within(&path, from).or(is_left_behind.then_some("")) {
            let known = root.protected.entry(format!("{to}{rest}")).or_insert(since);
            *known = since.max(*known);
        }
    }
}

/// Notes which imports a way back lets go of.
pub(super) async fn lend(walk: &Walk) -> Work {
    let Some(steering) = walk.operation.steering.as_ref().filter(|it| !it.lent.is_empty()) else {
        return Ok(());
    };
    let tree = &walk.context.tree;
    tree.build_index().await?;
    tree.write(|write| {
        walk.check_wanted()?;
        for id in &steering.lent {
            let Some(Placed { stack, incarnation }) = tree.index().with_id(id) else { continue };
            incarnation.amend(|record, _| record.history.is_lent = true);
            walk.context.with(stack).save(&incarnation, &mut write.batch);
        }
        Ok(())
    })
}

/// Those of them that are about to leave the stack.
pub(super) fn released(root: &Context) -> Vec<Released> {
    let (steering, homes) =
        (root.steering().unwrap_or_default(), root.stack.record().unsettled.homes());
    let released = |id| {
        let Placed { stack, incarnation } = root.tree.index().with_id(id)?;
        let (theirs, record) = (root.with(stack), incarnation.record());
        let path = homes.get(id).cloned().unwrap_or_else(|| theirs.path_by(&record.name, &homes));
        let id =
            record.history.imported.as_ref().filter(|_| theirs.is_leaving(&record))?.id.clone();
        Some(Released { path, id, born: record.history.born })
    };
    steering.lent.iter().filter_map(released).collect()
}

/// Fails if an incarnation has not been fetched, since the clean-up might delete it.
pub(super) async fn check_all_have_arrived(root: &Context) -> Work {
    let Some((context, incarnation)) = root.on_the_move().await?.pop() else { return Ok(()) };
    let message = "it could not be moved: the template has no resource at its new path".to_owned();
    Err(Stop::Failed(Failure::at(context.path_to(&incarnation.name), message)))
}
