"""What ten times the size costs a server. Each measurement has a fresh one, on the simulator."""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise, takewhile

from . import report
from .cost import disk_mb, exact_cpu_seconds, forget_peak, peak_mb, run, written_mb
from .dimensions import DIMENSIONS, STEPS, Life, values
from .footprint import NO_RATE_LIMIT
from .site import Caps, Site
from .tenant import Failed, Stage, staged
from .workloads import resource, scaled, template

MOST_GROWTH, MOST_FOR_ONE_RESOURCE, MOST_DISK_MB = 13, 2, 60
# The growth of a step that takes less than this at the larger size is mostly noise.
NOTABLE_CPU_SECONDS = 0.1
STACK_SIZES, TINY_STACKS, IDLE_SECONDS = (500, 50_000), 10_000, 60
# A mean is of this many requests, or of as many as fit in this time.
TOUCHES, TOUCH_SECONDS = 100, 10
# The resources of a stack that each server has held before it is measured.
WEAR = 500
# A server is at rest once it has used next to no CPU for longer than its store waits to compact.
REST_SECONDS, REST_CPU_SECONDS = 3, 0.05


@dataclass(frozen=True)
class Use:
    # For each of the STEPS. After a failure the last is what the failed step had used by then.
    cpu_seconds: list[float]
    peak_mb: float = math.nan
    written_mb: float = math.nan
    compaction_mb: float = math.nan
    failure: str = ""


@contextmanager
def _stage(site: Site, caps: Caps) -> Iterator[Stage]:
    """A failure that a cap caused says so."""
    started = time.monotonic()
    with staged(site, caps, NO_RATE_LIMIT) as stage:
        try:
            yield stage
        except (Failed, OSError) as error:
            if time.monotonic() - started >= caps.seconds:
                raise Failed(f"over the cap of {caps.seconds:g} s") from error
            # A dying process closes its connections a moment before it is gone.
            time.sleep(0.5)
            if not peak_mb(stage.server.pid):
                raise Failed(f"the server ended, under a cap of {caps.memory_mb} MB") from error
            raise Failed(str(error)) from error


def _compact(site: Site, stage: Stage) -> float:
    """Has the server compact its store, and gives the megabytes that this wrote."""
    before = written_mb(stage.server.pid)
    run([site.binary, "--home", stage.home, "state", "compact"], site.env(stage.cloud))
    return written_mb(stage.server.pid) - before


def _use(site: Site, caps: Caps, life: Life, size: int) -> Use:
    marks: list[float] = []

    def cpu() -> list[float]:
        return [end - start for start, end in pairwise(marks)]

    try:
        with _stage(site, caps) as stage:
            pid = stage.server.pid
            # This loads the plugins, which costs the same at any size.
            list(life(stage, 2, "warm"))
            # A new sled has no old pages to move, which would favour the small size.
            list(DIMENSIONS["resources"].life(stage, WEAR, "wear"))
            steps = life(stage, size, "measured")
            next(steps)
            _compact(site, stage)
            forget_peak(pid)
            written, copied = written_mb(pid), math.nan
            marks.append(exact_cpu_seconds(pid))
            for step in STEPS:
                try:
                    next(steps)
                    # A store compacts by itself only once its waste is over some megabytes, so
                    # only the large size would pay for that. Here both do.
                    if step == "update":
                        copied = _compact(site, stage)
                finally:
                    marks.append(exact_cpu_seconds(pid))
            return Use(cpu(), peak_mb(pid), written_mb(pid) - written - copied, copied)
    except Failed as failure:
        step = STEPS[len(marks) - 2] if marks else "set-up"
        return Use(cpu(), failure=f"{step} at {size:,} failed: {failure}")


def _compared(small: Use, large: Use) -> list[object]:
    totals = {
        "CPU": (sum(small.cpu_seconds), sum(large.cpu_seconds)),
        "memory": (small.peak_mb, large.peak_mb),
        "writes": (small.written_mb, large.written_mb),
        "compaction": (small.compaction_mb, large.compaction_mb),
    }
    steps = dict(zip(STEPS, zip(small.cpu_seconds, large.cpu_seconds, strict=False), strict=False))
    notable = {step: pair for step, pair in steps.items() if pair[1] >= NOTABLE_CPU_SECONDS}
    over = [name for name, (one, ten) in (totals | notable).items() if ten > one * MOST_GROWTH]
    cells = [
        cell for one, ten in totals.values() for cell in (report.several([one, ten]), ten / one)
    ]
    by_step = report.several([ten / one for one, ten in steps.values()])
    verdict = "; ".join(filter(None, [", ".join(over), large.failure]))
    return [*cells, by_step, verdict or "none"]


def dimensions(site: Site, caps: Caps, scale: float, names: Sequence[str]) -> None:
    report.table(
        "One and ten times the usual size",
        *("Dimension", "Sizes", "CPU (s)", "Ratio", "Peak memory (MB)", "Ratio"),
        *("Written (MB)", "Ratio", "By a compaction (MB)", "Ratio"),
        *(f"CPU ratio of {', '.join(STEPS)}", f"Over {MOST_GROWTH}"),
    )
    for name in names:
        life, size = DIMENSIONS[name].life, scaled(DIMENSIONS[name].usual, scale)
        # The first server to use a plugin compiles it, and keeps the memory for that.
        _use(site, caps, life, 1)
        small = _use(site, caps, life, size)
        if small.failure:
            cells: list[object] = [*[""] * 9, small.failure]
        else:
            cells = _compared(small, _use(site, caps, life, size * 10))
        report.row(name, f"{size:,} and {size * 10:,}", *cells)


def _await_rest(pid: int) -> None:
    before = -math.inf
    while (used := exact_cpu_seconds(pid)) - before > REST_CPU_SECONDS:
        before = used
        time.sleep(REST_SECONDS)


def _touches(stage: Stage, size: int) -> Iterator[float]:
    """The milliseconds of CPU for a read, and then for a signal, each of a different resource."""
    tenant, handle = stage.log_in("demo"), resource("OS::Heat::WaitConditionHandle")
    stack = tenant.create("handles", {"template": template({f"h{n}": handle for n in range(size)})})
    chosen = [f"{stack}/resources/h{n}" for n in range(0, size, max(1, size // TOUCHES))]

    def signal(path: str) -> None:
        tenant.post(f"{path}/signal", {})
        tenant.settle(stack)

    def cost(touch: Callable[[str], object]) -> float:
        before, end, count = exact_cpu_seconds(stage.server.pid), time.time() + TOUCH_SECONDS, 0
        for path in takewhile(lambda _: time.time() < end, chosen):
            touch(path)
            count += 1
        return (exact_cpu_seconds(stage.server.pid) - before) * 1000 / count

    # The create's own tidying is no part of a read.
    _await_rest(stage.server.pid)
    yield cost(tenant.get)
    yield cost(signal)


def _touch_costs(site: Site, caps: Caps, size: int) -> list[float | str]:
    costs: list[float | str] = []
    try:
        with _stage(site, caps) as stage:
            for cost in _touches(stage, size):
                costs.append(cost)
    except Failed as failure:
        costs += [f"failed: {failure}"] * 2
    return costs[:2]


def one_resource(site: Site, caps: Caps, scale: float) -> None:
    sizes = [scaled(size, scale) for size in STACK_SIZES]
    report.table(
        "One resource of many",
        *("Request", *(f"CPU among {size:,} (ms)" for size in sizes)),
        f"Ratio (goal: {MOST_FOR_ONE_RESOURCE})",
    )
    small, large = (_touch_costs(site, caps, size) for size in sizes)
    for name, few, many in zip(("read", "signal"), small, large, strict=True):
        is_measured = isinstance(few, float) and isinstance(many, float)
        report.row(name, few, many, float(many) / float(few) if is_measured else "")


def disk(site: Site, caps: Caps, scale: float) -> None:
    count, idle = scaled(TINY_STACKS, scale), scaled(IDLE_SECONDS, scale)
    report.table(
        f"Stacks of one value on disk (goal: {MOST_DISK_MB} MB for {TINY_STACKS:,})",
        *("Stacks", "At once (MB)", f"After {idle} idle seconds (MB)"),
    )
    try:
        with _stage(site, caps) as stage, ThreadPoolExecutor(8) as pool:
            tenant = stage.log_in("demo")
            list(pool.map(lambda n: tenant.create(f"s{n}", values(1, n)), range(count)))
            at_once = disk_mb(stage.home / "store")
            time.sleep(idle)
            report.row(count, at_once, disk_mb(stage.home / "store"))
    except Failed as failure:
        report.row(count, f"failed: {failure}", "")
