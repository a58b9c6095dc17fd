"""What is compared about images, queues, workflows, clusters, databases and containers."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING

import yaml

from .cloud import Json
from .reader import Reader, pick, plain
from .service_facts import in_order, listed

if TYPE_CHECKING:
    from .ledger import Ledger


def image(ledger: Ledger, item: Json) -> Json:
    """A server's snapshot has only its status compared."""
    if "os_glance_failed_import" not in item:
        return pick(item, "status")
    path = f"/images/{item['id']}/members"
    is_shared = item["visibility"] == "shared"
    return {
        **pick(item, "status", "visibility", "protected", "min_ram", "os_distro", "hw_disk_bus"),
        "members": listed(ledger, "image", path, "members", "member_id") if is_shared else [],
    }


def queue(ledger: Ledger, item: Json) -> Json:
    def subscription(one: Json) -> Json:
        run = json.loads(one["options"].get("post_data", "null"))
        options = ledger.written_items(one["options"])
        return {**pick(one, "subscriber", "ttl"), "options": options, "run": run}

    found = ledger.cloud.get("messaging", f"/queues/{item['name']}/subscriptions")
    subscriptions = in_order(map(subscription, found["subscriptions"]))
    return {"metadata": ledger.written_items(item["metadata"]), "subscriptions": subscriptions}


def workflow(ledger: Ledger, item: Json) -> Json:
    return yaml.safe_load(item["definition"])[item["name"]]


def cron_trigger(ledger: Ledger, item: Json) -> Json:
    fields = ("workflow_name", "pattern", "remaining_executions")
    return {**pick(item, *fields), "input": json.loads(item["workflow_input"])}


def database(ledger: Ledger, item: Json) -> Json:
    path = f"/instances/{item['id']}"
    return {
        "status": item["status"],
        "flavor": item["flavor"]["id"],
        "size": item["volume"]["size"],
        "datastore": pick(item["datastore"], "type", "version"),
        "databases": listed(ledger, "database", path + "/databases", "databases", "name"),
        "users": listed(ledger, "database", path + "/users", "users", "name", "host", "databases"),
    }


def database_cluster(ledger: Ledger, item: Json) -> Json:
    statuses = [instance["status"] for instance in item["instances"]]
    return {"datastore": pick(item["datastore"], "type", "version"), "instances": statuses}


def zun_container(ledger: Ledger, item: Json) -> Json:
    return {
        **pick(item, "status", "image", "command", "memory", "environment", "restart_policy"),
        "cpu": float(item["cpu"]),
        "labels": ledger.written_items(item["labels"]),
        "networks": ledger.ordered(item["addresses"]),
    }


READERS: dict[str, Reader] = {
    "image": image,
    "queue": queue,
    "workflow": workflow,
    "cron_trigger": cron_trigger,
    "clustertemplate": plain("coe", "image_id", "flavor_id", "external_network_id", "labels"),
    "cluster": plain("status", "cluster_template_id", "node_count", "master_count"),
    "database": database,
    "database_cluster": database_cluster,
    "zun_container": zun_container,
}
