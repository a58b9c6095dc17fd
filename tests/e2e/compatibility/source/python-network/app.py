"""Example::Python::ScratchNetwork, written against the contract with no SDK.

It takes randomness and the time from the standard library. They come from the host
through WASI, so after a crash `create` draws the same name and time again.
"""

import json
import uuid
from datetime import UTC, datetime, timedelta

from componentize_py_types import Err
from wit_world import exports
from wit_world.imports import cloud, context
from wit_world.imports.types import Error, Outcome

ATTEMPTS = 5


def post(fields: dict[str, str]) -> str | None:
    """Asks Neutron for a network. Gives its id, or None if the answer was lost."""
    body = json.dumps({"network": fields}).encode()
    try:
        response = cloud.send(cloud.Request("network", None, "POST", "/networks", [], [], body))
    except Err as failure:
        if failure.value.code == "in-doubt":
            return None
        raise
    if response.status != 201:
        words = response.body[:500].decode(errors="replace")
        raise Err(Error("failed", f"Neutron answered {response.status}: {words}"))
    return str(json.loads(response.body)["network"]["id"])


def create_once(fields: dict[str, str], marker: str) -> str:
    """Makes one network, however many answers are lost."""
    for _ in range(ATTEMPTS):
        network = post(fields)
        if network is None:
            network = cloud.find_marked("network", marker)
            cloud.settle()
        if network is not None:
            return network
    raise Err(Error("failed", f"Neutron did not answer in {ATTEMPTS} attempts"))


class Lifecycle(exports.Lifecycle):
    def create(self, type_name: str, properties: str) -> Outcome:
        name = f"scratch-{uuid.uuid4().hex[:12]}"
        lifetime = timedelta(hours=json.loads(properties)["hours"])
        expires = (datetime.now(UTC) + lifetime).isoformat(timespec="milliseconds")

        marker = cloud.marker("network")
        fields = {"name": name, "description": f"expires {expires} {marker}"}
        context.set_physical_id(create_once(fields, marker))
        return Outcome(None, json.dumps({"name": name, "expires": expires}))

    def delete(self, type_name: str, properties: str) -> None:
        """The network is in the ledger, and the host deletes what is left there."""
