"""A `cresset serve` that the lab's guests may reach, and that keeps its port over a restart."""

import contextlib
import fcntl
import json
import os
import secrets
import socket
import subprocess
from collections.abc import Iterator
from pathlib import Path

from .shell import PATIENCE_MINUTES, Failure, Json, output_of, wait

TEMPLATES = Path(__file__).parent.parent / "templates"


class Host:
    def __init__(self, scratch: Path) -> None:
        self.scratch = scratch
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port: int = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        self.process: subprocess.Popen[bytes] | None = None

    @contextlib.contextmanager
    def serving(self) -> Iterator["Host"]:
        (self.scratch / "config.toml").write_text(
            f"server.listen = '127.0.0.1:{self.port}'\nguests.url = '{self.url}'\n"
        )
        with Path(os.environ["LAB_HOME"], "guest/ports", str(self.port)).open("w") as ticket:
            fcntl.flock(ticket, fcntl.LOCK_EX)
            try:
                self.start()
                yield self
            finally:
                self.kill()

    def start(self) -> None:
        service = os.environ | {"OS_USERNAME": "heat", "OS_PROJECT_NAME": "service"}
        options = [f"--home={self.scratch}/home", f"--config={self.scratch}/config.toml"]
        path = self.scratch / "server.log"
        with path.open("a") as log:
            begin = log.tell()
            process = self.process = subprocess.Popen(
                [os.environ["CRESSET"], *options, "serve"], env=service, stdout=log, stderr=log
            )

        def listens() -> bool:
            if process.poll() is not None:
                raise Failure(f"cresset serve has ended; see {path}")
            return b"listening" in path.read_bytes()[begin:]

        wait("the host to listen", listens)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None

    def run(self, *words: str | Path) -> Json:
        text = output_of(os.environ["CRESSET"], f"--endpoint={self.url}", "-f", "json", *words)
        return json.loads(text or "null")


class Stack:
    def __init__(self, host: Host) -> None:
        self.host = host
        self.name = f"guest-{secrets.token_hex(4)}"
        self.exists = False

    @contextlib.contextmanager
    def created(self, template: str, **parameters: str) -> Iterator["Stack"]:
        """Begins the create, and deletes whatever is left at the end."""
        options = [f"--template={TEMPLATES / template}", f"--timeout={PATIENCE_MINUTES}"]
        self.host.run("stack", "create", self.name, "--no-wait", *options, *_words(parameters))
        self.exists = True
        try:
            yield self
        finally:
            if not self.host.process:
                self.host.start()
            if self.exists:
                self.delete()

    def begin_update(self, **parameters: str) -> None:
        options = ["--existing", "--yes", "--no-wait"]
        self.host.run("stack", "update", self.name, *options, *_words(parameters))

    def delete(self) -> None:
        self.host.run("stack", "delete", self.name, "--yes")
        self.exists = False

    def final_status(self) -> Json:
        return self.host.run("stack", "wait", self.name)["stack_status"]

    def resource(self, name: str) -> Json:
        return self.host.run("stack", "resource", "show", self.name, name)

    def server_id(self) -> str:
        def created() -> Json:
            for resource in self.host.run("stack", "resource", "list", self.name):
                status = resource["resource_status"]
                if status.endswith("FAILED"):
                    raise Failure(resource["resource_status_reason"])
                if (resource["resource_name"], status) == ("server", "CREATE_COMPLETE"):
                    return resource["physical_resource_id"]

        return str(wait("the server", created))

    def output(self, key: str) -> Json:
        return self.host.run("stack", "output", "show", self.name, key)["output_value"]


def _words(parameters: dict[str, str]) -> list[str]:
    return [f"--parameter={name}={value}" for name, value in parameters.items()]
