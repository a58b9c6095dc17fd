"""One stack, seen through Heat's REST API."""

import time
from collections.abc import Iterator
from typing import NamedTuple

from .cloud import Cloud, Json, poll, wait

NamePath = tuple[str, ...]


class Resource(NamedTuple):
    type: str
    status: str
    id: str
    url: str  # relative to the API's base


def busy(status: str) -> bool:
    return status.endswith("_IN_PROGRESS")


class Stack:
    def __init__(self, cloud: Cloud, name: str) -> None:
        self.cloud = cloud
        self.name = name
        self.id = ""

    @property
    def url(self) -> str:
        return f"/stacks/{self.name}/{self.id}"

    def call(self, method: str, path: str = "", body: Json = None) -> Json:
        return self.cloud.call(method, "orchestration", self.url + path, body)

    def create(self, body: Json) -> None:
        body = {"stack_name": self.name, **body}
        self.id = self.cloud.call("POST", "orchestration", "/stacks", body)["stack"]["id"]

    def show(self, outputs: bool = False) -> Json:
        """A stack that is deleted, unknown or never made has the status GONE."""
        query = f"?resolve_outputs={str(outputs).lower()}"
        body: Json = self.id and self.cloud.get("orchestration", self.url + query)
        if not body or body["stack"]["stack_status"] == "DELETE_COMPLETE":
            return {"stack_status": "GONE"}
        return body["stack"]

    def status(self) -> str:
        return str(self.show()["stack_status"])

    def outputs(self) -> dict[str, Json]:
        return {
            item["output_key"]: "<error>" if item.get("output_error") else item["output_value"]
            for item in self.show(outputs=True).get("outputs") or []
        }

    def resources(self) -> dict[NamePath, Resource]:
        """Return resources at every depth, by their path of names."""
        body: Json = self.id and self.cloud.get(
            "orchestration", self.url + "/resources?nested_depth=5"
        )
        by_stack: dict[str, list[tuple[str, Json]]] = {}
        for item in body["resources"] if body else []:
            link = next(link["href"] for link in item["links"] if link["rel"] == "stack")
            name, id_ = link.split("/")[-2:]
            by_stack.setdefault(id_, []).append((f"/stacks/{name}/{id_}", item))

        def walk(stack_id: str, parent: NamePath) -> Iterator[tuple[NamePath, Resource]]:
            for url, item in by_stack.pop(stack_id, []):
                name, id_ = item["resource_name"], item["physical_resource_id"] or ""
                path, url = (*parent, name), f"{url}/resources/{name}"
                yield path, Resource(item["resource_type"], item["resource_status"], id_, url)
                yield from walk(id_, path)

        return dict(sorted(walk(self.id, ())))

    def finish(self, *actions: str, rollback: bool = False) -> None:
        """Wait for one of the actions to end, or for any action if none is named."""

        def ended() -> str:
            status = self.status()
            started = status == "GONE" or status.startswith(actions or "")
            return status if started and not busy(status) else ""

        status = wait(f"the stack's {'/'.join(actions) or 'action'} to end", ended)
        if not status.endswith("_FAILED"):
            return
        # Heat says FAILED before it starts a rollback, and while resources still work.
        if rollback and poll(lambda: self.status() != status, 10):
            self.finish()
        self.come_to_rest()

    def come_to_rest(self, quiet_seconds: float = 2) -> None:
        def at_rest() -> bool:
            before = self.resources()
            if any(busy(resource.status) for resource in before.values()):
                return False
            time.sleep(quiet_seconds)
            return self.resources() == before

        wait("the stack's resources to come to rest", at_rest)
