"""What is compared about what administrators make: the directory, the catalog, and offers."""

from __future__ import annotations

from typing import TYPE_CHECKING

from .cloud import Json
from .reader import Reader, pick, plain
from .service_facts import in_order, listed

if TYPE_CHECKING:
    from .ledger import Ledger


def name_of(ledger: Ledger, kind: str, id_: str) -> str:
    """The id of what the scenario has made, and the name of anything else."""
    return id_ if id_ in ledger.live else ledger.cloud.read(kind, id_)["name"]


def entry(*fields: str) -> Reader:
    """To Keystone, no description and an empty one are the same."""
    return lambda _, item: {**pick(item, *fields), "description": item.get("description") or ""}


def holder(kind: str, *fields: str) -> Reader:
    """A user or a group, with those of some roles and groups that it has."""

    def read(ledger: Ledger, item: Json) -> Json:
        def made(wanted: str) -> list[str]:
            return [id_ for id_, its in ledger.live.items() if its == wanted]

        def has(path: str) -> bool:
            return ledger.cloud.exists("identity", path)

        own = f"{kind}s/{item['id']}"
        roles = made("role") + list(ledger.cloud.list("role", "?name=reader"))
        held = [
            f"{name_of(ledger, 'role', role)} in {place}"
            for scope in ("project", "domain")
            for place in made(scope)
            for role in roles
            if has(f"/{scope}s/{place}/{own}/roles/{role}")
        ]
        groups = [it for it in made("group") if kind == "user" and has(f"/groups/{it}/{own}")]
        links = {"roles": ledger.ordered(held), "groups": ledger.ordered(groups)}
        return {**entry("domain_id", *fields)(ledger, item), **links}

    return read


def projects(ledger: Ledger, service: str, path: str, key: str, field: str) -> list[str]:
    entries = listed(ledger, service, path, key, field)
    return sorted(name_of(ledger, "project", it[field]) for it in entries)


def server_flavor(ledger: Ledger, item: Json) -> Json:
    path = f"/flavors/{item['id']}/os-flavor-access"
    fields = ("vcpus", "ram", "disk", "swap", "os-flavor-access:is_public", "extra_specs")
    users = projects(ledger, "compute", path, "flavor_access", "tenant_id")
    return {**pick(item, *fields), "projects": users}


def volume_type(ledger: Ledger, item: Json) -> Json:
    path, access = f"/types/{item['id']}", "/os-volume-type-access"
    encryption = ledger.cloud.get("volumev3", path + "/encryption")
    return {
        **entry("is_public", "extra_specs", "qos_specs_id")(ledger, item),
        "projects": projects(ledger, "volumev3", path + access, "volume_type_access", "project_id"),
        "encryption": pick(encryption, "provider", "cipher", "key_size", "control_location"),
    }


def baremetal_port(ledger: Ledger, item: Json) -> Json:
    return {
        **pick(item, "pxe_enabled", "is_smartnic", "physical_network"),
        "node": ledger.cloud.get("baremetal", f"/nodes/{item['node_uuid']}")["name"],
        "is_bonded": bool(item["portgroup_uuid"]),
        "extra": ledger.written_items(item["extra"]),
    }


def lease(ledger: Ledger, item: Json) -> Json:
    fields = ("resource_type", "min", "max", "amount", "vcpus")
    reservations = in_order(pick(it, *fields) for it in item["reservations"])
    return {**pick(item, "status", "start_date", "end_date"), "reservations": reservations}


READERS: dict[str, Reader] = {
    "domain": entry("enabled"),
    "project": entry("enabled", "domain_id", "parent_id"),
    "role": entry("domain_id"),
    "group": holder("group"),
    "user": holder("user", "enabled", "email", "default_project_id"),
    "region": entry("parent_region_id"),
    "service": entry("type", "enabled"),
    "endpoint": entry("service_id", "region_id", "interface", "enabled"),
    "server_flavor": server_flavor,
    "aggregate": plain("availability_zone", "hosts", "metadata"),
    "volume_type": volume_type,
    "qos_specs": plain("consumer", "specs"),
    "baremetal_port": baremetal_port,
    "host": plain("hypervisor_hostname", "reservable", "gpu"),
    "lease": lease,
}
