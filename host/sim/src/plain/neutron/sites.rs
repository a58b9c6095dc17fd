//! The ways to other sites: VPN tunnels and L2 gateways.

use serde_json::json;

use super::{DESCRIPTION, NAME, NEUTRON, WITH_STATUS, core, released, require_unused};
use crate::neutron::{Network, Port, Router, Subnet};
use crate::plain::row::Link;
use crate::plain::{Plain, Row};
use crate::state::{Db, Record};
use crate::wire::schema::Shape::{Any, Choice, Flag, Int, List, Object};
use crate::wire::schema::{CIDR, COUNT, Field, MANY, TEXT, UUID, WORD, optional, required};
use crate::wire::{Call, Fields, Refusal};

const UP: Field = optional("admin_state_up", Flag);
const AUTH: Field = optional("auth_algorithm", TEXT);
const CIPHER: Field = optional("encryption_algorithm", TEXT);
const PFS: Field = optional("pfs", TEXT);
const LIFETIME: Field = optional(
    "lifetime",
    Object(&[optional("units", Choice(&["seconds"])), optional("value", Int(60, i32::MAX as i64))]),
);

const fn policy(
    names: (&'static str, &'static str),
    noun: &'static str,
    path: &'static str,
) -> Row {
    Row {
        defaults: r#"{"name": "", "description": "", "lifetime": {"units": "seconds", "value": 3600}}"#,
        saving: |db, _, it| require_unused(db, &it.id),
        deleting: released,
        ..Row::new(NEUTRON, names, noun, path)
    }
}

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            AUTH,
            CIPHER,
            PFS,
            LIFETIME,
            optional("ike_version", TEXT),
            optional("phase1_negotiation_mode", TEXT),
        ],
        ..policy(("ikepolicy", "ikepolicies"), "IKEPolicy", "/vpn/ikepolicies")
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            AUTH,
            CIPHER,
            PFS,
            LIFETIME,
            optional("transform_protocol", TEXT),
            optional("encapsulation_mode", TEXT),
        ],
        ..policy(("ipsecpolicy", "ipsecpolicies"), "IPsecPolicy", "/vpn/ipsecpolicies")
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            required("router_id", UUID).fixed(),
            required("subnet_id", UUID).fixed(),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true}"#,
        creating: require_route_out,
        deleting: released,
        ..Row::new(WITH_STATUS, ("vpnservice", "vpnservices"), "VPNService", "/vpn/vpnservices")
    },
    Row {
        fields: &[
            NAME,
            DESCRIPTION,
            UP,
            required("vpnservice_id", UUID).fixed(),
            required("ikepolicy_id", UUID).fixed(),
            required("ipsecpolicy_id", UUID).fixed(),
            required("peer_address", WORD),
            required("peer_id", WORD),
            required("peer_cidrs", List(&CIDR, MANY)),
            required("psk", WORD),
            optional("mtu", COUNT),
            optional("initiator", Choice(&["bi-directional", "response-only"])),
            optional(
                "dpd",
                Object(&[
                    optional("action", TEXT),
                    optional("interval", COUNT),
                    optional("timeout", COUNT),
                ]),
            ),
        ],
        defaults: r#"{"name": "", "description": "", "admin_state_up": true, "auth_mode": "psk", "route_mode": "static",
            "mtu": 1500, "initiator": "bi-directional", "dpd": {"action": "hold", "interval": 30, "timeout": 120}}"#,
        links: &[
            Link { field: "vpnservice_id", to: "vpnservices", holds: false },
            Link { field: "ikepolicy_id", to: "ikepolicies", holds: false },
            Link { field: "ipsecpolicy_id", to: "ipsecpolicies", holds: false },
        ],
        ..Row::new(
            WITH_STATUS,
            ("ipsec_site_connection", "ipsec_site_connections"),
            "IPsecSiteConnection",
            "/vpn/ipsec-site-connections",
        )
    },
    Row {
        is_public: true,
        fields: &[NAME, required("devices", List(&Any, MANY))],
        saving: |db, _, gateway| {
            let devices = gateway.fields["devices"].as_array_mut().into_iter().flatten();
            let interfaces =
                devices.flat_map(|device| device["interfaces"].as_array_mut()).flatten();
            interfaces
                .filter(|it| it.given("segmentation_id").is_none())
                .for_each(|it| it["segmentation_id"] = json!([]));
            require_unused(db, &gateway.id)
        },
        deleting: released,
        ..Row::new(NEUTRON, ("l2_gateway", "l2_gateways"), "L2 Gateway", "/l2-gateways")
    },
    Row {
        is_public: true,
        updated_by: "",
        fields: &[
            required("l2_gateway_id", UUID),
            required("network_id", UUID),
            optional("segmentation_id", TEXT),
        ],
        links: &[Link { field: "l2_gateway_id", to: "l2_gateways", holds: false }],
        unique: (
            &["l2_gateway_id", "network_id"],
            "The gateway is already connected to the network.",
        ),
        creating: |db, call, it| core::<Network>(db, call, it, "network_id").map(drop),
        ..Row::new(
            NEUTRON,
            ("l2_gateway_connection", "l2_gateway_connections"),
            "L2 Gateway connection",
            "/l2-gateway-connections",
        )
    },
];

/// The router needs a gateway, and an interface on the subnet.
fn require_route_out(db: &mut Db, call: &Call, service: &mut Plain) -> Result<(), Refusal> {
    let (router, subnet) = (
        core::<Router>(db, call, service, "router_id")?,
        core::<Subnet>(db, call, service, "subnet_id")?,
    );
    let ports = db.find::<Port>("device_id", router.id());
    if ports.iter().all(|port| port.is_router_interface()) {
        return Err(Refusal::bad_request(format!(
            "Router {} has no external network gateway set",
            router.id()
        )));
    }
    match ports.iter().flat_map(|port| &port.fixed_ips).any(|ip| ip.subnet_id == subnet.id()) {
        true => Ok(()),
        false => Err(Refusal::bad_request(format!(
            "Subnet {} is not connected to Router {}",
            subnet.id(),
            router.id()
        ))),
    }
}
