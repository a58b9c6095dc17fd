"""The checks, one guest after the other."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from . import isolation
from .host import Host, Stack
from .server import Server
from .shell import Failure, expect, wait

COMMON = Path(__file__).resolve().parents[2] / "common.sh"
ENTER_LAB = """
source "$1"
{ use_lab; find_cresset; "$lab" guest; } >&2
eval "$("$lab" env alt)"
CRESSET=$CRESSET env -0
"""


def boot_script(host: Host) -> Iterator[str]:
    with Stack(host).created("boot-script.yaml") as stack:
        server = Server(stack.server_id(), host.scratch)
        expect("the stack", stack.final_status(), "CREATE_COMPLETE")
        signals = json.loads(stack.output("signals"))
        expect("the signals' ids", set(signals), {server.id, "surroundings"})
        expect("the file that cfn-init wrote", signals[server.id], "grüße")
        yield "a HEAT_CFNTOOLS script runs cfn-init, and ends a wait with cfn-signal"

        isolation.check(server, host.port, signals["surroundings"])
        yield "that guest can reach only the forwarded ports, and has tried nothing else"

        expect("Nova's console log", "Cloud-init" in server.nova("console", "log", "show"), True)
        before = server.process()
        server.nova("server", "rebuild", "--wait", "--image=debian")
        expect("the QEMU after a rebuild is new", server.process() not in (before, None), True)
        server.nova("server", "stop")
        wait("QEMU to end", lambda: not server.process())
        yield "Nova has its console; a rebuild replaces its QEMU, and a stop ends it"


def deployment(host: Host) -> Iterator[str]:
    with Stack(host).created("deployment.yaml", word="one") as stack:
        server = Server(stack.server_id(), host.scratch)
        expect("the stack", stack.final_status(), "CREATE_COMPLETE")
        wanted = {"history": "CREATE one\n", "stdout": f"{server.id}\n", "stderr": "", "status": 0}
        expect("the outputs", stack.output("step"), wanted)
        yield "a deployment runs at create, and returns its outputs"

        stack.begin_update(word="two", outage_of=host.url)
        server.until_it_says("step: waiting for the outage")
        expect("the deployment", stack.resource("step")["resource_status"], "UPDATE_IN_PROGRESS")
        host.kill()
        server.until_it_says("step: the host is down")
        host.start()
        expect("the stack", stack.final_status(), "UPDATE_COMPLETE")
        expect(
            "the outputs", stack.output("step"), wanted | {"history": "CREATE one\nUPDATE two\n"}
        )
        yield "it runs once at an update, during which the host is killed and started again"

        isolation.check(server, host.port, stack.output("surroundings"))
        yield "that guest can reach only the forwarded ports, and has tried nothing else"

        stack.delete()
        history = "step: CREATE one;UPDATE two;DELETE two;"
        expect(f"the console has {history!r}", history in server.console(), True)
        expect("QEMU after the delete", server.process(), None)
        yield "it runs at delete, and then the server's QEMU ends"


CHECKS = {"boot-script": boot_script, "deployment": deployment}


def enter_lab() -> None:
    """Have the lab, its guest and the binary ready, and log in as `alt`."""
    bash = ["bash", "-euo", "pipefail", "-c", ENTER_LAB, "bash", str(COMMON)]
    variables = os.fsdecode(subprocess.check_output(bash)).split("\0")[:-1]
    os.environ.clear()
    os.environ.update(variable.partition("=")[::2] for variable in variables)


def main() -> int:
    parser = argparse.ArgumentParser(description="Boot real guests against `cresset serve`.")
    parser.add_argument("check", nargs="?", choices=CHECKS, help="run only this one")
    chosen = parser.parse_args().check
    enter_lab()
    # It is beside the servers' disks, so that their logs can be linked.
    scratch = Path(os.environ["LAB_HOME"], "tmp", f"guest-check-{os.getpid()}")
    scratch.mkdir()
    began, passed, failed = time.monotonic(), 0, 0
    with Host(scratch).serving() as host:
        for name in [chosen] if chosen else CHECKS:
            try:
                for fact in CHECKS[name](host):
                    print(f"ok   {time.monotonic() - began:4.0f}s  {name}: {fact}", flush=True)
                    passed += 1
            except Failure as failure:
                print(f"FAILED {name}: {failure}", flush=True)
                failed += 1
    if failed:
        print(f"state and logs: {scratch}", file=sys.stderr)
    else:
        shutil.rmtree(scratch)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0
