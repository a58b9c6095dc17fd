//! The cloud that the tests run on, and a census of its objects.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use cresset_cloud::{Client, CloudConfig, NamedEndpoint, Session};
use cresset_contract::{Capabilities, Method, Request, TypeManifest};
use cresset_sim::{ADMIN, ANY_PORT, Account, DEMO, Inventory, Running, Sim};
use parking_lot::Mutex;

use crate::fixture::Fixture;
use crate::mock::Service;

/// Long enough that a plugin which does not wait is found out.
const SIMULATED_TRANSITION_MS: u64 = 10;
const SIMULATED_PAUSE: Duration = Duration::from_millis(5);
const SETTLING_PAUSES: usize = 400;

pub struct Cloud {
    pub session: Session,
    simulator: Option<(Sim, Running)>,
    mocks: BTreeMap<String, Service>,
    /// The kinds that are counted through their services' own lists.
    listed: Capabilities,
    /// The mutating requests since the last census.
    pub written: Arc<Mutex<Vec<Request>>>,
    /// The objects of those kinds that a request has named, and that may still exist.
    named: Mutex<BTreeSet<(String, String)>>,
}

/// The ids of the objects that exist, by kind.
#[derive(Debug, Clone, Default)]
pub struct Census(BTreeMap<String, BTreeSet<String>>);

impl Cloud {
    pub async fn open(
        real: Option<(CloudConfig, cresset_cloud::Options)>,
        services: BTreeMap<String, NamedEndpoint>,
        fixture: &Fixture,
        types: &[TypeManifest],
        as_admin: bool,
    ) -> Result<Self> {
        let (simulator, (config, mut options)) = match real {
            Some(real) => (None, real),
            None => {
                let sim = Sim::in_memory();
                sim.configure(|settings| settings.transition_ms = SIMULATED_TRANSITION_MS)?;
                let running = sim.serve(ANY_PORT).await?;
                let Account { user, password, project, .. } = if as_admin { ADMIN } else { DEMO };
                let config = CloudConfig::password(running.auth_url(), user, password, project);
                let (min_poll_interval, retry_delay) = (SIMULATED_PAUSE, SIMULATED_PAUSE);
                let options =
                    cresset_cloud::Options { min_poll_interval, retry_delay, ..Default::default() };
                (Some((sim, running)), (config, options))
            }
        };
        let kinds = types.iter().flat_map(|of| of.capabilities.objects.clone());
        let mut mocks = BTreeMap::new();
        for (name, script) in fixture.mocks.iter().filter(|(name, _)| !services.contains_key(*name))
        {
            let served = kinds.clone().filter(|(_, kind)| kind.service == *name);
            let service = Service::start(name, script.clone(), served.collect()).await?;
            let endpoint = NamedEndpoint {
                replaces_catalog: true,
                ..NamedEndpoint::new(service.url.parse()?)
            };
            options.endpoints.insert(name.clone(), endpoint);
            mocks.insert(name.clone(), service);
        }
        let is_real = |it: String| {
            services.contains_key(&it) || (simulator.is_none() && !mocks.contains_key(&it))
        };
        let mut listed = Capabilities { objects: kinds.collect(), ..Capabilities::default() };
        listed.objects.retain(|_, kind| is_real(kind.service.clone()));
        // The test logs in as no project of the operator's.
        let open = |(name, it)| (name, NamedEndpoint { projects: None, ..it });
        options.endpoints.extend(services.into_iter().map(open));
        let session = Client::new(options).connect(&config).await?;
        let (written, named) = Default::default();
        Ok(Self { session, simulator, mocks, listed, written, named })
    }

    pub fn is_real(&self) -> bool {
        self.simulator.is_none()
    }

    /// Of a real service it sees the declared kinds: what they list, and what requests have named.
    pub async fn census(&self) -> Result<Census> {
        let mut census = Census::default();
        if let Some((sim, _)) = &self.simulator {
            for (kind, items) in settled(sim).await?.0 {
                census.add(&kind, items.into_iter().map(|item| item.id));
            }
        }
        for (name, service) in &self.mocks {
            for (path, id) in service.objects() {
                census.add(&format!("{name} {path}"), [id]);
            }
        }
        self.count_real(&mut census).await?;
        Ok(census)
    }

    async fn count_real(&self, census: &mut Census) -> Result<()> {
        let written = std::mem::take(&mut *self.written.lock());
        let mut named = std::mem::take(&mut *self.named.lock());
        let known = written.iter().filter_map(|request| self.listed.recognise(request));
        // The empty id stands for the collection.
        named.extend(known.flat_map(|it| {
            [(it.kind.clone(), String::new()), (it.kind, it.id.unwrap_or_default())]
        }));
        named.extend(self.listed.objects.keys().map(|name| (name.clone(), String::new())));
        for (name, id) in named {
            let Some(kind) = self.listed.kind(&name) else { continue };
            let ids = if id.is_empty() {
                let objects = self.session.list(&kind, &[]).await.unwrap_or_default();
                Vec::from_iter(objects.iter().filter_map(|object| kind.id_of(object)))
            } else {
                let answer = self.session.send(&kind.object_request(Method::Get, &id)).await?;
                Vec::from_iter(answer.is_success().then(|| id.clone()))
            };
            if !ids.is_empty() {
                let (plain, parents) = name.split_at(name.find('/').unwrap_or(name.len()));
                census.add(plain, ids.iter().map(|id| format!("{parents}/{id}")[1..].to_owned()));
                self.named.lock().insert((name, id));
            }
        }
        Ok(())
    }
}

/// The simulator's objects, once those that are being deleted have had time to go. A boot volume,
/// for one, follows its server without being asked.
async fn settled(sim: &Sim) -> Result<Inventory> {
    for _ in 0..SETTLING_PAUSES {
        let inventory = sim.inventory()?;
        if inventory.0.values().flatten().all(|item| item.status != "deleting") {
            return Ok(inventory);
        }
        tokio::time::sleep(SIMULATED_PAUSE).await;
    }
    Ok(sim.inventory()?)
}

impl Census {
    fn add(&mut self, kind: &str, ids: impl IntoIterator<Item = String>) {
        self.0.entry(kind.to_owned()).or_default().extend(ids);
    }

    /// Like [`require_like`](Self::require_like), but there may be fewer.
    pub fn require_within(&self, most: &Census, before: &Census) -> Result<()> {
        let mut expected = most.clone();
        for (kind, ids) in &mut expected.0 {
            let now = self.0.get(kind).map_or(0, BTreeSet::len);
            *ids = ids.iter().take(now).cloned().collect();
        }
        self.require_like(&expected, before)
    }

    /// Ids differ from run to run, so it compares numbers. `before` is the census
    /// from which this run began, and tells which objects to name.
    pub fn require_like(&self, expected: &Census, before: &Census) -> Result<()> {
        let kinds: BTreeSet<_> = self.0.keys().chain(expected.0.keys()).collect();
        let none = BTreeSet::new();
        let mut faults = Vec::new();
        for kind in kinds {
            let [now, expected, before] =
                [self, expected, before].map(|it| it.0.get(kind).unwrap_or(&none));
            if now.len() > expected.len() {
                let new: Vec<_> = now.difference(before).map(String::as_str).collect();
                let extra = now.len() - expected.len();
                faults.push(format!("{extra} too many of {kind}, among {}", new.join(", ")));
            } else if now.len() < expected.len() {
                faults.push(format!("{} too few of {kind}", expected.len() - now.len()));
            }
        }
        ensure!(faults.is_empty(), "the cloud has {}", faults.join("; "));
        Ok(())
    }
}
