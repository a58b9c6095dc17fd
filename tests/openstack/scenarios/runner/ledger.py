"""The cloud objects that one scenario has made, and labels that stand for their ids.

`<web#2>` is the second object that the resource `web` has had. `<web#2 port 1>` is a
port of that server which is no resource of its own, whoever created it.
"""

import collections
import json
import re
from collections.abc import Iterable

from . import facts
from .cloud import KINDS, Cloud, Json
from .scenario import map_text

GIVEN = {
    "image": ("cirros", "fedora"),
    "network": ("private", "public"),
    "subnet": ("private-subnet",),
    "security_group": ("default",),
}
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
HEX_ID = re.compile(r"\b[0-9a-f]{32}\b")  # Keystone's
IPV4 = re.compile(r"\b\d{1,3}(?:\.\d{1,3}){3}\b")
MAC = re.compile(r"\b[0-9a-f]{2}(?::[0-9a-f]{2}){5}\b")
URL = re.compile(r"https?://\S+")


def given_objects(cloud: Cloud) -> dict[str, str]:
    """Return the ids, by name, of what the cloud must hold before any scenario runs."""
    return {
        item["name"]: id_
        for kind, names in GIVEN.items()
        for id_, item in cloud.list(kind).items()
        if item["name"] in names
    }


class Ledger:
    def __init__(self, cloud: Cloud, run: str, written: set[str], given: dict[str, str]) -> None:
        self.cloud = cloud
        self.run = run
        self.written = written
        self.labels = {id_: name for name, id_ in given.items()}
        self.given = frozenset(given.values())
        self.made: set[str] = set()
        self.live: dict[str, str] = {}  # id -> kind
        self.addresses: dict[str, str] = {}
        self.generated_names: set[str] = set()
        self.part_ids: set[str] = set()
        self.part_counts: collections.Counter[tuple[str, str]] = collections.Counter()

    def add(self, kind: str | None, id_: str, label: str) -> None:
        """A kind of None is for an id that names nothing in the cloud."""
        self.labels.setdefault(id_, label)
        # A stack may borrow a given object. All that refers to it is not the scenario's.
        if kind and id_ not in self.made and id_ not in self.given:
            self.made.add(id_)
            self.live[id_] = kind

    def add_part(self, kind: str, id_: str, owner: str) -> None:
        if id_ not in self.labels:
            self.part_ids.add(id_)
            self.part_counts[owner, kind] += 1
            self.add(kind, id_, f"{self.labels[owner]} {kind} {self.part_counts[owner, kind]}")

    def add_address(self, address: str, owner: str) -> None:
        if address not in self.written:
            self.addresses[address] = f"<address of {self.labels[owner]}>"

    def discover(self, kinds: Iterable[str]) -> None:
        """Take in objects that carry this run's name or point at something it made."""
        for id_, (kind, item) in self.cloud.inventory(kinds).items():
            text = json.dumps(item)
            is_ours = self.run in text or not self.made.isdisjoint(UUID.findall(text))
            owner = item.get("instance_uuid") or item.get("volume_id")
            if owner in self.made:
                self.add_part(kind, id_, owner)
            elif is_ours and id_ not in self.labels:
                self.add(kind, id_, f"stray {kind}")

    def read(self) -> list[tuple[str, Json]]:
        """Return (label, facts) for every object that still exists."""
        found: dict[str, Json] = {}
        while unread := [id_ for id_ in self.live if id_ not in found]:
            for id_ in unread:  # reading a server adds its ports and volumes
                kind = self.live[id_]
                if item := self.cloud.read(kind, id_):
                    if item.get("name") and not self.chosen(item["name"]):
                        self.generated_names.add(item["name"])
                    found[id_] = facts.describe(self, kind, item)
                else:
                    del self.live[id_]
        return [(self.labels[id_], self.normalise(value)) for id_, value in found.items()]

    def at_rest(self) -> bool:
        """Whether the cloud has finished working on these objects."""
        for id_, kind in self.live.items():
            if kind in ("server", "volume", "snapshot", "backup", "share", "loadbalancer", "zone"):
                item = self.cloud.read(kind, id_) or {}
                status = item.get("status") or item.get("provisioning_status", "")
                if status.startswith("PENDING"):
                    return False
                if item.get("OS-EXT-STS:task_state") or status.endswith(("ing", "reserved")):
                    return False
        return True

    def remove_all(self) -> None:
        for id_, kind in sorted(self.live.items(), key=lambda entry: list(KINDS).index(entry[1])):
            self.cloud.remove(kind, id_)

    def chosen(self, name: str, else_: str | None = None) -> str | None:
        """Scenarios start every name that they choose with the run's name."""
        return name if name.startswith(self.run + "-") else else_

    def written_items(self, mapping: dict[str, str]) -> dict[str, str]:
        return {key: mapping[key] for key in sorted(mapping) if key in self.written}

    def ordered(self, texts: Iterable[str]) -> list[str]:
        return sorted(self.replace_ids(text) for text in texts)

    def replace_ids(self, text: str) -> str:
        text = HEX_ID.sub(
            lambda it: f"<{self.labels[it[0]]}>" if it[0] in self.live else it[0], text
        )
        return UUID.sub(lambda match: f"<{self.labels.get(match[0], 'id')}>", text)

    def normalise(self, value: Json) -> Json:
        def change(text: str) -> str:
            text = URL.sub("<url>", text)
            for name in sorted(self.generated_names - self.written, key=len, reverse=True):
                text = text.replace(name, "<generated name>")
            text = IPV4.sub(lambda match: self.addresses.get(match[0], match[0]), text)
            return MAC.sub("<mac>", self.replace_ids(text)).replace(self.run, "$(run)")

        return map_text(change, value)
