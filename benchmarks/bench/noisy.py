"""One tenant's small stack, while another sends every abuse in a loop. With default settings."""

import math
import multiprocessing
import os
import resource
import statistics
import threading
import time
import uuid
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection

from . import report, workloads
from .abuses import ABUSES, SLOW_NAME, SLOW_SECONDS, Abuser
from .cloud import send
from .cost import disk_mb, peak_mb
from .site import Caps, Site
from .tenant import Failed, Stage, staged

MOST_SLOWDOWN, MOST_MEMORY_MB = 3, 2**31 / 1e6
QUIET_SECONDS, PATIENCE_SECONDS, PAUSE_SECONDS = 60, 60, 0.25
# The run ends early if the store takes this much, so that it cannot fill the machine's disk.
DISK_CAP_MB = 8000

Outcomes = dict[str, Counter[str]]


@dataclass
class Sample:
    """The other tenant's lives, and the most that the server took meanwhile."""

    milliseconds: list[float] = field(default_factory=list)
    errors: Counter[str] = field(default_factory=Counter)
    memory_mb: float = 0
    disk_mb: float = 0

    def p99(self) -> float:
        ordered = sorted(self.milliseconds) or [math.nan]
        return ordered[math.ceil(len(ordered) * 0.99) - 1]


def _life(stage: Stage) -> float:
    """A create and a delete, in milliseconds. The token is new, and the address the abuser's."""
    tenant = replace(stage.log_in("alt"), patience=PATIENCE_SECONDS)
    small = workloads.chain(4).template
    small["resources"]["network"] = workloads.resource("OS::Neutron::Net")
    started = time.perf_counter()
    tenant.delete(tenant.create(f"s{uuid.uuid4().hex}", {"template": small}))
    return (time.perf_counter() - started) * 1000


def _sample(stage: Stage, seconds: float) -> Sample:
    sample, end = Sample(), time.monotonic() + seconds
    while time.monotonic() < end:
        try:
            sample.milliseconds.append(_life(stage))
        except Failed as failure:
            sample.errors[str(failure)] += 1
        memory = peak_mb(stage.server.pid)
        sample.memory_mb = max(sample.memory_mb, memory)
        sample.disk_mb = max(sample.disk_mb, disk_mb(stage.home / "store"))
        if not memory or sample.disk_mb > DISK_CAP_MB:
            cause = f"the store is over {DISK_CAP_MB} MB" if memory else "the server ended"
            sample.errors[f"stopped early: {cause}"] += 1
            break
        time.sleep(PAUSE_SECONDS)
    return sample


def _repeat(name: str, abuser: Abuser, outcomes: Counter[str]) -> None:
    while True:
        try:
            for outcome in ABUSES[name](abuser):
                outcomes[str(outcome or "no answer")] += 1
        except Failed as failure:
            outcomes[str(failure).partition(":")[0]] += 1
        time.sleep(PAUSE_SECONDS)


def _abuse(abuser: Abuser, names: Sequence[str], parent: Connection) -> None:
    """Runs all the abuses at once, until the parent asks what came of them."""
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    # A real neighbour's clients would not run on the server's processors.
    os.nice(19)
    outcomes: Outcomes = {name: Counter() for name in names}
    for name in names:
        threading.Thread(target=_repeat, args=(name, abuser, outcomes[name]), daemon=True).start()
    parent.recv()
    parent.send({name: counts.copy() for name, counts in outcomes.items()})


@contextmanager
def _abused(stage: Stage, scale: float, names: Sequence[str]) -> Iterator[Outcomes]:
    """The outcomes are filled in at the end. The abuser has a process, and so a GIL, of its own."""
    delay = {"kind": "delay", "delay_ms": workloads.scaled(SLOW_SECONDS * 1000, scale)}
    fault = {"effect": delay, "method": "POST", "body": SLOW_NAME, "times": None}
    send("POST", f"{stage.simulator.url}/_sim/faults", fault)
    abuser = Abuser(stage.log_in("demo"), stage.log_in("reader", "demo"), scale)
    context = multiprocessing.get_context("spawn")
    near, far = context.Pipe()
    process = context.Process(target=_abuse, args=(abuser, names, far))
    process.start()
    far.close()
    try:
        outcomes: Outcomes = {}
        yield outcomes
        near.send(None)
        outcomes.update(near.recv())
    finally:
        process.kill()
        process.join()


def neighbour(site: Site, caps: Caps, scale: float, names: Sequence[str], seconds: float) -> None:
    with staged(site, replace(caps, seconds=caps.seconds + seconds)) as stage:
        _life(stage)
        quiet = _sample(stage, min(seconds, QUIET_SECONDS))
        with _abused(stage, scale, names) as outcomes:
            noisy = _sample(stage, seconds)

    report.table(
        f"A small stack's life beside a noisy neighbour, for {seconds:g} s",
        *("Server", "Lives", "Errors (goal: 0)", "Median (ms)", "99th percentile (ms)"),
        *(f"Ratio (goal: {MOST_SLOWDOWN})", "Slowest (ms)"),
        *(f"Peak memory (MB, goal: {MOST_MEMORY_MB:,.0f})", "Largest store (MB)"),
    )
    for name, sample in [("quiet", quiet), ("noisy", noisy)]:
        times = sample.milliseconds or [math.nan]
        report.row(
            *(name, len(sample.milliseconds), sample.errors.total(), statistics.median(times)),
            *(sample.p99(), sample.p99() / quiet.p99(), max(times)),
            *(sample.memory_mb, sample.disk_mb),
        )
    if errors := quiet.errors + noisy.errors:
        report.table("The small stack's errors", "Error", "Times")
        for error, count in errors.most_common():
            report.row(error, count)
    report.table("What the neighbour got", "Abuse", "Outcomes")
    for name, counts in outcomes.items():
        listed = (f"{outcome} ({count:,})" for outcome, count in counts.most_common())
        report.row(name, ", ".join(listed) or "no try ended")
