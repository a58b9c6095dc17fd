"""The ways to create, update and delete a workload. Each step gives its cost."""

import json
import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from .cloud import Session
from .cost import Cost, Environment, cpu_seconds, resident_mb, run
from .site import Site
from .workloads import Json, Workload


class Engine(Protocol):
    def create(self, workload: Workload) -> Cost: ...
    def update(self, workload: Workload) -> Cost: ...
    def delete(self) -> Cost: ...


def life(engine: Engine, workload: Workload) -> list[Cost]:
    """A create, an update that changes nothing, and a delete."""
    return [engine.create(workload), engine.update(workload), engine.delete()]


class Command:
    """`cresset stack`, on local state. With no cloud given, it uses its own simulator."""

    def __init__(self, site: Site, cloud: Environment | None = None) -> None:
        self.folder = site.folder()
        self.env = site.env({**(cloud or {}), "CRESSET_HOME": str(self.folder / "home")})
        self.stack = [str(site.binary), *([] if cloud else ["--simulate"]), "stack"]

    def _apply(self, verb: str, workload: Workload, *flags: str) -> Cost:
        for name, text in {**workload.files, "stack.json": json.dumps(workload.template)}.items():
            (self.folder / name).write_text(text)
        return run([*self.stack, verb, "bench", "-t", "stack.json", *flags], self.env, self.folder)

    def create(self, workload: Workload) -> Cost:
        return self._apply("create", workload)

    def update(self, workload: Workload) -> Cost:
        return self._apply("update", workload, "--yes")

    def delete(self) -> Cost:
        return run([*self.stack, "delete", "bench"], self.env)


def _body(work: Workload) -> Json:
    template = work.text or work.template
    return {"template": template, "files": work.files, "parameters": work.parameters}


class Api:
    """Heat's API, whoever serves it. The costs are those of the processes given."""

    def __init__(self, session: Session, root: str, pids: Sequence[int] = ()) -> None:
        self.session, self.pids = session, pids
        self.stacks = f"{root.partition('/v1/')[0]}/v1/{session.project_id}/stacks"
        self.url = ""

    def _operate(self, action: str, method: str, body: Json | None) -> Cost:
        started, cpu = time.perf_counter(), cpu_seconds(self.pids)
        answer = self.session.send(method, self.stacks if method == "POST" else self.url, body)
        if method == "POST":
            self.url = answer["stack"]["links"][0]["href"]
        while True:
            stack = self.session.send("GET", f"{self.url}?resolve_outputs=false")["stack"]
            seconds = time.perf_counter() - started
            if stack["stack_status"] == f"{action}_COMPLETE":
                return Cost(seconds, cpu_seconds(self.pids) - cpu, resident_mb(self.pids))
            if stack["stack_status"].endswith("_FAILED"):
                raise RuntimeError(f"{stack['stack_status']}: {stack['stack_status_reason']}")
            # Late by a twentieth at most, and no great load on a slow engine.
            time.sleep(min(max(seconds / 20, 0.005), 1))

    def create(self, workload: Workload) -> Cost:
        name = f"b{uuid.uuid4().hex[:12]}"
        return self._operate("CREATE", "POST", {**_body(workload), "stack_name": name})

    def update(self, workload: Workload) -> Cost:
        return self._operate("UPDATE", "PUT", _body(workload))

    def delete(self) -> Cost:
        return self._operate("DELETE", "DELETE", None)


class Tofu:
    """OpenTofu with its defaults and local state. `init` is not counted."""

    def __init__(self, site: Site, prefix: Path, cloud: Environment | None = None) -> None:
        self.prefix, self.folder, self.env = prefix, site.folder(), site.env(cloud)

    def _run(self, *args: str) -> Cost:
        return run([self.prefix / "bin/tofu", *args, "-no-color"], self.env, self.folder)

    def create(self, workload: Workload) -> Cost:
        (self.folder / "main.tf.json").write_text(json.dumps(workload.tofu))
        self._run("init", f"-plugin-dir={self.prefix / 'plugins'}")
        return self.update(workload)

    def update(self, workload: Workload) -> Cost:
        (self.folder / "main.tf.json").write_text(json.dumps(workload.tofu))
        return self._run("apply", "-auto-approve")

    def delete(self) -> Cost:
        return self._run("destroy", "-auto-approve")
