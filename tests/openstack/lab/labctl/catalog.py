"""Puts Swift and Zaqar in Keystone's catalog while they run, and takes them out when they stop.

They are not part of the seeded data, so a lab that runs without them offers no dead endpoint.
"""

from collections.abc import Iterable

from . import layout, processes, services
from .cloud import Cloud, Json
from .services import Service

# By daemon: the project, its type in the catalog, and its URL.
ENTRIES = {
    "swift-proxy": ("swift", "object-store", layout.url("swift") + "/v1/AUTH_$(project_id)s"),
    "zaqar-api": ("zaqar", "messaging", layout.url("zaqar")),
}


def publish(started: Iterable[Service]) -> None:
    for name, kind, url in _entries(started):
        admin = Cloud("admin")
        _ensure_user(admin, name)
        if _find(admin, "services", name):
            continue
        service = _create(admin, "service", name=name, type=kind)
        for interface in ("public", "internal", "admin"):
            where = {"interface": interface, "region_id": layout.REGION, "url": url}
            _create(admin, "endpoint", service_id=service["id"], **where)


def withdraw(stopping: Iterable[Service]) -> None:
    for name, _, _ in _entries(stopping):
        admin = Cloud("admin")
        if service := _find(admin, "services", name):
            admin.call("DELETE", "identity", f"/services/{service['id']}")


def _entries(chosen: Iterable[Service]) -> list[tuple[str, str, str]]:
    """Nothing, if Keystone is not there to be told."""
    if not all(map(processes.pid_of, services.select(["keystone", "mariadb"]))):
        return []
    return [ENTRIES[service.name] for service in chosen if service.name in ENTRIES]


def _ensure_user(admin: Cloud, name: str) -> None:
    """The account with which the service checks its callers' tokens."""
    if _find(admin, "users", name):
        return
    user = _create(admin, "user", name=name, password=layout.PASSWORD, domain_id="default")
    project, role = _find(admin, "projects", "service"), _find(admin, "roles", "service")
    grant = f"/projects/{project['id']}/users/{user['id']}/roles/{role['id']}"
    admin.call("PUT", "identity", grant)


def _find(admin: Cloud, plural: str, name: str) -> Json:
    return next(iter(admin.get("identity", f"/{plural}?name={name}")[plural]), None)


def _create(admin: Cloud, noun: str, **fields: str) -> Json:
    return admin.call("POST", "identity", f"/{noun}s", {noun: fields})[noun]
