//! `OS::Magnum::Cluster`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use magnum_types::{CLUSTER, TEMPLATE};

/// How long Magnum may take to begin what it has accepted.
const PATIENCE: Duration = Duration::from_secs(600);

/// A container cluster.
#[derive(Properties)]
struct Cluster {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// The name or id of its template.
    #[property(refers = TEMPLATE, field = "cluster_template_id")]
    cluster_template: String,
    /// The name of the key pair for its nodes. Default: the template's.
    #[property(custom = "nova.keypair")]
    keypair: Option<String>,
    /// How many workers it has.
    #[property(default = 1, range(min = 1), update_allowed)]
    node_count: i64,
    /// How many masters it has.
    #[property(default = 1, range(min = 1), update_allowed)]
    #[property(fixed = "Magnum changes only the node_count of a cluster")]
    master_count: i64,
    /// Where its nodes find each other.
    #[property(
        update_allowed,
        unwatched,
        fixed = "Magnum changes only the node_count of a cluster"
    )]
    discovery_url: Option<String>,
    /// The minutes that its create may take. With 0 there is no limit.
    #[property(default = 60, range(min = 0), update_allowed, unwatched)]
    create_timeout: i64,
}

#[derive(Attributes)]
struct ClusterAttributes {
    /// Its name.
    #[attribute(live)]
    name: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// The reason for that.
    #[attribute(live)]
    status_reason: String,
    /// The URL of its API.
    #[attribute(live)]
    api_address: String,
    /// The addresses of its masters.
    #[attribute(live)]
    master_addresses: Vec<Value>,
    /// The addresses of its workers.
    #[attribute(live)]
    node_addresses: Vec<Value>,
    /// How many masters it has.
    #[attribute(live)]
    master_count: i64,
    /// How many workers it has.
    #[attribute(live)]
    node_count: i64,
    /// The version of its engine.
    #[attribute(live)]
    coe_version: String,
    /// The version of its container runtime.
    #[attribute(live)]
    container_version: String,
    /// The id of its template.
    #[attribute(live)]
    cluster_template_id: String,
    /// The name of its key pair.
    #[attribute(live)]
    keypair: String,
    /// Where its nodes find each other.
    #[attribute(live)]
    discovery_url: String,
    /// The minutes that its create had.
    #[attribute(live)]
    create_timeout: i64,
    /// The id of what Magnum's driver has made.
    #[attribute(live)]
    stack_id: String,
    /// All that Magnum says of it.
    #[attribute(live, from = "")]
    show: Object,
}

/// Waits until the cluster exists, and shows that Magnum has begun.
fn await_change(cluster: &Handle, has_begun: impl Fn(&Value) -> bool) -> Result<()> {
    let (mut waited, mut attempt) = (Duration::ZERO, 0);
    while !cluster.get()?.is_some_and(|body| has_begun(&body)) {
        if waited > PATIENCE {
            return Err(Error::new(
                ErrorKind::Timeout,
                format!("Magnum has not begun on {cluster}"),
            ));
        }
        (waited, attempt) = (waited + cloud::pause(attempt)?, attempt + 1);
    }
    Ok(())
}

fn at_rest(cluster: &Handle) -> Result<Value> {
    let busy = ["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "ROLLBACK_IN_PROGRESS"];
    context::progress(&format!("waiting for {cluster} to be ready"));
    cluster.wait(&Condition::status_not_in(cluster, &busy))?;
    cluster.read()
}

fn settle(cluster: &Handle) -> Result<()> {
    let body = at_rest(cluster)?;
    let is_well = matches!(body.text("status"), "CREATE_COMPLETE" | "UPDATE_COMPLETE");
    if is_well { Ok(()) } else { Err(cluster.failure(&body)) }
}

const SHRINKS: &str = "nodes are deleted, with what is on their disks";

fn shrinks(plan: &Plan) -> bool {
    let new = plan.new.get("node_count").as_i64();
    new.is_some() && new < plan.old.at("node_count").as_i64()
}

#[resource]
impl Rest for Cluster {
    const NAME: &str = "OS::Magnum::Cluster";
    const KIND: Kind = CLUSTER;
    const HOLDS_DATA: bool = true;
    type Attributes = ClusterAttributes;

    fn created(&self, cluster: &Handle) -> Result<()> {
        await_change(cluster, |_| true)?;
        settle(cluster)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let verdict = rest::plan(self, plan)?;
        let loss = Verdict::new(Change::Destructive).property("node_count").reason(SHRINKS);
        Ok(if verdict.change == Change::InPlace && shrinks(plan) { loss } else { verdict })
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        fields.take("create_timeout");
        Ok(())
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let cluster = CLUSTER.physical()?;
        let before = at_rest(&cluster)?;
        let outcome = rest::update(self, old)?;
        if before["node_count"] != self.node_count {
            await_change(&cluster, |now| {
                let has_moved = ["status", "updated_at", "node_addresses"]
                    .iter()
                    .any(|it| now[it] != before[it]);
                has_moved
                    && (now["node_count"] == self.node_count || now["status"] != "UPDATE_COMPLETE")
            })?;
            settle(&cluster)?;
        }
        Ok(outcome)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let changing = ["node_count", "node_addresses", "status", "status_reason", "show"];
        let effects =
            Effects::contained().changing(if plan.changes("node_count") { &changing } else { &[] });
        Ok(if shrinks(plan) { effects.irreversible(SHRINKS) } else { effects })
    }
}
