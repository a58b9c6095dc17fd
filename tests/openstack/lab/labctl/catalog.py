"""Puts services in Keystone's catalog while they run, and takes them out when they stop.

They are not part of the seeded data, so a lab that runs without them offers no dead endpoint.
"""

from collections.abc import Iterable
from typing import NamedTuple

from . import layout, processes, services
from .cloud import Cloud, Json
from .layout import url
from .services import Service


class Entry(NamedTuple):
    daemon: str
    name: str
    type: str
    url: str


ENTRIES = (
    Entry("swift-proxy", "swift", "object-store", url("swift") + "/v1/AUTH_$(project_id)s"),
    Entry("zaqar-api", "zaqar", "messaging", url("zaqar")),
    Entry("octavia-api", "octavia", "load-balancer", url("octavia")),
    Entry("aodh-api", "aodh", "alarming", url("aodh")),
    Entry("gnocchi-api", "gnocchi", "metric", url("gnocchi")),
    Entry("barbican-api", "barbican", "key-manager", url("barbican")),
    Entry("manila-api", "manila", "shared-file-system", url("manila") + "/v2"),
    Entry("manila-api", "manilav2", "sharev2", url("manila") + "/v2/$(project_id)s"),
    Entry("designate-api", "designate", "dns", url("designate")),
    Entry("mistral-api", "mistral", "workflowv2", url("mistral") + "/v2"),
    Entry("blazar-api", "blazar", "reservation", url("blazar") + "/v1"),
    Entry("ironic-api", "ironic", "baremetal", url("ironic")),
    Entry("magnum-api", "magnum", "container-infra", url("magnum") + "/v1"),
    Entry("trove-api", "trove", "database", url("trove") + "/v1.0/$(project_id)s"),
    Entry("zun-api", "zun", "container", url("zun") + "/v1"),
)
# These manage hosts, or reach into other projects than their own.
ADMINISTRATORS = ("octavia", "aodh", "manila", "blazar", "trove", "zun")


def publish(started: Iterable[Service]) -> None:
    """Add whatever is missing, which also completes an interrupted call."""
    if entries := _entries(started):
        admin = Cloud("admin")
        for entry in entries:
            _ensure_user(admin, entry.daemon.split("-")[0])
            _ensure_endpoints(admin, entry)


def withdraw(stopping: Iterable[Service]) -> None:
    if names := {entry.name for entry in _entries(stopping)}:
        admin = Cloud("admin")
        for service in admin.get("identity", "/services")["services"]:
            if service.get("name") in names:
                admin.call("DELETE", "identity", f"/services/{service['id']}")


def _entries(chosen: Iterable[Service]) -> list[Entry]:
    """Nothing, if Keystone is not there to be told."""
    if not all(map(processes.pid_of, services.select(["keystone", "mariadb"]))):
        return []
    daemons = {service.name for service in chosen}
    return [entry for entry in ENTRIES if entry.daemon in daemons]


def _ensure_user(admin: Cloud, name: str) -> None:
    """The account with which the service checks its callers' tokens and calls other services."""
    user = _find(admin, "users", name) or _create(
        admin, "user", name=name, password=layout.PASSWORD, domain_id="default"
    )
    grants = f"/projects/{_find(admin, 'projects', 'service')['id']}/users/{user['id']}/roles"
    held = {role["name"] for role in admin.get("identity", grants)["roles"]}
    for role in ({"service", "admin"} if name in ADMINISTRATORS else {"service"}) - held:
        admin.call("PUT", "identity", f"{grants}/{_find(admin, 'roles', role)['id']}")


def _ensure_endpoints(admin: Cloud, entry: Entry) -> None:
    service = _find(admin, "services", entry.name) or _create(
        admin, "service", name=entry.name, type=entry.type
    )
    present = admin.get("identity", f"/endpoints?service_id={service['id']}")["endpoints"]
    for interface in {"public", "internal", "admin"} - {e["interface"] for e in present}:
        where = {"interface": interface, "region_id": layout.REGION, "url": entry.url}
        _create(admin, "endpoint", service_id=service["id"], **where)


def _find(admin: Cloud, plural: str, name: str) -> Json:
    return next(iter(admin.get("identity", f"/{plural}?name={name}")[plural]), None)


def _create(admin: Cloud, noun: str, **fields: str) -> Json:
    return admin.call("POST", "identity", f"/{noun}s", {noun: fields})[noun]
