"""Designate."""

from .client import Client, Json


def zones(c: Client) -> None:
    name = f"{c.name}.example."
    usual = {"name": name, "email": "dns@example.org"}
    zone = c.post_bare("dns /zones", usual)
    where = f"dns /zones/{zone}"
    for fields in (usual, {**usual, "name": "no-dot.example"}, {"name": "x" + name}):
        c.post_bare("dns /zones", fields)
    c.reach(where, "ACTIVE")
    c.call(f"PATCH {where}", {"ttl": 60})
    c.call(f"PATCH {where}", {"name": "other.example."})
    www = {"name": "www." + name, "type": "A", "records": ["192.0.2.1"]}
    records = f"{where}/recordsets/" + c.post_bare(f"{where}/recordsets", www)
    attempts: list[Json] = [
        {}, {"name": "www.other.example."}, {"name": "b." + name, "records": ["none"]},
        {"type": "CNAME", "records": ["example.net."]},
    ]  # fmt: skip
    for changes in attempts:
        c.post_bare(f"{where}/recordsets", {**www, **changes})
    c.reach(records, "ACTIVE")
    c.call(f"PUT {records}", {"records": ["192.0.2.2"], "ttl": 60})
    c.reach(records, "ACTIVE")
    c.call(f"GET {records}")
    c.reach(where, "ACTIVE")
    c.call(f"GET dns /zones?name={name}")


PROBES = (zones,)
