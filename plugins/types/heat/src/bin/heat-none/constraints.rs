//! Heat's custom constraints for objects that no built-in type uses. A template may name them,
//! for a resource that it maps to this type or in a parameter.

use cresset_sdk::prelude::*;

const NEUTRON: Kind = Kind::service("network").enveloped().name_filter("name");

const fn neutron(constraint: &'static str, name: &'static str, path: &'static str) -> Kind {
    NEUTRON.kind(name, path).constraint(Constraint::new(constraint))
}

pub const ALL: &[Capability] = &[
    neutron("neutron.port_pair", "port_pair", "/sfc/port_pairs").extension("sfc").declare(),
    neutron("neutron.port_pair_group", "port_pair_group", "/sfc/port_pair_groups")
        .extension("sfc")
        .declare(),
    neutron("neutron.flow_classifier", "flow_classifier", "/sfc/flow_classifiers")
        .extension("flow_classifier")
        .declare(),
    neutron("neutron.lbaas.listener", "listener", "/lbaas/listeners")
        .extension("lbaasv2")
        .declare(),
    neutron("neutron.lbaas.loadbalancer", "loadbalancer", "/lbaas/loadbalancers")
        .extension("lbaasv2")
        .declare(),
    neutron("neutron.lbaas.pool", "pool", "/lbaas/pools").extension("lbaasv2").declare(),
    neutron("neutron.lbaas.provider", "service_provider", "/service-providers")
        .list_key("service_providers")
        .id_field("name")
        .extension("lbaasv2")
        .declare(),
    Kind::new("hypervisor", "compute", "/os-hypervisors")
        .envelope("hypervisor")
        .list_key("hypervisors")
        .name_field("hypervisor_hostname")
        .constraint(Constraint::new("nova.host"))
        .declare(),
    Capability::unchecked_constraint("nova.network"),
    Capability::unchecked_constraint("zaqar.queue"),
];
