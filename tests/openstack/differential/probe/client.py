"""A client that records what it is answered, and deletes what it has made."""

import json
import secrets
import time
import urllib.error
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from email.message import Message
from typing import Any

Json = Any

USER = "alt"
NOBODY = "00000000-0000-4000-8000-000000000000"
ROOTS = {"network": "/v2.0", "key-manager": "/v1"}
ROOTS |= dict.fromkeys(("image", "messaging", "load-balancer", "alarming", "dns"), "/v2")
MICROVERSIONED = {"compute": "compute", "volumev3": "volume"}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


@dataclass
class Answer:
    request: str
    status: int
    headers: Message
    body: Json


class Client:
    def __init__(self, auth_url: str, password: str) -> None:
        self.password = password
        self.name = "probe-" + secrets.token_hex(4)
        self.answers: list[Answer] = []
        self.made: list[str] = []
        self.urls = {"identity": auth_url}
        self.headers = {"Client-ID": NOBODY, "Accept": "application/json"}
        answer = self.send("POST identity /auth/tokens", self.login(password))
        token = answer.body["token"]
        self.token = self.headers["X-Auth-Token"] = answer.headers["X-Subject-Token"]
        self.user, self.project = token["user"]["id"], token["project"]["id"]
        for service in token["catalog"]:
            url = service["endpoints"][0]["url"].rstrip("/")
            self.urls[service["type"]] = url + ROOTS.get(service["type"], "")

    @staticmethod
    def login(password: str, user: str = USER, scope: Json = None) -> Json:
        named = {"name": user, "domain": {"name": "Default"}}
        identity = {"methods": ["password"], "password": {"user": {**named, "password": password}}}
        return {"auth": {"identity": identity, "scope": scope or {"project": named}}}

    def send(self, line: str, body: Json = None, headers: dict[str, str] | None = None) -> Answer:
        """`line` is `METHOD SERVICE PATH [MICROVERSION]`. An empty header is left out."""
        method, service, path, *version = line.split(" ")
        sent = {"Content-Type": "application/json", **self.headers, **(headers or {})}
        if service == "sharev2":
            sent["X-OpenStack-Manila-API-Version"] = version[0] if version else "2.13"
        elif version:
            sent["OpenStack-API-Version"] = f"{MICROVERSIONED[service]} {version[0]}"
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        sent = {name: value for name, value in sent.items() if value}
        request = urllib.request.Request(self.urls[service] + path, data, sent, method=method)
        try:
            response = DIRECT.open(request, timeout=120)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            text = response.read()
        is_json = text and "json" in response.headers.get("Content-Type", "")
        what = f"{line} {json.dumps(body, default=repr)[:200] if body else ''}"
        return Answer(
            what, response.status, response.headers, json.loads(text) if is_json else None
        )

    def call(self, line: str, body: Json = None, headers: dict[str, str] | None = None) -> Json:
        """Sends a request whose answer is compared."""
        self.answers.append(self.send(line, body, headers))
        return self.answers[-1].body

    def post(self, line: str, wrapper: str, fields: Json, **outer: Json) -> str:
        """Tries to make an object, and returns its id."""
        body = self.call(f"POST {line}", {wrapper: fields, **outer})
        if self.answers[-1].status >= 300:
            return NOBODY
        id_ = str(body[wrapper].get("id") or body[wrapper]["name"])
        service, path = line.split(" ")[:2]
        self.made.append(f"{service} {path}/{id_}")
        return id_

    def post_bare(self, line: str, fields: Json, id_field: str = "id") -> str:
        """The same where bodies have no wrapper. The id may be the end of a URL."""
        body = self.call(f"POST {line}", fields)
        if self.answers[-1].status >= 300:
            return NOBODY
        id_ = str(body[id_field]).rsplit("/", 1)[-1]
        self.made.append(f"{line}/{id_}")
        return id_

    def find(self, service: str, plural: str, name: str) -> str:
        return str(self.send(f"GET {service} /{plural}?name={name}").body[plural][0]["id"])

    def wait(self, what: str, condition: Callable[[], bool]) -> None:
        deadline = time.monotonic() + 180
        while not condition():
            if time.monotonic() > deadline:
                raise TimeoutError(f"gave up waiting for {what}")
            time.sleep(0.5)

    def reach(self, where: str, status: str) -> None:
        """Waits until the object at `SERVICE PATH` has this status, and no task."""

        def is_there() -> bool:
            body = self.send(f"GET {where}").body
            item = body if "status" in body else next(iter(body.values()))
            found = item.get("status") or item.get("provisioning_status")
            return found == status and not item.get("OS-EXT-STS:task_state")

        self.wait(f"{where} to be {status}", is_there)

    def gone(self, where: str) -> None:
        self.wait(f"{where} to go", lambda: self.send(f"GET {where}").status == 404)

    def clean_up(self) -> None:
        while self.made:
            where = self.made.pop()
            if self.send(f"DELETE {where}").status < 300:
                self.gone(where)
