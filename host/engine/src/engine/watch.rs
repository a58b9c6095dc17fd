//! Reads events, and follows a stack while it changes.

use std::time::Duration;

use cresset_store::Scan;
use tokio::sync::broadcast::Receiver;
use tokio::time::Instant;
use tokio_util::sync::CancellationToken;

use super::Engine;
use super::lists::beyond;
use crate::error::{Entity, Error, Result};
use crate::ids::StackId;
use crate::records::{Event, StackRecord, Task, keys};
use crate::state::{ALL_PROJECTS, Tree};
use crate::views::{EventQuery, Progress, Vigil};

/// How many events are read from the store at a time.
const PAGE: usize = 2_000;

/// How long a watcher lets news gather before it looks. The end of an operation wakes it at once.
const GLANCE: Duration = Duration::from_millis(100);

/// Tells that something may have changed since it was made.
pub struct Hints {
    news: Receiver<String>,
    closing: CancellationToken,
}

impl Hints {
    /// Waits for a hint, but not past a time or the host's end.
    pub async fn next(mut self, give_up: Instant) {
        let hint = tokio::time::timeout_at(give_up, self.news.recv());
        self.closing.run_until_cancelled(hint).await;
    }
}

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
        self.watch_paced(stack_id, Vigil { after, patience, lingers: false }, || Duration::ZERO)
            .await
    }

    /// The same, but each look after the first is put off by as long as `delay` says. The store is
    /// read again only when the stack's host has told of a change.
    pub async fn watch_paced(
        &self,
        stack_id: &str,
        Vigil { after, patience, lingers }: Vigil,
        delay: impl Fn() -> Duration,
    ) -> Result<Progress> {
        let give_up = Instant::now() + patience;
        let stack = self.stack_by_id(stack_id).await?;
        let root_id = stack.ok_or_else(|| Entity::Stack.missing(stack_id))?.root_id;
        let mut earlier = None::<Progress>;
        loop {
            let (at_rest, hints) = (self.host.lifetime.at_rest.notified(), self.hints(&root_id));
            let recoveries = self.host.store.recoveries();
            let now = self.progress((&root_id, stack_id), after).await?;
            let is_over = |it: &Progress| !it.busy && !it.stack.status.is_in_progress();
            let differs = |old: &Progress| {
                old.activity != now.activity
                    || old.signalled != now.signalled
                    || is_over(old) != is_over(&now)
            };
            let has_news = now.cursor > after || earlier.as_ref().is_some_and(differs);
            // A first look waits a moment, so that news comes in batches.
            let is_due = has_news && (earlier.is_some() || is_over(&now));
            if is_due || (is_over(&now) && !lingers) || now.more || Instant::now() >= give_up {
                // No one is told of an end that a power cut could still undo.
                if !now.stack.status.is_in_progress() {
                    self.host.store.sync().await?;
                    if self.host.store.recoveries() != recoveries {
                        continue;
                    }
                }
                return Ok(now);
            }
            earlier = Some(now);
            if !has_news {
                hints.next(give_up).await;
            }
            tokio::time::timeout_at(give_up.min(Instant::now() + GLANCE), at_rest).await.ok();
            let delay = delay().min(give_up.saturating_duration_since(Instant::now()));
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
        }
    }

    /// Listens for a new status of any root stack of a project, or with none of any project.
    pub fn hints_of_stacks(&self, project_id: Option<&str>) -> Hints {
        self.hints(project_id.unwrap_or(ALL_PROJECTS))
    }

    fn hints(&self, topic: &str) -> Hints {
        Hints {
            news: self.host.store.subscribe(topic),
            closing: self.host.lifetime.closing.clone(),
        }
    }

    async fn progress(
        &self,
        (root_id, stack_id): (&StackId, &str),
        after: u64,
    ) -> Result<Progress> {
        if self.host.lifetime.closing.is_cancelled() {
            return Err(Error::ShuttingDown);
        }
        if let Some(error) = self.host.interruption(root_id) {
            return Err(error);
        }
        self.host.meters.note_look();
        let missing = || Entity::Stack.missing(stack_id);
        // In this order, so that a stack at rest comes with all of its events.
        let signalled = self.host.leases.trees.get(root_id).map(|tree| signalled(&tree));
        let (running_here, signalled) = (signalled.is_some(), signalled.unwrap_or_default());
        let busy = self.host.store.get::<()>(&keys::active(root_id)).await?.is_some();
        let stack = self.stack_by_id(stack_id).await?.ok_or_else(missing)?;
        let mut events = self.page(root_id, Some(after), false, PAGE).await?;
        let (more, cursor) = (events.len() == PAGE, events.last().map_or(after, |it| it.sequence));
        let path = stack.path();
        events.retain(|event| event.path.starts_with(&path));
        let activity = self.host.leases.trees.get(root_id).map_or(Vec::new(), |it| it.activity());
        let only_awaits_twins = !stack.status.is_in_progress()
            && self.host.leases.trees.get(root_id).is_some_and(|tree| {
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
