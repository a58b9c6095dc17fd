//! One stack, and the host that works on it with a disk in memory. A host that has crashed is
//! started again, and is told nothing that its client knows it to have accepted.

use std::path::Path;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use cresset_cloud::Session;
use cresset_contract::Object;
use cresset_engine::{
    Action, Caller, Delegate, Engine, Error, Event, EventQuery, NewStack, Options, Parts,
    ResourceAction, ResourceView, Settings, StackAction, StackRecord, StackUpdate, Submission,
};
use cresset_plugin_test::{Nowhere, SUBJECT};
use cresset_sandbox::Registry;
use cresset_store::{Batch, MemoryDisk, Scan, Store};
use serde_json::{Value, json};

use super::saboteur::Saboteur;

const STACK: &str = "stack";

/// It only ends a hang.
const PATIENCE: Duration = Duration::from_secs(400);

/// How often the guests look for software deployments.
const GUEST_POLL: Duration = Duration::from_millis(40);

/// The records that a deleted stack keeps until it is pruned.
const KEPT: &[&str] =
    &["stack/", "deleted/", "tenant/", "definition/", "files/", "event/", "revision/", "stamp/"];

/// The built-in types, compiled once for all worlds.
pub static REGISTRY: LazyLock<Registry> = LazyLock::new(|| {
    let embedded = cresset_builtin::components().iter().map(|it| {
        cresset_sandbox::Builtin::embedded((it.name, it.digest, it.manifest), || it.unpack())
    });
    let options = cresset_sandbox::Options::new(embedded);
    let cache = Some(Path::new(env!("CARGO_TARGET_TMPDIR")).join("code"));
    Registry::builtin_only(cresset_sandbox::Options { cache, ..options })
});

/// Something to ask of the stack.
#[derive(Clone, Debug)]
pub enum Order {
    /// Creates it, or updates it once it exists.
    Apply(Box<StackUpdate>),
    /// Applies the saved plan with this name.
    ApplyPlan(&'static str),
    /// Goes back to the last good revision.
    RollBack,
    Act(StackAction),
    /// For the resource [`SUBJECT`].
    ActOnSubject(ResourceAction),
    Snapshot,
    Restore,
    DeleteSnapshot,
}

impl Order {
    pub fn apply(submission: Submission, rollback: bool) -> Self {
        let settings = Settings { rollback, ..Settings::default() };
        Self::Apply(Box::new(StackUpdate { submission, settings, ..StackUpdate::default() }))
    }
}

pub struct Host {
    pub disk: MemoryDisk,
    pub engine: Engine,
    pub caller: Caller,
    pub saboteur: Arc<Saboteur>,
    /// How often it has been started again.
    pub restarts: usize,
    /// A deliberate flaw: a restart forgets which requests have left.
    pub forgets_intents: bool,
    pub stack_id: Option<String>,
    /// The config of a deployment whose guest has reported, and has had no answer.
    unacknowledged: Option<String>,
}

impl Host {
    /// `grace` is how many milliseconds it gives a request in doubt to land.
    pub fn start(session: Session, disk: MemoryDisk, grace: u64) -> Self {
        let saboteur = Arc::new(Saboteur::new(disk.clone()));
        let options = Options { doubt_grace_ms: grace, ..Options::default() };
        Self {
            engine: engine(disk.open(), options, &session, &saboteur),
            caller: Caller {
                session,
                admin: false,
                reader: false,
                local: true,
                request: None,
                logged_as: None,
            },
            disk,
            saboteur,
            restarts: 0,
            forgets_intents: false,
            stack_id: None,
            unacknowledged: None,
        }
    }

    /// Gives an order, and waits until the stack is at rest.
    pub async fn perform(&mut self, order: &Order) -> Result<()> {
        self.give(order).await??;
        self.settle().await
    }

    /// Gives an order until it is accepted or refused, as a client does whose host dies.
    pub async fn give(&mut self, order: &Order) -> Result<Result<(), Error>> {
        self.caller.request = Some(uuid::Uuid::new_v4().to_string());
        let is_signal = matches!(order, Order::ActOnSubject(ResourceAction::Signal(_)));
        let events_before = if is_signal { self.events().await?.len() } else { 0 };
        loop {
            let answer = self.ask(order).await;
            if answer.is_ok() || !self.recover().await? {
                return Ok(answer);
            }
            // A signal has no id, so its sender has to look whether it arrived.
            if is_signal {
                self.settle().await?;
                if self.events().await?.len() > events_before {
                    return Ok(Ok(()));
                }
            }
        }
    }

    async fn ask(&mut self, order: &Order) -> Result<(), Error> {
        let (engine, caller) = (&self.engine, &self.caller);
        if let (None, Order::Apply(update)) = (&self.stack_id, order) {
            let StackUpdate { submission, settings, imports, .. } = StackUpdate::clone(update);
            let new =
                NewStack { name: STACK.to_owned(), submission, settings, adopt: None, imports };
            self.stack_id = Some(engine.create(caller, new).await?.id.to_string());
            return Ok(());
        }
        let stack = &self.stack().await?;
        match order.clone() {
            Order::Apply(update) => engine.update(caller, stack, *update).await,
            Order::ApplyPlan(name) => engine.apply_plan(caller, stack, name, None).await,
            Order::RollBack => engine.roll_back(caller, stack, None).await,
            Order::Act(action) => engine.act(caller, stack, action).await,
            Order::ActOnSubject(action) => {
                engine.act_on_resource(caller, stack, SUBJECT, action).await
            }
            Order::Snapshot => engine.snapshot(caller, stack, None).await.map(drop),
            Order::Restore | Order::DeleteSnapshot => {
                let Some(snapshot) = engine.snapshots(stack).await?.pop() else { return Ok(()) };
                let action = match order {
                    Order::Restore => StackAction::Restore(snapshot.id.to_string()),
                    _ => StackAction::DeleteSnapshot(snapshot.id.to_string()),
                };
                match engine.act(caller, stack, action).await {
                    // The same order, given before a crash, has just ended.
                    Err(Error::NotFound { .. }) if self.restarts > 0 => Ok(()),
                    answer => answer,
                }
            }
        }
    }

    /// Waits until nothing more will happen.
    pub async fn settle(&mut self) -> Result<()> {
        let Some(id) = self.stack_id.clone() else { return Ok(()) };
        let waiting = async {
            loop {
                let outcome = match self.engine.watch(&id, u64::MAX, GUEST_POLL).await {
                    Ok(seen) if seen.busy || seen.stack.status.is_in_progress() => {
                        self.finish_deployments().await
                    }
                    Ok(_) => return Ok(()),
                    Err(error) => Err(error),
                };
                if let Err(error) = outcome {
                    ensure!(self.recover().await?, error);
                }
            }
        };
        tokio::time::timeout(PATIENCE, waiting).await.context("the stack never came to rest")?
    }

    /// Does a guest's part: reports each software deployment as done, until that is acknowledged.
    async fn finish_deployments(&mut self) -> Result<(), Error> {
        let software = self.engine.software(&self.caller);
        for it in software.deployments(None).await? {
            let config = Some(it.config_id);
            if it.status.as_deref() == Some("IN_PROGRESS") || self.unacknowledged == config {
                self.unacknowledged = config;
                match software.update_deployment(&it.id, json!({"status": "COMPLETE"})).await {
                    Ok(_) | Err(Error::NotFound { .. }) => self.unacknowledged = None,
                    Err(error) => return Err(error),
                }
            }
        }
        Ok(())
    }

    /// Starts the host again if it has crashed, and says whether it had.
    pub async fn recover(&mut self) -> Result<bool> {
        let mut has_crashed = false;
        while self.engine.store().get::<()>("is anyone there").await.is_err() {
            has_crashed = true;
            if let Err(error) = self.restart().await {
                tracing::debug!(%error, "the host died again as it started");
            }
        }
        Ok(has_crashed)
    }

    /// Starts the host as `cresset serve` does.
    pub async fn restart(&mut self) -> Result<()> {
        self.engine.shut_down().await;
        self.restarts += 1;
        let (store, options) = (self.disk.open(), self.engine.options().clone());
        if self.forgets_intents {
            forget_intents(&store).await?;
        }
        self.engine = engine(store, options, &self.caller.session, &self.saboteur);
        self.engine.carry_on_all(&mut Default::default()).await?;
        Ok(())
    }

    pub fn has_stack(&self) -> bool {
        self.stack_id.is_some()
    }

    pub async fn stack(&self) -> Result<StackRecord, Error> {
        self.engine.find_stack(&self.caller, self.stack_id.as_deref().unwrap_or(STACK)).await
    }

    /// The events of the stack and all that is nested in it.
    pub async fn events(&self) -> Result<Vec<Event>> {
        let all = EventQuery { nested_depth: usize::MAX, ..EventQuery::default() };
        Ok(self.engine.events(&self.stack().await?, &all, |_| true).await?)
    }

    /// A resource's metadata, at any depth.
    pub async fn metadata(&self, resource: &ResourceView) -> Result<Object> {
        let stack = self.engine.find_stack(&self.caller, &resource.stack_id).await?;
        Ok(self.engine.metadata(&stack, &resource.name).await?)
    }

    /// Deletes the stack. Fails unless the store then holds nothing but history.
    pub async fn delete(&mut self) -> Result<()> {
        if self.has_stack() {
            if self.stack().await?.deleted_at.is_none() {
                self.perform(&Order::Act(StackAction::Delete)).await?;
            }
            let stack = self.stack().await?;
            let is_gone = stack.status == Action::Delete.complete();
            ensure!(is_gone, "the delete ended in {}: {}", stack.status, stack.reason);
        }
        self.engine.give_up_credentials().await?;
        let mut records = self.engine.store().keys(Scan::prefix("")).await?;
        records.retain(|key| !KEPT.iter().any(|prefix| key.starts_with(prefix)));
        ensure!(records.is_empty(), "the delete left records: {records:?}");
        Ok(())
    }

    pub async fn close(&self) {
        self.engine.shut_down().await;
    }
}

fn engine(store: Store, options: Options, session: &Session, saboteur: &Arc<Saboteur>) -> Engine {
    Engine::new(Parts {
        outboxes: Vec::new(),
        store,
        registry: REGISTRY.clone(),
        options,
        delegate: Some(Arc::new(Trust(session.clone()))),
        gateway: Some(Arc::new(Nowhere)),
        observer: Some(saboteur.clone()),
    })
}

/// Stands for a Keystone trust, with which a host goes on when no user is there.
struct Trust(Session);

#[async_trait]
impl Delegate for Trust {
    fn check(&self, _: &Session) -> Result<(), String> {
        Ok(())
    }

    async fn trust(&self, _: &Session, marker: &str) -> Answered<Value> {
        Ok(marker.into())
    }

    async fn find(&self, marker: &str) -> Answered<Option<Value>> {
        Ok(Some(marker.into()))
    }

    async fn token(&self, _: &Session) -> Answered<Value> {
        Ok(Value::Null)
    }

    async fn open(&self, _: &Value) -> Answered<Session> {
        Ok(self.0.clone())
    }

    async fn confirm(&self, trust: &Value) -> Answered<Session> {
        self.open(trust).await
    }

    async fn revoke(&self, _: &Value, _: Option<&Session>) -> Answered<()> {
        Ok(())
    }
}

type Answered<T> = Result<T, cresset_cloud::Error>;

/// Leaves the store as an engine would that recorded a request only with its answer.
async fn forget_intents(store: &Store) -> Result<()> {
    let mut batch = Batch::new();
    for (key, mut entries) in store.scan::<Vec<Value>>(Scan::prefix("journal/")).await? {
        entries.retain(|entry| entry.get("begun").is_none());
        batch.put(key, &entries);
    }
    for (key, mut record) in store.scan::<Value>(Scan::prefix("resource/")).await? {
        record["ledger"]["doubts"] = Value::Array(Vec::new());
        batch.put(key, &record);
    }
    Ok(store.submit(batch).durable().await?)
}
