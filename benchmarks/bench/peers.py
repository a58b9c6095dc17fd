"""Cresset, Heat and OpenTofu on the same work."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from . import chart, report, workloads
from .bare import Bare
from .cloud import Session
from .cost import total
from .engines import Api, Command, Engine, Tofu, life
from .lab import Lab
from .site import Site
from .workloads import Workload

SERVERS = 10
# A life this short is lived several times, and the median is taken.
QUICK_SECONDS, REPEATS = 3, 5


def install_tofu() -> Path:
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cresset/opentofu"
    if not (prefix / "bin/tofu").exists():
        packages = ["opentofu", "terraform-provider-openstack"]
        command = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run(command + packages, check=True)
    return prefix


def _race(
    lab: Lab, name: str, workload: Workload, engines: dict[str, Callable[[], Engine]]
) -> dict[str, float]:
    """The first engine is the one that the others are compared with."""
    seconds: dict[str, float] = {}
    for label, make in engines.items():
        calls = lab.nova_calls()
        lives = [life(make(), workload)]
        calls = lab.nova_calls() - calls
        if total(lives[0]).seconds < QUICK_SECONDS:
            lives += [life(make(), workload) for _ in range(REPEATS - 1)]
        steps = sorted(lives, key=lambda costs: total(costs).seconds)[len(lives) // 2]
        cost = total(steps)
        seconds[label] = cost.seconds
        ratio = cost.seconds / next(iter(seconds.values()))
        each = report.several([step.seconds for step in steps])
        report.row(name, label, each, cost.seconds, ratio, cost.cpu_seconds, cost.peak_mb, calls)
    return seconds


def compare(site: Site, only: list[str], chart_file: Path | None) -> None:
    """`only` keeps the engines whose names start with one of its words, or all if it is empty."""
    lab, tofu = Lab(), install_tofu()
    session = Session(lab.env)
    report.table(
        "Against Heat and OpenTofu",
        *("Workload", "Engine", "Create, update, delete (s)", "Total (s)", "Ratio"),
        *("CPU (s)", "Memory (MB)", "Nova calls"),
    )
    with site.serve(lab.env) as server:
        by_api: dict[str, Callable[[], Engine]] = {
            "Cresset server": lambda: Api(session, server.url, [server.pid]),
            "Heat": lambda: Api(session, session.catalog["orchestration"], lab.heat_processes()),
        }
        by_command: dict[str, Callable[[], Engine]] = {
            "Cresset command": lambda: Command(site),
            "OpenTofu": lambda: Tofu(site, tofu),
        }
        on_cloud: dict[str, Callable[[], Engine]] = by_api | {
            "OpenTofu": lambda: Tofu(site, tofu, lab.env),
            "bare client": lambda: Bare(session, SERVERS),
        }
        races: list[tuple[str, Workload, dict[str, Callable[[], Engine]]]] = [
            ("wide, 100", workloads.wide(100), by_api),
            ("wide, 1,000", workloads.wide(1000), by_command),
            ("chain, by API", workloads.chain(200), by_api),
            ("chain, by command", workloads.chain(200), by_command),
            ("nested", workloads.nested(100, 5), by_api),
            ("app", workloads.app(SERVERS), on_cloud),
        ]
        # Compiles the plugins, and wakes the lab's services, before anything is timed.
        for warm_up in (workloads.nested(1, 1), workloads.app(1)):
            life(by_api["Cresset server"](), warm_up)
        results = {}
        for name, workload, engines in races:
            wanted = {
                label: make
                for label, make in engines.items()
                if not only or label.lower().startswith(tuple(only))
            }
            results[name] = _race(lab, name, workload, wanted)
    if chart_file:
        title = "Create, unchanged update and delete, in seconds on a logarithmic scale"
        chart_file.write_text(chart.draw(title, results))
