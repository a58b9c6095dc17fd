"""Throughput on the embedded store and on PostgreSQL. On the simulator."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

from . import report, workloads
from .cloud import Session
from .engines import Api, life
from .footprint import NO_RATE_LIMIT
from .site import Site

STACKS, RESOURCES, CLIENTS = 300, 20, 12


@contextmanager
def _postgres() -> Iterator[str]:
    """A fresh server with its default settings. Gives its URL."""
    # Debian keeps the programs off the PATH, and they refuse to run as root.
    folders = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    path = os.pathsep.join([*folders, os.environ["PATH"]])
    user = "nobody" if os.geteuid() == 0 else None
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    # /tmp may be memory, where a sync is free.
    with tempfile.TemporaryDirectory(dir="/var/tmp") as data:

        def call(program: str, *args: str) -> None:
            command = [shutil.which(program, path=path) or program, "-D", data, *args]
            subprocess.run(command, user=user, cwd=data, stdout=subprocess.DEVNULL, check=True)

        if user:
            shutil.chown(data, user)
        call("initdb", "--no-sync", "--auth=trust", "--no-locale", "-U", "cresset")
        call("pg_ctl", "-l", f"{data}/log", "-o", f"-h 127.0.0.1 -p {port} -k {data}", "start")
        try:
            yield f"postgres://cresset@127.0.0.1:{port}/postgres"
        finally:
            call("pg_ctl", "stop")


def _measure(site: Site, name: str, hosts: int, config: str) -> None:
    home = site.folder()
    (home / "config.toml").write_text(NO_RATE_LIMIT + config)
    with site.simulator() as (_, env), ExitStack() as running:
        urls = [running.enter_context(site.serve(env, home)).url for _ in range(hosts)]
        session, workload = Session(env), workloads.wide(RESOURCES)
        for url in urls:
            life(Api(session, url), workload)
        apis = [Api(session, urls[n % hosts]) for n in range(STACKS)]
        started = time.perf_counter()
        with ThreadPoolExecutor(CLIENTS) as pool:
            list(pool.map(lambda api: life(api, workload), apis))
        seconds = time.perf_counter() - started
    report.row(name, hosts, seconds, STACKS / seconds)


def throughput(site: Site) -> None:
    report.table(
        f"The lives of {STACKS} stacks of {RESOURCES} values, {CLIENTS} at a time",
        *("Store", "Hosts", "Time (s)", "Lives a second"),
    )
    _measure(site, "sled", 1, "")
    for hosts in (1, 3):
        with _postgres() as url:
            _measure(site, "PostgreSQL", hosts, f'[store]\nurl = "{url}"\n')
