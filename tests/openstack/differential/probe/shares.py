"""Manila."""

from .client import NOBODY, Client, Json


def shares(c: Client) -> None:
    def share(**fields: Json) -> str:
        return c.post("sharev2 /shares", "share", {"share_proto": "NFS", "size": 2, **fields})

    attempts: list[Json] = [
        {"size": 0}, {"share_proto": "FTP"}, {"share_type": NOBODY}, {"snapshot_id": NOBODY},
        {"share_network_id": NOBODY}, {"is_public": True},
    ]  # fmt: skip
    for fields in attempts:
        share(**fields)
    id_ = share(name=c.name, metadata={"a": "b"})
    where = f"sharev2 /shares/{id_}"
    c.reach(where, "available")
    c.call(f"GET {where}/export_locations")
    c.call(f"PUT {where}", {"share": {"display_name": "other"}})
    c.call(f"PUT {where}/metadata", {"metadata": {"c": "d"}})
    rule = {"access_type": "ip", "access_to": "10.0.0.0/24"}
    actions: list[Json] = [
        {"extend": {"new_size": 1}}, {"shrink": {"new_size": 3}}, {"extend": {"new_size": 3}},
        {"allow_access": rule}, {"allow_access": rule}, {"deny_access": {"access_id": NOBODY}},
    ]  # fmt: skip
    for action in actions:
        c.call(f"POST {where}/action 2.45", action)
        c.reach(where, "available")
    rules = f"GET sharev2 /share-access-rules?share_id={id_} 2.45"
    c.wait("the rule", lambda: c.send(rules).body["access_list"][0]["state"] == "active")
    c.call(rules)
    c.call(f"GET {where}")
    c.call("GET sharev2 /types 2.45")


def share_networks(c: Client) -> None:
    def service(**fields: Json) -> str:
        return c.post("sharev2 /security-services", "security_service", fields)

    service(type="none")
    one, two = service(type="ldap", name=c.name), service(type="ldap")
    network = c.post("sharev2 /share-networks", "share_network", {"name": c.name})
    where = f"sharev2 /share-networks/{network}"
    for action, id_ in (("add", one), ("add", one), ("add", two), ("remove", two)):
        c.call(f"POST {where}/action", {f"{action}_security_service": {"security_service_id": id_}})
    c.call(f"GET sharev2 /security-services/detail?share_network_id={network}")
    c.call(f"DELETE sharev2 /security-services/{one}")
    c.call(f"PUT sharev2 /security-services/{two}", {"security_service": {"server": "a"}})
    c.call(f"PUT {where}", {"share_network": {"name": None}})


PROBES = (shares, share_networks)
