"""The ways in which work can be large. Each is a life of four steps, at a size that is given."""

import json
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from .tenant import Stage, Tenant
from .workloads import FLAVOR, IMAGE, Json, attr, group, param, ref, resource, template, value

STEPS = ("create", "update", "show", "delete")
PAGE = 100

# A life yields once it is set up, and then after each of the STEPS. Its last argument is a name
# that no other life on the stage has.
Life = Callable[[Stage, int, str], Iterator[None]]
# The body of a create or an update, from a size and a version. Two versions differ throughout.
Shape = Callable[[int, int], Json]


def text(size: int, seed: object) -> str:
    """Text that compresses no better than a script does."""
    return random.Random(str(seed)).randbytes(size // 2).hex()


def server(**properties: object) -> Json:
    networks = [{"allocate_network": "none"}]
    return resource("OS::Nova::Server", image=IMAGE, flavor=FLAVOR, networks=networks, **properties)


def values(size: int, version: int) -> Json:
    return {"template": template({f"r{n}": value(f"{n} of {version}") for n in range(size)})}


def members(size: int, version: int) -> Json:
    return {"template": template({"group": group(size, value(f"%index% of {version}"))})}


def batches(size: int, version: int) -> Json:
    body = members(size, version)
    policy = {"rolling_update": {"max_batch_size": 1}}
    body["template"]["resources"]["group"]["update_policy"] = policy
    return body


def scaling_batches(size: int, version: int) -> Json:
    kind = "OS::Heat::AutoScalingGroup"
    fleet = resource(kind, min_size=size, max_size=size, resource=value(version))
    return {"template": template({"group": fleet})}


def depth(size: int, version: int) -> Json:
    """Levels of 50 values. A parameter goes down through them, and an output comes up."""
    files = {}
    for level in range(size):
        resources = {f"r{n}": value(param("p")) for n in range(50)}
        result = attr("r0", "value")
        if level + 1 < size:
            resources["next"] = resource(f"{level + 1}.yaml", p=param("p"))
            result = attr("next", "o")
        takes, gives = {"p": {"type": "string"}}, {"o": {"value": result}}
        files[f"{level}.yaml"] = json.dumps(template(resources, parameters=takes, outputs=gives))
    top = {"next": resource("0.yaml", p=f"version {version}")}
    return {"template": template(top, outputs={"o": {"value": attr("next", "o")}}), "files": files}


def parameters(size: int, version: int, hidden: bool = False) -> Json:
    names = [f"p{n}" for n in range(size)]
    declared = {name: {"type": "string", "hidden": hidden} for name in names}
    resources = {f"of-{name}": value(param(name)) for name in names}
    return {
        "template": template(resources, parameters=declared),
        "parameters": {name: text(16, (name, version)) for name in names},
    }


def outputs(size: int, version: int) -> Json:
    body = values(size, version)
    body["template"]["outputs"] = {f"o{n}": {"value": attr(f"r{n}", "value")} for n in range(size)}
    return body


def files(size: int, version: int) -> Json:
    names = [f"f{n}" for n in range(size)]
    return {
        "template": template({name: value({"get_file": name}) for name in names}),
        "files": {name: text(4000, (name, version)) for name in names},
    }


def shared_file(size: int, version: int) -> Json:
    """Servers with the same 40 KB of user data, which an update leaves alone."""
    member = server(
        user_data_format="RAW", user_data={"get_file": "boot"}, metadata={"v": str(version)}
    )
    return {
        "template": template({"group": group(size, member)}),
        "files": {"boot": text(40_000, "boot")},
    }


def deployments(size: int, version: int) -> Json:
    deployment = resource(
        "OS::Heat::SoftwareDeployment",
        server=ref("server"),
        config=ref("config"),
        signal_transport="NO_SIGNAL",
    )
    shared = {
        "server": server(
            user_data_format="SOFTWARE_CONFIG", software_config_transport="POLL_TEMP_URL"
        ),
        "config": resource("OS::Heat::SoftwareConfig", config=text(1000, version)),
    }
    return {"template": template(shared | {f"d{n}": deployment for n in range(size)})}


def _aged(version: int) -> Json:
    """Each version has a secret and a file of its own, and shares a larger file."""
    resources = {"secret": value(param("p")), "file": value({"get_file": "own"})}
    return {
        "template": template(resources, parameters={"p": {"type": "string", "hidden": True}}),
        "parameters": {"p": text(16, version)},
        "files": {"own": text(4000, version), "shared": text(100_000, "shared")},
    }


def _page_through(tenant: Tenant, path: str, key: str) -> None:
    page = tenant.get(f"{path}limit={PAGE}")[key]
    while len(page) == PAGE:
        page = tenant.get(f"{path}limit={PAGE}&marker={page[-1]['id']}")[key]


def _show(tenant: Tenant, stack: str) -> None:
    for view in ("", "/resources?nested_depth=10", "/outputs", "/template", "/environment"):
        tenant.get(stack + view)
    tenant.get(f"{stack}/files")
    _page_through(tenant, f"{stack}/events?nested_depth=10&", "events")


def _show_and_delete(tenant: Tenant, stack: str) -> Iterator[None]:
    _show(tenant, stack)
    yield
    tenant.delete(stack)
    yield


def _one_stack(shape: Shape, stage: Stage, size: int, name: str) -> Iterator[None]:
    tenant = stage.log_in("demo")
    yield
    stack = tenant.create(name, shape(size, 1))
    yield
    tenant.update(stack, shape(size, 2))
    yield
    yield from _show_and_delete(tenant, stack)


def _signals(stage: Stage, size: int, name: str) -> Iterator[None]:
    """One handle takes them all. The update adds the condition that counts them."""
    tenant, resources = stage.log_in("demo"), {"handle": resource("OS::Heat::WaitConditionHandle")}
    yield
    stack = tenant.create(name, {"template": template(resources)})
    for n in range(size):
        tenant.post(f"{stack}/resources/handle/signal", {"id": str(n), "data": text(100, n)})
        tenant.settle(stack)
    yield
    wait = resource("OS::Heat::WaitCondition", handle=ref("handle"), count=size, timeout=60)
    tenant.update(stack, {"template": template(resources | {"wait": wait})})
    yield
    yield from _show_and_delete(tenant, stack)


def _configs(stage: Stage, size: int, name: str) -> Iterator[None]:
    """A config cannot change, so the update replaces each."""
    tenant = stage.log_in("demo")

    def create(seed: object) -> str:
        made = tenant.post("/software_configs", {"name": name, "config": text(4000, seed)})
        return f"/software_configs/{made['software_config']['id']}"

    yield
    configs = [create(n) for n in range(size)]
    yield
    for n, old in enumerate(configs):
        configs[n] = create(old)
        tenant.ask("DELETE", old).json()
    yield
    _page_through(tenant, "/software_configs?", "software_configs")
    for config in configs:
        tenant.get(config)
    yield
    for config in configs:
        tenant.ask("DELETE", config).json()
    yield


def _events(stage: Stage, size: int, name: str) -> Iterator[None]:
    """Each operation on 24 values leaves 50 events."""
    tenant = stage.log_in("demo")
    yield
    stack = tenant.create(name, values(24, 0))
    yield
    for version in range(max(1, size // 50)):
        tenant.update(stack, values(24, version + 1))
    yield
    yield from _show_and_delete(tenant, stack)


def _age(stage: Stage, size: int, name: str) -> Iterator[None]:
    """A stack with one snapshot, and then many updates."""
    tenant = stage.log_in("demo")
    yield
    stack = tenant.create(name, _aged(0))
    tenant.post(f"{stack}/snapshots", {})
    tenant.settle(stack)
    yield
    for version in range(size):
        tenant.update(stack, _aged(version + 1))
    yield
    yield from _show_and_delete(tenant, stack)


def _small_stacks(owners: list[Tenant], name: str) -> Iterator[None]:
    yield
    stacks = [(owner, owner.create(f"{name}-{n}", values(2, 1))) for n, owner in enumerate(owners)]
    yield
    for owner, stack in stacks:
        owner.update(stack, values(2, 2))
    yield
    for owner in set(owners):
        _page_through(owner, "/stacks?", "stacks")
    for owner, stack in stacks:
        _show(owner, stack)
    yield
    for owner, stack in stacks:
        owner.delete(stack)
    yield


def _stacks(stage: Stage, size: int, name: str) -> Iterator[None]:
    return _small_stacks([stage.log_in("demo")] * size, name)


def _projects(stage: Stage, size: int, name: str) -> Iterator[None]:
    return _small_stacks([stage.new_project(f"{name}-{n}") for n in range(size)], name)


@dataclass(frozen=True)
class Dimension:
    usual: int
    life: Life


DIMENSIONS = {
    "resources": Dimension(1000, partial(_one_stack, values)),
    "members": Dimension(500, partial(_one_stack, members)),
    "batches": Dimension(100, partial(_one_stack, batches)),
    "scaling-batches": Dimension(100, partial(_one_stack, scaling_batches)),
    # Ten levels are the default limit.
    "depth": Dimension(1, partial(_one_stack, depth)),
    "parameters": Dimension(150, partial(_one_stack, parameters)),
    "hidden-parameters": Dimension(150, partial(_one_stack, partial(parameters, hidden=True))),
    "outputs": Dimension(150, partial(_one_stack, outputs)),
    "files": Dimension(100, partial(_one_stack, files)),
    "shared-file": Dimension(100, partial(_one_stack, shared_file)),
    "signals": Dimension(100, _signals),
    "deployments": Dimension(30, partial(_one_stack, deployments)),
    "configs": Dimension(200, _configs),
    "events": Dimension(900, _events),
    "age": Dimension(30, _age),
    "stacks": Dimension(100, _stacks),
    "projects": Dimension(30, _projects),
}
