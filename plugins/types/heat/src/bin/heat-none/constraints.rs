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
    Kind::new("qos_specs", "block-storage", "/qos-specs")
        .envelope("qos_specs")
        .list_key("qos_specs")
        .constraint(Constraint::new("cinder.qos_specs"))
        .declare(),
    Kind::new("hypervisor", "compute", "/os-hypervisors")
        .envelope("hypervisor")
        .list_key("hypervisors")
        .name_field("hypervisor_hostname")
        .constraint(Constraint::new("nova.host"))
        .declare(),
    Capability::unchecked_constraint("nova.network"),
    Capability::unchecked_constraint("blazar.reservation"),
    Capability::unchecked_constraint("ironic.node"),
    Capability::unchecked_constraint("ironic.portgroup"),
    Capability::unchecked_constraint("keystone.domain"),
    Capability::unchecked_constraint("keystone.group"),
    Capability::unchecked_constraint("keystone.project"),
    Capability::unchecked_constraint("keystone.region"),
    Capability::unchecked_constraint("keystone.role"),
    Capability::unchecked_constraint("keystone.service"),
    Capability::unchecked_constraint("keystone.user"),
    Capability::unchecked_constraint("magnum.cluster_template"),
    Capability::unchecked_constraint("mistral.workflow"),
    Capability::unchecked_constraint("trove.flavor"),
    Capability::unchecked_constraint("zaqar.queue"),
];
