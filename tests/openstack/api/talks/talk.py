"""One conversation: what it asks, and its notes of the answers."""

import time
from collections.abc import Callable
from pathlib import Path

from .http import Answer, Json, User
from .plain import plain

TEMPLATES = Path(__file__).resolve().parent.parent / "templates"
PATIENCE_SECONDS = 60

# What the names of all the stacks made here start with.
PREFIX = "talk-"


def template(name: str) -> str:
    return (TEMPLATES / f"{name}.yaml").read_text()


def until(what: str, condition: Callable[[], object]) -> None:
    give_up, pause = time.monotonic() + PATIENCE_SECONDS, 0.02
    while not condition():
        if time.monotonic() > give_up:
            raise TimeoutError(f"gave up waiting for {what}")
        time.sleep(pause := min(pause * 1.5, 1))


class Talk:
    def __init__(self, name: str, root: str | None) -> None:
        self.user, self.other, self.admin = (User(who, root) for who in ("alt", "demo", "admin"))
        self.prefix = f"{PREFIX}{name}-"
        self.notes: dict[str, Json] = {}
        self.raw: dict[str, Json] = {}
        self.aliases = {self.user.root: "<root>", self.user.project: "<project>"}

    def note(self, label: str, value: Json) -> None:
        assert label not in self.notes, f"{label!r} is noted twice"
        self.raw[label], self.notes[label] = value, plain(value, self.aliases)

    def ask(
        self, label: str, method: str, path: str, body: Json = None, user: User | None = None
    ) -> Answer:
        """Sends a request, and notes the answer."""
        answer = (user or self.user).send(method, path, body)
        heard = {"status": answer.status, "location": answer.headers["Location"]}
        # Heat repeats these statuses in a body that no client reads.
        self.note(label, heard | {"body": None if answer.status in (202, 302) else answer.body})
        return answer

    def get(self, label: str, path: str) -> Json:
        return self.ask(label, "GET", path).body

    def read(self, path: str) -> Json:
        """What a path holds, with no note of it."""
        return self.user.send("GET", path).body

    def column(self, label: str, path: str, *fields: str) -> None:
        """Notes only some fields of each row of a list, and their order."""
        body = self.read(path)
        assert "error" not in body, f"{path}: {body}"
        [rows] = [value for key, value in body.items() if key != "links"]
        self.note(label, [" ".join(str(row[field]) for field in fields) for row in rows])

    def request(self, name: str, text: str, **fields: Json) -> Json:
        files = {"pair.yaml": template("pair")} if "pair.yaml" in text else {}
        return {"stack_name": self.prefix + name, "template": text, "files": files} | fields

    def begin(self, name: str, text: str, **fields: Json) -> str:
        """Begins to create a stack, and gives its URL."""
        answer = self.user.send("POST", "/stacks", self.request(name, text, **fields))
        assert answer.status == 201, answer.body
        self.aliases[answer.body["stack"]["id"]] = f"<{name}>"
        return answer.headers["Location"]

    def create(self, name: str, text: str, **fields: Json) -> str:
        stack = self.begin(name, text, **fields)
        self.reach(stack, "CREATE_COMPLETE")
        return stack

    def reach(self, stack: str, status: str) -> None:
        """Waits until the stack and its last event have a status."""

        def is_there() -> bool:
            shown = self.read(f"{stack}?resolve_outputs=false")["stack"]
            now, reason = shown["stack_status"], shown["stack_status_reason"]
            is_stuck = now.endswith("_FAILED") and now.split("_")[0] == status.split("_")[0]
            assert now == status or not is_stuck, f"{now}: {reason}"
            if now == "DELETE_COMPLETE" and not shown["deletion_time"]:
                return False
            own = f"{stack}/events?limit=1&resource_name={shown['stack_name']}"
            return bool(now == status and self.read(own)["events"][0]["resource_status"] == status)

        until(status, is_there)

    def pause(self, stack: str, times: int = 1) -> None:
        """Waits until resources have stopped at hooks so many times."""
        events = f"{stack}/events?nested_depth=1"
        until("a hook", lambda: str(self.read(events)).count("paused until") >= times)

    def history(self, label: str, stack: str, query: str = "") -> None:
        path = f"{stack}/events?sort_dir=asc&{query}"
        self.column(label, path, "resource_name", "resource_status")

    def tidy(self) -> None:
        """Deletes this conversation's stacks, also those of an earlier run."""
        for stack in self.read("/stacks")["stacks"]:
            if stack["stack_name"].startswith(self.prefix):
                self.user.send("DELETE", stack["links"][0]["href"])
                self.reach(stack["links"][0]["href"], "DELETE_COMPLETE")
