"""Gives an optional group its databases and seed data when it is first started.

A group counts as prepared only once it is seeded. Until then each start begins again from empty
databases, so an interruption does no harm. The mark is in DATA, where `reset` removes it.
"""

import getpass
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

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
}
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


def seed(groups: Sequence[str]) -> None:
    """The groups must be running and in the catalog."""
    seeders = {"aodh": _seed_gnocchi, "manila": _seed_manila, "designate": _seed_designate}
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
