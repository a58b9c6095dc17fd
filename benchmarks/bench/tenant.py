"""One project's client of `cresset serve`, for benchmarks that must see every status."""

import http.client
import json
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from .cloud import Session, as_user, send
from .cost import Environment
from .site import Caps, Server, Site
from .workloads import Json

NO_ANSWER = 0
WEEK_MS = 7 * 86_400_000
# A cursor past every event, so that a watch sends none and returns only at the end.
WATCH = "/watch?after=999999999999&wait=50"


class Failed(Exception):
    """A request was refused or went unanswered, or an operation failed."""

    def __str__(self) -> str:
        """One short line, for a table's cell."""
        return " ".join(super().__str__().split())[:200]


@dataclass(frozen=True)
class Answer:
    status: int
    content: bytes

    def json(self) -> Any:
        """The body of a success."""
        if not 200 <= self.status < 300:
            raise Failed(f"{self.status or 'no answer'}: {self._cause()}")
        return json.loads(self.content) if self.content.startswith((b"{", b"[")) else None

    def _cause(self) -> str:
        try:
            return str(json.loads(self.content)["error"]["message"])
        except (ValueError, KeyError):
            return self.content.decode(errors="replace")


@dataclass(frozen=True)
class Tenant:
    """Paths start below the project, unless they start with `/v1/`."""

    port: int
    token: str
    patience: float | None = None

    def holding(self, token: str) -> "Tenant":
        return replace(self, token=token)

    def ask(self, method: str, path: str, body: Json | bytes | None = None) -> Answer:
        data = json.dumps(body).encode() if isinstance(body, dict) else body
        path = path if path.startswith("/v1/") else f"/v1/-{path}"
        link = http.client.HTTPConnection("127.0.0.1", self.port, timeout=self.patience)
        with closing(link):
            try:
                # A server may refuse a body, and hang up, before all of it has been sent.
                try:
                    link.request(method, path, data, {"X-Auth-Token": self.token})
                except (BrokenPipeError, ConnectionResetError):
                    if link.sock is None:
                        raise
                response = link.getresponse()
                return Answer(response.status, response.read())
            except (OSError, http.client.HTTPException) as error:
                return Answer(NO_ANSWER, repr(error).encode())

    def get(self, path: str) -> Any:
        return self.ask("GET", path).json()

    def post(self, path: str, body: Json | bytes) -> Any:
        return self.ask("POST", path, body).json()

    def begin(self, name: str, body: Json) -> str:
        """Starts a create, and gives the stack's path."""
        stack = self.post("/stacks", {**body, "stack_name": name})["stack"]
        return f"/stacks/{name}/{stack['id']}"

    def settle(self, stack: str) -> None:
        """Waits until a stack is at rest, which must be after a success."""
        while not (news := self.get(stack + WATCH))["finished"]:
            pass
        if not news["stack_status"].endswith("_COMPLETE") or "ROLLBACK" in news["stack_status"]:
            raise Failed(f"{news['stack_status']}: {news['stack_status_reason']}")

    def create(self, name: str, body: Json) -> str:
        stack = self.begin(name, body)
        self.settle(stack)
        return stack

    def update(self, stack: str, body: Json) -> None:
        self.ask("PUT", stack, body).json()
        self.settle(stack)

    def delete(self, stack: str) -> None:
        self.ask("DELETE", stack).json()
        self.settle(stack)


@dataclass(frozen=True)
class Stage:
    """A server under caps, on a simulated cloud of its own."""

    server: Server
    home: Path
    simulator: Server
    cloud: Environment

    def log_in(self, user: str, project: str | None = None) -> Tenant:
        session = Session(as_user(self.cloud, user, project))
        return Tenant(urlsplit(self.server.url).port or 80, session.token)

    def new_project(self, name: str) -> Tenant:
        """The user `demo`, as a member of a project that is made for it."""
        admin, keystone = Session(as_user(self.cloud, "admin")), f"{self.simulator.url}/identity/v3"

        def find(kind: str, wanted: str) -> Any:
            listed = admin.send("GET", f"{keystone}/{kind}")[kind]
            return next(it["id"] for it in listed if it["name"] == wanted)

        project = admin.send("POST", f"{keystone}/projects", {"project": {"name": name}})["project"]
        grant = f"users/{find('users', 'demo')}/roles/{find('roles', 'member')}"
        admin.send("PUT", f"{keystone}/projects/{project['id']}/{grant}")
        return self.log_in("demo", name)


@contextmanager
def staged(site: Site, caps: Caps, config: str = "") -> Iterator[Stage]:
    home = site.folder()
    (home / "config.toml").write_text(config)
    with site.simulator() as (simulator, cloud):
        send("PATCH", f"{simulator.url}/_sim/settings", {"token_lifetime_ms": WEEK_MS})
        with site.serve_capped(cloud, home, caps) as server:
            yield Stage(server, home, simulator, cloud)
