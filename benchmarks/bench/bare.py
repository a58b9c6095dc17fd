"""The floor for `app`: the calls that it needs, from a client that records and checks nothing."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from .cloud import Session
from .cost import Cost
from .workloads import CIDR, FLAVOR, IMAGE, Workload

POLL_SECONDS = 0.5


class Collection:
    """Polls with one list call for everyone who is waiting."""

    def __init__(self, fetch: Callable[[], list[Any]]) -> None:
        self.fetch, self.lock = fetch, threading.Lock()
        self.fetched_at, self.statuses = 0.0, dict[str, str]()

    def wait(self, object_id: str, status: str | None) -> None:
        """Waits for an object to have a status, or with None to be gone."""
        while True:
            asked_at = time.monotonic()
            time.sleep(POLL_SECONDS)
            with self.lock:
                if self.fetched_at < asked_at:
                    self.fetched_at = time.monotonic()
                    self.statuses = {found["id"]: found["status"] for found in self.fetch()}
                seen = self.statuses.get(object_id)
            if seen == status:
                return
            if seen and seen.lower().startswith("error"):
                raise RuntimeError(f"{object_id} is {seen}")


def _timed(work: Callable[[], None]) -> Cost:
    started, cpu = time.perf_counter(), time.process_time()
    work()
    return Cost(time.perf_counter() - started, time.process_time() - cpu, 0)


class Bare:
    def __init__(self, session: Session, count: int) -> None:
        self.session, self.count = session, count
        self.servers = Collection(lambda: self._nova("GET", "/servers/detail")["servers"])
        self.volumes = Collection(lambda: self._cinder("GET", "/volumes/detail")["volumes"])
        self.network = ""
        self.members: list[tuple[str, str, str]] = []

    def _nova(self, method: str, path: str, body: Any = None) -> Any:
        url = self.session.catalog["compute"] + path
        return self.session.send(method, url, body, OpenStack_API_Version="compute 2.79")

    def _cinder(self, method: str, path: str, body: Any = None) -> Any:
        return self.session.send(method, self.session.catalog["volumev3"] + path, body)

    def _neutron(self, method: str, path: str, body: Any = None) -> Any:
        return self.session.send(method, f"{self.session.catalog['network']}/v2.0{path}", body)

    def create(self, workload: Workload) -> Cost:
        return _timed(self._create)

    def update(self, workload: Workload) -> Cost:
        """An update that changes nothing needs no call."""
        return Cost(0, 0, 0)

    def delete(self) -> Cost:
        return _timed(self._delete)

    def _create(self) -> None:
        with ThreadPoolExecutor(2 * self.count) as pool:
            volumes = [pool.submit(self._make_volume) for _ in range(self.count)]
            images = f"{self.session.catalog['image']}/v2/images?name={IMAGE}"
            image = self.session.send("GET", images)["images"][0]["id"]
            flavors = self._nova("GET", "/flavors")["flavors"]
            flavor = next(found["id"] for found in flavors if found["name"] == FLAVOR)
            self.network = self._neutron("POST", "/networks", {"network": {}})["network"]["id"]
            subnet = {"network_id": self.network, "cidr": CIDR, "ip_version": 4}
            self._neutron("POST", "/subnets", {"subnet": subnet})
            made = pool.map(lambda it: self._make_member(image, flavor, it.result), volumes)
            self.members = list(made)

    def _make_volume(self) -> str:
        volume: str = self._cinder("POST", "/volumes", {"volume": {"size": 1}})["volume"]["id"]
        self.volumes.wait(volume, "available")
        return volume

    def _make_member(
        self, image: str, flavor: str, get_volume: Callable[[], str]
    ) -> tuple[str, str, str]:
        port = self._neutron("POST", "/ports", {"port": {"network_id": self.network}})["port"]["id"]
        body = {
            "name": "bare",
            "imageRef": image,
            "flavorRef": flavor,
            "networks": [{"port": port}],
        }
        server = self._nova("POST", "/servers", {"server": body})["server"]["id"]
        self.servers.wait(server, "ACTIVE")
        volume = get_volume()
        attachment = {"volumeAttachment": {"volumeId": volume}}
        self._nova("POST", f"/servers/{server}/os-volume_attachments", attachment)
        self.volumes.wait(volume, "in-use")
        return port, server, volume

    def _delete(self) -> None:
        with ThreadPoolExecutor(self.count) as pool:
            list(pool.map(lambda member: self._delete_member(*member), self.members))
        self._neutron("DELETE", f"/networks/{self.network}")

    def _delete_member(self, port: str, server: str, volume: str) -> None:
        self._nova("DELETE", f"/servers/{server}/os-volume_attachments/{volume}")
        self.volumes.wait(volume, "available")
        self._cinder("DELETE", f"/volumes/{volume}")
        self._nova("DELETE", f"/servers/{server}")
        self.servers.wait(server, None)
        self._neutron("DELETE", f"/ports/{port}")
        self.volumes.wait(volume, None)
