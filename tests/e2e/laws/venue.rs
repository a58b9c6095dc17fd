//! Where stories are played: on forks of the simulator, or in a project of a real cloud.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use cresset_cloud::Session;
use cresset_contract::{Method, Request};
use cresset_sim::{Inventory, Sim};
use cresset_store::MemoryDisk;
use serde_json::{Value, json};

use super::edit::STOCK;
use super::render::Stock;
use crate::reliability::census::{self, CloudObject};
use crate::reliability::host::Host;
use crate::reliability::sight::require_clean_delete;
use crate::reliability::world::{Checkpoint, Pace, SEED, World};

const STUCK: &str = "error_extending";
/// How long a real cloud is given to land a request that a kill left in doubt.
const REAL_GRACE_MS: u64 = 3_000;

/// The statuses of a server or a volume that will change with nobody asking.
const PASSING: &[&str] =
    &["BUILD", "REBUILD", "creating", "attaching", "detaching", "deleting", "extending"];
const LOOKS: usize = 120;
const BETWEEN_LOOKS: Duration = Duration::from_millis(500);

static SEEDED: LazyLock<Inventory> = LazyLock::new(|| SEED.inventory().unwrap());

#[derive(Clone)]
pub struct Venue {
    /// None: the simulator.
    project: Option<Session>,
    pub stock: Arc<Stock>,
    /// The objects that are there before any story, each with a word for it.
    pub seeded: Arc<HashMap<String, String>>,
}

/// A host with no stack yet, and its cloud.
pub struct Stage {
    pub venue: Venue,
    cloud: Cloud,
}

enum Cloud {
    Simulated(World),
    Real(Host),
}

impl Venue {
    pub async fn simulator() -> Result<Self> {
        let world = World::start(&Checkpoint::fresh(), Pace::INSTANT).await?;
        let venue = Self::in_project(world.caller.session.clone()).await?;
        world.close().await;
        Ok(Self { project: None, ..venue })
    }

    /// A project in which nothing else goes on.
    pub async fn in_project(session: Session) -> Result<Self> {
        let objects = census::take(&session, |_| true).await?;
        let mut bodies: Vec<_> = objects.into_iter().map(|it| (it.id, it.body)).collect();
        for (service, kind) in [("image", "images"), ("compute", "flavors")] {
            let list =
                send(&session, service, Method::Get, &format!("/{kind}"), &Value::Null).await?;
            let items = list[kind].as_array().into_iter().flatten();
            bodies.extend(items.filter_map(|it| Some((it["id"].as_str()?.to_owned(), it.clone()))));
        }
        let mut stock = Stock::new();
        for name in STOCK {
            let found = bodies.iter().find(|(_, body)| body["name"] == *name);
            let (id, _) = found.with_context(|| format!("the cloud has nothing named {name}"))?;
            stock.insert((*name).to_owned(), id.clone());
        }
        let word = |body: &Value| format!("the cloud's {}", body["name"].as_str().unwrap_or("own"));
        let seeded = bodies.iter().map(|(id, body)| (id.clone(), word(body))).collect();
        Ok(Self { project: Some(session), stock: Arc::new(stock), seeded: Arc::new(seeded) })
    }

    pub fn is_simulated(&self) -> bool {
        self.project.is_none()
    }

    pub async fn stage(&self) -> Result<Stage> {
        let cloud = match self.project.clone() {
            Some(session) => Cloud::Real(Host::start(session, MemoryDisk::new(), REAL_GRACE_MS)),
            None => Cloud::Simulated(World::start(&Checkpoint::fresh(), Pace::INSTANT).await?),
        };
        Ok(Stage { venue: self.clone(), cloud })
    }
}

impl Stage {
    pub fn host(&self) -> &Host {
        match &self.cloud {
            Cloud::Simulated(world) => world,
            Cloud::Real(host) => host,
        }
    }

    pub fn host_mut(&mut self) -> &mut Host {
        match &mut self.cloud {
            Cloud::Simulated(world) => world,
            Cloud::Real(host) => host,
        }
    }

    pub fn sim(&self) -> Option<&Sim> {
        match &self.cloud {
            Cloud::Simulated(world) => Some(&world.sim),
            Cloud::Real(_) => None,
        }
    }

    /// Does for a volume whose extension has failed what Cinder lets only an administrator do.
    pub async fn call_the_administrator(&self) -> Result<()> {
        let Cloud::Simulated(world) = &self.cloud else { return Ok(()) };
        for volume in self.objects().await?.iter().filter(|it| it.body["status"] == STUCK) {
            let is_attached = volume.body["attachments"][0].is_object();
            let status = if is_attached { "in-use" } else { "available" };
            let (path, body) = (
                format!("/volumes/{}/action", volume.id),
                json!({"os-reset_status": {"status": status}}),
            );
            send(&world.administrator().await?, "block-storage", Method::Post, &path, &body)
                .await?;
        }
        Ok(())
    }

    /// The objects that were not there before the story, once none of them is changing.
    pub async fn objects(&self) -> Result<Vec<CloudObject>> {
        let is_changing = |it: &CloudObject| {
            PASSING.iter().any(|status| it.body["status"] == *status)
                || it.body["OS-EXT-STS:task_state"].is_string()
        };
        let mut objects = self.objects_now().await?;
        for _ in 0..if self.sim().is_some() { 0 } else { LOOKS } {
            if !objects.iter().any(is_changing) {
                break;
            }
            tokio::time::sleep(BETWEEN_LOOKS).await;
            objects = self.objects_now().await?;
        }
        Ok(objects)
    }

    async fn objects_now(&self) -> Result<Vec<CloudObject>> {
        // The simulator says which kinds are worth a request.
        let counts = self.sim().map(Sim::inventory).transpose()?;
        let is_wanted =
            |kind: &str| counts.as_ref().is_none_or(|it| it.of(kind) != SEEDED.of(kind));
        let mut objects = census::take(&self.host().caller.session, is_wanted).await?;
        objects.retain(|object| !self.venue.seeded.contains_key(&object.id));
        // Nova goes on showing a server for a moment after it has deleted it.
        objects.retain(|object| object.body["status"] != "DELETED");
        Ok(objects)
    }

    /// Deletes the stack, and fails unless that leaves nothing.
    pub async fn clear(&mut self) -> Result<()> {
        match &mut self.cloud {
            Cloud::Simulated(world) => return require_clean_delete(world).await,
            Cloud::Real(host) => host.delete().await?,
        }
        let left = self.objects().await?.into_iter().map(|it| format!("{} {}", it.kind, it.id));
        let left = Vec::from_iter(left);
        ensure!(left.is_empty(), "the delete left orphans: {left:?}");
        Ok(())
    }
}

/// A request with a JSON body, unless that is null.
pub fn request(service: &str, method: Method, path: &str, body: &Value) -> Request {
    let body = if body.is_null() { Vec::new() } else { body.to_string().into_bytes() };
    let microversion = (service == "compute").then(|| "2.79".to_owned());
    Request { body, microversion, ..Request::new(service, method, path) }
}

/// Sends a request that must succeed, and gives the answer's body.
pub async fn send(
    session: &Session,
    service: &str,
    method: Method,
    path: &str,
    body: &Value,
) -> Result<Value> {
    let response = session.send(&request(service, method, path, body)).await?;
    let (status, text) = (response.status, String::from_utf8_lossy(&response.body));
    ensure!(response.is_success(), "{service} answered {status} to {method} {path}: {text}");
    Ok(response.json().unwrap_or_default())
}
