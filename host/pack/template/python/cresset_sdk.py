"""A thin layer over Cresset's contract: requests that survive a lost answer, and waits.

After a crash the host runs an action again, so draw random values from `secrets`, `uuid` or
`os.urandom`, which it replays. The `random` module is seeded once, at build time.
"""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from componentize_py_types import Err
from wit_world.imports import cloud, context
from wit_world.imports.types import Error, Outcome

RESENDS = 5
NOT_FOUND = 404


def failure(message: str, code: str = "failed") -> Exception:
    """Raise it to fail the action with this sentence."""
    error: Exception = Err(Error(code, message))
    return error


def fact(name: str) -> Any:
    """One of the facts that wit/imports.wit lists."""
    return json.loads(context.fact(name))


def physical_id() -> str:
    """The id of the resource's object, or the empty text if it has none."""
    return str(fact("physical-id") or "")


def outcome(attributes: dict[str, Any], reference: str | None = None) -> Outcome:
    return Outcome(reference, json.dumps(attributes))


def call(service: str, method: str, path: str, body: Any = None) -> Any:
    """Sends a request once, and gives the answer's JSON. A 404 fails with `not-found`."""
    content = None if body is None else json.dumps(body).encode()
    answer = cloud.send(cloud.Request(service, None, method, path, [], [], content))
    if not 200 <= answer.status < 300:
        words = answer.body[:500].decode(errors="replace")
        code = "not-found" if answer.status == NOT_FOUND else "failed"
        raise failure(f"{service} answered {answer.status} to {method} {path}: {words}", code)
    return json.loads(answer.body) if answer.body else None


def ensure(send: Callable[[], Any], look: Callable[[], Any]) -> Any:
    """Sends a write, again if its answer is lost and it has had no effect.

    `look` gives None while the effect is not there, and else what stands for the answer.
    """
    for attempt in range(RESENDS):
        try:
            return send()
        except Err as error:
            if error.value.code != "in-doubt":
                raise
        found = _await_landing(look, attempt)
        cloud.settle()
        if found is not None:
            return found
    return send()


def repeat(send: Callable[[], Any]) -> Any:
    """Sends a write that does no harm twice, until it is answered."""
    return ensure(send, lambda: None)


def _await_landing(look: Callable[[], Any], attempt: int) -> Any:
    while True:
        context.sleep(100 << min(attempt, 5))
        # Asked before the look, which could otherwise miss what lands at the last moment.
        may_land = fact("may-land")
        found = look()
        if found is not None or not may_land:
            return found
        attempt += 1


def _unless_gone(send: Callable[[], Any]) -> Any:
    try:
        return send()
    except Err as error:
        if error.value.code != "not-found":
            raise
        return None


@dataclass(frozen=True)
class Kind:
    """A collection, as `objects` in the manifest declares it under this name."""

    name: str
    service: str
    path: str
    envelope: str | None = None
    id_field: str = "id"

    def create(self, fields: Callable[[str], dict[str, Any]]) -> str:
        """Makes the resource's object exactly once. Its id becomes the physical id.

        `fields` is given a marker, which must go in a text field that lists show.
        """
        marker = cloud.marker(self.name)
        body = self._wrap(fields(marker))

        def post() -> str:
            return str(self._open(call(self.service, "POST", self.path, body))[self.id_field])

        made: str = ensure(post, lambda: cloud.find_marked(self.name, marker))
        context.set_physical_id(made)
        return made

    def get(self, object_id: str) -> Any:
        """The object, or None if it is gone."""
        if not object_id:
            return None
        return _unless_gone(lambda: self._open(self._call("GET", object_id)))

    def update(self, object_id: str, fields: dict[str, Any], method: str = "PUT") -> None:
        repeat(lambda: self._call(method, object_id, self._wrap(fields)))

    def wait(
        self, object_id: str, ready: Sequence[str], failed: Sequence[str], field: str = "status"
    ) -> Any:
        """Gives the object once its status is one of `ready`."""
        probe = {"kind": self.name, "id": object_id, "field": f"/{field}"}
        condition = {"in": {**probe, "values": [*ready, *failed]}}
        body = json.loads(cloud.wait(json.dumps(condition), None))[object_id]
        status = "gone" if body is None else body[field]
        if status not in ready:
            raise failure(f"the {self.name} {object_id} is {status}")
        return body

    def delete_owned(self) -> None:
        """Deletes the resource's objects of this kind, and waits until they are gone."""
        for owned in reversed(context.ledger()):
            if owned.kind == self.name:
                self._delete(owned.id)

    def _delete(self, object_id: str) -> None:
        repeat(lambda: _unless_gone(lambda: self._call("DELETE", object_id)))
        cloud.wait(json.dumps({"gone": {"kind": self.name, "id": object_id}}), None)
        context.release(self.name, object_id)

    def _call(self, method: str, object_id: str, body: Any = None) -> Any:
        return call(self.service, method, f"{self.path}/{quote(object_id, safe='')}", body)

    def _wrap(self, fields: dict[str, Any]) -> dict[str, Any]:
        return {self.envelope: fields} if self.envelope else fields

    def _open(self, body: Any) -> Any:
        return body[self.envelope] if self.envelope else body
