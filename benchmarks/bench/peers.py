"""Cresset, Heat and OpenTofu on the same work."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path

from . import chart, report, workloads
from .bare import Bare
from .cloud import Session
from .cost import Cost, total
from .engines import Api, Command, Engine, Tofu, life
from .lab import Lab
from .site import ROOT, Site
from .workloads import Workload

SERVERS = 10
# Of several lives, the median is taken. One this short is lived more often.
QUICK_SECONDS, QUICK_LIVES, CLOUD_LIVES = 3, 5, 3
RACES = ["wide-100", "wide-1000", "chain-api", "chain-command", "nested", "app", "production"]

Engines = dict[str, Callable[[], Engine]]


def install_tofu() -> Path:
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "cresset/opentofu"
    if not (prefix / "bin/tofu").exists():
        packages = ["opentofu", "terraform-provider-openstack"]
        command = ["micromamba", "create", "-qy", "-p", str(prefix), "-c", "conda-forge"]
        subprocess.run(command + packages, check=True)
    return prefix


def _race(lab: Lab, name: str, workload: Workload, engines: Engines) -> dict[str, float]:
    """The first engine is the one that the others are compared with. They take turns, so that a
    slow spell of the machine falls on all."""
    lives: dict[str, list[tuple[list[Cost], int]]] = {label: [] for label in engines}
    fewest = CLOUD_LIVES if name in ("app", "production") else 1
    for turn in range(QUICK_LIVES):
        for label, make in engines.items():
            if turn < fewest or total(lives[label][0][0]).seconds < QUICK_SECONDS:
                before = lab.calls()
                steps = life(make(), workload)
                lives[label].append((steps, lab.calls() - before))
    seconds: dict[str, float] = {}
    for label, lived in lives.items():
        steps, calls = sorted(lived, key=lambda one: total(one[0]).seconds)[len(lived) // 2]
        cost = total(steps)
        seconds[label] = cost.seconds
        ratio = cost.seconds / next(iter(seconds.values()))
        each = report.several([step.seconds for step in steps])
        report.row(name, label, each, cost.seconds, ratio, cost.cpu_seconds, cost.peak_mb, calls)
    return seconds


def compare(site: Site, only: list[str], chosen: list[str], chart_file: Path | None) -> None:
    """`only` keeps the engines whose names start with one of its words, or all if it is empty."""
    lab, tofu = Lab(), install_tofu()
    session = Session(lab.env)
    report.table(
        "Against Heat and OpenTofu",
        *("Workload", "Engine", "Create, update, delete (s)", "Total (s)", "Ratio"),
        *("CPU (s)", "Memory (MB)", "Cloud calls"),
    )
    with site.serve(lab.env) as server:
        by_api: Engines = {
            "Cresset server": lambda: Api(session, server.url, [server.pid]),
            "Heat": lambda: Api(session, session.catalog["orchestration"], lab.heat_processes()),
        }
        by_command: Engines = {
            "Cresset command": lambda: Command(site),
            "OpenTofu": lambda: Tofu(site, tofu),
        }
        on_cloud: Engines = by_api | {
            "OpenTofu": lambda: Tofu(site, tofu, lab.env),
            "bare client": lambda: Bare(session, SERVERS),
        }
        races = [
            (workloads.wide(100), by_api),
            (workloads.wide(1000), by_command),
            (workloads.chain(200), by_api),
            (workloads.chain(200), by_command),
            (workloads.nested(100, 5), by_api),
            (workloads.app(SERVERS), on_cloud),
            (workloads.production(ROOT / "templates/production", site.folder()), by_api),
        ]
        results = {}
        for name, (workload, engines) in zip(RACES, races, strict=True):
            if name not in chosen:
                continue
            if name == "production":
                lab.start("octavia", "aodh", "manila", "designate")
                session = Session(lab.env)
            # Compiles the plugins, and wakes the lab's services, before anything is timed.
            warm_up = {"app": workloads.app(1), "production": workload}
            life(by_api["Cresset server"](), warm_up.get(name, workloads.nested(1, 1)))
            wanted = {
                label: make
                for label, make in engines.items()
                if not only or label.lower().startswith(tuple(only))
            }
            results[name] = _race(lab, name, workload, wanted)
    if chart_file:
        title = "Create, unchanged update and delete, in seconds on a logarithmic scale"
        chart_file.write_text(chart.draw(title, results))
