"""Nova."""

from .client import NOBODY, Client, Json
from .network import make, network_with_subnet
from .storage import volume

KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIHk4H0ithDuql7r1k+jZWACJt+5zYPAp9Mn1LXhOoTll"


def boot(c: Client, network: str, version: str = "2.79", **fields: Json) -> str:
    """Asks for a server. A field that is None is left out. Returns `compute PATH`."""
    image = c.find("image", "images", "cirros")
    usual = {"name": c.name, "imageRef": image, "flavorRef": "1", "networks": [{"uuid": network}]}
    body = {name: value for name, value in (usual | fields).items() if value is not None}
    return "compute /servers/" + c.post(f"compute /servers {version}", "server", body)


def act(c: Client, server: str, name: str, body: Json = None, then: str = "") -> Json:
    answer = c.call(f"POST {server}/action 2.79", {name: body})
    if then:
        c.reach(server, then)
    return answer


def compute_basics(c: Client) -> None:
    for path in (
        "/", "/flavors", "/flavors/detail 2.104", "/flavors/1", "/flavors/m1.tiny",
        "/flavors?limit=1", "/limits 2.52", "/os-availability-zone", "/servers?colour=red 2.79",
        "/servers?all_tenants=1", "/servers?name=(", f"/servers?marker={NOBODY}", "/servers/none",
        "/flavors 2.200",
    ):  # fmt: skip
        c.call(f"GET compute {path}")
    keys = "compute /os-keypairs"
    c.post(f"{keys} 2.92", "keypair", {"name": c.name})
    c.post(f"{keys} 2.10", "keypair", {"name": "a.b", "public_key": KEY})
    c.post(f"{keys} 2.10", "keypair", {"name": c.name, "public_key": "ssh-rsa AAAA"})
    for _ in range(2):
        c.post(f"{keys} 2.10", "keypair", {"name": c.name, "public_key": KEY})
    c.call(f"GET {keys}/{c.name} 2.10")
    c.call(f"GET {keys}?user_id=other 2.10")
    groups, rules = "compute /os-server-groups", {"max_server_per_host": 2}
    c.post(groups, "server_group", {"name": c.name, "policies": ["affinity"]})
    c.post(f"{groups} 2.64", "server_group", {"name": c.name, "policies": ["affinity"]})
    for policy in ("affinity", "anti-affinity"):
        c.post(f"{groups} 2.64", "server_group", {"name": c.name, "policy": policy, "rules": rules})


def refused_servers(c: Client) -> None:
    network, _ = network_with_subnet(c)
    bare, blank = make(c, "network"), volume(c)
    make(c, "port", network_id=network, fixed_ips=[{"ip_address": "10.9.0.9"}])
    root = {"source_type": "volume", "destination_type": "volume", "boot_index": 0}
    swap = {"source_type": "blank", "destination_type": "local", "guest_format": "swap"}
    attempts: list[Json] = [
        {"colour": "red"}, {"name": " padded"}, {"flavorRef": "m1.tiny"}, {"imageRef": "cirros"},
        {"imageRef": NOBODY}, {"imageRef": None}, {"networks": None}, {"networks": "auto"},
        {"networks": [{"uuid": NOBODY}]}, {"networks": [{"port": NOBODY}]}, {"networks": [{}]},
        {"networks": [{"uuid": bare}]}, {"networks": [{"uuid": network, "fixed_ip": "10.9.0.9"}]},
        {"key_name": "none"}, {"security_groups": [{"name": "none"}]},  {"user_data": "a"},
        {"availability_zone": "none"}, {"metadata": {"a": 1}}, {"metadata": {"a/b": "c"}},
        {"metadata": {str(n): "" for n in range(129)}}, {"tags": ["a,b"]}, {"personality": []},
        {"imageRef": "", "block_device_mapping_v2": [{**root, "uuid": blank}]},
        {"imageRef": "", "block_device_mapping_v2": [{**root, "uuid": NOBODY}]},
        {"block_device_mapping_v2": [{**swap, "volume_size": 512, "boot_index": -1}]},
    ]  # fmt: skip
    for fields in attempts:
        boot(c, network, **fields)


def server_actions(c: Client) -> None:
    network, _ = network_with_subnet(c)
    server = boot(c, network, tags=[c.name], key_name="key", config_drive=True)
    c.reach(server, "ACTIVE")
    for version in ("2.1", "2.52", "2.104"):
        c.call(f"GET {server} {version}")
    c.call(f"GET compute /servers/detail?tags={c.name} 2.79")
    c.call(f"PUT {server} 2.52", {"server": {"name": "renamed"}})
    c.call(f"PUT {server}/metadata", {"metadata": {"a": "b"}})
    c.call(f"PUT {server}/tags 2.52", {"tags": ["a"]})
    for protocol, kind in (("vnc", "novnc"), ("serial", "serial"), ("vnc", "serial")):
        console = {"remote_console": {"protocol": protocol, "type": kind}}
        c.call(f"POST {server}/remote-consoles 2.52", console)
    for name in ("resume", "confirmResize", "os-start", "none", "addFloatingIp"):
        act(c, server, name)
    act(c, server, "changePassword", {"adminPass": "new"}, then="ACTIVE")
    act(c, server, "resize", {"flavorRef": "1"})
    act(c, server, "resize", {"flavorRef": "none"})
    act(c, server, "resize", {"flavorRef": "2"}, then="VERIFY_RESIZE")
    c.call(f"PUT {server}/metadata", {"metadata": {}})
    act(c, server, "confirmResize", then="ACTIVE")
    fedora = c.find("image", "images", "fedora")
    act(c, server, "rebuild", {"imageRef": NOBODY})
    act(c, server, "rebuild", {"imageRef": fedora, "user_data": "YQ=="}, then="ACTIVE")
    image = act(c, server, "createImage", {"name": c.name}, then="ACTIVE")["image_id"]
    c.made.append(f"image /images/{image}")
    c.reach(c.made[-1], "active")
    act(c, server, "suspend", then="SUSPENDED")
    c.call(f"GET {server} 2.52")
    act(c, server, "resize", {"flavorRef": "1"})
    act(c, server, "resume", then="ACTIVE")
    act(c, server, "os-stop", then="SHUTOFF")
    act(c, server, "lock")
    c.call(f"DELETE {server}")
    act(c, server, "unlock")
    c.call(f"DELETE {server}")


def attachments(c: Client) -> None:
    network, _ = network_with_subnet(c)
    port, data = make(c, "port", network_id=network), volume(c)
    root = {"source_type": "image", "destination_type": "volume", "boot_index": 0, "volume_size": 1}
    root |= {"uuid": c.find("image", "images", "cirros"), "delete_on_termination": True}
    server = boot(c, network, imageRef="", block_device_mapping_v2=[root])
    c.reach(server, "ACTIVE")
    c.call(f"GET {server} 2.52")
    nics, disks = f"{server}/os-interface", f"{server}/os-volume_attachments"
    for fields in ({"port_id": port}, {"port_id": port}, {"port_id": NOBODY}, {}):
        c.call(f"POST {nics} 2.52", {"interfaceAttachment": fields})
    c.call(f"GET {nics} 2.79")
    boot(c, network, networks=[{"port": port}])
    c.call(f"DELETE {nics}/{NOBODY}")
    c.call(f"DELETE {nics}/{port}")
    c.reach(f"network /ports/{port}", "DOWN")
    boot_volume = c.call(f"GET {disks} 2.79")["volumeAttachments"][0]["volumeId"]
    c.call(f"DELETE {disks}/{boot_volume}")
    for id_, device in ((NOBODY, None), (data, "vdc"), (data, "/dev/vdz"), (data, None)):
        c.call(f"POST {disks}", {"volumeAttachment": {"volumeId": id_, "device": device}})
    where = f"volumev3 /volumes/{data}"
    c.reach(where, "in-use")
    c.call(f"GET {where}")
    c.call(f"DELETE {where}")
    c.call(f"POST {where}/action", {"os-extend": {"new_size": 2}})
    c.post("volumev3 /backups", "backup", {"volume_id": data})
    c.post("volumev3 /snapshots", "snapshot", {"volume_id": data})
    c.call(f"DELETE {disks}/{data}")
    c.reach(where, "available")
    c.wait("Nova to forget the volume", lambda: c.send(f"GET {disks}/{data}").status == 404)
    c.call(f"DELETE {disks}/{data}")
    act(c, server, "rebuild", {"imageRef": c.find("image", "images", "fedora")})
    c.call(f"DELETE {server}")
    c.gone(f"volumev3 /volumes/{boot_volume}")


PROBES = [compute_basics, refused_servers, server_actions, attachments]
