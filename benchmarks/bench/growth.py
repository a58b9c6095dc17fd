"""What ten times the size costs a server. Each measurement has a fresh one, on the simulator."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass

from . import report
from .cost import disk_mb, exact_cpu_seconds, forget_peak, peak_mb, written_mb
from .dimensions import DIMENSIONS, STEPS, Life, values
from .footprint import NO_RATE_LIMIT
from .site import Caps, Site
from .tenant import Failed, Stage, staged
from .workloads import resource, scaled, template

MOST_GROWTH, MOST_FOR_ONE_RESOURCE, MOST_DISK_MB = 13, 2, 60
# The growth of a step that takes less than this at the larger size is mostly noise.
NOTABLE_CPU_SECONDS = 0.1
STACK_SIZES, TOUCHES, TINY_STACKS, IDLE_SECONDS = (500, 50_000), 100, 10_000, 60


@dataclass(frozen=True)
class Use:
    # For each of the STEPS.
    cpu_seconds: list[float]
    peak_mb: float
    written_mb: float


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


def _use(site: Site, caps: Caps, life: Life, size: int) -> Use:
    with _stage(site, caps) as stage:
        pid = stage.server.pid
        # This loads the plugins, which costs the same at any size.
        list(life(stage, 2, "warm"))
        steps = life(stage, size, "measured")
        next(steps)
        forget_peak(pid)
        marks, written = [exact_cpu_seconds(pid)], written_mb(pid)
        marks.extend(exact_cpu_seconds(pid) for _ in steps)
        cpu = [end - start for start, end in zip(marks, marks[1:], strict=False)]
        return Use(cpu, peak_mb(pid), written_mb(pid) - written)


def _compared(small: Use, large: Use) -> list[object]:
    totals = {
        "CPU": (sum(small.cpu_seconds), sum(large.cpu_seconds)),
        "memory": (small.peak_mb, large.peak_mb),
        "writes": (small.written_mb, large.written_mb),
    }
    steps = dict(zip(STEPS, zip(small.cpu_seconds, large.cpu_seconds, strict=True), strict=True))
    notable = {step: pair for step, pair in steps.items() if pair[1] >= NOTABLE_CPU_SECONDS}
    over = [name for name, (one, ten) in (totals | notable).items() if ten > one * MOST_GROWTH]
    cells = [
        cell for one, ten in totals.values() for cell in (report.several([one, ten]), ten / one)
    ]
    by_step = report.several([ten / one for one, ten in steps.values()])
    return [*cells, by_step, ", ".join(over) or "none"]


def dimensions(site: Site, caps: Caps, scale: float, names: Sequence[str]) -> None:
    report.table(
        "One and ten times the usual size",
        *("Dimension", "Sizes", "CPU (s)", "Ratio", "Peak memory (MB)", "Ratio"),
        *("Written (MB)", "Ratio", f"CPU ratio of {', '.join(STEPS)}", f"Over {MOST_GROWTH}"),
    )
    for name in names:
        life, size = DIMENSIONS[name].life, scaled(DIMENSIONS[name].usual, scale)
        try:
            # The first server to use a plugin compiles it, and keeps the memory for that.
            _use(site, caps, life, 1)
            cells = _compared(_use(site, caps, life, size), _use(site, caps, life, size * 10))
        except Failed as failure:
            cells = [*[""] * 7, f"failed: {failure}"]
        report.row(name, f"{size:,} and {size * 10:,}", *cells)


def _touch_costs(site: Site, caps: Caps, size: int) -> list[float]:
    """The milliseconds of CPU for a read and for a signal, each of a different resource."""
    with _stage(site, caps) as stage:
        tenant, handle = stage.log_in("demo"), resource("OS::Heat::WaitConditionHandle")
        body = {"template": template({f"h{n}": handle for n in range(size)})}
        stack = tenant.create("handles", body)
        chosen = [f"{stack}/resources/h{n}" for n in range(0, size, max(1, size // TOUCHES))]

        def signal(path: str) -> None:
            tenant.post(f"{path}/signal", {})
            tenant.settle(stack)

        def cost(touch: Callable[[str], object]) -> float:
            before = exact_cpu_seconds(stage.server.pid)
            for path in chosen:
                touch(path)
            return (exact_cpu_seconds(stage.server.pid) - before) * 1000 / len(chosen)

        # The create's own tidying is no part of a read.
        time.sleep(1)
        return [cost(tenant.get), cost(signal)]


def one_resource(site: Site, caps: Caps, scale: float) -> None:
    sizes = [scaled(size, scale) for size in STACK_SIZES]
    report.table(
        "One resource of many",
        *("Request", *(f"CPU among {size:,} (ms)" for size in sizes)),
        f"Ratio (goal: {MOST_FOR_ONE_RESOURCE})",
    )
    try:
        small, large = (_touch_costs(site, caps, size) for size in sizes)
    except Failed as failure:
        return report.row(f"failed: {failure}", "", "", "")
    for name, few, many in zip(("read", "signal"), small, large, strict=True):
        report.row(name, few, many, many / few)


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
