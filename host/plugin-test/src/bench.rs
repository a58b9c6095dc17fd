//! One stack in an engine of its own, which is started again whenever it crashes.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail};
use cresset_engine::{
    Caller, Engine, Error, Gateway, Guest, NewStack, Options, Parts, Planned, Resolve,
    ResourceAction, Settings, StackAction, StackRecord, StackUpdate, Submission,
};
use cresset_sandbox::Registry;
use cresset_store::{Batch, Scan, Store};
use serde_json::{Value, json};

use crate::cloud::Cloud;
use crate::fixture::SUBJECT;
use crate::saboteur::Saboteur;

const SIMULATED_TIMEOUT_MINS: u32 = 2;
const WATCH_PATIENCE: Duration = Duration::from_secs(10);

/// Something to ask of the stack.
pub enum Order {
    Create(Submission),
    Update(Submission),
    /// An update that is rolled back if it fails.
    Attempt(Submission),
    MarkUnhealthy,
    Act(StackAction),
    Signal(Value),
    Snapshot,
}

pub struct Bench {
    pub saboteur: Arc<Saboteur>,
    engine: Engine,
    caller: Caller,
    name: String,
    settings: Settings,
    /// What to signal when the subject waits for a signal.
    answer: Option<Value>,
    /// The stack's id once it exists, which still finds it when it is deleted.
    id: Option<String>,
    /// The last event that has been read.
    cursor: u64,
}

impl Bench {
    pub fn new(
        cloud: &Cloud,
        registry: &Registry,
        type_name: &str,
        timeout_mins: Option<u32>,
        answer: Option<Value>,
    ) -> Self {
        let saboteur = Arc::new(Saboteur::new(type_name, cloud.written.clone()));
        let (mut options, mut settings) =
            (Options::default(), Settings { timeout_mins, ..Settings::default() });
        if !cloud.is_real() {
            options.doubt_grace_ms = 0;
            settings.timeout_mins.get_or_insert(SIMULATED_TIMEOUT_MINS);
        }
        Self {
            engine: engine(Store::in_memory(), registry.clone(), options, &saboteur),
            caller: Caller {
                logged_as: None,
                session: cloud.session.clone(),
                admin: false,
                reader: false,
                local: true,
                request: None,
            },
            name: format!("plugin-test-{:08x}", uuid::Uuid::new_v4().as_fields().0),
            saboteur,
            settings,
            answer,
            id: None,
            cursor: 0,
        }
    }

    /// A bench that remembers what this one does now, whatever happens to the cloud.
    pub async fn twin(&self) -> Result<Self> {
        let (store, mut batch) = (Store::in_memory(), Batch::new());
        let records = self.engine.store().scan::<Value>(Scan::prefix("")).await?;
        records
            .iter()
            .filter(|(key, _)| !key.starts_with("store/"))
            .for_each(|(key, value)| batch.put(key, value));
        store.submit(batch).applied().await?;
        Ok(Self {
            engine: self.engine_on(store),
            saboteur: Arc::clone(&self.saboteur),
            caller: self.caller.clone(),
            name: self.name.clone(),
            settings: self.settings.clone(),
            answer: self.answer.clone(),
            id: self.id.clone(),
            cursor: self.cursor,
        })
    }

    fn engine_on(&self, store: Store) -> Engine {
        engine(store, self.engine.registry().clone(), self.engine.options().clone(), &self.saboteur)
    }

    /// Carries an order out to its end. It fails if anything in the stack does.
    pub async fn perform(&mut self, order: &Order) -> Result<()> {
        while let Err(error) = self.begin(order).await {
            if !self.recover().await? {
                return Err(error.into());
            }
        }
        let mut failure = None;
        loop {
            let id = self.id.clone().unwrap_or_default();
            let watched = tokio::select! {
                watched = self.engine.watch(&id, self.cursor, WATCH_PATIENCE) => Some(watched),
                () = self.saboteur.crashes.notified() => None,
                () = self.saboteur.listens.notified() => {
                    if let Some(answer) = self.answer.clone() {
                        // The action may have crashed or ended since it began to wait.
                        let _ = self.begin(&Order::Signal(answer)).await;
                    }
                    None
                }
            };
            let is_recovered = self.recover().await?;
            let Some(progress) = watched.filter(|_| !is_recovered).transpose()? else { continue };
            self.cursor = progress.cursor;
            let failed = progress.events.iter().find(|event| event.status.is_failed());
            failure = failure.or(failed.map(|event| event.reason.clone()));
            if !(progress.more || progress.busy || progress.stack.status.is_in_progress()) {
                let Some(reason) = failure else { return Ok(()) };
                bail!("{reason}");
            }
        }
    }

    async fn begin(&mut self, order: &Order) -> Result<(), Error> {
        let (engine, caller, settings) = (&self.engine, &self.caller, self.settings.clone());
        match order {
            Order::Create(submission) => {
                let (name, submission) = (self.name.clone(), submission.clone());
                let new = NewStack { name, submission, settings, ..NewStack::default() };
                self.id = Some(engine.create(caller, new).await?.id.into());
                Ok(())
            }
            Order::MarkUnhealthy => {
                let mark = ResourceAction::MarkUnhealthy { unhealthy: true, reason: None };
                engine.act_on_resource(caller, &self.stack().await?, SUBJECT, mark).await
            }
            Order::Update(submission) | Order::Attempt(submission) => {
                let settings =
                    Settings { rollback: matches!(order, Order::Attempt(_)), ..settings };
                let update = StackUpdate {
                    submission: submission.clone(),
                    settings,
                    ..StackUpdate::default()
                };
                engine.update(caller, &self.stack().await?, update).await
            }
            Order::Act(action) => engine.act(caller, &self.stack().await?, action.clone()).await,
            Order::Signal(body) => {
                let signal = ResourceAction::Signal(body.clone());
                engine.act_on_resource(caller, &self.stack().await?, SUBJECT, signal).await
            }
            Order::Snapshot => engine.snapshot(caller, &self.stack().await?, None).await.map(drop),
        }
    }

    /// If the engine has crashed, starts another on the same store, as a restart does.
    async fn recover(&mut self) -> Result<bool> {
        if !self.saboteur.take_crash() {
            return Ok(false);
        }
        self.engine.shut_down().await;
        self.engine = self.engine_on(self.engine.store().clone());
        if self.id.is_some() {
            self.engine.act(&self.caller, &self.stack().await?, StackAction::CarryOn).await?;
        }
        Ok(true)
    }

    async fn stack(&self) -> Result<StackRecord, Error> {
        self.engine.find_stack(&self.caller, self.id.as_ref().unwrap_or(&self.name)).await
    }

    /// The stack's status, and the reason for it.
    pub async fn status(&self) -> Result<(String, String)> {
        let stack = self.stack().await?;
        Ok((stack.status.to_string(), stack.reason.to_string()))
    }

    /// What an update would do to the subject.
    pub async fn preview(&self, submission: Submission) -> Result<Option<Planned>> {
        let update =
            StackUpdate { submission, settings: self.settings.clone(), ..StackUpdate::default() };
        let preview =
            self.engine.preview_update(&self.caller, &self.stack().await?, update).await?;
        Ok(preview.resources.into_iter().find(|it| it.resource.name == SUBJECT))
    }

    pub fn has_stack(&self) -> bool {
        self.id.is_some()
    }

    pub async fn physical_id(&self) -> Result<Option<String>> {
        Ok(self.engine.resource(&self.stack().await?, SUBJECT).await?.physical_id)
    }

    /// The subject's properties that the last check found changed.
    pub async fn drifted(&self) -> Result<Vec<String>> {
        let drift = self.engine.resource(&self.stack().await?, SUBJECT).await?.drift;
        Ok(drift.into_iter().map(|it| it.property).collect())
    }

    pub async fn snapshot_id(&self) -> Result<String> {
        let snapshots = self.engine.snapshots(&self.stack().await?).await?;
        Ok(snapshots.into_iter().map(|snapshot| snapshot.id.to_string()).next().unwrap_or_default())
    }

    /// Fails if an output cannot be worked out.
    pub async fn read_outputs(&self) -> Result<()> {
        for output in self.engine.outputs(&self.caller, &self.stack().await?, Resolve::All).await? {
            if let Some(error) = output.error {
                bail!("{}: {error}", output.name);
            }
        }
        Ok(())
    }

    pub async fn close(self) {
        self.engine.shut_down().await;
    }
}

fn engine(store: Store, registry: Registry, options: Options, saboteur: &Arc<Saboteur>) -> Engine {
    let (gateway, observer) = (Arc::new(Nowhere), Arc::clone(saboteur));
    Engine::new(Parts {
        outboxes: Vec::new(),
        store,
        registry,
        options,
        delegate: None,
        gateway: Some(gateway),
        observer: Some(observer),
    })
}

/// Issues credentials of the right shape, for an address that does not exist.
pub struct Nowhere;

impl Gateway for Nowhere {
    fn issue(&self, guest: &Guest) -> Result<Value, String> {
        let urls =
            "signal_url wait_condition_url metadata_url server_url endpoint auth_url".split(' ');
        let urls = urls.map(|field| (field, format!("http://cresset.invalid/{field}")));
        let names = ["access_key", "user_id", "username", "domain_id"]
            .map(|field| (field, guest.access_key.clone()));
        let secrets =
            ["secret_key", "token", "password"].map(|field| (field, guest.secret_key.clone()));
        let facts = [
            ("project_id", guest.tenant.project_id.clone()),
            ("region_name", guest.tenant.region.clone()),
            ("stack_name", guest.stack_name.clone()),
            ("stack_id", guest.stack_id.to_string()),
            ("resource_name", guest.resource_name.clone()),
        ];
        Ok(urls
            .chain(names)
            .chain(secrets)
            .chain(facts)
            .map(|(field, text)| (field, json!(text)))
            .collect())
    }
}
