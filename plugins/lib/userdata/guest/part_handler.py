# part-handler
"""Has cloud-init save each text/x-cfninitdata part where the in-guest agents look for it.

It runs in the guest, whose Python may be as old as 2.6, so its types are in comments.
"""

import os

FOLDERS = ("/var/lib/heat-cfntools", "/var/lib/cloud/data")
PART_TYPE = "text/x-cfninitdata"


def list_types():
    # type: () -> list[str]
    return [PART_TYPE]


def handle_part(data, ctype, filename, payload):
    # type: (object, str, str, str | bytes) -> None
    if ctype != PART_TYPE:
        return
    content = payload if isinstance(payload, bytes) else payload.encode("utf-8")
    for folder in FOLDERS:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700)
        path = os.path.join(folder, os.path.basename(filename))
        # A part can hold credentials, so only root may read it.
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
        with os.fdopen(descriptor, "wb") as saved:
            saved.write(content)
