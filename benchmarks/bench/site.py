"""The programs that a benchmark starts, and the folders that they work in."""

import os
import re
import resource
import shlex
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from .cloud import as_user
from .cost import Environment

ROOT = Path(__file__).resolve().parents[2]


def exports(script: str) -> dict[str, str]:
    """The OS_* variables that shell text exports."""
    lines = (line for line in script.splitlines() if line.startswith("export OS_"))
    words = (word.partition("=") for line in lines for word in shlex.split(line)[1:])
    return {name: value for name, _, value in words}


@dataclass(frozen=True)
class Server:
    pid: int
    url: str
    log: Path


@dataclass(frozen=True)
class Caps:
    """What one server may take before it is ended."""

    memory_mb: int
    seconds: float


@dataclass(frozen=True)
class Site:
    binary: Path
    # On the disk that holds the build, because /tmp may be memory, where a sync is free.
    scratch: Path

    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def env(self, extra: Environment | None = None) -> dict[str, str]:
        base = {"PATH": os.environ["PATH"], "HOME": str(self.scratch)}
        return {**base, "CRESSET_CACHE": str(self.scratch / "code"), **(extra or {})}

    @contextmanager
    def _listen(self, args: list[str], home: Path, env: Environment) -> Iterator[Server]:
        log = self.folder() / "log"
        command = [str(self.binary), "--home", str(home), *args, "--listen", "127.0.0.1:0"]
        with log.open("w") as output:
            process = subprocess.Popen(command, env=self.env(env), stdout=output, stderr=output)
        try:
            while not (found := re.search(r"(?i)listening.*?(http://[\d.:]+)", log.read_text())):
                if process.poll() is not None:
                    raise RuntimeError(f"{' '.join(command)} ended:\n{log.read_text()}")
                time.sleep(0.002)
            yield Server(process.pid, found[1], log)
        finally:
            process.terminate()
            process.wait()

    @contextmanager
    def simulator(self) -> Iterator[tuple[Server, dict[str, str]]]:
        """A fresh simulated cloud, and the variables of its user `demo`."""
        with self._listen(["sim", "serve", "--in-memory"], self.folder(), {}) as server:
            while "OS_PASSWORD" not in exports(server.log.read_text()):
                time.sleep(0.01)
            yield server, exports(server.log.read_text())

    @contextmanager
    def serve_capped(self, cloud: Environment, home: Path, caps: Caps) -> Iterator[Server]:
        """The same as `serve`, but it is killed at the end, since it may no longer answer."""
        with self.serve(cloud, home) as server:
            resource.prlimit(server.pid, resource.RLIMIT_DATA, (caps.memory_mb * 10**6,) * 2)
            resource.prlimit(server.pid, resource.RLIMIT_CORE, (0, 0))
            timer = threading.Timer(caps.seconds, os.kill, (server.pid, signal.SIGKILL))
            timer.start()
            try:
                yield server
            finally:
                timer.cancel()
                timer.join()
                os.kill(server.pid, signal.SIGKILL)

    @contextmanager
    def serve(self, cloud: Environment, home: Path | None = None) -> Iterator[Server]:
        """`cresset serve` on a cloud, with its service account."""
        account = as_user(cloud, "heat", "service")
        with self._listen(["serve"], home or self.folder(), account) as server:
            yield server
