"""The loopback ports that a real guest may reach."""

import fcntl
from pathlib import Path


def reachable(guest_home: Path) -> list[int]:
    """The lab's own, and each whose file in ports/ is locked.

    A lock ends with its holder, so a port is not left open for whatever listens there next.
    """
    own = (guest_home / "lab-ports").read_text().split()
    held = [file.name for file in guest_home.glob("ports/*") if _is_locked(file)]
    return sorted({int(port) for port in own + held if port.isdigit()})


def _is_locked(path: Path) -> bool:
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False
