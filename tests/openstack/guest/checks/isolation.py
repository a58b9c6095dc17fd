"""Shows that a guest can reach only the forwarded ports, and has tried nothing else.

It reads QEMU's arguments and what templates/surroundings.py has read in the guest. Nothing is sent.
"""

import json
import re

from .server import Server
from .shell import Failure, expect

LAB_PORTS = {15000, 18000, 18004, 18080, 18888}
NETWORK_OPTIONS = ("-net", "-nic", "-netdev")
SURROUNDINGS = {
    "interfaces": ["eth0", "lo"],
    "routes": ["192.0.2.0/24"],
    "neighbours": ["192.0.2.100"],
    "name_servers": [],
    "packets_without_a_route": 0,
    "datasources": ["ConfigDrive"],
    "logs_with_a_metadata_address": [],
}


def check(server: Server, host_port: int, surroundings: str) -> None:
    _, words = server.process() or (0, [])
    expect("QEMU has no default devices", "-nodefaults" in words, True)
    expect("QEMU's networks", [word for word in words if word in NETWORK_OPTIONS], ["-netdev"])
    settings = words[words.index("-netdev") + 1].split(",")
    forwards = [setting for setting in settings if setting.startswith("guestfwd=")]
    others = [setting for setting in settings if setting not in forwards]
    expect("the network", others, ["user", "id=lab", "restrict=on", "ipv6=off", "net=192.0.2.0/24"])
    expect("the forwarded ports", set(map(_port, forwards)), LAB_PORTS | {host_port})
    expect("the guest's surroundings", json.loads(surroundings), SURROUNDINGS)


def _port(forward: str) -> int:
    shape = r"guestfwd=tcp:192\.0\.2\.100:(\d+)-cmd:socat -t 60 - TCP4:127\.0\.0\.1:\1"
    if not (match := re.fullmatch(shape, forward)):
        raise Failure(f"not a forward to the same port on loopback: {forward}")
    return int(match[1])
