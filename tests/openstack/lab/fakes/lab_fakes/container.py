"""A Zun driver that runs nothing. A container's ports and volumes are real."""

from typing import Any

from zun import objects
from zun.common import consts, utils
from zun.container import driver
from zun.network.neutron import NeutronAPI
from zun.volume.cinder_api import CinderAPI

CPUS = 10_000
MEMORY_MIB = 40_000_000


def _nothing(*_arguments: Any, **_options: Any) -> None:
    pass


def _becomes(status: str) -> Any:
    def action(_driver: Any, _context: Any, container: Any, *_arguments: Any) -> Any:
        container.status = status
        container.status_reason = None
        return container

    return action


class Driver(driver.BaseDriver, driver.ContainerDriver, driver.CapsuleDriver):
    capabilities: dict[str, bool] = {}

    start = reboot = unpause = _becomes(consts.RUNNING)
    stop = kill = _becomes(consts.STOPPED)
    pause = _becomes(consts.PAUSED)
    update = update_containers_states = _nothing

    def get_host_numa_topology(self) -> Any:
        return objects.NUMATopology(nodes=[])

    def get_pci_resources(self) -> str:
        return "[]"

    def get_host_mem(self) -> tuple[int, int, int, int]:
        """Total, free, available and used, in KiB."""
        return MEMORY_MIB * 1024, MEMORY_MIB * 1024, MEMORY_MIB * 1024, 0

    def get_available_resources(self) -> Any:
        host = {"cpus": CPUS, "os_type": "linux", "labels": {}, "runtimes": ["runc"]}
        return {**super().get_available_resources(), **host}

    def update_provider_tree(self, provider_tree: Any, nodename: str) -> None:
        totals = {"VCPU": CPUS, "MEMORY_MB": MEMORY_MIB, "DISK_GB": 1_000_000}
        provider_tree.update_inventory(nodename, {kind: {"total": n} for kind, n in totals.items()})

    def get_cpu_allocation_ratio(self) -> float:
        return 1.0

    get_ram_allocation_ratio = get_cpu_allocation_ratio

    def search_image(self, context: Any, repo: str, *_arguments: Any) -> Any:
        """Every image exists."""
        return [{"name": repo}]

    def pull_image(self, context: Any, repo: str, *_arguments: Any, **_options: Any) -> Any:
        return {"image": repo, "path": None, "driver": "docker"}, True

    def create(self, context: Any, container: Any, image: Any, networks: Any, volumes: Any) -> Any:
        container.container_id = container.uuid.replace("-", "") * 2
        container.addresses = {}
        for network in networks:
            self.network_attach(context, container, network)
        container.status = consts.CREATED
        container.save(context)
        return container

    def delete(self, context: Any, container: Any, force: bool) -> None:
        for network in dict(container.addresses or {}):
            self.network_detach(context, container, network)

    def show(self, context: Any, container: Any) -> Any:
        return container

    def list(self, context: Any) -> Any:
        return objects.Container.list(context), []

    def network_attach(self, context: Any, container: Any, wanted: Any) -> None:
        groups = utils.get_security_group_ids(context, container.security_groups)
        addresses, _port = NeutronAPI(context).create_or_update_port(
            container, wanted["network"], wanted, consts.DEVICE_OWNER_ZUN, groups, True
        )
        container.addresses = {**container.addresses, wanted["network"]: addresses}
        container.save(context)

    def network_detach(self, context: Any, container: Any, network: str) -> None:
        remaining = dict(container.addresses)
        addresses = remaining.pop(network, [])
        NeutronAPI(context).delete_or_unbind_ports(
            {address["port"] for address in addresses},
            {address["port"] for address in addresses if not address["preserve_on_delete"]},
        )
        container.addresses = remaining
        container.save(context)

    def attach_volume(self, context: Any, mapping: Any) -> None:
        volumes = CinderAPI(context).cinder.volumes
        volumes.reserve(mapping.cinder_volume_id)
        volumes.attach(mapping.cinder_volume_id, mapping.container_uuid, mapping.container_path)

    def detach_volume(self, context: Any, mapping: Any) -> None:
        CinderAPI(context).cinder.volumes.detach(mapping.cinder_volume_id)
