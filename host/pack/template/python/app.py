"""{{type}}: a resource type for Cresset. manifest.yaml has its schema and its rights."""

import json

from cresset_sdk import Kind, outcome, physical_id
from wit_world import exports
from wit_world.imports.types import Outcome

WIDGET = Kind("widget", service="example", path="/widgets")
UPDATED = ("name", "size")


def ready() -> Outcome:
    widget = WIDGET.wait(physical_id(), ready=["ACTIVE"], failed=["ERROR"])
    return outcome({"name": widget["name"]})


class Lifecycle(exports.Lifecycle):
    def create(self, type_name: str, properties: str) -> Outcome:
        # If the answer is lost, the host finds the widget by the marker.
        WIDGET.create(lambda marker: {**json.loads(properties), "comment": marker})
        return ready()

    def delete(self, type_name: str, properties: str) -> None:
        WIDGET.delete_owned()


class Update(exports.Update):
    def update(self, type_name: str, old: str, new: str) -> Outcome:
        wanted = json.loads(new)
        WIDGET.update(physical_id(), {name: wanted[name] for name in UPDATED})
        return ready()


class Observe(exports.Observe):
    def observe(self, type_name: str, properties: str) -> str:
        widget = WIDGET.get(physical_id())
        if widget is None:
            return json.dumps(None)
        problem = "the widget is broken" if widget["status"] == "ERROR" else None
        live = {name: widget[name] for name in UPDATED}
        return json.dumps({"properties": live, "problem": problem})
