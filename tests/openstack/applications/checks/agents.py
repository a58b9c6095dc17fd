"""Plays a guest with the real agents. They fetch and signal, and run nothing that they fetch."""

import configparser
import contextlib
import json
import os
import secrets
import shlex
import subprocess
import sys
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path

from .command import DIRECT, Cresset, Failure, Json, Session, loopback, send, wait

HERE = Path(__file__).parent.parent
TOOLS = Path(sys.executable).parent
# A guest has neither the user's credentials nor this machine's proxy.
GUEST = {"PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
ANSWER = {"deploy_status_code": 0, "answer": "42"}

# The server's transport, its collector, and the way back that goes with them.
TRANSPORTS = [
    ("POLL_SERVER_CFN", "cfn", "CFN_SIGNAL"),
    ("POLL_SERVER_HEAT", "heat", "HEAT_SIGNAL"),
    ("POLL_TEMP_URL", "request", "TEMP_URL_SIGNAL"),
    ("ZAQAR_MESSAGE", "zaqar", "ZAQAR_SIGNAL"),
]


def expect(found: Json, wanted: Json) -> None:
    if found != wanted:
        raise Failure(f"expected {wanted!r}, found {found!r}")


def as_guest(*command: str | Path) -> str:
    done = subprocess.run(command, env=GUEST, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{command[0]} failed: {done.stderr}")
    sys.stderr.write(done.stderr)
    return done.stdout


class Stack:
    def __init__(self, cresset: Cresset) -> None:
        self.cresset = cresset
        self.name = f"agents-{secrets.token_hex(4)}"

    @contextlib.contextmanager
    def created(self, template: str, **parameters: str) -> Iterator["Stack"]:
        words = [f"--parameter={name}={value}" for name, value in parameters.items()]
        self.cresset.run("stack", "create", self.name, "-t", HERE / template, "--no-wait", *words)
        try:
            yield self
        finally:
            self.cresset.run("stack", "delete", self.name, "--yes")

    def until_waiting(self, *names: str) -> None:
        def is_waiting() -> bool:
            states = {it["resource_name"]: it for it in self.cresset.resources(self.name)}
            for state in states.values():
                if state["resource_status"].endswith("FAILED"):
                    raise Failure(state["resource_status_reason"])
            return all(states[name]["resource_status"] == "CREATE_IN_PROGRESS" for name in names)

        wait(f"{names} to wait", is_waiting)

    def output(self, key: str) -> Json:
        return self.cresset.run("stack", "output", "show", self.name, key)["output_value"]

    def complete(self) -> None:
        expect(self.cresset.run("stack", "wait", self.name)["stack_status"], "CREATE_COMPLETE")


def collect(collector: str, settings: Json, scratch: Path) -> Json:
    """The deployments that one run of os-collect-config finds, with this collector alone."""
    loopback(settings.get("metadata_url") or settings["auth_url"])
    config = configparser.ConfigParser(interpolation=None)
    config[collector] = settings
    path = scratch / "os-collect-config.conf"
    with path.open("w") as file:
        config.write(file)
    found = as_guest(TOOLS / "os-collect-config", "--config-file", path, "--print", collector)
    return json.loads(found).get(collector, {}).get("deployments")


def signal(inputs: dict[str, str]) -> None:
    """Answers in the way that a deployment's inputs say."""
    if url := inputs.get("deploy_signal_id"):
        send(inputs["deploy_signal_verb"], url, ANSWER)
        return
    user = {"id": inputs["deploy_user_id"], "password": inputs["deploy_password"]}
    guest = Session(inputs["deploy_auth_url"], user, {"id": inputs["deploy_project_id"]})
    if queue := inputs.get("deploy_queue_id"):
        url = loopback(f"{guest.urls['messaging']}/v2/queues/{queue}/messages")
        body = json.dumps({"messages": [{"body": ANSWER, "ttl": 600}]}).encode()
        headers = {"X-Auth-Token": guest.token, "Client-ID": str(uuid.uuid4())}
        headers["Content-Type"] = "application/json"
        DIRECT.open(urllib.request.Request(url, body, headers)).close()
    else:
        resource = f"/stacks/{inputs['deploy_stack_id']}/resources/{inputs['deploy_resource_name']}"
        guest.call("POST", "orchestration", f"{resource}/signal", ANSWER)


def check_transport(cresset: Cresset, way: tuple[str, str, str], scratch: Path) -> None:
    transport, collector, back = way
    parameters = {"transport": transport, "signal_transport": back}
    with Stack(cresset).created("deployment.yaml", **parameters) as stack:
        stack.until_waiting("deployment")
        metadata = cresset.run("stack", "resource", "metadata", stack.name, "server")
        settings = metadata["os-collect-config"][collector]
        (deployment,) = wait("the deployment", lambda: collect(collector, settings, scratch))
        expect(deployment["config"], "grüße")
        signal({it["name"]: it["value"] for it in deployment["inputs"]})
        stack.complete()
        expect(stack.output("answer"), "42")


def check_waits(cresset: Cresset) -> None:
    with Stack(cresset).created("waits.yaml") as stack:
        stack.until_waiting("wait", "cfn_wait")
        curl = stack.output("curl_cli")
        loopback(shlex.split(curl)[-1])
        as_guest("sh", "-c", curl + """ --silent --data-binary '{"id": "a", "data": "up"}'""")
        # Its log would go to /var/log, and without --id it would ask the metadata service.
        quiet = "import logging, runpy, sys; logging.basicConfig(level='ERROR'); del sys.argv[0]; "
        run = [sys.executable, "-c", quiet + "runpy.run_path(sys.argv[0])", TOOLS / "cfn-signal"]
        as_guest(*map(str, run), "--id=b", "--data=up", "-e0", loopback(stack.output("url")))
        stack.complete()
        expect([stack.output("data"), stack.output("cfn_data")], ['{"a": "up"}', '{"b": "up"}'])


def channels() -> Json:
    """The project's containers and queues."""
    user = Session.of(dict(os.environ))
    headers = {"X-Auth-Token": user.token, "Client-ID": str(uuid.uuid4())}
    request = urllib.request.Request(loopback(user.urls["messaging"]) + "/v2/queues", None, headers)
    with DIRECT.open(request) as response:
        queues = json.load(response)["queues"]
    return [it["name"] for it in queues + user.call("GET", "object-store", "?format=json")]


def main(endpoint: str, scratch: str) -> None:
    cresset, before = Cresset("--endpoint", endpoint), channels()
    check_waits(cresset)
    print("ok   curl_cli and cfn-signal")
    for way in TRANSPORTS:
        check_transport(cresset, way, Path(scratch))
        print(f"ok   os-collect-config over {way[0]}, answered by {way[2]}", flush=True)
    wait("the containers and queues to go", lambda: channels() == before)
    print("ok   no container or queue is left")


if __name__ == "__main__":
    main(*sys.argv[1:])
