"""Validates, creates and deletes each template of a corpus that uses only built-in types.

Each gets a simulated cloud of its own. The signals that its guests would send are sent for
them. No boot script is run.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from .command import Cresset, Failure, Json, Session

HERE = Path(__file__).parent.parent
STACK = "subject"
MISSING = re.compile(r'the (image|flavor|key pair|network) "([^"]+)" could not be found')
KEEPS_VOLUMES = re.compile(r'snapshot_id.*delete_on_termination *: *"false"')
EXTERNAL_NETWORKS = {"ext-net"}
# `type list` leaves this one out, as Heat's does.
UNLISTED_TYPES = {"OS::Neutron::RouterGateway"}
SIGNALS: dict[str, Json] = {
    "OS::Heat::WaitConditionHandle": lambda id_: {"id": id_},
    "AWS::CloudFormation::WaitConditionHandle": lambda id_: {
        "Status": "SUCCESS",
        "Reason": "ready",
        "Data": "ready",
        "UniqueId": id_,
    },
}


def kind_to_add(kind: str, name: str) -> str:
    return "external-network" if name in EXTERNAL_NETWORKS else kind.replace(" ", "")


def seed(home: Path) -> dict[str, str]:
    """Makes the objects that templates expect to find, and gives the values of parameters."""
    cresset = Cresset("--home", home, "--simulate")
    cresset.run("stack", "create", "given", "-t", HERE / "given.yaml")
    outputs = cresset.run("stack", "show", "given")["outputs"]
    given = {output["output_key"]: output["output_value"] for output in outputs}
    given["snapshot"] = snapshot(home, given["volume"])
    values: dict[str, str] = {}
    for line in (HERE / "parameters.txt").read_text().splitlines():
        if line and not line.startswith("#"):
            value, _, names = line.partition(" <- ")
            values |= dict.fromkeys(names.split(), value.format(**given))
    return values


@contextmanager
def served(home: Path) -> Iterator[dict[str, str]]:
    """Serves a home's simulator, and gives the variables that log in to it."""
    command = [*Cresset("--home", home).command[:1], "--home", str(home), "sim", "serve"]
    with subprocess.Popen(
        [*command, "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as server:
        try:
            variables: dict[str, str] = {}
            for line in server.stdout or []:
                words = shlex.split(line.decode())
                variables |= (word.partition("=")[::2] for word in words if "=" in word)
                if {"OS_AUTH_URL", "OS_USERNAME", "OS_PASSWORD", "OS_PROJECT_NAME"} <= {*variables}:
                    break
            yield variables
        finally:
            server.terminate()


def snapshot(home: Path, volume: str) -> str:
    """No resource type makes a snapshot of a volume, so the simulator's API is asked."""
    with served(home) as variables:
        body = {"snapshot": {"volume_id": volume}}
        made = Session.of(variables).call("POST", "volumev3", "/snapshots", body)
        return str(made["snapshot"]["id"])


def try_out(home: Path, template: Path, parameters: dict[str, str]) -> None:
    """As a member, or else as the administrator for whom the template turns out to be."""
    trial = Trial(home, template, parameters)
    try:
        trial.run()
    except Failure as failure:
        if "answered 403" not in str(failure):
            raise
        with served(home) as variables:
            login = variables | {"OS_USERNAME": "admin", "OS_PROJECT_NAME": "admin"}
            trial.cresset = Cresset("--home", home, login=login)
            trial.run()


class Trial:
    def __init__(
        self, home: Path, template: Path, parameters: dict[str, str], *environments: Path
    ) -> None:
        self.cresset = Cresset("--home", home, "--simulate")
        self.template = template
        self.environments = [f"--environment={path}" for path in environments]
        self.parameters = [f"--parameter={name}={value}" for name, value in parameters.items()]

    def run(self) -> None:
        self.cresset.run("validate", "-t", self.template, *self.environments)
        added: set[tuple[str, str]] = set()
        # What a template names in its author's cloud is added to ours.
        while missing := self.create_and_delete(added):
            for kind, name in missing:
                self.cresset.run("sim", "add", kind_to_add(kind, name), name)
            added |= missing

    def create_and_delete(self, added: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """Gives the names that the cloud lacked."""
        before = self.inventory()
        try:
            self.attend("create", "-t", self.template, *self.environments, *self.parameters)
            self.look()
            outputs = self.cresset.run("stack", "show", STACK)["outputs"]
            if errors := [it["output_error"] for it in outputs if it.get("output_error")]:
                raise Failure(f"an output has no value: {errors[0]}")
            return set()
        except Failure as failure:
            if missing := set(MISSING.findall(str(failure))) - added:
                return missing
            raise
        finally:
            if self.cresset.run("stack", "list"):
                self.attend("delete", "--yes")
            left = self.inventory() - before
            if KEEPS_VOLUMES.search(self.template.read_text()):
                left = {(kind, id_) for kind, id_ in left if kind != "volumes"}
            if left:
                raise Failure(f"left behind: {sorted(left)}")

    def look(self) -> None:
        """Further checks of the stack that has been created."""

    def inventory(self) -> set[tuple[str, str]]:
        kinds = self.cresset.run("sim", "inventory")
        return {(kind, item["id"]) for kind, items in kinds.items() for item in items}

    def attend(self, verb: str, *words: str | Path) -> None:
        """Runs an operation, and answers whatever waits for a guest."""
        with ThreadPoolExecutor() as pool:
            command = ["stack", verb, STACK, *words, "--listen", "127.0.0.1:0"]
            operation = pool.submit(self.cresset.run, *command)
            while not wait([operation], timeout=1).done:
                try:
                    self.answer()
                except Failure:
                    continue  # The stack is not there yet, or no longer.
            operation.result()

    def answer(self) -> None:
        resources = self.cresset.resources(STACK)
        busy = [it for it in resources if it["resource_status"].endswith("IN_PROGRESS")]
        is_waiting = any(it["resource_type"].endswith("::WaitCondition") for it in busy)
        for resource in resources:
            kind = resource["resource_type"]
            if kind.endswith("Deployment") and resource in busy:
                body = {"deploy_status_code": 0}
            elif kind in SIGNALS and is_waiting:
                body = SIGNALS[kind](uuid.uuid4().hex)
            else:
                continue
            place = [resource["stack_name"], resource["resource_name"]]
            self.cresset.run("stack", "resource", "signal", *place, "--data", json.dumps(body))


def summary(failure: Failure) -> str:
    lines = str(failure).splitlines()
    return next((line for line in lines if line.startswith("error")), lines[-1])


def main() -> int:
    parser = argparse.ArgumentParser(prog="corpus", description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder of templates with an index.json")
    parser.add_argument("parts", nargs="*", help="only templates whose paths hold one of these")
    arguments = parser.parse_args()
    lines = (HERE / "cannot-be-created.txt").read_text().splitlines()
    excused = dict(line.split(": ", 1) for line in lines if line and not line.startswith("#"))

    with tempfile.TemporaryDirectory() as scratch:
        seeded = Path(scratch, "seed")
        values = seed(seeded)
        types = {it["resource_type"] for it in Cresset("--home", seeded).run("type", "list")}
        entries = [
            entry
            for entry in json.loads((arguments.folder / "index.json").read_text())
            if set(entry["resource_types"]) <= types | UNLISTED_TYPES
            and any(part in entry["path"] for part in arguments.parts or [""])
        ]

        def attempt(entry: Json) -> str:
            path, home = entry["path"], Path(tempfile.mkdtemp(dir=scratch))
            shutil.copytree(seeded / "sim", home / "sim")
            text = (arguments.folder / path).read_text()
            keys = re.findall(r"^ +(\w+):", text, re.MULTILINE)
            given = {name: values.get(name, name) for name in entry["required_parameters"]}
            for mark in ("!", f"{Path(path).stem}!"):
                given |= {name: values[mark + name] for name in keys if mark + name in values}
            try:
                try_out(home, arguments.folder / path, given)
                verdict, reason = (
                    ("FAIL", "it is excused, but works") if path in excused else ("ok", "")
                )
            except Failure as failure:
                is_excused = path in excused and excused[path] in str(failure)
                verdict, reason = "excused" if is_excused else "FAIL", summary(failure)
            print(f"{verdict:8}{path}  {reason}".rstrip(), flush=True)
            return verdict

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            verdicts = list(pool.map(attempt, entries))
    ok, known, failed = map(verdicts.count, ["ok", "excused", "FAIL"])
    print(f"{ok} created and deleted, {known} cannot be created, {failed} failed")
    return 1 if failed or not ok else 0


if __name__ == "__main__":
    sys.exit(main())
