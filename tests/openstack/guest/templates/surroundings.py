#!/usr/bin/python3
"""Runs in the guest. Prints what its configuration, counters and logs say of its network."""

import json
import re
import subprocess
from pathlib import Path


def output_of(*command: str) -> str:
    return subprocess.check_output(command, text=True, errors="replace")


def destinations(kind: str) -> list[str]:
    return [entry["dst"] for entry in json.loads(output_of("ip", "-json", kind))]


names, values = (line.split() for line in Path("/proc/net/snmp").read_text().splitlines()[:2])
logs = {str(path): path.read_text(errors="replace") for path in Path("/var/log").glob("*.log")}
logs["journal"] = output_of("journalctl", "--no-pager", "--output=cat")
chosen = Path("/run/cloud-init/cloud.cfg").read_text()
# The pattern does not match itself, so it is harmless in a log that quotes this script.
address = re.compile(r"169\.254\.\d|fe80::a9fe:a9f[e]|metadata\.google")

facts = {
    "interfaces": sorted(path.name for path in Path("/sys/class/net").iterdir()),
    "routes": destinations("route"),
    "neighbours": destinations("neighbour"),
    "name_servers": re.findall(r"nameserver.*", Path("/etc/resolv.conf").read_text()),
    "packets_without_a_route": int(values[names.index("OutNoRoutes")]),
    # cloud-init always adds `None`, which reads nothing.
    "datasources": [word for word in re.findall(r"\b[A-Z]\w+", chosen) if word != "None"],
    "logs_with_a_metadata_address": [name for name, text in logs.items() if address.search(text)],
}
print(json.dumps(facts))
