"""What is compared about the objects of Octavia, Aodh, Barbican, Manila and Designate."""

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING

from .cloud import Json, plain_id
from .reader import Reader, pick, plain

if TYPE_CHECKING:
    from .ledger import Ledger

PART = ("provisioning_status", "admin_state_up")


def in_order(items: Iterable[Json]) -> list[Json]:
    return sorted(items, key=json.dumps)


def listed(ledger: Ledger, service: str, path: str, key: str, *fields: str) -> list[Json]:
    items = (ledger.cloud.get(service, path) or {}).get(key, [])
    return in_order(pick(item, *fields) for item in items)


def loadbalancer(ledger: Ledger, item: Json) -> Json:
    ledger.add_address(item["vip_address"], item["id"])
    return pick(item, *PART, "vip_subnet_id", "vip_address", "flavor_id", "availability_zone")


def listener(ledger: Ledger, item: Json) -> Json:
    facts = pick(item, *PART, "protocol", "protocol_port", "connection_limit", "default_pool_id")
    return {**facts, "allowed_cidrs": sorted(item["allowed_cidrs"] or [])}


def pool(ledger: Ledger, item: Json) -> Json:
    fields = (*PART, "address", "protocol_port", "weight", "subnet_id", "monitor_port")
    path = f"/lbaas/pools/{item['id']}/members"
    return {
        **pick(item, *PART, "protocol", "lb_algorithm", "healthmonitor_id"),
        "persistence": pick(item["session_persistence"] or {}, "type", "cookie_name"),
        "members": listed(ledger, "load-balancer", path, "members", *fields),
    }


def l7policy(ledger: Ledger, item: Json) -> Json:
    fields = (*PART, "type", "key", "compare_type", "value", "invert")
    path = f"/lbaas/l7policies/{item['id']}/rules"
    return {
        **pick(item, *PART, "action", "position", "redirect_url", "redirect_pool_id"),
        "rules": listed(ledger, "load-balancer", path, "rules", *fields),
    }


def alarm(ledger: Ledger, item: Json) -> Json:
    rule = dict(item[item["type"] + "_rule"])
    if item["type"] == "gnocchi_aggregation_by_resources_threshold":
        # At each write, Aodh joins the search to one for the project's own resources.
        rule["query"] = json.loads(rule["query"])
        while "created_by_project_id" in str(rule["query"]):
            rule["query"] = rule["query"]["and"][1]
    actions = ("alarm_actions", "ok_actions", "insufficient_data_actions")
    windows = [pick(it, "name", "start", "duration") for it in item["time_constraints"]]
    return {
        **pick(item, "type", "enabled", "severity", "repeat_actions"),
        **{name: len(item[name] or []) for name in actions},
        "rule": dict(sorted(rule.items())),
        "windows": windows,
    }


def container(ledger: Ledger, item: Json) -> Json:
    secrets = {it["name"]: plain_id(it["secret_ref"]) for it in item["secret_refs"]}
    id_ = plain_id(item["container_ref"])
    for name in sorted(secrets):
        ledger.add_part("secret", secrets[name], id_)
    return {**pick(item, "type", "status"), "secrets": dict(sorted(secrets.items()))}


def order(ledger: Ledger, item: Json) -> Json:
    for kind in ("secret", "container"):
        if url := item.get(kind + "_ref"):
            ledger.add_part(kind, plain_id(url), plain_id(item["order_ref"]))
    return pick(item, "type", "status")


def share(ledger: Ledger, item: Json) -> Json:
    fields = ("access_type", "access_to", "access_level", "state")
    path = f"/share-access-rules?share_id={item['id']}"
    return {
        **pick(item, "status", "size", "share_proto", "is_public", "share_network_id"),
        "type": item["share_type_name"],
        "metadata": ledger.written_items(item["metadata"]),
        "rules": listed(ledger, "sharev2", path, "access_list", *fields),
    }


def share_network(ledger: Ledger, item: Json) -> Json:
    services = ledger.cloud.list("security_service", f"?share_network_id={item['id']}")
    facts = pick(item, "neutron_net_id", "neutron_subnet_id")
    return {**facts, "security_services": ledger.ordered(services)}


def share_type(ledger: Ledger, item: Json) -> Json:
    specs = {key: value.lower() for key, value in sorted(item["extra_specs"].items())}
    return {"is_public": item["share_type_access:is_public"], "extra_specs": specs}


def zone(ledger: Ledger, item: Json) -> Json:
    body = ledger.cloud.get("dns", f"/zones/{item['id']}/recordsets") or {}
    own = [it for it in body.get("recordsets", []) if it["type"] not in ("SOA", "NS")]
    sets = ({**pick(it, "name", "type", "ttl"), "records": sorted(it["records"])} for it in own)
    return {**pick(item, "type", "email", "ttl"), "recordsets": in_order(sets)}


READERS: dict[str, Reader] = {
    "loadbalancer": loadbalancer,
    "listener": listener,
    "pool": pool,
    "healthmonitor": plain(
        *PART, "type", "delay", "timeout", "max_retries", "url_path", "expected_codes"
    ),
    "l7policy": l7policy,
    "flavor": plain("enabled", "flavor_profile_id"),
    "flavorprofile": plain("provider_name", "flavor_data"),
    "availability_zone": plain("enabled", "availability_zone_profile_id"),
    "availability_zone_profile": plain("provider_name", "availability_zone_data"),
    "alarm": alarm,
    "secret": plain("status", "secret_type", "algorithm", "bit_length", "content_types"),
    "container": container,
    "order": order,
    "share": share,
    "share_network": share_network,
    "security_service": plain("type", "server", "domain", "user"),
    "share_type": share_type,
    "zone": zone,
}
