"""What a piece of work cost, and how that is read from the system."""

import os
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

Environment = Mapping[str, str]


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mb: float


def total(costs: Sequence[Cost]) -> Cost:
    """The cost of several steps, one after another."""
    return Cost(
        sum(cost.seconds for cost in costs),
        sum(cost.cpu_seconds for cost in costs),
        max(cost.peak_mb for cost in costs),
    )


def median(costs: Sequence[Cost]) -> Cost:
    return sorted(costs, key=lambda cost: cost.seconds)[len(costs) // 2]


def run(command: Sequence[str | Path], env: Environment, cwd: Path | None = None) -> Cost:
    """Runs a command, which must succeed. Its cost includes that of its own children."""
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        process = subprocess.Popen(
            command, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode != 0:
            output.seek(0)
            last_words = output.read()[-2000:].decode(errors="replace")
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{last_words}")
    return Cost(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6)


def family(pid: int) -> list[int]:
    """A process and all that it has started."""
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    children = [int(child) for path in lists for child in path.read_text().split()]
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(pids: Sequence[int]) -> float:
    """The processor time that running processes have used so far."""
    stats = (Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids)
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def resident_mb(pids: Sequence[int]) -> float:
    """The memory that running processes hold now, shared pages included."""
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


def exact_cpu_seconds(pid: int) -> float:
    """One process's processor time, from the clock that `clock_getcpuclockid` would name."""
    return time.clock_gettime(~pid << 3 | 2)


def _counter(pid: int, file: str, name: str) -> int:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next((int(line.split()[1]) for line in lines if line.startswith(f"{name}:")), 0)


def peak_mb(pid: int) -> float:
    """The most memory that a process has held since `forget_peak`. Zero once it has ended."""
    return _counter(pid, "status", "VmHWM") * 1024 / 1e6


def forget_peak(pid: int) -> None:
    Path(f"/proc/{pid}/clear_refs").write_text("5")


def written_mb(pid: int) -> float:
    """What a process has passed to `write` and its kin: the store, the log and cloud requests."""
    return _counter(pid, "io", "wchar") / 1e6


def disk_mb(folder: Path) -> float:
    """The blocks that a folder's files take. They may come and go meanwhile."""
    blocks = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                blocks += os.lstat(os.path.join(parent, name)).st_blocks
    return blocks * 512 / 1e6
