"""What Cresset costs when it has little to do. All on the simulator."""

import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from . import report, workloads
from .cloud import Session
from .cost import median, resident_mb, run
from .engines import Api
from .site import ROOT, Site

STORED_STACKS, PAGE = 10_000, 100
# The default limit on a project's request rate would set the pace of filling the store.
NO_RATE_LIMIT = "[server]\nrequests_per_second = 0\n"


def _milliseconds(work: Callable[[], object]) -> float:
    def once() -> float:
        started = time.perf_counter()
        work()
        return (time.perf_counter() - started) * 1000

    return statistics.median(once() for _ in range(21))


def start_up(site: Site) -> None:
    report.table("Start-up", "Command", "Time (ms)", "Plugins compiled")
    cache = site.folder()
    env = site.env({"CRESSET_CACHE": str(cache), "CRESSET_HOME": str(site.folder())})
    validate = [str(site.binary), "validate", "-t", str(ROOT / "templates/web-server.yaml")]
    cold = run(validate, env)
    report.row("validate, first run", cold.seconds * 1000, len(list(cache.glob("*.cwasm"))))
    for name, command in [("validate", validate), ("--version", [str(site.binary), "--version"])]:
        report.row(name, median([run(command, env) for _ in range(21)]).seconds * 1000, 0)


def stored_stacks(site: Site) -> None:
    report.table(
        "A server's store",
        *("Stacks", "Start (ms)", "Idle memory (MB)", f"A list page of {PAGE} (ms)"),
    )
    home, stored = site.folder(), 0
    (home / "config.toml").write_text(NO_RATE_LIMIT)
    with site.simulator() as (_, env):
        session = Session(env)
        for count in (PAGE, STORED_STACKS):
            with site.serve(env, home) as server, ThreadPoolExecutor(8) as pool:
                apis = [Api(session, server.url) for _ in range(count - stored)]
                list(pool.map(lambda api: api.create(workloads.wide(2)), apis))
            stored, started = count, time.perf_counter()
            with site.serve(env, home) as server:
                start = (time.perf_counter() - started) * 1000
                time.sleep(2)
                idle = resident_mb([server.pid])
                page = f"{Api(session, server.url).stacks}?limit={PAGE}"
                report.row(count, start, idle, _list_page(session, page))


def _list_page(session: Session, url: str) -> float:
    return _milliseconds(lambda: session.send("GET", url))


def one_action(site: Site) -> None:
    report.table("One sandboxed action", "What", "Time (µs)")
    command = ["cargo", "bench", "--quiet", "-p", "cresset", "--bench", "action"]
    for line in subprocess.check_output(command, cwd=ROOT, text=True).splitlines():
        report.row(*line.split("\t"))
