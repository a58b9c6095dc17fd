//! The cloud that the tests run on, and a census of its objects.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use cresset_cloud::{Client, CloudConfig, NamedEndpoint, Session};
use cresset_contract::{ObjectKind, TypeManifest};
use cresset_sim::{ANY_PORT, DEMO, Inventory, Running, Sim};

use crate::mock::{Mock, Service};

/// Long enough that a plugin which does not wait is found out.
const SIMULATED_TRANSITION_MS: u64 = 10;
const SIMULATED_PAUSE: Duration = Duration::from_millis(5);
const SETTLING_PAUSES: usize = 400;

pub struct Cloud {
    pub session: Session,
    simulator: Option<(Sim, Running)>,
    mocks: BTreeMap<String, Service>,
    /// The kinds that are counted through their services' own lists.
    listed: Vec<(String, ObjectKind)>,
}

/// The ids of the objects that exist, by kind.
#[derive(Debug, Clone, Default)]
pub struct Census(BTreeMap<String, BTreeSet<String>>);

impl Cloud {
    pub async fn open(
        real: Option<(CloudConfig, cresset_cloud::Options)>,
        scripts: &BTreeMap<String, Mock>,
        types: &[TypeManifest],
    ) -> Result<Self> {
        let (simulator, (config, mut options)) = match real {
            Some(real) => (None, real),
            None => {
                let sim = Sim::in_memory();
                sim.configure(|settings| settings.transition_ms = SIMULATED_TRANSITION_MS)?;
                let running = sim.serve(ANY_PORT).await?;
                let config = CloudConfig::password(
                    running.auth_url(),
                    DEMO.user,
                    DEMO.password,
                    DEMO.project,
                );
                let (min_poll_interval, retry_delay) = (SIMULATED_PAUSE, SIMULATED_PAUSE);
                let options =
                    cresset_cloud::Options { min_poll_interval, retry_delay, ..Default::default() };
                (Some((sim, running)), (config, options))
            }
        };
        let kinds = types.iter().flat_map(|of| of.capabilities.objects.clone());
        let mut mocks = BTreeMap::new();
        for (name, script) in scripts {
            let served = kinds.clone().filter(|(_, kind)| kind.service == *name);
            let service = Service::start(script.clone(), served.collect()).await?;
            options.endpoints.insert(name.clone(), NamedEndpoint::new(service.url.parse()?));
            mocks.insert(name.clone(), service);
        }
        let is_listed =
            |kind: &ObjectKind| simulator.is_none() && !mocks.contains_key(&kind.service);
        let listed = kinds.filter(|(_, kind)| is_listed(kind)).collect();
        let session = Client::new(options).connect(&config).await?;
        Ok(Self { session, simulator, mocks, listed })
    }

    pub fn is_real(&self) -> bool {
        self.simulator.is_none()
    }

    /// On a real cloud it sees only the declared kinds that can be listed.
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
        for (name, kind) in &self.listed {
            let objects = self.session.list(kind, &[]).await.unwrap_or_default();
            census.add(name, objects.iter().filter_map(|object| kind.id_of(object)));
        }
        Ok(census)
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
