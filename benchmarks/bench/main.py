"""The command line."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import editing, fairness, footprint, growth, noisy, peers, scale, stores
from .abuses import ABUSES
from .dimensions import DIMENSIONS
from .site import ROOT, Caps, Site

ALONE: dict[str, Callable[[Site], None]] = {
    "sizes": scale.sizes,
    "one-change": scale.one_change,
    "fleets": scale.fleets,
    "start-up": footprint.start_up,
    "stored-stacks": footprint.stored_stacks,
    "one-action": footprint.one_action,
    "one-edit": editing.one_edit,
    "neighbours": fairness.neighbours,
    "stores": stores.throughput,
}
PARTS = ["peers", *ALONE, "growth", "one-resource", "disk", "noisy"]


def _add_capped_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("growth, one-resource, disk and noisy")
    choices = [("--dimension", list(DIMENSIONS), "growth"), ("--abuse", list(ABUSES), "noisy")]
    for flag, names, part in choices:
        group.add_argument(
            flag,
            action="append",
            choices=names,
            metavar="NAME",
            help=f"in `{part}`, only this one; repeat for more: {', '.join(names)}",
        )
    group.add_argument("--scale", type=float, default=1, help="multiply every size by this [1]")
    group.add_argument("--minutes", type=float, default=20, help="the length of `noisy` [20]")
    group.add_argument("--cap-mb", type=int, default=4000, help="a server's memory [4000]")
    group.add_argument(
        "--cap-seconds",
        type=float,
        default=900,
        help="the time for one measurement, and in `noisy` beyond --minutes [900]",
    )


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Measures Cresset, and prints Markdown tables.")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} [all]")
    parser.add_argument("--binary", type=Path, help="measure this, and build nothing")
    parser.add_argument("--chart", type=Path, help="write the chart of `peers` to this SVG file")
    parser.add_argument(
        "--engine",
        action="append",
        default=[],
        choices=["cresset", "heat", "opentofu", "bare"],
        help="in `peers`, run only this one; repeat for more",
    )
    parser.add_argument(
        "--race",
        action="append",
        choices=peers.RACES,
        help="in `peers`, run only this workload; repeat for more",
    )
    _add_capped_options(parser)
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")
    return args


def _measure(part: str, site: Site, args: argparse.Namespace) -> None:
    caps = Caps(args.cap_mb, args.cap_seconds)
    match part:
        case "peers":
            peers.compare(site, args.engine, args.race or peers.RACES, args.chart)
        case "growth":
            growth.dimensions(site, caps, args.scale, args.dimension or list(DIMENSIONS))
        case "one-resource":
            growth.one_resource(site, caps, args.scale)
        case "disk":
            growth.disk(site, caps, args.scale)
        case "noisy":
            noisy.neighbour(site, caps, args.scale, args.abuse or list(ABUSES), args.minutes * 60)
        case _:
            ALONE[part](site)


def main() -> None:
    args = _arguments()
    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    if args.binary is None:
        subprocess.run(["cargo", "build", "--release", "-p", "cresset"], cwd=ROOT, check=True)
    binary = (args.binary or target / "release/cresset").resolve()
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target, prefix="bench-") as scratch:
        site = Site(binary, Path(scratch))
        for part in args.parts or PARTS:
            _measure(part, site, args)
