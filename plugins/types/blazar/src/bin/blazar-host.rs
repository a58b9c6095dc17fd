//! `OS::Blazar::Host`.

#![cfg_attr(not(test), no_main)]

use blazar_types::{ANY_HOST, BLAZAR};
use cresset_sdk::prelude::*;

/// Blazar keeps any field that it does not know as a further fact.
const HOST: Kind = BLAZAR
    .kind("host", "/os-hosts")
    .list_key("hosts")
    .sent_as(&[
        (Verb::Create, Wire::new(Method::Post, "/os-hosts").answer_at("/host")),
        (Verb::Read, Wire::new(Method::Get, "/os-hosts/{0}").answer_at("/host")),
    ])
    .marker(Marker::Text("cresset"))
    .unique(&["name"]);

/// Hands a compute host to Blazar, for leases to reserve.
#[derive(Properties)]
struct Host {
    /// The name of the host.
    name: String,
    /// Further facts about it, which leases can ask for.
    #[property(local)]
    extra_capability: Object,
}

#[derive(Attributes)]
struct HostAttributes {
    /// Those further facts.
    #[attribute(live)]
    extra_capability: Object,
    /// Whether leases can have it.
    #[attribute(live)]
    reservable: bool,
    /// Its status.
    #[attribute(live)]
    status: String,
    /// When it last changed.
    #[attribute(live)]
    updated_at: String,
    /// When it was enrolled.
    created_at: String,
    /// The name of its hypervisor.
    hypervisor_hostname: String,
    /// The kind of that.
    hypervisor_type: String,
    /// The version of that.
    hypervisor_version: i64,
    /// The name of its compute service.
    service_name: String,
    /// How many processors it has.
    vcpus: i64,
    /// What they are.
    #[attribute(live)]
    cpu_info: Object,
    /// Its memory, in MiB.
    memory_mb: i64,
    /// Its disk, in GiB.
    local_gb: i64,
    /// The trust with which Blazar looks after it.
    trust_id: String,
    /// All that Blazar says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Host {
    const NAME: &str = "OS::Blazar::Host";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = HOST;
    type Attributes = HostAttributes;

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.provide(ANY_HOST);
        Ok(ordering)
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let facts = python::as_texts(&self.extra_capability).into_iter();
        facts.filter(|(key, _)| key != "name").for_each(|(key, value)| fields.send(&key, value));
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let body = rest::object::show(&HOST)?;
        let fact = |key: &String| Some((key.clone(), body.get(key)?.clone()));
        Ok(match name {
            "extra_capability" => self.extra_capability.keys().filter_map(fact).collect(),
            "cpu_info" => cresset_sdk::parse_json(body.text(name)).unwrap_or_default(),
            "show" => body,
            _ => body.at(name).clone(),
        })
    }
}
