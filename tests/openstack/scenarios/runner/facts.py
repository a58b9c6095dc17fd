"""What is compared about each kind of cloud object.

Descriptions are left out, and names, tags and metadata count only where the scenario
wrote them, so that an engine is free to mark the objects that it makes.
"""

from __future__ import annotations

import base64
import email
from typing import TYPE_CHECKING, cast

from . import admin_facts, extension_facts, platform_facts, service_facts
from .cloud import KINDS, Json, plain_id
from .reader import Reader, pick, plain

if TYPE_CHECKING:
    from .ledger import Ledger


def server(ledger: Ledger, item: Json) -> Json:
    id_ = item["id"]
    ports = ledger.cloud.list("port", f"?device_id={id_}")
    for port in sorted(ports.values(), key=lambda port: str(fixed_ips(ledger, port))):
        ledger.add_part("port", port["id"], id_)
    listing = ledger.cloud.get("compute", f"/servers/{id_}/os-volume_attachments") or {}
    disks = sorted(listing.get("volumeAttachments", []), key=lambda disk: disk["device"] or "")
    for disk in disks:
        ledger.add_part("volume", disk["volumeId"], id_)
    return {
        **pick(item, "status", "key_name"),
        "flavor": item["flavor"]["original_name"],
        "image": item["image"]["id"] if item["image"] else None,
        "config_drive": bool(item["config_drive"]),
        "metadata": ledger.written_items(item["metadata"]),
        "networks_in_order": [ledger.chosen(name, else_=name) for name in item["addresses"]],
        "ports": ledger.ordered(ports),
        "volumes": [pick(disk, "volumeId", "device", "delete_on_termination") for disk in disks],
    }


def fixed_ips(ledger: Ledger, item: Json) -> Json:
    return ledger.ordered(
        f"{ip['subnet_id']} {ip['ip_address'] if ip['ip_address'] in ledger.written else 'any'}"
        for ip in item["fixed_ips"]
    )


def port(ledger: Ledger, item: Json) -> Json:
    for ip in item["fixed_ips"]:
        ledger.add_address(ip["ip_address"], item["id"])
    return {
        **pick(item, "network_id", "admin_state_up", "port_security_enabled"),
        "device_id": item["device_id"] or None,
        "fixed_ips": fixed_ips(ledger, item),
        "security_groups": ledger.ordered(item["security_groups"]),
        "address_pairs": sorted(pair["ip_address"] for pair in item["allowed_address_pairs"]),
    }


def floatingip(ledger: Ledger, item: Json) -> Json:
    ledger.add_address(item["floating_ip_address"], item["id"])
    forwarded = extension_facts.forwarded(ledger, item)
    return {**pick(item, "floating_network_id", "port_id"), **forwarded}


def volume(ledger: Ledger, item: Json) -> Json:
    return {
        **pick(item, "status", "size", "bootable", "multiattach", "source_volid", "snapshot_id"),
        "image": item.get("volume_image_metadata", {}).get("image_id"),
        "metadata": ledger.written_items(item["metadata"]),
        "servers": ledger.ordered(attachment["server_id"] for attachment in item["attachments"]),
    }


def security_group(ledger: Ledger, item: Json) -> Json:
    def text(rule: Json) -> str:
        low, high = rule["port_range_min"], rule["port_range_max"]
        ports = "all" if low is None and high is None else f"{low}-{high}"
        peer = rule["remote_group_id"] or rule["remote_ip_prefix"] or "anywhere"
        return f"{rule['direction']} {rule['ethertype']} {rule['protocol'] or 'any'} {ports} {peer}"

    return {"rules": ledger.ordered(map(text, item["security_group_rules"]))}


def router(ledger: Ledger, item: Json) -> Json:
    ports = ledger.cloud.list("port", f"?device_id={item['id']}").values()
    inside = [port for port in ports if port["device_owner"] != "network:router_gateway"]
    return {
        **pick(item, "admin_state_up"),
        "gateway": (item["external_gateway_info"] or {}).get("network_id"),
        "subnets": ledger.ordered(ip["subnet_id"] for port in inside for ip in port["fixed_ips"]),
        **({"routes": service_facts.in_order(item["routes"])} if item["routes"] else {}),
    }


def server_group(ledger: Ledger, item: Json) -> Json:
    return {"policy": item["policy"], "members": ledger.ordered(item["members"])}


READERS: dict[str, Reader] = {
    **service_facts.READERS,
    **extension_facts.READERS,
    **admin_facts.READERS,
    **platform_facts.READERS,
    "server": server,
    "port": port,
    "floatingip": floatingip,
    "volume": volume,
    "security_group": security_group,
    "router": router,
    "server_group": server_group,
    "network": plain("admin_state_up", "port_security_enabled", "mtu"),
    "subnet": plain(
        "network_id",
        "cidr",
        "gateway_ip",
        "enable_dhcp",
        "allocation_pools",
        "dns_nameservers",
        "host_routes",
    ),
    "keypair": plain("type"),
    "backup": plain("status", "size"),
    "snapshot": plain("status", "size"),
}


def describe(ledger: Ledger, kind: str, item: Json) -> Json:
    facts = {"kind": kind, **READERS[kind](ledger, item)}
    # An engine may name a server's port or image after the server.
    id_ = plain_id(str(item.get(KINDS[kind].id_field)))
    if id_ not in ledger.part_ids and (name := ledger.chosen(item.get("name") or "")):
        facts["name"] = name
    if tags := sorted(ledger.written.intersection(item.get("tags") or [])):
        facts["tags"] = tags
    return facts


def user_data(ledger: Ledger, encoded: str | None) -> Json:
    """The MIME parts in order, each with the lines of the scenario that it contains."""
    text = base64.b64decode(encoded or "").decode()
    message = email.message_from_string(text)
    if not message.is_multipart():
        return {"raw": text}
    lines = {line.strip() for word in ledger.written for line in word.splitlines()}
    marks = sorted(line for line in lines if "mark-" in line)
    parts = []
    for part in message.walk():
        if not part.is_multipart():
            body = cast(bytes, part.get_payload(decode=True)).decode()
            name = part.get_filename() or ""
            parts.append([name, part.get_content_type(), [mark for mark in marks if mark in body]])
    return {"parts": parts}


def resource_metadata(metadata: Json) -> Json:
    """What an in-guest agent polls for, without its credentials and addresses."""

    def deployment(item: Json) -> Json:
        inputs = {
            entry["name"]: entry.get("value")
            for entry in item["inputs"]
            if entry["name"] in ("deploy_action", "deploy_server_id", "deploy_signal_transport")
            or not entry["name"].startswith("deploy_")
        }
        outputs = [entry["name"] for entry in item["outputs"]]
        return {**pick(item, "group", "config"), "inputs": inputs, "outputs": outputs}

    facts = dict(metadata)
    if "os-collect-config" in facts:
        facts["os-collect-config"] = facts["os-collect-config"].get("collectors")
    if "deployments" in facts:
        facts["deployments"] = [deployment(item) for item in facts["deployments"]]
    return facts
