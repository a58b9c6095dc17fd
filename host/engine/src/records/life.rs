//! The life of one incarnation of a resource: its states, and every legal step between them.
//!
//! Nothing outside this file can change a [`Life`] but by [`Life::apply`], so a task that is
//! resumed after a crash ends exactly as one that ran through. `docs/architecture.md` has
//! the diagram.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::task::{Goal, Progress, Running, Task, Update};
use crate::error::{Error, Failure, Result};
use crate::ids::{Epoch, OperationId, SnapshotId};
use crate::status::{Action, State, Status};
use crate::text::is_default;

/// What is known of an incarnation's objects in the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Condition {
    /// No task has run on it.
    Untouched,
    /// Its create has begun, and has not succeeded.
    Partial,
    /// It is as its record says.
    Sound,
    /// It was made, and then this action failed on it part of the way.
    Unfinished(Action),
    /// A check has found it gone or out of service. That may have passed.
    Suspect,
    /// The user has asked for its replacement.
    Marked,
}

/// What an incarnation is to its stack's template.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Standing {
    /// It is what its name means.
    #[default]
    Current,
    /// Its name has left the template. The clean-up owes it a delete.
    Dropped(Departure),
    /// Another incarnation has taken its name. The clean-up owes it a delete.
    Replaced(Departure),
    /// It has come from another name, and counts as departed until this one's turn keeps it.
    Moved(Departure),
    /// It is what a snapshot saved of a resource, and owns the objects made for that.
    Saved { snapshot: SnapshotId, saved: Box<Value> },
}

/// When an incarnation was dropped or replaced.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Departure {
    pub epoch: Epoch,
    /// The sequence of the root stack's last event at the time.
    pub after_event: u64,
}

/// All that can happen to an incarnation.
#[derive(Debug)]
pub(crate) enum Transition {
    Begin(Box<Running>),
    /// Its task is to fail at its next wait.
    Abort,
    /// Its task's operation has been cancelled.
    Orphan,
    /// Its task has succeeded. A signal may have something to report.
    Succeed(Option<String>),
    Fail(Failure),
    /// Its task, a check, has found it gone or out of service.
    FindUnfit(Failure),
    /// An operation has failed on it without running a task.
    Refuse {
        action: Action,
        failure: Failure,
        operation: OperationId,
    },
    /// An operation has found nothing for its plugin to do. With an id, that operation has
    /// changed the record, which counts as an update.
    Confirm(Option<OperationId>),
    Mark(Failure),
    Unmark(Failure),
    Drop(Departure),
    Replace(Departure),
    /// It is what its name means again.
    Return,
    /// It has been given another name, for this reason.
    Move(Failure, Departure),
    /// It is what another name means, since the user has said so.
    Arrive,
    /// It has been adopted, and shows what Heat last did to it, and when.
    Recall(Action, Option<Timestamp>),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Life {
    condition: Condition,
    #[serde(default, skip_serializing_if = "is_default")]
    standing: Standing,
    #[serde(default, skip_serializing_if = "is_default")]
    running: Option<Box<Running>>,
    /// What users are shown. No decision to destroy rests on it.
    status: Status,
    /// Why it has that status, where that is more than a change of state.
    #[serde(default, skip_serializing_if = "is_default")]
    cause: Option<Failure>,
    #[serde(default, skip_serializing_if = "is_default")]
    updated_at: Option<Timestamp>,
    /// The last operation that has finished with it. If that one is resumed, it passes it by.
    #[serde(default, skip_serializing_if = "is_default")]
    finished_by: Option<OperationId>,
    /// The last operation that restored its data.
    #[serde(default, skip_serializing_if = "is_default")]
    restored_by: Option<OperationId>,
}

/// The events that a transition causes, each a status and a reason.
pub(crate) type Reports = Vec<(Status, String)>;

impl Condition {
    /// Whether a create or an adoption has succeeded.
    pub fn is_made(self) -> bool {
        !matches!(self, Self::Untouched | Self::Partial)
    }

    fn admits(self, task: &Task) -> bool {
        match self {
            Self::Untouched => task.is_first() || task.is_last() || matches!(task, Task::Signal(_)),
            _ => !task.is_first(),
        }
    }

    fn after_success(self, ended: &Running) -> Self {
        let is_rollback = ended.cause.goal == Goal::Rollback;
        match (self, &ended.task) {
            // A rollback leaves a stack as it was, and the mark was part of that.
            (Self::Marked, Task::Update(_)) if is_rollback => self,
            (_, task) if task.is_first() => Self::Sound,
            (_, Task::Update(_) | Task::Restore { .. }) => Self::Sound,
            (Self::Suspect | Self::Marked, Task::Check) => Self::Sound,
            (Self::Unfinished(Action::Suspend | Action::Resume), Task::Suspend | Task::Resume) => {
                Self::Sound
            }
            _ => self,
        }
    }

    fn after_failure(self, task: &Task) -> Self {
        match (self, task.action()) {
            // These change nothing that the next update would have to make good.
            (_, None | Some(Action::Check | Action::Snapshot)) => self,
            (Self::Sound | Self::Suspect, Some(action)) => Self::Unfinished(action),
            (Self::Unfinished(Action::Suspend | Action::Resume), Some(action)) => {
                Self::Unfinished(action)
            }
            _ => self,
        }
    }
}

impl Life {
    /// The life of an incarnation that nothing has been done to.
    pub fn new() -> Self {
        Self {
            condition: Condition::Untouched,
            standing: Standing::Current,
            running: None,
            status: Status::INIT,
            cause: None,
            updated_at: None,
            finished_by: None,
            restored_by: None,
        }
    }

    /// The life of what a snapshot has saved of a resource.
    pub fn saved(snapshot: SnapshotId, saved: Value) -> Self {
        Self {
            condition: Condition::Sound,
            standing: Standing::Saved { snapshot, saved: Box::new(saved) },
            status: Action::Snapshot.complete(),
            ..Self::new()
        }
    }

    /// Takes one step. An illegal one is a fault in the engine, and changes nothing.
    pub fn apply(&mut self, transition: Transition) -> Result<Reports> {
        use {Condition as C, Transition as T};
        if !self.allows(&transition) {
            let state = (self.condition, self.status, self.running.is_some());
            return Err(Error::Internal(format!("a resource that is {state:?} cannot go on so")));
        }
        let mut reports = Reports::new();
        match transition {
            T::Begin(running) => {
                let action = running.task.action();
                reports.extend(action.map(|action| self.show(action.in_progress(), None)));
                if running.task.is_first() {
                    self.condition = C::Partial;
                }
                self.running = Some(running);
            }
            T::Abort => self.running.iter_mut().for_each(|running| running.aborted = true),
            T::Orphan => self.running.iter_mut().for_each(|running| running.orphaned = true),
            T::Succeed(news) => {
                reports.extend(news.map(|news| (Action::Signal.complete(), news)));
                self.succeed(&mut reports);
            }
            T::Fail(failure) => reports.extend(self.fail(failure)),
            T::FindUnfit(failure) => {
                reports.extend(self.fail(failure));
                if self.condition == C::Sound {
                    self.condition = C::Suspect;
                }
            }
            T::Refuse { action, failure, operation } => {
                reports.push(self.show(action.failed(), Some(failure)));
                self.finished_by = Some(operation);
            }
            T::Confirm(_) if self.condition == C::Marked => {}
            T::Confirm(operation) => {
                if operation.is_some() {
                    reports.push(self.show(Action::Update.in_progress(), None));
                    self.finished_by = operation;
                }
                if self.status.is_in_progress() || self.status.is_failed() {
                    reports.push(self.show(Action::Update.complete(), None));
                }
                self.condition = C::Sound;
            }
            T::Mark(cause) => {
                reports.push(self.show(Action::Check.failed(), Some(cause)));
                if self.condition.is_made() {
                    self.condition = C::Marked;
                }
            }
            T::Unmark(cause) if self.status == Action::Check.failed() => {
                reports.push(self.show(Action::Check.complete(), Some(cause)));
                if matches!(self.condition, C::Marked | C::Suspect) {
                    self.condition = C::Sound;
                }
            }
            T::Unmark(_) => {}
            T::Drop(departure) => self.standing = Standing::Dropped(departure),
            T::Replace(departure) => self.standing = Standing::Replaced(departure),
            T::Return => {
                // As in Heat, coming back counts as an update.
                if matches!(self.standing, Standing::Replaced(_))
                    && self.status.state == State::Complete
                {
                    reports.push(self.show(Action::Update.in_progress(), None));
                    reports.push(self.show(Action::Update.complete(), None));
                }
                self.standing = Standing::Current;
            }
            T::Arrive => self.standing = Standing::Current,
            T::Recall(action, at) => (self.status, self.updated_at) = (action.complete(), at),
            T::Move(cause, departure) => {
                self.standing = Standing::Moved(departure);
                reports.push(self.show(Action::Create.in_progress(), Some(cause)));
                reports.push(self.show(Action::Create.complete(), None));
            }
        }
        Ok(reports)
    }

    fn allows(&self, transition: &Transition) -> bool {
        use Transition as T;
        let is_saved = matches!(self.standing, Standing::Saved { .. });
        match (transition, self.task()) {
            (T::Begin(running), None) => self.condition.admits(&running.task),
            (T::Abort | T::Orphan, _) => true,
            (T::Succeed(_) | T::Fail(_), Some(_)) | (T::FindUnfit(_), Some(Task::Check)) => true,
            (T::Refuse { .. }, None) => true,
            (T::Confirm(_) | T::Move(..), None) => self.condition.is_made(),
            (T::Recall(..), None | Some(Task::Signal(_))) => self.condition.is_made(),
            (T::Mark(_) | T::Unmark(_), _) => !self.status.is_in_progress(),
            (T::Drop(_) | T::Replace(_) | T::Return | T::Arrive, _) => !is_saved,
            _ => false,
        }
    }

    fn succeed(&mut self, reports: &mut Reports) {
        let Some(ended) = self.running.take() else { return };
        reports.extend(ended.task.action().map(|action| self.show(action.complete(), None)));
        self.condition = self.condition.after_success(&ended);
        match ended.task {
            Task::Restore { .. } => self.restored_by = ended.cause.operation,
            Task::LetGo(_) | Task::TakeBack(_) | Task::Signal(_) | Task::DeleteSnapshot => {}
            _ => self.finished_by = ended.cause.operation,
        }
        if self.condition == Condition::Marked && self.status == Action::Update.complete() {
            let cause = Failure::new("it is still marked unhealthy");
            reports.push(self.show(Action::Check.failed(), Some(cause)));
        }
    }

    fn fail(&mut self, failure: Failure) -> Option<(Status, String)> {
        let ended = self.running.take()?;
        let action = match ended.task {
            Task::Signal(_) => return Some((Action::Signal.failed(), failure.to_string())),
            Task::DeleteSnapshot => Action::Delete,
            _ => ended.task.action().unwrap_or(Action::Update),
        };
        self.condition = self.condition.after_failure(&ended.task);
        self.finished_by = ended.cause.operation;
        Some(self.show(action.failed(), Some(failure)))
    }

    fn show(&mut self, status: Status, cause: Option<Failure>) -> (Status, String) {
        (self.status, self.cause) = (status, cause);
        if self.condition.is_made() {
            self.updated_at = Some(Timestamp::now());
        }
        (status, self.reason())
    }

    pub fn condition(&self) -> Condition {
        self.condition
    }

    pub fn is_made(&self) -> bool {
        self.condition.is_made()
    }

    /// Whether its last action failed, and may have left it unfit for use.
    pub fn is_broken(&self) -> bool {
        self.status.is_failed() && self.condition != Condition::Sound
    }

    /// Whether a delete has failed on it, or is being tried.
    pub fn has_met_delete(&self) -> bool {
        self.condition == Condition::Unfinished(Action::Delete)
            || self.status.action == Action::Delete
    }

    pub fn standing(&self) -> &Standing {
        &self.standing
    }

    /// When it was dropped or replaced, if it was.
    pub fn departure(&self) -> Option<Departure> {
        match self.standing {
            Standing::Dropped(departure)
            | Standing::Replaced(departure)
            | Standing::Moved(departure) => Some(departure),
            Standing::Current | Standing::Saved { .. } => None,
        }
    }

    /// Whether it is kept under a name that means another incarnation, or none.
    pub fn is_superseded(&self) -> bool {
        !matches!(self.standing, Standing::Current | Standing::Dropped(_))
    }

    /// Whether it is a snapshot's part, and no resource of the template.
    pub fn is_saved(&self) -> bool {
        matches!(self.standing, Standing::Saved { .. })
    }

    pub fn running(&self) -> Option<&Running> {
        self.running.as_deref()
    }

    pub fn task(&self) -> Option<&Task> {
        self.running().map(|running| &running.task)
    }

    /// How far its task has got, which is no part of its state.
    pub fn progress_mut(&mut self) -> Option<&mut Progress> {
        self.running.as_mut().map(|running| &mut running.progress)
    }

    /// The update under way, whose values are no part of its state either.
    pub(super) fn update_mut(&mut self) -> Option<&mut Update> {
        match &mut self.running.as_mut()?.task {
            Task::Update(update) => Some(update),
            _ => None,
        }
    }

    pub fn status(&self) -> Status {
        self.status
    }

    /// The status reason, in the words that Heat's clients look for.
    pub fn reason(&self) -> String {
        self.cause.as_ref().map_or_else(|| "state changed".to_owned(), Failure::to_string)
    }

    pub fn updated_at(&self) -> Option<Timestamp> {
        self.updated_at
    }

    /// How an operation ended with it, if that one has finished with it.
    pub fn result_of(&self, operation: &OperationId) -> Option<Result<(), Failure>> {
        let is_marked = self.condition == Condition::Marked && self.status.action == Action::Check;
        let failure = self.cause.as_ref().filter(|_| self.status.is_failed() && !is_marked);
        let is_finished = self.finished_by.as_ref() == Some(operation);
        is_finished.then(|| failure.cloned().map_or(Ok(()), Err))
    }

    pub fn is_restored_by(&self, operation: &OperationId) -> bool {
        self.restored_by.as_ref() == Some(operation)
    }
}

#[cfg(test)]
mod tests {
    use super::super::task::{Cause, Update};
    use super::*;

    fn begin(task: Task, goal: Goal) -> Transition {
        let cause = Cause { operation: Some("op".into()), origin: None, goal, deadline: 0 };
        Transition::Begin(Running::new(task, cause, Default::default()).into())
    }

    fn update() -> Task {
        let new = Default::default();
        Task::Update(Box::new(Update { from: None, new, fingerprint: None, requires: Vec::new() }))
    }

    fn after(steps: impl IntoIterator<Item = Transition>) -> Life {
        let mut life = Life::new();
        let create = [begin(Task::Create, Goal::Create), Transition::Succeed(None)];
        create.into_iter().chain(steps).for_each(|step| drop(life.apply(step).unwrap()));
        life
    }

    fn failure() -> Failure {
        Failure::new("no")
    }

    #[test]
    fn a_check_only_casts_suspicion_and_a_later_one_lifts_it() {
        let check = || begin(Task::Check, Goal::Check);
        let mut life = after([check(), Transition::FindUnfit(failure())]);
        assert_eq!((life.condition, life.status), (Condition::Suspect, Action::Check.failed()));
        life.apply(check()).unwrap();
        life.apply(Transition::Succeed(None)).unwrap();
        assert_eq!(life.condition, Condition::Sound);
    }

    #[test]
    fn a_check_that_cannot_ask_the_cloud_says_nothing_of_the_resource() {
        let life = after([begin(Task::Check, Goal::Check), Transition::Fail(failure())]);
        assert_eq!(life.condition, Condition::Sound);
    }

    #[test]
    fn a_check_does_not_hide_an_update_that_failed_half_way() {
        let life = after([
            begin(update(), Goal::Update { converge: false }),
            Transition::Fail(failure()),
            begin(Task::Check, Goal::Check),
            Transition::Succeed(None),
        ]);
        assert_eq!(life.condition, Condition::Unfinished(Action::Update));
    }

    #[test]
    fn a_rollback_keeps_the_users_mark_and_shows_it() {
        let life = after([
            Transition::Mark(failure()),
            begin(update(), Goal::Rollback),
            Transition::Succeed(None),
        ]);
        assert_eq!((life.condition, life.status), (Condition::Marked, Action::Check.failed()));
        assert_eq!(life.result_of(&"op".into()), Some(Ok(())));
    }

    #[test]
    fn an_illegal_step_is_refused_and_changes_nothing() {
        let at_rest = after([]);
        let busy = after([begin(Task::Suspend, Goal::Suspend)]);
        for (life, step) in [
            (&at_rest, begin(Task::Create, Goal::Create)),
            (&at_rest, Transition::Succeed(None)),
            (&busy, begin(Task::Delete, Goal::Delete)),
            (&busy, Transition::FindUnfit(failure())),
            (&busy, Transition::Mark(failure())),
            (&Life::new(), begin(update(), Goal::Rollback)),
            (&Life::new(), Transition::Confirm(None)),
        ] {
            let mut tried = life.clone();
            assert!(tried.apply(step).is_err());
            assert_eq!(tried, *life);
        }
    }
}
