"""Cinder and Glance."""

from urllib.parse import quote

from .client import NOBODY, Client, Json


def volume(c: Client, **fields: Json) -> str:
    """Makes a volume, and waits until it is ready."""
    id_ = c.post("volumev3 /volumes 3.53", "volume", {"size": 1, **fields})
    if id_ != NOBODY:
        c.reach(f"volumev3 /volumes/{id_}", "available")
    return id_


def volumes(c: Client) -> None:
    attempts: list[Json] = [
        {"size": 0}, {"size": None}, {"colour": "red"}, {"volume_type": "none"},
        {"availability_zone": "none"}, {"imageRef": NOBODY}, {"snapshot_id": NOBODY},
        {"source_volid": NOBODY}, {"backup_id": NOBODY}, {"multiattach": True},
        {"metadata": {"a": 1}},
    ]  # fmt: skip
    for fields in attempts:
        volume(c, **fields)
    where = "volumev3 /volumes/" + volume(c, name=c.name, metadata={"probe": c.name})
    marked = quote(str({"probe": c.name}))
    for query in (f"/detail?metadata={marked}", f"?name={c.name}", "?colour=red 3.31", "/none"):
        c.call(f"GET volumev3 /volumes{query}")
    c.call(f"GET volumev3 /volumes?marker={NOBODY}")
    c.call(f"GET {where} 3.99")
    c.call(f"GET {where}", headers={"OpenStack-API-Version": "compute 2.79"})
    c.call(f"PUT {where}", {"volume": {"name": "renamed", "metadata": {"a": "b"}}})
    c.call(f"PUT {where}", {"volume": {"size": 2}})
    c.call(f"PUT {where}/metadata", {"metadata": {"c": "d"}})
    c.call(f"DELETE {where}/metadata/c")
    c.call(f"DELETE {where}/metadata/c")
    actions: list[Json] = [
        {"os-extend": {"new_size": 1}}, {"os-retype": {"new_type": "__DEFAULT__"}},
        {"os-retype": {"new_type": "none"}}, {"os-set_bootable": {"bootable": True}},
        {"os-update_readonly_flag": {"readonly": True}}, {"os-none": {}},
        {"os-reset_status": {"status": "error"}}, {"os-extend": {"new_size": 2}},
    ]  # fmt: skip
    for action in actions:
        c.call(f"POST {where}/action", action)
    c.reach(where, "available")
    c.call(f"GET {where}")
    for path in ("/types", "/types/__DEFAULT__", "/os-availability-zone"):
        c.call(f"GET volumev3 {path}")


def copies(c: Client) -> None:
    origin = volume(c, name=c.name, size=2, imageRef=c.find("image", "images", "cirros"))
    snapshot = c.post("volumev3 /snapshots", "snapshot", {"volume_id": origin})
    c.reach(f"volumev3 /snapshots/{snapshot}", "available")
    c.call(f"GET volumev3 /snapshots/{snapshot}")
    c.call(f"DELETE volumev3 /volumes/{origin}")
    volume(c, snapshot_id=snapshot)
    c.call("GET volumev3 /volumes/" + volume(c, snapshot_id=snapshot, size=None))
    volume(c, source_volid=origin, size=3)
    small = volume(c)
    backup = c.post("volumev3 /backups", "backup", {"volume_id": origin, "name": c.name})
    where = f"volumev3 /backups/{backup}"
    c.reach(where, "available")
    c.call(f"GET {where}")
    c.call(f"GET volumev3 /backups/detail?name={c.name} 3.50")
    c.call(f"POST {where}/restore", {"restore": {"volume_id": small}})
    restored = c.call(f"POST {where}/restore", {"restore": {}})["restore"]["volume_id"]
    c.made.append(f"volumev3 /volumes/{restored}")
    c.reach(c.made[-1], "available")
    c.reach(where, "available")
    c.call(f"GET {c.made[-1]}")
    c.call("GET volumev3 /volumes/" + volume(c, backup_id=backup, size=None))


def images(c: Client) -> None:
    cirros = c.find("image", "images", "cirros")
    for path in ("/cirros", f"/{cirros}", "?limit=1&name=cirros", "?probe=none", "?marker=none"):
        c.call(f"GET image /images{path}")
    c.call(f"DELETE image /images/{cirros}")
    c.call("POST image /images", {"name": c.name, "visibility": "public"})
    fields = {"name": c.name, "disk_format": "raw", "container_format": "bare", "probe": c.name}
    where = "image /images/" + c.call("POST image /images", fields)["id"]
    c.made.append(where)
    for _ in range(2):
        c.call(f"PUT {where}/file", bytes(4096), {"Content-Type": "application/octet-stream"})
    patch = [{"op": "replace", "path": "/min_ram", "value": 1024}]
    c.call(f"PATCH {where}", patch)
    c.call(
        f"PATCH {where}", patch, {"Content-Type": "application/openstack-images-v2.1-json-patch"}
    )
    c.call(f"GET image /images?probe={c.name}")


PROBES = [volumes, copies, images]
