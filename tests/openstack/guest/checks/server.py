"""A server of the lab, as seen from outside: its QEMU process and its console."""

import contextlib
import os
from pathlib import Path

from .shell import Failure, output_of, wait


class Server:
    def __init__(self, server_id: str, scratch: Path) -> None:
        self.id = server_id
        if not self.process():
            raise Failure("no QEMU runs; on an older lab, run `install` and `restart nova-compute`")
        # A link keeps the log after the server is deleted, and for a look after a failure.
        self.log = scratch / f"console-{server_id}.log"
        os.link(
            Path(os.environ["LAB_HOME"], "data/nova/instances", self.id, "console.log"), self.log
        )

    def process(self) -> tuple[int, list[str]] | None:
        """The id and the arguments of its QEMU."""
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with contextlib.suppress(OSError):
                words = file.read_text(errors="replace").split("\0")
                if words[0] == "qemu-system-x86_64" and self.id in words:
                    return int(file.parent.name), words
        return None

    def console(self) -> str:
        return self.log.read_text(errors="replace")

    def until_it_says(self, text: str) -> None:
        wait(f"{text!r} in {self.log}", lambda: text in self.console())

    def nova(self, *words: str) -> str:
        return output_of("openstack", *words, self.id)
