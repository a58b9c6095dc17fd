"""Send the same requests to two clouds as the user `alt`, and compare their answers."""

import argparse
import traceback
from collections.abc import Callable

from . import alarms, balancers, compute, dns, identity, keys, network, shares, storage, transports
from .client import Answer, Client
from .compare import differences

Probe = Callable[[Client], None]

MODULES = (identity, network, storage, compute, transports, balancers, alarms, keys, shares, dns)
PROBES: dict[str, Probe] = {probe.__name__: probe for module in MODULES for probe in module.PROBES}


def answers(probe: Probe, cloud: list[str]) -> list[Answer]:
    client = Client(*cloud)
    try:
        probe(client)
    finally:
        client.clean_up()
    return client.answers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    for option in ("--real", "--simulated"):
        parser.add_argument(option, nargs=2, required=True, metavar=("AUTH_URL", "PASSWORD"))
    parser.add_argument("names", nargs="*", metavar="PROBE", help=", ".join(PROBES))
    options = parser.parse_args()
    if unknown := set(options.names) - PROBES.keys():
        parser.error(f"no such probe: {', '.join(sorted(unknown))}")
    compared = failed = 0
    for name in options.names or PROBES:
        print(name, flush=True)
        try:
            simulated = answers(PROBES[name], options.simulated)
            pairs = list(zip(answers(PROBES[name], options.real), simulated, strict=True))
        except Exception:  # either cloud may answer anything
            traceback.print_exc()
            failed += 1
            continue
        compared += len(pairs)
        for real, imitation in pairs:
            if lines := list(differences(real, imitation)):
                print("\n      ".join([f"  {real.request}", *lines]), flush=True)
                failed += 1
    print(f"{compared} answers compared, {failed} failed")
    return 1 if failed else 0
