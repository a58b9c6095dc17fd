"""What is compared about the objects of Neutron's extensions."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .cloud import Json
from .reader import Reader, pick, plain
from .service_facts import in_order, listed

if TYPE_CHECKING:
    from .ledger import Ledger

RULE = ("type", "direction", "max_kbps", "min_kbps", "min_kpps", "dscp_mark")
CIPHERS = ("auth_algorithm", "encryption_algorithm", "pfs", "lifetime")


def policy(ledger: Ledger, item: Json) -> Json:
    return {"shared": item["shared"], "rules": in_order(pick(it, *RULE) for it in item["rules"])}


def trunk(ledger: Ledger, item: Json) -> Json:
    ports = (f"{it['segmentation_id']} {it['port_id']}" for it in item["sub_ports"])
    return {**pick(item, "port_id", "admin_state_up"), "sub_ports": ledger.ordered(ports)}


def metering_label(ledger: Ledger, item: Json) -> Json:
    path = f"/metering/metering-label-rules?metering_label_id={item['id']}"
    fields = ("direction", "excluded", "remote_ip_prefix")
    return {"rules": listed(ledger, "network", path, "metering_label_rules", *fields)}


def l2_gateway(ledger: Ledger, item: Json) -> Json:
    ports = {it["device_name"]: [on["name"] for on in it["interfaces"]] for it in item["devices"]}
    return {"devices": ports}


def forwarded(ledger: Ledger, item: Json) -> Json:
    """A floating IP's forwarded ports, if it has any."""
    path = f"/floatingips/{item['id']}/port_forwardings"
    fields = ("protocol", "external_port", "internal_port", "internal_port_id")
    ports = listed(ledger, "network", path, "port_forwardings", *fields)
    return {"forwarded": ports} if ports else {}


READERS: dict[str, Reader] = {
    "policy": policy,
    "trunk": trunk,
    "metering_label": metering_label,
    "l2_gateway": l2_gateway,
    "l2_gateway_connection": plain("l2_gateway_id", "network_id"),
    "ikepolicy": plain(*CIPHERS, "ike_version"),
    "ipsecpolicy": plain(*CIPHERS, "transform_protocol", "encapsulation_mode"),
    "vpnservice": plain("router_id", "subnet_id", "admin_state_up"),
    "ipsec_site_connection": plain("vpnservice_id", "peer_cidrs", "dpd", "mtu", "admin_state_up"),
    "tap_service": plain("port_id"),
    "tap_flow": plain("tap_service_id", "source_port", "direction"),
    "rbac_policy": plain("object_id", "action", "target_tenant"),
    "segment": plain("network_id", "network_type", "physical_network", "segmentation_id"),
    "subnetpool": plain("prefixes", "default_prefixlen", "max_prefixlen", "address_scope_id"),
    "address_scope": plain("ip_version", "shared"),
}
