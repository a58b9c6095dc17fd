//! A running simulator, and a user of it.

use std::sync::LazyLock;

use cresset_sim::{ANY_PORT, Account, DEMO, Running, Sim};
use reqwest::blocking::{Client, RequestBuilder};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
pub const SERVERS: &str = "/compute/v2.1/servers";
pub const NETWORKS: &str = "/network/v2.0/networks";
pub const VOLUMES: &str = "/volume/v3/volumes";
pub const TOKENS: &str = "/identity/v3/auth/tokens";

pub struct Cloud {
    pub sim: Sim,
    pub running: Running,
    pub token: String,
    http: Client,
}

pub fn login(account: &Account) -> Value {
    let named = |name| json!({"name": name, "domain": {"id": "default"}});
    let mut user = named(account.user);
    user["password"] = account.password.into();
    let identity = json!({"methods": ["password"], "password": {"user": user}});
    json!({"auth": {"identity": identity, "scope": {"project": named(account.project)}}})
}

impl Cloud {
    /// A fresh cloud in which every change has ended by the next request.
    pub fn new() -> Self {
        let sim = Sim::in_memory();
        sim.configure(|settings| settings.transition_ms = 0).unwrap();
        Self::on(&sim, &DEMO)
    }

    pub fn on(sim: &Sim, account: &Account) -> Self {
        #[allow(deprecated, reason = "reqwest needs a provider, even for plain HTTP")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let running = RUNTIME.block_on(sim.serve(ANY_PORT)).unwrap();
        let http = Client::builder().no_proxy().build().unwrap();
        let mut cloud = Self { sim: sim.clone(), running, token: String::new(), http };
        let response = cloud.request("POST", TOKENS).json(&login(account)).send().unwrap();
        cloud.token = response.headers()["x-subject-token"].to_str().unwrap().into();
        cloud
    }

    pub fn request(&self, method: &str, path: &str) -> RequestBuilder {
        let url = if path.starts_with('/') { self.running.url() + path } else { path.into() };
        let request = self.http.request(method.parse().unwrap(), url);
        request
            .header("x-auth-token", &self.token)
            .header("openstack-api-version", "compute 2.79, volume 3.50")
    }

    pub fn send(&self, method: &str, path: &str, body: Value) -> (u16, Value) {
        let response = self.request(method, path).json(&body).send().unwrap();
        (response.status().as_u16(), response.json().unwrap_or_default())
    }

    pub fn status(&self, method: &str, path: &str) -> u16 {
        self.send(method, path, Value::Null).0
    }

    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: Value) -> Value {
        let (status, answer) = self.send(method, path, body);
        assert!(status < 300, "{method} {path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok("GET", path, Value::Null)
    }

    /// Makes an object in the collection at `path`, and returns its id.
    #[track_caller]
    pub fn make(&self, path: &str, fields: Value) -> String {
        let kind = path.rsplit('/').next().unwrap().trim_end_matches('s');
        self.ok("POST", path, json!({kind: fields}))[kind]["id"].as_str().unwrap().into()
    }

    pub fn id_of(&self, kind: &str, name: &str) -> String {
        self.sim
            .inventory()
            .unwrap()
            .of(kind)
            .iter()
            .find(|item| item.name == name)
            .unwrap()
            .id
            .clone()
    }

    /// The least that boots a server, with `more` laid over it.
    pub fn server_fields(&self, more: Value) -> Value {
        let networks = json!([{"uuid": self.id_of("networks", "private")}]);
        let mut fields = json!({"name": "web", "flavorRef": "1", "networks": networks});
        fields["imageRef"] = self.id_of("images", "cirros").into();
        fields.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        fields
    }

    /// Returns the new server's path.
    #[track_caller]
    pub fn boot(&self, more: Value) -> String {
        format!("{SERVERS}/{}", self.make(SERVERS, self.server_fields(more)))
    }

    pub fn count(&self, kind: &str) -> usize {
        self.sim.inventory().unwrap().count(kind)
    }
}
