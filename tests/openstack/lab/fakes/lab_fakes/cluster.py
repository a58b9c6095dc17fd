"""A Magnum driver whose clusters are only records."""

from typing import Any

from magnum.drivers.common import driver


def _nothing(*_arguments: Any, **_options: Any) -> None:
    pass


class Driver(driver.Driver):
    """Finishes whatever is in progress when Magnum next asks, which it does every 10 s."""

    provides = [
        {"server_type": "vm", "os": system, "coe": "kubernetes"}
        for system in ("cirros", "fedora", "fedora-coreos", "ubuntu")
    ]

    create_cluster = update_cluster = resize_cluster = upgrade_cluster = delete_cluster = _nothing
    create_nodegroup = update_nodegroup = delete_nodegroup = _nothing
    create_federation = update_federation = delete_federation = _nothing

    def update_cluster_status(
        self, context: Any, cluster: Any, use_admin_ctx: bool = False
    ) -> None:
        for group in cluster.nodegroups:
            if group.status == "DELETE_IN_PROGRESS" and not group.is_default:
                group.destroy()
                continue
            network = "192.0.2" if group.role == "master" else "198.51.100"
            group.node_addresses = [f"{network}.{10 + n}" for n in range(group.node_count)]
            group.status = _finished(group.status)
            group.save()
        cluster.api_address = "https://192.0.2.10:6443"
        cluster.coe_version = "v1.30.0"
        cluster.status = _finished(cluster.status)
        cluster.save()


def _finished(status: str) -> str:
    return status.replace("IN_PROGRESS", "COMPLETE")
