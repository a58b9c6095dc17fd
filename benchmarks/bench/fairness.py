"""One tenant's small stack, while other tenants load the same server. On the simulator."""

import json
import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import report, workloads
from .cloud import Session, as_user
from .cost import run, total
from .engines import Api, life
from .site import ROOT, Site

SPINNER, SPINNERS, LOAD_SECONDS = "Bench::Spinner", 8, 10


def _leb128(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _leb128(number >> 7)


def _install_spinner(site: Site, home: Path) -> None:
    """The tests' scriptable component, with a manifest added as a custom section."""
    of = {"name": SPINNER, "properties": {"script": {"type": "string"}}, "attributes": {"out": {}}}
    manifest = {"format": 1, "name": "spinner", "version": "1.0.0", "types": [of]}
    name = b"cresset-manifest"
    section = _leb128(len(name)) + name + json.dumps(manifest).encode()
    component = (ROOT / "tests/plugins/puppet.wasm").read_bytes()
    file = site.folder() / "spinner.wasm"
    file.write_bytes(component + b"\0" + _leb128(len(section)) + section)
    run([site.binary, "--home", home, "plugin", "install", file, "--dev", "--yes"], site.env())


def _sample(api: Api, seconds: float) -> list[float]:
    """The milliseconds of each life of a small stack."""
    times, end = [], time.monotonic() + seconds
    while time.monotonic() < end:
        times.append(total(life(api, workloads.chain(5))).seconds * 1000)
    return times


def _create_until(stop: threading.Event, api: Api) -> None:
    while not stop.is_set():
        api.create(workloads.wide(10_000))


def neighbours(site: Site) -> None:
    report.table(
        "A small stack's life beside busy tenants",
        *("Server", "Lives", "Median (ms)", "Ratio", "Slowest (ms)"),
    )
    home = site.folder()
    _install_spinner(site, home)
    with site.simulator() as (_, env), site.serve(env, home) as server:
        small, large, spinning = (
            Api(Session(as_user(env, user)), server.url) for user in ("demo", "alt", "admin")
        )
        life(small, workloads.chain(5))
        quiet = _sample(small, 2)

        spinner = workloads.resource(SPINNER, script=json.dumps({"create": [["spin"]]}))
        template = workloads.template({f"r{n}": spinner for n in range(SPINNERS)})
        body = {"stack_name": "spinning", "template": template}
        spinning.session.send("POST", spinning.stacks, body)
        with ThreadPoolExecutor(1) as pool:
            stop = threading.Event()
            load = pool.submit(_create_until, stop, large)
            busy = _sample(small, LOAD_SECONDS)
            stop.set()
            load.result()
        stacks = spinning.session.send("GET", f"{spinning.stacks}?name=spinning")["stacks"]
        if stacks[0]["stack_status"] != "CREATE_IN_PROGRESS":
            raise RuntimeError(f"the plugin did not keep spinning: {stacks[0]}")
    for name, times in [("quiet", quiet), ("busy", busy)]:
        middle = statistics.median(times)
        report.row(name, len(times), middle, middle / statistics.median(quiet), max(times))
