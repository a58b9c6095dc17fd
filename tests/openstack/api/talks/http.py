"""A user of the API. It follows no redirect and takes any status."""

import http.client
import json
import os
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

Json = Any


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: Json


def send(method: str, url: str, body: Json = None, token: str | None = None) -> Answer:
    """A body of bytes goes as it is. An answer that is not JSON has no body."""
    parts = urlsplit(url)
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    headers |= {"X-Auth-Token": token} if token else {}
    data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    connection = http.client.HTTPConnection(parts.netloc, timeout=300)
    try:
        connection.request(method, url.removeprefix(f"http://{parts.netloc}"), data, headers)
        response = connection.getresponse()
        text = response.read()
    finally:
        connection.close()
    is_json = text and response.headers.get_content_type() == "application/json"
    return Answer(response.status, response.headers, json.loads(text) if is_json else None)


class User:
    """The user and the project of one name, in the cloud that the OS_* variables give."""

    def __init__(self, name: str, root: str | None) -> None:
        named = {"name": name, "domain": {"name": "Default"}}
        password = {"user": named | {"password": os.environ["OS_PASSWORD"]}}
        identity = {"methods": ["password"], "password": password}
        auth = {"auth": {"identity": identity, "scope": {"project": named}}}
        answer = send("POST", os.environ["OS_AUTH_URL"] + "/auth/tokens", auth)
        facts = answer.body["token"]
        self.name = name
        self.token: str = answer.headers["X-Subject-Token"]
        self.project: str = facts["project"]["id"]
        self.listed_root = _listed_root(facts["catalog"])
        self.root = root or self.listed_root
        self.base = f"{self.root}/v1/{self.project}"

    def send(self, method: str, path: str, body: Json = None) -> Answer:
        """`path` is a whole URL, or starts below /v1/PROJECT."""
        return send(method, path if "://" in path[:8] else self.base + path, body, self.token)


def _listed_root(catalog: Json) -> str:
    [service] = [service for service in catalog if service["type"] == "orchestration"]
    url: str = service["endpoints"][0]["url"]
    return url.split("/v1/")[0]
