"""Replay stack lifecycle scenarios against a Heat API, as the user that OS_* names."""

import argparse
import functools
import sys
import textwrap
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .cloud import Cloud, Failure
from .play import Play
from .scenario import Scenario


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("paths", nargs="+", type=Path, metavar="PATH", help="a scenario, or a folder of them")
    add(
        "--endpoint",
        metavar="URL",
        help="http://HOST:PORT/v1/{project_id} (default: the catalog's)",
    )
    add("--record", action="store_true", help="write expectations instead of comparing")
    add("--cresset", action="store_true", help="expect what `unlike_heat` says")
    add("--jobs", type=int, default=3, metavar="N", help="scenarios at once (default: 3)")
    add("--prefix", default="scn", help="starts every stack's name (default: scn)")
    options = parser.parse_args()
    options.files = []
    for path in options.paths:
        files = sorted(path.glob("*.yaml")) if path.is_dir() else [path]
        if not files or not path.exists():
            parser.error(f"no scenario at {path}")
        options.files += files
    return options


def problem_of(work: Callable[[], None]) -> str | None:
    """Any error fails one scenario alone: an engine under test may answer anything."""
    try:
        work()
    except Failure as failure:
        return str(failure)
    except Exception as error:
        return f"{type(error).__name__}: {error}"
    return None


def run_one(scenario: Scenario, options: argparse.Namespace) -> bool:
    started = time.monotonic()
    problems: list[str | None] = []

    def work() -> None:
        cloud = Cloud(options.endpoint, scenario.document.get("admin", False))
        play = Play(scenario, cloud, options.prefix)
        compare = functools.partial(play.compare, options.cresset)
        problems.append(problem_of(play.record if options.record else compare))
        if problem := problem_of(play.clean_up):
            problems.append(f"while cleaning up {play.stack.name}: {problem}")

    problems.append(problem_of(work))
    title = f"{scenario.name} ({time.monotonic() - started:.0f} s)"
    return report(title, [problem for problem in problems if problem])


def report(title: str, problems: list[str]) -> bool:
    lines = [f"{'FAIL' if problems else 'ok  '} {title}"]
    lines += [textwrap.indent(problem, "     ") for problem in problems]
    print("\n".join(lines) + "\n", end="", flush=True)
    return not problems


def main() -> int:
    options = arguments()
    try:
        scenarios = [Scenario(path) for path in options.files]
        before = Cloud().inventory()
        with ThreadPoolExecutor(options.jobs) as pool:
            results = list(pool.map(lambda scenario: run_one(scenario, options), scenarios))
        after = Cloud().inventory()
    except Failure as failure:
        sys.exit(f"run: {failure}")
    # An unnamed port or floating IP cannot be traced to a scenario. It is not removed,
    # because it may be someone else's.
    if strays := [
        f"{kind} {id_} {item.get('name') or ''}"
        for id_, (kind, item) in after.items()
        if id_ not in before
    ]:
        results.append(report("objects appeared in the project and stayed", strays))
    print(f"{results.count(True)} passed, {results.count(False)} failed")
    return 0 if all(results) else 1
