"""The `cresset` binary, and plain HTTP to this machine."""

import json
import os
import subprocess
import time
import urllib.request
from collections.abc import Callable
from email.message import Message
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

Json = Any
T = TypeVar("T")

PATIENCE_SECONDS = 600
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Failure(Exception):
    """A check has not held."""


def wait(what: str, condition: Callable[[], T | None]) -> T:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.3)
    return value


def loopback(url: str) -> str:
    if urlsplit(url).hostname != "127.0.0.1":
        raise Failure(f"not on this machine: {url[:60]}")
    return url


def send(method: str, url: str, body: Json = None, token: str = "") -> tuple[Message, Json]:
    headers = {"Content-Type": "application/json"} | ({"X-Auth-Token": token} if token else {})
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(loopback(url), data, headers, method=method)
    with DIRECT.open(request, timeout=PATIENCE_SECONDS) as response:
        text = response.read()
        is_json = text and "json" in response.headers.get("Content-Type", "")
        return response.headers, json.loads(text) if is_json else None


class Session:
    """A user who has logged in to a Keystone, or to something that answers as one."""

    def __init__(self, auth_url: str, user: Json, project: Json) -> None:
        identity = {"methods": ["password"], "password": {"user": user}}
        auth = {"identity": identity, "scope": {"project": project}}
        url = auth_url.rstrip("/").removesuffix("/v3") + "/v3/auth/tokens"
        headers, body = send("POST", url, {"auth": auth})
        self.token: str = headers["X-Subject-Token"]
        self.urls: dict[str, str] = {
            service["type"]: endpoint["url"].rstrip("/")
            for service in body["token"]["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }

    @classmethod
    def of(cls, variables: dict[str, str]) -> "Session":
        """The session that `OS_*` variables describe."""
        domain = {"domain": {"name": "Default"}}
        user = {"name": variables["OS_USERNAME"], "password": variables["OS_PASSWORD"]}
        project = {"name": variables["OS_PROJECT_NAME"]}
        return cls(variables["OS_AUTH_URL"], user | domain, project | domain)

    def call(self, method: str, service: str, path: str, body: Json = None) -> Json:
        return send(method, self.urls[service] + path, body, self.token)[1]


class Cresset:
    def __init__(self, *options: str | Path, login: dict[str, str] | None = None) -> None:
        self.command = [os.environ["CRESSET"], "-f", "json", *map(str, options)]
        self.variables = os.environ | (login or {})

    def run(self, *words: str | Path) -> Json:
        command = [*self.command, *map(str, words)]
        done = subprocess.run(
            command, env=self.variables, capture_output=True, text=True, check=False
        )
        if done.returncode:
            raise Failure(done.stderr.strip() or done.stdout.strip())
        return json.loads(done.stdout or "null")

    def resources(self, stack: str) -> list[Json]:
        """Those of its nested stacks too."""
        return list(self.run("stack", "resource", "list", stack, "--nested-depth", "10"))
