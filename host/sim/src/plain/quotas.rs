//! Projects' quotas. They are kept and shown, and never enforced.

use serde_json::Value;

use super::row::Manner;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::keystone::Project;
use crate::state::Db;
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

/// One is stored for each project that has a limit of its own.
const fn row(
    kind: &'static str,
    manner: &'static Manner,
    (singular, path): (&'static str, &'static str),
    defaults: &'static str,
) -> Row {
    Row { kind, is_public: true, defaults, ..Row::new(manner, (singular, "quotas"), "Quota", path) }
}

pub(super) const ROWS: &[Row] = &[
    row(
        "load_balancer_quotas",
        &Manner::of(Service::LoadBalancer),
        ("quota", "/lbaas/quotas"),
        r#"{"loadbalancer": -1, "listener": -1, "pool": -1, "member": -1, "healthmonitor": -1,
            "l7policy": -1, "l7rule": -1}"#,
    ),
    row(
        "network_quotas",
        &Manner::of(Service::Network),
        ("quota", "/quotas"),
        r#"{"network": 100, "subnet": 100, "subnetpool": -1, "port": 500, "router": 10, "floatingip": 50,
            "security_group": 10, "security_group_rule": 100, "rbac_policy": 10}"#,
    ),
    row(
        "volume_quotas",
        &Manner::of(Service::Volume),
        ("quota_set", "/os-quota-sets"),
        r#"{"volumes": 10, "snapshots": 10, "gigabytes": 1000, "backups": 10, "backup_gigabytes": 1000}"#,
    ),
    row(
        "compute_quotas",
        &Manner::of(Service::Compute),
        ("quota_set", "/os-quota-sets"),
        r#"{"instances": 10, "cores": 20, "ram": 51200, "key_pairs": 100, "metadata_items": 128,
            "server_groups": 10, "server_group_members": 10, "injected_files": 5,
            "injected_file_content_bytes": 10240, "injected_file_path_bytes": 255}"#,
    ),
];

/// `path` begins with a project's id. Only Octavia takes a null for a default.
pub(crate) fn route(db: &mut Db, call: &Call, kind: &str, path: &[&str]) -> Answer {
    let (row, [project] | [project, "default" | "defaults"]) = (Row::named(kind), path) else {
        return Err(Refusal::no_route());
    };
    if !call.is_read() || !call.caller.owns(project) {
        call.caller.require_admin(kind)?;
    }
    if row.manner.service == Service::Compute && db.get::<Project>(project).is_none() {
        return Err(Refusal::bad_request(format!("Project ID {project} is not a valid project.")));
    }
    let (id, defaults) = (format!("{kind}-of-{project}"), row.defaults());
    let is_octavia = row.manner.service == Service::LoadBalancer;
    let stored = db.copy::<Plain>(&id).filter(|_| path.len() == 1 && call.method != "DELETE");
    let mut quota = stored.unwrap_or_else(|| Plain::new(db, row, project, ""));
    quota.id = id;
    if call.method == "PUT" {
        for (name, value) in call.json()?[row.singular].as_object().into_iter().flatten() {
            let value: &Value = if value.is_null() && is_octavia { &defaults[name] } else { value };
            if defaults.given(name).is_none() || value.as_i64().is_none_or(|limit| limit < -1) {
                return Err(Refusal::bad_request(format!(
                    "Invalid input for field/attribute {name}."
                )));
            }
            quota.fields[name] = value.clone();
        }
    }
    let status = if is_octavia && !call.is_read() { 202 } else { 200 };
    let reply = Reply::wrapped(status, row.singular, quota.fields.clone());
    match call.is_read() {
        true => {}
        false if quota.fields == defaults => quota.remove(db),
        false => drop(db.put(quota)),
    }
    Ok(reply)
}
