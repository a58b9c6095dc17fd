"""How time, memory and cloud traffic grow with a stack. All on the simulator."""

import json
import subprocess
from collections.abc import Callable

from . import report, workloads
from .cloud import send
from .cost import total
from .engines import Command, life
from .site import Site
from .workloads import Workload

BUILD_SECONDS = 30

SHAPES: list[tuple[str, int, Callable[[int], Workload]]] = [
    ("flat", 10_000, workloads.wide),
    # A nested stack's holder counts too, and 100,000 is the default limit.
    ("nested stacks of 99", 99, lambda count: workloads.nested(count, 99)),
    ("nested stacks of 22", 100, lambda count: workloads.nested(count, 22)),
]


def sizes(site: Site) -> None:
    report.table(
        "Ten times the work",
        *("Shape", "Count", "Create, update, delete (s)", "Total (s)", "Growth"),
        *("Peak memory (MB)", "Growth"),
    )
    life(Command(site), workloads.nested(1, 1))
    for name, count, make in SHAPES:
        small = None
        for size in (count, count * 10):
            steps = life(Command(site), make(size))
            cost = total(steps)
            small = small or cost
            each = report.several([step.seconds for step in steps])
            growth = (cost.seconds / small.seconds, cost.peak_mb / small.peak_mb)
            report.row(name, size, each, cost.seconds, growth[0], cost.peak_mb, growth[1])


def one_change(site: Site) -> None:
    report.table("One change among 10,000", "Time (s)", "Actions")
    engine = Command(site)
    engine.create(workloads.wide(10_000))
    cost = engine.update(workloads.wide(10_000, first="changed"))
    command = [*engine.stack, "event", "list", "bench", "--follow", "-f", "json"]
    lines = subprocess.run(command, env=engine.env, capture_output=True, check=True).stdout
    events = map(json.loads, lines.splitlines())
    begun = (e for e in events if not e["is_stack"] and e["resource_status"].endswith("PROGRESS"))
    report.row(cost.seconds, sum(1 for _ in begun))


def fleets(site: Site) -> None:
    report.table(
        f"Servers that each take {BUILD_SECONDS} s to build",
        *("Servers", "Create (s)", "Reads from Nova", "Most requests at once to Nova"),
        *("Peak memory (MB)", "Writes in an unchanged update"),
    )
    for count in (500, 5_000):
        with site.simulator() as (sim, env):
            send("POST", f"{sim.url}/_sim/objects", {"kind": "network", "name": "roomy"})
            send("PATCH", f"{sim.url}/_sim/settings", {"build_ms": BUILD_SECONDS * 1000})
            engine, workload = Command(site, env), workloads.fleet(count, "roomy")
            cost = engine.create(workload)
            peak = send("GET", f"{sim.url}/_sim/traffic")[0]["peak_concurrency"]["compute"]
            requests = send("GET", f"{sim.url}/_sim/requests")[0]
            reads = sum((it["service"], it["method"]) == ("compute", "GET") for it in requests)
            send("DELETE", f"{sim.url}/_sim/requests")
            engine.update(workload)
            writes = send("GET", f"{sim.url}/_sim/traffic")[0]["writes"]
            report.row(count, cost.seconds, reads, peak, cost.peak_mb, writes)
