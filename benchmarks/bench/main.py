"""The command line."""

import argparse
import os
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import fairness, footprint, peers, scale, stores
from .site import ROOT, Site

ALONE: dict[str, Callable[[Site], None]] = {
    "sizes": scale.sizes,
    "one-change": scale.one_change,
    "fleets": scale.fleets,
    "start-up": footprint.start_up,
    "stored-stacks": footprint.stored_stacks,
    "one-action": footprint.one_action,
    "neighbours": fairness.neighbours,
    "stores": stores.throughput,
}
PARTS = ["peers", *ALONE]


def main() -> None:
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
    args = parser.parse_args()
    if unknown := [part for part in args.parts if part not in PARTS]:
        parser.error(f"there is no part {unknown[0]!r}; choose from {', '.join(PARTS)}")

    target = ROOT / os.environ.get("CARGO_TARGET_DIR", "target")
    if args.binary is None:
        subprocess.run(["cargo", "build", "--release", "-p", "cresset"], cwd=ROOT, check=True)
    binary = (args.binary or target / "release/cresset").resolve()
    target.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target, prefix="bench-") as scratch:
        site = Site(binary, Path(scratch))
        for part in args.parts or PARTS:
            if part == "peers":
                peers.compare(site, args.engine, args.chart)
            else:
                ALONE[part](site)
