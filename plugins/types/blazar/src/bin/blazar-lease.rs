//! `OS::Blazar::Lease`.

#![cfg_attr(not(test), no_main)]

use blazar_types::{ANY_HOST, BLAZAR};
use cresset_sdk::prelude::*;

const LEASE: Kind = BLAZAR
    .kind("lease", "/leases")
    .list_key("leases")
    .sent_as(&[
        (Verb::Create, Wire::new(Method::Post, "/leases").answer_at("/lease")),
        (Verb::Read, Wire::new(Method::Get, "/leases/{0}").answer_at("/lease")),
    ])
    .natural_key(&["name"])
    .key_repeats()
    .pending(&["CREATING"])
    .failed(&["ERROR"])
    .constraint(Constraint::new("blazar.reservation").by_id().noun("lease"));
const OF_HOSTS: &[&str] = &["min", "max", "hypervisor_properties", "before_end"];
const OF_SERVERS: &[&str] = &["amount", "vcpus", "memory_mb", "disk_gb", "affinity"];

/// Reserves hosts, or room for servers, for a time. Its servers are deleted when it ends, or is deleted.
#[derive(Properties)]
struct Lease {
    /// Its name.
    name: String,
    /// When it starts, in UTC: `2030-01-31 23:59`.
    #[property(pattern = "\\d{4}-\\d{2}-\\d{2}\\s\\d{2}:\\d{2}")]
    start_date: String,
    /// When it ends.
    #[property(pattern = "\\d{4}-\\d{2}-\\d{2}\\s\\d{2}:\\d{2}")]
    end_date: String,
    /// When Blazar acts on `before_end`.
    #[property(pattern = "\\d{4}-\\d{2}-\\d{2}\\s\\d{2}:\\d{2}")]
    before_end_date: Option<String>,
    /// Further events.
    #[property(default = [], local)]
    events: Vec<Event>,
    /// What it reserves.
    #[property(required, local)]
    reservations: Vec<Reservation>,
}

/// One of them.
#[derive(Properties)]
struct Event {
    /// What happens.
    event_type: String,
    /// When.
    time: String,
}

/// One of them.
#[derive(Properties)]
struct Reservation {
    /// Whole hosts, or room for servers.
    #[property(one_of = ["virtual:instance", "physical:host"])]
    resource_type: String,
    /// The fewest hosts.
    #[property(range(min = 1))]
    min: Option<i64>,
    /// The most hosts.
    #[property(range(min = 1))]
    max: Option<i64>,
    /// What their hypervisors must have, as a condition in JSON.
    hypervisor_properties: Option<String>,
    /// The further facts that the hosts must have, likewise.
    resource_properties: Option<String>,
    /// What is done to the servers of its hosts before the end.
    #[property(default = "default", one_of = ["default", "snapshot"])]
    before_end: String,
    /// How many servers.
    #[property(range(min = 0, max = 2147483647))]
    amount: Option<i64>,
    /// The processors of each.
    #[property(range(min = 0, max = 2147483647))]
    vcpus: Option<i64>,
    /// The memory of each, in MiB.
    #[property(range(min = 0, max = 2147483647))]
    memory_mb: Option<i64>,
    /// The disk of each, in GiB.
    #[property(range(min = 0, max = 2147483647))]
    disk_gb: Option<i64>,
    /// Whether they share a host. Otherwise each has another.
    #[property(default = false)]
    affinity: bool,
}

#[derive(Attributes)]
struct LeaseAttributes {
    /// Its name.
    name: String,
    /// When it starts.
    start_date: String,
    /// When it ends.
    end_date: String,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// Whether it lacks some of what it reserves.
    #[attribute(live)]
    degraded: bool,
    /// Its reservations, each with its id.
    #[attribute(live)]
    reservations: Vec<Value>,
    /// Its events.
    #[attribute(live)]
    events: Vec<Value>,
    /// When it was made.
    created_at: String,
    /// When it last changed.
    #[attribute(live)]
    updated_at: String,
    /// The id of its project.
    project_id: String,
    /// The id of its user.
    user_id: String,
    /// The trust with which Blazar acts for that user.
    trust_id: String,
    /// All that Blazar says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Lease {
    const NAME: &str = "OS::Blazar::Lease";
    const KIND: Kind = LEASE;
    const HOLDS_DATA: bool = true;
    type Attributes = LeaseAttributes;

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.follow(ANY_HOST);
        Ok(ordering)
    }

    /// Blazar wants each condition, be it empty, and nothing that is for the other kind of reservation.
    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let reservation = |given: &Reservation| {
            let own = if given.resource_type == "physical:host" { OF_HOSTS } else { OF_SERVERS };
            let given = given.to_value();
            let value = |name: &str| {
                if name.ends_with("_properties") {
                    given.text(name).into()
                } else {
                    given[name].clone()
                }
            };
            let names = ["resource_type", "resource_properties"].iter().chain(own);
            Value::from_iter(names.map(|name| (*name, value(name)))).without_nulls()
        };
        fields.send("reservations", Value::from_iter(self.reservations.iter().map(reservation)));
        fields.send("events", self.events.to_value());
        Ok(())
    }
}
