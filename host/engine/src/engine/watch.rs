//! Reads events, and follows a stack while it changes.

use std::time::Duration;

use cresset_store::Scan;
use tokio::time::Instant;

use super::Engine;
use super::lists::beyond;
use crate::error::{Entity, Error, Result};
use crate::ids::StackId;
use crate::records::{Event, StackRecord, Task, keys};
use crate::state::Tree;
use crate::views::{EventQuery, Progress};

/// How many events are read from the store at a time.
const PAGE: usize = 2_000;

/// How often a watcher looks for events. The end of an operation wakes it at once.
const GLANCE: Duration = Duration::from_millis(100);

impl Engine {
    /// Those events of a stack, and of its nested stacks down to a depth, that `admits` takes.
    pub async fn events(
        &self,
        stack: &StackRecord,
        query: &EventQuery,
        admits: impl Fn(&Event) -> bool,
    ) -> Result<Vec<Event>> {
        let path = stack.path();
        let is_wanted = |event: &Event| {
            let is_below = event.path.starts_with(&path)
                && (1..=query.nested_depth).contains(&(event.path.len() - path.len()));
            (event.stack_id == stack.id || is_below) && admits(event)
        };
        let (limit, mut marker) = (query.limit.unwrap_or(usize::MAX), query.marker);
        // Clients often ask for the last event alone, so the pages start small.
        let (mut events, mut size) = (Vec::new(), limit.min(PAGE));
        while events.len() < limit {
            let page = self.page(&stack.root_id, marker, query.reverse, size).await?;
            let is_last = page.len() < size;
            marker = page.last().map(|event| event.sequence);
            events.extend(page.into_iter().filter(is_wanted).take(limit - events.len()));
            if is_last {
                break;
            }
            size = PAGE.min(size * 8);
        }
        Ok(events)
    }

    /// The event with this id, if the stack or another of its tree has it.
    pub async fn event(&self, stack: &StackRecord, id: &str) -> Result<Option<Event>> {
        let Some(sequence) = Event::sequence_of(id) else { return Ok(None) };
        let event = self.host.store.get(&keys::event(&stack.root_id, sequence)).await?;
        Ok(event.filter(|event: &Event| event.id() == id))
    }

    async fn page(
        &self,
        root_id: &StackId,
        marker: Option<u64>,
        reverse: bool,
        size: usize,
    ) -> Result<Vec<Event>> {
        let marker = marker.map(|sequence| keys::event(root_id, sequence));
        let scan = beyond(Scan::prefix(keys::events(root_id)).limit(size), marker, reverse);
        Ok(self.host.store.scan(scan).await?.into_iter().map(|(_, event)| event).collect())
    }

    /// What has happened to a stack after the event with the sequence `after`. If
    /// nothing has and it is still busy, this waits for up to `patience`.
    pub async fn watch(&self, stack_id: &str, after: u64, patience: Duration) -> Result<Progress> {
        self.watch_paced(stack_id, after, patience, || Duration::ZERO).await
    }

    /// The same, but each look after the first is put off by as long as `delay` says.
    pub async fn watch_paced(
        &self,
        stack_id: &str,
        after: u64,
        patience: Duration,
        delay: impl Fn() -> Duration,
    ) -> Result<Progress> {
        let give_up = Instant::now() + patience;
        let (mut progress, mut is_first) = (None::<Progress>, true);
        loop {
            let at_rest = self.host.lifetime.at_rest.notified();
            let recoveries = self.host.store.recoveries();
            let now = self.progress(stack_id, after).await?;
            let has_news = progress
                .take()
                .is_some_and(|old| old.activity != now.activity || old.signalled != now.signalled)
                || now.cursor > after;
            let is_at_rest = !now.busy && !now.stack.status.is_in_progress();
            // A first look waits a moment, so that news comes in batches.
            if is_at_rest || now.more || (has_news && !is_first) || Instant::now() >= give_up {
                // No one is told of an end that a power cut could still undo.
                if !now.stack.status.is_in_progress() {
                    self.host.store.sync().await?;
                    if self.host.store.recoveries() != recoveries {
                        continue;
                    }
                }
                return Ok(now);
            }
            (progress, is_first) = (Some(now), false);
            tokio::time::timeout(GLANCE.min(patience), at_rest).await.ok();
            let delay = delay().min(give_up.saturating_duration_since(Instant::now()));
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
        }
    }

    async fn progress(&self, stack_id: &str, after: u64) -> Result<Progress> {
        if self.host.lifetime.closing.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        let missing = || Entity::Stack.missing(stack_id);
        let root_id = self.stack_by_id(stack_id).await?.ok_or_else(missing)?.root_id;
        if let Some(error) = self.host.interruption(&root_id) {
            return Err(error);
        }
        // In this order, so that a stack at rest comes with all of its events.
        let signalled = self.host.leases.trees.get(&root_id).map(|tree| signalled(&tree));
        let (running_here, signalled) = (signalled.is_some(), signalled.unwrap_or_default());
        let busy = self.host.store.get::<()>(&keys::active(&root_id)).await?.is_some();
        let stack = self.stack_by_id(stack_id).await?.ok_or_else(missing)?;
        let mut events = self.page(&root_id, Some(after), false, PAGE).await?;
        let (more, cursor) = (events.len() == PAGE, events.last().map_or(after, |it| it.sequence));
        let path = stack.path();
        events.retain(|event| event.path.starts_with(&path));
        let activity =
            self.host.leases.trees.get(&root_id).map(|tree| tree.activity.lock().clone());
        let activity = activity.unwrap_or_default().into_iter().collect();
        let only_awaits_twins = !stack.status.is_in_progress()
            && self.host.leases.trees.get(&root_id).is_some_and(|tree| {
                let is_awaiting = !tree.awaiting_twins.lock().is_empty();
                is_awaiting && tree.is_quiet()
            });
        Ok(Progress {
            stack,
            events,
            cursor,
            more,
            busy,
            only_awaits_twins,
            running_here,
            activity,
            signalled,
        })
    }
}

/// The paths of the resources that have signals to handle.
fn signalled(tree: &Tree) -> Vec<Vec<String>> {
    let mut all = tree.signalled.lock();
    all.retain(|_, (_, incarnation)| {
        let record = incarnation.record();
        !record.inbox.is_empty() || matches!(record.life.task(), Some(Task::Signal(_)))
    });
    let mut paths: Vec<_> = all.values().map(|(path, _)| path.clone()).collect();
    paths.sort_unstable();
    paths
}
