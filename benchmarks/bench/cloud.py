"""A small OpenStack client."""

import json
import urllib.error
import urllib.request
from typing import Any

from .cost import Environment

# Everything that is measured runs on loopback.
_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def send(
    method: str, url: str, body: Any = None, headers: Environment | None = None
) -> tuple[Any, Environment]:
    """The answer's JSON, or None if it is empty, and its headers."""
    data = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json", **(headers or {})}
    try:
        with _OPENER.open(urllib.request.Request(url, data, headers, method=method)) as answer:
            content = answer.read()
            return (
                json.loads(content) if content.startswith((b"{", b"[")) else None
            ), answer.headers
    except urllib.error.HTTPError as error:
        raise RuntimeError(f"{method} {url}: {error.code} {error.read()[:1000]!r}") from None


class Session:
    """A user who has logged in with the password in a set of OS_* variables."""

    def __init__(self, env: Environment) -> None:
        domain = {"name": "Default"}
        user = {"name": env["OS_USERNAME"], "password": env["OS_PASSWORD"], "domain": domain}
        auth = {
            "identity": {"methods": ["password"], "password": {"user": user}},
            "scope": {"project": {"name": env["OS_PROJECT_NAME"], "domain": domain}},
        }
        root = env["OS_AUTH_URL"].rstrip("/").removesuffix("/v3")
        body, headers = send("POST", f"{root}/v3/auth/tokens", {"auth": auth})
        self.token: str = headers["X-Subject-Token"]
        self.project_id: str = body["token"]["project"]["id"]
        self.catalog: dict[str, str] = {
            service["type"]: endpoint["url"].rstrip("/")
            for service in body["token"]["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == "public"
        }

    def send(self, method: str, url: str, body: Any = None, **headers: str) -> Any:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return send(method, url, body, {"X-Auth-Token": self.token, **named})[0]


def as_user(env: Environment, user: str, project: str | None = None) -> dict[str, str]:
    """The variables of another seeded account. All have the same password."""
    return {**env, "OS_USERNAME": user, "OS_PROJECT_NAME": project or user}
