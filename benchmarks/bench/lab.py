"""The lab: a real OpenStack, with real Heat."""

import os
import subprocess
from pathlib import Path

from .cost import family
from .site import ROOT, exports

_COMMAND = ROOT / "tests/openstack/lab/openstack-lab"
_SERVICES = (
    *("nova", "neutron", "cinder", "glance"),
    *("octavia", "barbican", "manila", "designate", "aodh"),
)


class Lab:
    """Installs and starts the lab if need be, and leaves it running."""

    def __init__(self) -> None:
        if subprocess.run([_COMMAND, "status"], capture_output=True).returncode != 0:
            subprocess.run([_COMMAND, "install"], check=True)
            subprocess.run([_COMMAND, "start"], check=True)
        self.env = exports(subprocess.check_output([_COMMAND, "env"], text=True))
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.home = Path(os.environ.get("LAB_HOME") or cache / "openstack-lab")

    def heat_processes(self) -> list[int]:
        """Heat's API and engine, without the database and the message bus that they need."""
        files = (self.home / "run" / f"{name}.pid" for name in ("heat-api", "heat-engine"))
        return [pid for file in files for pid in family(int(file.read_text().split()[0]))]

    def start(self, *groups: str) -> None:
        subprocess.run([_COMMAND, "start", *groups], check=True, capture_output=True)

    def calls(self) -> int:
        """How many requests the services have had. Those that they send each other count too."""
        logs = (self.home / f"log/{service}-api.log" for service in _SERVICES)
        return sum(log.read_bytes().count(b" ACCESS ") for log in logs if log.exists())
