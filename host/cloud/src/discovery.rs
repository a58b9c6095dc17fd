//! What a service offers: its microversions, extensions and availability zones.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cresset_contract::{Fault, Method, Request};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use crate::message::refusal;
use crate::retry::{Retries, is_outage};
use crate::{Session, services};

/// How soon a long-running host notices that a service was upgraded.
const LIFETIME: Duration = Duration::from_secs(600);

/// Services' descriptions, by project and by the URL of their version document. They
/// are the same for all, but a shared read would wait in the first project's queue.
#[derive(Default)]
pub struct Descriptions(Mutex<HashMap<(String, Url), Cached>>);

struct Cached {
    since: Instant,
    value: Arc<OnceCell<Value>>,
}

impl Descriptions {
    fn cell(&self, project_id: &str, url: &Url) -> Arc<OnceCell<Value>> {
        let (key, mut all) = ((project_id.to_owned(), url.clone()), self.0.lock());
        let is_fresh = |cached: &Cached| cached.since.elapsed() < LIFETIME;
        if !all.get(&key).is_some_and(is_fresh) {
            all.retain(|_, cached| is_fresh(cached));
        }
        let new = || Cached { since: Instant::now(), value: Arc::default() };
        all.entry(key).or_insert_with(new).value.clone()
    }
}

impl Session {
    /// `{"min_version", "max_version", "extensions", "url"}` of a service, or null
    /// if the cloud has none. A version is null where the service has no
    /// microversions. A named endpoint's URL is the operator's, and is not told.
    pub async fn service(&self, name: &str) -> Result<Value, Fault> {
        let Some(root) = self.endpoint(name)? else { return Ok(Value::Null) };
        let mut described = description(&Value::Null, Vec::new());
        if self.named_endpoint(name).is_some() {
            return Ok(described);
        }
        // Swift has no version document, and answers there as it does to a bad account.
        if let Some(url) = version_url(root.clone()).filter(|_| name != "object-store") {
            let cell = self.client().0.descriptions.cell(&self.identity().project_id, &url);
            described = cell.get_or_try_init(|| self.describe(name, &url)).await?.clone();
        }
        described["url"] = json!(root.as_str());
        Ok(described)
    }

    async fn describe(&self, name: &str, url: &Url) -> Result<Value, Fault> {
        if name == "network" {
            let body = self.read(name, "/extensions").await?;
            let all = body["extensions"].as_array().into_iter().flatten();
            return Ok(description(&Value::Null, all.map(|one| one["alias"].clone()).collect()));
        }
        let request = Request::new(name, Method::Get, "/");
        let retries = Retries::new(self.client().options());
        let response = self.send_to(url, &request, retries).await?;
        if is_outage(response.status) || matches!(response.status, 401 | 429) {
            return Err(refusal(&request, &response));
        }
        let body = response.json().unwrap_or_default();
        let listed = body["versions"].as_array().into_iter().flatten();
        let mut versions = body.get("version").into_iter().chain(listed);
        let current = versions.find(|version| text(&version["min_version"]).is_some());
        Ok(description(current.unwrap_or(&Value::Null), Vec::new()))
    }

    /// The names of the compute service's availability zones.
    pub async fn availability_zones(&self) -> Result<Vec<String>, Fault> {
        let body = self.read("compute", "/os-availability-zone").await?;
        let zones = body["availabilityZoneInfo"].as_array().into_iter().flatten();
        Ok(zones.filter_map(|zone| text(&zone["zoneName"])).map(str::to_owned).collect())
    }

    async fn read(&self, service: &str, path: &str) -> Result<Value, Fault> {
        let request = Request::new(service, Method::Get, path);
        let response = self.send(&request).await?;
        let body = response.json().filter(|_| response.is_success());
        body.ok_or_else(|| refusal(&request, &response))
    }
}

fn description(version: &Value, extensions: Vec<Value>) -> Value {
    json!({
        "min_version": text(&version["min_version"]),
        "max_version": text(&version["max_version"]).or(text(&version["version"])),
        "extensions": extensions,
    })
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// The root up to its version, without the project that may follow it.
fn version_url(mut root: Url) -> Option<Url> {
    let segments: Vec<&str> = root.path().split('/').collect();
    let version = segments.iter().rposition(|segment| services::is_version(segment))?;
    let path = format!("{}/", segments[..=version].join("/"));
    root.set_path(&path);
    Some(root)
}
