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

    fn entry(&self, service: &str) -> Option<&Value> {
        let older = match service {
            "block-storage" => "volumev3",
            "shared-file-system" => "sharev2",
            "workflow" => "workflowv2",
            same => same,
        };
        self.catalog.iter().find(|entry| entry["type"] == service || entry["type"] == older)
    }

    pub fn url(&self, service: &str, path: &str) -> String {
        let endpoints = self.entry(service).unwrap()["endpoints"].as_array().unwrap();
        let public = endpoints.iter().find(|endpoint| endpoint["interface"] == "public").unwrap();
        let version = match service {
            "network" => "/v2.0",
            "image" | "messaging" | "load-balancer" | "dns" | "alarming" => "/v2",
            "key-manager" => "/v1",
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
        } else if service == "shared-file-system" {
            request = request.header("X-OpenStack-Manila-API-Version", "2.45");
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
        let objects = COLLECTIONS.iter().flat_map(|&(service, path, kind)| {
            let objects = self.get(service, path)[kind].as_array().unwrap().clone();
            objects.into_iter().map(move |object| {
                let id = object["id"].as_str().or(object["keypair"]["name"].as_str());
                (kind, id.unwrap().to_owned())
            })
        });
        // What is in a parent cannot outlast that, and what an operator offers is no project's.
        let rows = cresset_sim::collections().filter(|row| {
            row.parent.is_empty() && !row.is_public && self.entry(row.service()).is_some()
        });
        let plain = rows.flat_map(|row| {
            let list = self.get(row.service(), &[row.path, row.list_suffix()].concat());
            let objects = row.list_key().map_or(&list, |key| &list[key]).as_array().unwrap();
            Vec::from_iter(objects.iter().map(|object| (row.kind, row.id_of(object).to_owned())))
        });
        Inventory(objects.chain(plain).collect())
    }
}
