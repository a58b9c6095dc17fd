"""The steps of `from-heat`. Each is one run of this program, and they share a file."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import requests
from heatclient.common import template_utils
from keystoneauth1 import identity, session

HERE, STATE = Path(__file__).parent, Path(os.environ["STATE"])
HEAT, HEAT_CFN = "http://127.0.0.1:18004", "http://127.0.0.1:18000"
CRESSET, KEYSTONE = os.environ["CRESSET_ENDPOINT"], os.environ["OS_AUTH_URL"]
USERS = {"demo": "demo", "alt": "alt", "third": "demo", "admin": "admin"}
PROJECTS = ["demo", "alt", "third"]
AGENTS = {"cfn": ("POLL_SERVER_CFN", "CFN_SIGNAL"), "log-in": ("POLL_SERVER_HEAT", "HEAT_SIGNAL")}
T = TypeVar("T")


@cache
def login(project: str) -> Any:
    password = identity.Password(
        KEYSTONE,
        username=USERS[project],
        password="lab-password",
        project_name=project,
        user_domain_id="default",
        project_domain_id="default",
    )
    return session.Session(password)


def call(project: str, method: str, path: str, body: Any = None, at: str = CRESSET) -> Any:
    url = f"{at}/v1/{login(project).get_project_id()}{path}"
    answer = login(project).request(url, method, json=body, raise_exc=False)
    assert answer.ok, f"{method} {path}: {answer.status_code} {answer.text}"
    return answer.json() if answer.text.startswith("{") else None


def each(step: Callable[[T], Any], items: Iterable[T]) -> list[Any]:
    with ThreadPoolExecutor(6) as pool:
        return list(pool.map(step, items))


def until(what: str, holds: Callable[[], Any]) -> None:
    give_up = time.monotonic() + 900
    while not holds():
        assert time.monotonic() < give_up, f"gave up waiting for {what}"
        time.sleep(1)


def path_of(project: str, name: str) -> str:
    (stack,) = call(project, "GET", f"/stacks?name={name}")["stacks"]
    return f"/stacks/{name}/{stack['id']}"


def settle(project: str, name: str, status: str) -> None:
    def stack() -> Any:
        return call(project, "GET", f"/stacks?name={name}")["stacks"][0]

    until(name, lambda: "PROGRESS" not in stack()["stack_status"])
    assert stack()["stack_status"] == status, stack()


def outputs(project: str, name: str) -> dict[str, Any]:
    shown = call(project, "GET", path_of(project, name))["stack"]
    return {it["output_key"]: it["output_value"] for it in shown["outputs"]}


def create(project: str, name: str, file: str, parameters: dict[str, str]) -> None:
    files, template = template_utils.get_template_contents(str(HERE / file))
    body = {"stack_name": name, "template": template, "files": files, "parameters": parameters}
    call(project, "POST", "/stacks", body | {"tags": f"{project},moving", "timeout_mins": 45})
    settle(project, name, "CREATE_COMPLETE")


def update(project: str, name: str, **parameters: str) -> None:
    before = call(project, "GET", f"/stacks?name={name}")["stacks"][0]["updated_time"]
    time.sleep(1)
    call(project, "PATCH", path_of(project, name), {"parameters": parameters})
    until(
        name,
        lambda: call(project, "GET", f"/stacks?name={name}")["stacks"][0]["updated_time"] != before,
    )
    settle(project, name, "UPDATE_COMPLETE")


def seen(project: str) -> Any:
    """All that clients must not see change."""

    def only(shown: Any, keys: str) -> dict[str, Any]:
        return {key: shown[key] for key in keys.split()}

    def of_root(listed: Any) -> dict[str, Any]:
        path = f"/stacks/{listed['stack_name']}/{listed['id']}"
        resources = call(project, "GET", f"{path}/resources?nested_depth=5")["resources"]
        keys = "resource_name resource_type resource_status physical_resource_id creation_time"
        shown = call(project, "GET", path)["stack"]
        return only(shown, "tags timeout_mins disable_rollback") | {
            "outputs": {it["output_key"]: it["output_value"] for it in shown["outputs"]},
            "resources": sorted((only(it, keys) for it in resources), key=json.dumps),
        }

    stacks = call(project, "GET", "/stacks?show_nested=true")["stacks"]
    times = [it["creation_time"] for it in stacks]
    assert times == sorted(times, reverse=True), "the list is not in the order of age"
    keys = "stack_name stack_status parent creation_time updated_time"
    roots = [it for it in stacks if it["parent"] is None]
    deployments = call(project, "GET", "/software_deployments")["software_deployments"]
    configs = call(project, "GET", "/software_configs")["software_configs"]
    return {
        "stacks": {it["id"]: only(it, keys) for it in stacks},
        "owners": {it["id"]: it["stack_owner"] or "" for it in roots},
        "roots": dict(zip((it["stack_name"] for it in roots), each(of_root, roots), strict=True)),
        "deployments": {it["id"]: only(it, "config_id status output_values") for it in deployments},
        "configs": {it["id"]: only(it, "name creation_time") for it in configs},
    }


def differences(old: Any, new: Any, path: str = "") -> list[str]:
    if isinstance(old, list) and isinstance(new, list):
        old, new = dict(enumerate(old)), dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        keys = sorted(old.keys() | new.keys())
        return [
            it for key in keys for it in differences(old.get(key), new.get(key), f"{path}/{key}")
        ]
    return [] if old == new else [f"{path}: {old} became {new}"]


def writes() -> list[str]:
    """Every request so far that could have changed a cloud object."""
    logs = [
        Path(os.environ["LAB_HOME"], f"log/{it}-api.log") for it in ("nova", "neutron", "cinder")
    ]
    lines = [line for log in logs for line in log.read_text().splitlines()]
    return [line for line in lines if re.search('ACCESS "(POST|PUT|PATCH|DELETE) ', line)]


def migrate(*words: str) -> list[str]:
    return [os.environ["CRESSET"], "migrate", *words, "--heat", HEAT, "-f", "json"]


def kill_at(line: str, count: int) -> None:
    with subprocess.Popen(migrate("run"), stderr=subprocess.PIPE, text=True) as run:
        assert run.stderr
        printed: list[str] = []
        while sum(it.endswith(f": {line}\n") for it in printed) < count:
            printed.append(run.stderr.readline())
            assert printed[-1], "".join(printed)
        run.kill()


def add_project() -> None:
    admin = login("admin")
    project = admin.post(f"{KEYSTONE}/projects", json={"project": {"name": "third"}}).json()
    (role,) = admin.get(f"{KEYSTONE}/roles?name=member").json()["roles"]
    grant = f"users/{login('demo').get_user_id()}/roles/{role['id']}"
    admin.put(f"{KEYSTONE}/projects/{project['project']['id']}/{grant}")


def make() -> None:
    """Through Cresset, which passes it all to Heat."""
    add_project()
    stacks: list[tuple[str, str, str, dict[str, str]]] = [
        ("demo", "shop", "../adoption/shop.yaml", {})
    ]
    for name, (transport, signal) in AGENTS.items():
        given = {"image": "debian", "transport": transport, "signal": signal}
        stacks.append(("alt", name, "deployed.yaml", given))
    kinds = ["scaling", "deployed", "members", *["small"] * 17]
    for number in range(int(os.environ["STACKS"]) - len(stacks)):
        kind = kinds[number // 3 % len(kinds)]
        stacks.append((PROJECTS[number % 3], f"{kind}-{number // 3}", f"{kind}.yaml", {}))
    each(lambda stack: create(*stack), stacks)
    # Only Heat's own records then say that the name 1 is out of use.
    update("demo", "members-2", removed="1")
    update("demo", "members-2", removed="")
    call("demo", "POST", "/software_configs", {"name": "loose", "config": "true"})
    assert len(call("admin", "GET", "/stacks", at=HEAT)["stacks"]) == len(stacks)
    STATE.write_text(json.dumps({project: seen(project) for project in PROJECTS}))


def move() -> None:
    before, written = json.loads(STATE.read_text()), writes()
    assessed = json.loads(subprocess.check_output(migrate("assess")))
    assert all(it["can_move"] for it in assessed), [it for it in assessed if not it["can_move"]]
    assert len(assessed) == int(os.environ["STACKS"])
    kill_at("verified", 2)
    kill_at("released", 2)
    began = time.monotonic()
    print(subprocess.check_output(migrate("run"), text=True), f"{time.monotonic() - began:.0f} s")

    left = call("admin", "GET", "/stacks?show_nested=true", at=HEAT)["stacks"]
    assert [(it["stack_name"], it["stack_status"]) for it in left] == [("log-in", "DELETE_FAILED")]
    found = differences(before, {project: seen(project) for project in PROJECTS})
    assert not found, "\n".join(found)
    # Those are the stand-ins' copies of public keys.
    new = [it for it in set(writes()) - set(written) if "POST /v2.1/os-keypairs" not in it]
    assert not new, new


def use() -> None:
    """Heat is stopped, and Cresset has its addresses."""
    before = json.loads(STATE.read_text())
    for project in PROJECTS:
        url = before[project]["roots"]["scaling-0"]["outputs"]["alarm_url"]
        assert url.startswith(HEAT_CFN)
        assert (
            requests.post(url.replace("Signature=", "Signature=A"), timeout=60).status_code == 403
        )
        requests.post(url, timeout=60).raise_for_status()
    for project in PROJECTS:
        until("a new member", lambda it=project: outputs(it, "scaling-0")["size"] == 2)  # type: ignore[misc]
    for name in AGENTS:
        update("alt", name, note="second")
        assert outputs("alt", name)["words"] == "first second\n", outputs("alt", name)
    update("demo", "members-2", note="second")
    secrets = before["demo"]["roots"]["members-2"]["outputs"]["secrets"]
    assert outputs("demo", "members-2") == {"secrets": secrets, "note": "second"}


def undo() -> None:
    command = migrate("undo", "--project", login("alt").get_project_id())
    refused = subprocess.run(command, capture_output=True, text=True)
    assert "Heat cannot adopt group" in refused.stderr, refused.stderr
    names = list(json.loads(STATE.read_text())["alt"]["roots"])
    for name in [it for it in names if it.startswith("scaling")]:
        names.remove(name)
        call("alt", "DELETE", path_of("alt", name))
    until("the deletes", lambda: len(call("alt", "GET", "/stacks")["stacks"]) == len(names))

    before, written = {name: outputs("alt", name) for name in names}, writes()
    print(subprocess.check_output(command, text=True))
    assert set(names) == {
        it["stack_name"] for it in call("alt", "GET", "/stacks", at=HEAT)["stacks"]
    }
    assert not login("alt").get(f"{CRESSET}/v1/-/stacks").json()["stacks"]
    for name in ("deployed-1", "members-2", "small-3"):
        update("alt", name, note="back")
        assert outputs("alt", name) == before[name] | {"note": "back"}, outputs("alt", name)
    assert set(writes()) == set(written)


if __name__ == "__main__":
    {"make": make, "move": move, "use": use, "undo": undo}[sys.argv[1]]()
