"""Commands, waiting and failing."""

import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

Json = Any
T = TypeVar("T")

PATIENCE_MINUTES = 10


class Failure(Exception):
    """A check has not held."""


def expect(what: str, found: Json, wanted: Json) -> None:
    if found != wanted:
        raise Failure(f"{what}: expected {wanted!r}, found {found!r}")


def wait(what: str, condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_MINUTES * 60
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.5)
    return value


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        raise Failure(f"{command[0]} failed: {done.stderr.strip() or done.stdout.strip()}")
    return done.stdout
