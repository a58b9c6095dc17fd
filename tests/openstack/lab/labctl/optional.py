"""Gives an optional group its databases and seed data when it is first started.

A group counts as prepared only once it is seeded. Until then each start begins again from empty
databases, so an interruption does no harm. The mark is in DATA, where `reset` removes it.
"""

import getpass
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

from . import layout
from .cloud import Cloud
from .shell import run, say

# By group and project: the command that creates the schema.
SCHEMAS = {
    "octavia": {"octavia": ["octavia-db-manage", "upgrade", "head"]},
    "aodh": {"aodh": ["aodh-dbsync"], "gnocchi": ["gnocchi-upgrade", "--sacks-number=2"]},
    "barbican": {"barbican": ["barbican-manage", "db", "upgrade"]},
    "manila": {"manila": ["manila-manage", "db", "sync"]},
    "designate": {"designate": ["designate-manage", "database", "sync"]},
    "mistral": {"mistral": ["mistral-db-manage", "upgrade", "head"]},
    "blazar": {"blazar": ["blazar-db-manage", "upgrade", "head"]},
    "ironic": {"ironic": ["ironic-dbsync", "create_schema"]},
    "magnum": {"magnum": ["magnum-db-manage", "upgrade"]},
    "trove": {"trove": ["trove-manage", "db_sync"]},
    "zun": {"zun": ["zun-db-manage", "upgrade"]},
}
# What a group registers in Placement, and would fail to register again.
PROVIDERS = {"blazar": f"blazar_{layout.BLAZAR_HOSTS[0]}", "zun": "containers"}
DATASTORES = {"mysql": "8.0", "mariadb": "11.4"}
INSTANCE_ATTRIBUTES = (
    "server_group",
    "display_name",
    "host",
    "flavor_id",
    "flavor_name",
    "image_ref",
)


def is_prepared(group: str) -> bool:
    return _mark(group).exists()


def create_schemas(groups: Sequence[str]) -> None:
    """Start from nothing. MariaDB must be running, and the groups must not."""
    jobs = {project: command for group in groups for project, command in SCHEMAS[group].items()}
    if jobs:
        say("creating databases: " + " ".join(jobs))
    with ThreadPoolExecutor(max_workers=2) as pool:
        list(pool.map(_create_schema, jobs, jobs.values()))
    if "trove" in groups:
        _make_trove_network()
    for group in PROVIDERS.keys() & groups:
        _remove_provider(PROVIDERS[group])


def seed(groups: Sequence[str]) -> None:
    """The groups must be running and in the catalog."""
    seeders = {
        "aodh": _seed_gnocchi,
        "manila": _seed_manila,
        "designate": _seed_designate,
        "blazar": _seed_blazar,
        "ironic": _seed_ironic,
        "trove": _seed_trove,
    }
    for group in groups:
        if group in seeders:
            say(f"seeding {group}")
            seeders[group]()
        _mark(group).touch()


def _mark(group: str) -> Path:
    return layout.DATA / f"{group}.prepared"


def _create_schema(project: str, command: Sequence[str]) -> None:
    shutil.rmtree(layout.DATA / project, ignore_errors=True)
    (layout.DATA / project).mkdir()
    statements = (
        f"DROP DATABASE IF EXISTS {project};"
        f"CREATE DATABASE {project} CHARACTER SET utf8;"
        f"GRANT ALL ON {project}.* TO {layout.DATABASE_ACCOUNT};"
    )
    # The lab's owner administers MariaDB through its socket, whose whole path may be too long.
    socket = layout.DATA.relative_to(layout.HOME) / "mariadb/mariadb.sock"
    login = ["--no-defaults", f"--socket={socket}", f"--user={getpass.getuser()}"]
    run(f"setup-{project}", ["mariadb", *login, "--execute", statements])
    _manage(project, *command)


def _remove_provider(name: str) -> None:
    admin = Cloud("admin")
    for found in admin.get("placement", f"/resource_providers?name={name}")["resource_providers"]:
        admin.call("DELETE", "placement", f"/resource_providers/{found['uuid']}")


def _manage(project: str, program: str, *arguments: str | Path) -> None:
    conf = layout.conf(project)
    env = {**layout.clean_environment(), **layout.conf_as_home(project)}
    run(f"setup-{project}", [layout.BIN / program, "--config-file", conf, *arguments], env)


def _seed_gnocchi() -> None:
    """The part of Ceilometer's set-up that autoscaling templates rely on."""
    admin = Cloud("admin")
    text = {"type": "string", "max_length": 255, "required": False}
    instance = {"name": "instance", "attributes": dict.fromkeys(INSTANCE_ATTRIBUTES, text)}
    admin.call("POST", "metric", "/v1/resource_type", instance)
    for name, steps in (("low", (300,)), ("high", (1, 60, 3600))):
        for suffix, methods in (("", ["mean"]), ("-rate", ["mean", "rate:mean"])):
            policy = {
                "name": f"ceilometer-{name}{suffix}",
                "aggregation_methods": methods,
                "definition": [{"granularity": seconds, "points": 3600} for seconds in steps],
            }
            admin.call("POST", "metric", "/v1/archive_policy", policy)


def _seed_manila() -> None:
    admin = Cloud("admin")
    for name, servers in (("default", False), ("with-servers", True)):
        specs = {
            "driver_handles_share_servers": str(servers),
            "snapshot_support": "True",
            "create_share_from_snapshot_support": "True",
        }
        share_type = {"name": name, "extra_specs": specs}
        admin.call("POST", "sharev2", "/types", {"share_type": share_type})


def _seed_designate() -> None:
    pools = layout.ETC / "designate/pools.yaml"
    _manage("designate", "designate-manage", "pool", "update", "--file", pools)


def _seed_blazar() -> None:
    _manage("nova", "nova-manage", "cell_v2", "discover_hosts", "--by-service")
    admin = Cloud("admin")
    # An interrupted start may have left the pool, and Blazar refuses a host that is in it.
    for pool in admin.get("compute", "/os-aggregates")["aggregates"]:
        if pool["name"] == "freepool":
            path = f"/os-aggregates/{pool['id']}"
            for host in pool["hosts"]:
                admin.call("POST", "compute", f"{path}/action", {"remove_host": {"host": host}})
            admin.call("DELETE", "compute", path)
    admin.call("POST", "compute", "/os-aggregates", {"aggregate": {"name": "freepool"}})
    admin.call("POST", "reservation", "/os-hosts", {"name": layout.BLAZAR_HOSTS[0]})


def _seed_ironic() -> None:
    admin = Cloud("admin", {"X-OpenStack-Ironic-API-Version": "1.80"})
    for number in (1, 2):
        node = {"name": f"node-{number}", "driver": "fake-hardware"}
        identifier = admin.call("POST", "baremetal", "/v1/nodes", node)["uuid"]
        group = {"name": f"bond-{number}", "node_uuid": identifier}
        admin.call("POST", "baremetal", "/v1/portgroups", group)


def _make_trove_network() -> None:
    """Trove must know its management network's id before it starts."""
    cloud = Cloud("admin")
    (project,) = cloud.get("identity", "/projects?name=service&domain_id=default")["projects"]
    network = {"name": "trove-management", "project_id": project["id"]}
    found = cloud.get("network", f"/v2.0/networks?{urlencode(network)}")["networks"] or [
        cloud.call("POST", "network", "/v2.0/networks", {"network": network})["network"]
    ]
    if not found[0]["subnets"]:
        subnet = {**network, "network_id": found[0]["id"], "ip_version": 4, "cidr": "198.18.0.0/16"}
        cloud.call("POST", "network", "/v2.0/subnets", {"subnet": subnet})
    layout.TROVE_NETWORK_CONF.write_text(f"[DEFAULT]\nmanagement_networks = {found[0]['id']}\n")


def _seed_trove() -> None:
    image = Cloud("admin").get("image", "/v2/images?name=cirros&visibility=public")["images"][0]
    for name, version in DATASTORES.items():
        offer = {
            "name": version,
            "datastore_name": name,
            "datastore_manager": name,
            "image": image["id"],
            "active": True,
            "default": True,
        }
        Cloud("admin").call("POST", "database", "/mgmt/datastore-versions", {"version": offer})
