//! `OS::Octavia::HealthMonitor`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{HEALTH_MONITOR, POOL};

/// The properties that only a check over HTTP has.
const FOR_HTTP: [&str; 3] = ["http_method", "url_path", "expected_codes"];

/// Checks the members of a pool, so that those which fail get no traffic.
#[derive(Properties)]
struct HealthMonitor {
    /// The name or id of the pool.
    #[property(refers = POOL, field = "pool_id")]
    pool: String,
    /// How a member is checked.
    #[property(rename = "type", one_of = ["PING", "TCP", "HTTP", "HTTPS", "UDP-CONNECT"])]
    kind: String,
    /// Seconds between two checks.
    #[property(range(min = 0), update_allowed)]
    delay: u32,
    /// Seconds that a check waits for its answer.
    #[property(range(min = 0), update_allowed)]
    timeout: u32,
    /// How many checks in a row a member must pass to get traffic again.
    #[property(range(min = 1, max = 10), update_allowed)]
    max_retries: u32,
    /// For `HTTP` and `HTTPS`: the request's method. Default: `GET`.
    #[property(update_allowed, unset = "GET")]
    #[property(one_of = ["GET", "HEAD", "POST", "PUT", "DELETE", "TRACE", "OPTIONS", "CONNECT", "PATCH"])]
    http_method: Option<String>,
    /// For `HTTP` and `HTTPS`: its path. Default: `/`.
    #[property(update_allowed, unset = "/")]
    url_path: Option<String>,
    /// For `HTTP` and `HTTPS`: the statuses that pass, as `200`, `200,202` or `200-204`. Default: `200`.
    #[property(update_allowed, unset = "200")]
    expected_codes: Option<String>,
    /// Whether it runs.
    #[property(default = true, update_allowed)]
    admin_state_up: bool,
    /// The id of the project that owns the pool.
    #[property(owner, field = "project_id")]
    tenant_id: Option<String>,
}

#[derive(Attributes)]
struct MonitorAttributes {
    /// Its pool, as a list of one map with an `id`.
    pools: Vec<Value>,
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for HealthMonitor {
    const NAME: &str = "OS::Octavia::HealthMonitor";
    const KIND: Kind = HEALTH_MONITOR;
    type Attributes = MonitorAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let is_other = draft.get("type").as_str().is_some_and(|kind| !kind.starts_with("HTTP"));
        match FOR_HTTP.iter().find(|name| is_other && !draft.get(name).text("").is_empty()) {
            Some(name) => Err(Error::invalid(format!("{name:?} goes only with HTTP and HTTPS"))),
            None => Ok(()),
        }
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        changes.strike_name("pool", &POOL, context::attributes().text("/pools/0/id"))
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if !self.kind.starts_with("HTTP") {
            fields.omit(&FOR_HTTP);
        }
        Ok(())
    }
}
