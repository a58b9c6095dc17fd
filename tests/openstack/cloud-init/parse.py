"""Walks the user data of guests.yaml as cloud-init does at boot, and checks what it finds.

The only part that runs is Cresset's own part handler, with its folders moved below the given one.
"""

import json
import sys
from pathlib import Path
from types import ModuleType

import yaml
from cloudinit import handlers, helpers, user_data

OPENING = ["text/cloud-config", "text/cloud-boothook", "text/part-handler"]
AGENT_FILE = "text/x-cfninitdata"


def boot(source: Path) -> tuple[list[tuple[str, str]], Path]:
    """The type and text of each part, and the folder that the part handler has filled."""
    saved = source.with_suffix(".saved")
    handler = ModuleType("handler")
    parts: list[tuple[str, str]] = []

    def visit(_: object, filename: str, payload: str, headers: dict[str, str]) -> None:
        kind = headers["Content-Type"]
        parts.append((kind, payload))
        if kind == "text/part-handler":
            exec(payload, vars(handler))
            vars(handler)["FOLDERS"] = [str(saved)]
            handlers.call_begin(handlers.fixup_handler(handler), None, handler.frequency)
        elif hasattr(handler, "list_types") and kind in handler.list_types():
            handlers.run_part(handler, None, filename, payload, handler.frequency, headers)

    paths = helpers.Paths({"cloud_dir": str(source.parent)})
    handlers.walk(user_data.UserDataProcessor(paths).process(source.read_bytes()), visit, None)
    return parts, saved


def main(folder: Path) -> None:
    parts, saved = boot(folder / "instance")
    assert [kind for kind, _ in parts] == [
        *OPENING,
        AGENT_FILE,
        "text/x-shellscript",
        *[AGENT_FILE] * 3,
    ]
    assert yaml.safe_load(parts[0][1])["user"] == "ec2-user"
    assert (saved / "cfn-userdata").read_text("utf-8") == "#!/bin/sh\necho héllo\n"
    assert json.loads((saved / "cfn-init-data").read_bytes()) == {"greeting": "héllo"}
    assert (saved / "cfn-boto-cfg").stat().st_mode & 0o777 == 0o600

    _, saved = boot(folder / "cfntools")
    assert (saved / "cfn-userdata").read_text() == "#!/bin/sh\n--==cresset-0==\n"

    parts, saved = boot(folder / "software")
    assert parts[3:5] == [
        ("text/cloud-config", "#cloud-config\npackages: [nginx]\n"),
        ("text/x-shellscript", "#!/bin/sh"),
    ]
    assert "collectors" in json.loads((saved / "cfn-init-data").read_bytes())["os-collect-config"]
    print("passed")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
