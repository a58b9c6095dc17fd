//! Looks at the cloud, and changes it behind Cresset's back, through its public APIs alone. So this
//! works alike on the simulator and on the lab.

use std::collections::BTreeSet;

use reqwest::Method;
use serde_json::{Value, json};

use super::http::{Http, Reply};

/// What an inventory lists: the service, the collection's path, and its key in the answer.
const COLLECTIONS: &[(&str, &str, &str)] = &[
    ("compute", "/servers", "servers"),
    ("compute", "/os-server-groups", "server_groups"),
    ("compute", "/os-keypairs", "keypairs"),
    ("block-storage", "/volumes", "volumes"),
    ("block-storage", "/snapshots", "snapshots"),
    ("block-storage", "/backups", "backups"),
    ("image", "/images", "images"),
    ("network", "/networks", "networks"),
    ("network", "/subnets", "subnets"),
    ("network", "/ports", "ports"),
    ("network", "/routers", "routers"),
    ("network", "/floatingips", "floatingips"),
    ("network", "/security-groups", "security_groups"),
];

/// Every object that a project sees, as its kind (such as `servers`) and its id.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inventory(pub BTreeSet<(&'static str, String)>);

impl Inventory {
    /// The kinds of the objects that `before` lacks, sorted, once for each object.
    pub fn added_since(&self, before: &Inventory) -> Vec<&'static str> {
        self.0.difference(&before.0).map(|(kind, _)| *kind).collect()
    }
}

/// A signed-in user. Services are `compute`, `network`, `block-storage` and `image`, and paths start
/// below the API's version.
pub struct Cloud {
    pub token: String,
    pub project_id: String,
    catalog: Vec<Value>,
    http: Http,
}

impl Cloud {
    /// Signs in with the password in a set of `OS_*` variables.
    pub fn sign_in(variables: &[(String, String)]) -> Self {
        let variable = |name: &str| match variables.iter().find(|(key, _)| key == name) {
            Some((_, value)) => value.as_str(),
            None => panic!("{name} is not set"),
        };
        let domain = json!({"name": "Default"});
        let user = json!({"name": variable("OS_USERNAME"), "password": variable("OS_PASSWORD"), "domain": domain});
        let auth = json!({
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": variable("OS_PROJECT_NAME"), "domain": domain}},
        });
        let mut http =
            Http::new(variable("OS_AUTH_URL").trim_end_matches('/').trim_end_matches("/v3"), None);
        let reply = http.post("/v3/auth/tokens", &json!({"auth": auth}));
        http.token =
            reply.headers.get("x-subject-token").map(|token| token.to_str().unwrap().to_owned());
        let facts = &reply.ok()["token"];
        Self {
            token: http.token.clone().unwrap(),
            project_id: facts["project"]["id"].as_str().unwrap().to_owned(),
            catalog: facts["catalog"].as_array().unwrap().clone(),
            http,
        }
    }

    pub fn url(&self, service: &str, path: &str) -> String {
        let is_it = |entry: &&Value| {
            entry["type"] == service || (service == "block-storage" && entry["type"] == "volumev3")
        };
        let endpoints = self.catalog.iter().find(is_it).unwrap()["endpoints"].as_array().unwrap();
        let public = endpoints.iter().find(|endpoint| endpoint["interface"] == "public").unwrap();
        let version = match service {
            "network" => "/v2.0",
            "image" | "messaging" | "load-balancer" | "dns" => "/v2",
            _ => "",
        };
        format!(
            "{}{version}{path}",
            public["url"].as_str().unwrap().trim_end_matches('/').trim_end_matches(version)
        )
    }

    /// A request that needs headers of its own. Send it with [`Reply::of`].
    pub fn request(
        &self,
        method: Method,
        service: &str,
        path: &str,
    ) -> reqwest::blocking::RequestBuilder {
        self.http.request(method, &self.url(service, path))
    }

    /// Sends any request, with a body unless that is null. Nova is asked at microversion 2.79.
    pub fn send(&self, method: Method, service: &str, path: &str, body: &Value) -> Reply {
        let mut request = self.request(method, service, path);
        if service == "compute" {
            request = request.header("OpenStack-API-Version", "compute 2.79");
        }
        Reply::of(if body.is_null() { request } else { request.json(body) })
    }

    #[track_caller]
    pub fn get(&self, service: &str, path: &str) -> Value {
        self.send(Method::GET, service, path, &Value::Null).ok()
    }

    pub fn exists(&self, service: &str, path: &str) -> bool {
        self.send(Method::GET, service, path, &Value::Null).status != 404
    }

    #[track_caller]
    pub fn post(&self, service: &str, path: &str, body: &Value) -> Value {
        self.send(Method::POST, service, path, body).ok()
    }

    #[track_caller]
    pub fn put(&self, service: &str, path: &str, body: &Value) -> Value {
        self.send(Method::PUT, service, path, body).ok()
    }

    /// Deletes an object, and waits until it is gone.
    #[track_caller]
    pub fn delete(&self, service: &str, path: &str) {
        self.send(Method::DELETE, service, path, &Value::Null).ok();
        super::wait_until(&format!("{path} to go"), || !self.exists(service, path));
    }

    pub fn inventory(&self) -> Inventory {
        // What is in a parent cannot outlast that.
        let is_offered = |service: &str| self.catalog.iter().any(|entry| entry["type"] == service);
        let plain = cresset_sim::collections()
            .filter(|it| it.parent.is_empty() && is_offered(it.service()));
        let plain = plain.map(|row| (row.service(), row.path, row.plural, row.kind));
        let all = COLLECTIONS
            .iter()
            .map(|&(service, path, kind)| (service, path, kind, kind))
            .chain(plain);
        let objects = all.flat_map(|(service, path, key, kind)| {
            let objects = self.get(service, path)[key].as_array().unwrap().clone();
            objects.into_iter().map(move |object| {
                let id = object["id"].as_str().or(object["keypair"]["name"].as_str());
                (kind, id.unwrap().to_owned())
            })
        });
        Inventory(objects.collect())
    }
}
