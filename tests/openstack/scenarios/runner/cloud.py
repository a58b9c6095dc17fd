"""HTTP to OpenStack as one user, and the kinds of object that scenarios make."""

import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable
from email.message import Message
from typing import Any, NamedTuple, TypeVar

Json = Any
T = TypeVar("T")

MICROVERSIONS = {"compute": "compute 2.79", "volumev3": "volume 3.50"}
PATH_PREFIXES = {"network": "/v2.0", "image": "/v2"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Kind(NamedTuple):
    service: str
    path: str
    listing: str = ""


# In an order that they can be deleted in. The key is the one that wraps a response.
KINDS = {
    "floatingip": Kind("network", "/floatingips"),
    "server": Kind("compute", "/servers", "/detail"),
    "server_group": Kind("compute", "/os-server-groups"),
    "keypair": Kind("compute", "/os-keypairs"),
    "image": Kind("image", "/images", "?limit=1000"),
    "backup": Kind("volumev3", "/backups", "/detail"),
    "snapshot": Kind("volumev3", "/snapshots", "/detail"),
    "volume": Kind("volumev3", "/volumes", "/detail"),
    "port": Kind("network", "/ports"),
    "router": Kind("network", "/routers"),
    "subnet": Kind("network", "/subnets"),
    "network": Kind("network", "/networks"),
    "security_group": Kind("network", "/security-groups"),
}


class Failure(Exception):
    """The scenario cannot go on."""


class HttpError(Failure):
    def __init__(self, request: urllib.request.Request, error: urllib.error.HTTPError) -> None:
        self.status = error.code
        text = error.read().decode(errors="replace")
        super().__init__(f"{request.method} {request.full_url}: {error.code} {text[:500]}")


def send(
    method: str, url: str, body: Json = None, headers: dict[str, str] | None = None
) -> tuple[Message, Json]:
    """Return the response's headers and its JSON, if it has any."""
    headers = {"Accept": "application/json", "Content-Type": "application/json", **(headers or {})}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        with DIRECT.open(request, timeout=120) as response:
            text = response.read()
            is_json = text and "json" in response.headers.get("Content-Type", "")
            return response.headers, json.loads(text) if is_json else None
    except urllib.error.HTTPError as error:
        raise HttpError(request, error) from None
    except OSError as error:
        raise Failure(f"{method} {url}: {error}") from None


def poll(condition: Callable[[], T], seconds: float, pause: float = 0.7) -> T | None:
    """Return the condition's first true value, or None when time runs out."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(pause)
    return value


def wait(what: str, condition: Callable[[], T], seconds: float = 240) -> T:
    if value := poll(condition, seconds):
        return value
    raise Failure(f"gave up after {seconds} s waiting for {what}")


def log_in() -> tuple[str, Json]:
    def need(name: str) -> str:
        if name not in os.environ:
            raise Failure(f"{name} is not set")
        return os.environ[name]

    def named(what: str) -> Json:
        domain = os.environ.get(f"OS_{what}_DOMAIN_NAME", "Default")
        name = need("OS_USERNAME" if what == "USER" else "OS_PROJECT_NAME")
        return {"name": name, "domain": {"name": domain}}

    user = {**named("USER"), "password": need("OS_PASSWORD")}
    auth = {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": named("PROJECT")},
    }
    keystone = need("OS_AUTH_URL").rstrip("/").removesuffix("/v3")
    headers, body = send("POST", keystone + "/v3/auth/tokens", {"auth": auth})
    return headers["X-Subject-Token"], body["token"]


class Cloud:
    def __init__(self, heat_url: str | None = None) -> None:
        self.token, grant = log_in()
        interface = os.environ.get("OS_INTERFACE", "public")
        region = os.environ.get("OS_REGION_NAME")
        self.urls = {
            service["type"]: endpoint["url"].rstrip("/") + PATH_PREFIXES.get(service["type"], "")
            for service in grant["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == interface and region in (None, endpoint["region_id"])
        }
        if heat_url:
            url = heat_url.replace("{project_id}", grant["project"]["id"])
            self.urls["orchestration"] = url.rstrip("/")

    def call(self, method: str, service: str, path: str, body: Json = None) -> Json:
        if service not in self.urls:
            raise Failure(f"the catalog has no {service} service")
        headers = {"X-Auth-Token": self.token}
        if service in MICROVERSIONS:
            headers["OpenStack-API-Version"] = MICROVERSIONS[service]
        return send(method, self.urls[service] + path, body, headers)[1]

    def get(self, service: str, path: str) -> Json:
        """Like call, but None for what does not exist."""
        try:
            return self.call("GET", service, path)
        except HttpError as error:
            if error.status == 404:
                return None
            raise

    def read(self, kind: str, id_: str) -> Json:
        body = self.get(KINDS[kind].service, f"{KINDS[kind].path}/{id_}")
        return body and body.get(kind, body)

    def list(self, kind: str, query: str = "") -> dict[str, Json]:
        """Return objects by id. A key pair's id is its name."""
        service, path, listing = KINDS[kind]
        items = self.call("GET", service, path + listing + query)[kind + "s"]
        if kind == "keypair":
            return {item["keypair"]["name"]: item["keypair"] for item in items}
        return {item["id"]: item for item in items}

    def inventory(self, kinds: Iterable[str] = KINDS) -> dict[str, tuple[str, Json]]:
        return {id_: (kind, item) for kind in kinds for id_, item in self.list(kind).items()}

    def remove(self, kind: str, id_: str) -> None:
        service, path, _ = KINDS[kind]
        if not self.read(kind, id_):
            return
        self.call("DELETE", service, f"{path}/{id_}")
        wait(f"{kind} {id_} to go", lambda: not self.read(kind, id_), 60)
