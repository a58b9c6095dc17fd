//! As much of Heat as a move needs. `tests/openstack/migration` has the real one.

use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use crate::harness::{Seen, Service};

pub const BORN: &str = "2020-02-03T04:05:06Z";

#[derive(Default)]
pub struct Holdings {
    pub project: String,
    pub exports: Vec<Value>,
    pub configs: Vec<Value>,
    pub deployments: Vec<Value>,
    /// The attributes of every resource.
    pub attributes: Value,
    pub has_snapshots: bool,
    pub abandon: Manner,
    pub adopt: Manner,
}

#[derive(Default, Clone, Copy, PartialEq)]
pub enum Manner {
    #[default]
    Works,
    IsRefused,
    LosesItsAnswer,
}

pub struct Heat {
    pub service: Service,
    holdings: Arc<Mutex<Holdings>>,
}

impl Heat {
    pub fn start(project: &str) -> Self {
        let holdings =
            Arc::new(Mutex::new(Holdings { project: project.into(), ..Holdings::default() }));
        let shared = holdings.clone();
        Self { service: Service::start(move |seen| shared.lock().unwrap().answer(seen)), holdings }
    }

    pub fn holdings(&self) -> MutexGuard<'_, Holdings> {
        self.holdings.lock().unwrap()
    }
}

/// A stack and all below it, each with its parent's id.
fn family<'a>(export: &'a Value, parent: &'a Value) -> Vec<(&'a Value, &'a Value)> {
    let nested =
        export["resources"].as_object().unwrap().values().filter(|it| it["id"].is_string());
    [(export, parent)].into_iter().chain(nested.flat_map(|it| family(it, &export["id"]))).collect()
}

fn status(entry: &Value) -> String {
    format!("{}_{}", entry["action"].as_str().unwrap(), entry["status"].as_str().unwrap())
}

fn resources(export: &Value) -> Vec<Value> {
    let of_stack = |(stack, _): (&Value, _)| {
        let link = json!({"rel": "stack", "href": format!("/{}", stack["id"].as_str().unwrap())});
        let view = |(name, entry)| json!({"resource_name": name, "resource_status": status(entry), "creation_time": BORN, "links": [link]});
        Vec::from_iter(stack["resources"].as_object().unwrap().iter().map(view))
    };
    family(export, &Value::Null).into_iter().flat_map(of_stack).collect()
}

impl Holdings {
    fn view(&self, (export, parent): (&Value, &Value)) -> Value {
        json!({
            "id": export["id"], "stack_name": export["name"], "parent": parent, "project": self.project,
            "stack_status": status(export), "stack_status_reason": "Heat's words", "stack_owner": "demo",
            "creation_time": BORN, "timeout_mins": 45, "disable_rollback": true,
        })
    }

    fn answer(&mut self, seen: &Seen) -> (u16, Value) {
        let (method, path) = seen.line.split_once(' ').unwrap();
        let path = Vec::from_iter(path.split('/').skip(3));
        let root = path.get(2).and_then(|id| self.exports.iter().position(|it| it["id"] == *id));
        let error =
            |status| (status, json!({"error": {"type": "Error", "message": "Heat says no"}}));
        let body = match (method, &path[..], root) {
            ("GET", ["build_info"], _) => json!({"api": {"revision": "unknown"}}),
            ("GET", ["stacks"], _) => {
                let all = self.exports.iter().flat_map(|it| family(it, &it["parent"]));
                json!({"stacks": Value::from_iter(all.map(|it| self.view(it)))})
            }
            ("POST", ["stacks"], _) => return self.adopt(&seen.body),
            ("GET", ["stacks", _, _], Some(root)) => {
                json!({"stack": self.view((&self.exports[root], &Value::Null))})
            }
            ("GET", [.., "export"], Some(root)) => self.exports[root].clone(),
            ("GET", [.., "resources"], Some(root)) => {
                json!({"resources": resources(&self.exports[root])})
            }
            ("GET", [.., "resources", _], _) => {
                json!({"resource": {"attributes": self.attributes}})
            }
            ("GET", [.., "snapshots"], _) => {
                json!({"snapshots": vec![json!({}); self.has_snapshots.into()]})
            }
            ("DELETE", [.., "abandon"], Some(root)) => {
                let export = (self.abandon != Manner::IsRefused).then(|| self.exports.remove(root));
                // Its nested stacks stay, as in Heat.
                if let Some(export) = &export {
                    for (child, _) in
                        family(export, &Value::Null).iter().filter(|it| *it.1 == export["id"])
                    {
                        self.exports.push(Value::clone(child));
                        self.exports.last_mut().unwrap()["parent"] = export["id"].clone();
                    }
                }
                return export
                    .filter(|_| self.abandon == Manner::Works)
                    .map_or(error(500), |it| (200, it));
            }
            ("GET", ["software_configs"], _) => {
                let head = |it: &Value| json!({"id": it["id"], "project": self.project});
                json!({"software_configs": Value::from_iter(self.configs.iter().map(head))})
            }
            ("GET", ["software_configs", id], _) => {
                json!({"software_config": self.configs.iter().find(|it| it["id"] == *id)})
            }
            ("GET", ["software_deployments"], _) => {
                json!({"software_deployments": self.deployments})
            }
            _ => return error(404),
        };
        (200, body)
    }

    fn adopt(&mut self, request: &str) -> (u16, Value) {
        let request: Value = serde_json::from_str(request).unwrap();
        let Some(export) = request["adopt_stack_data"].as_str() else {
            return (201, json!({"heat_was_sent": request}));
        };
        let (mut export, id) =
            (serde_json::from_str::<Value>(export).unwrap(), uuid::Uuid::new_v4().to_string());
        export["status"] =
            if self.adopt == Manner::IsRefused { "FAILED" } else { "COMPLETE" }.into();
        (export["id"], export["action"]) = (json!(id), json!("ADOPT"));
        self.exports.push(export);
        (if self.adopt == Manner::LosesItsAnswer { 504 } else { 201 }, json!({"stack": {"id": id}}))
    }
}
