"""An Octavia provider that balances nothing.

Octavia marks what a request changes as PENDING_* before it calls the provider. So every call
does the same thing here: a moment later, it finishes whatever is pending on that load balancer.
`create_vip_port` is left out, which makes Octavia create and delete a real Neutron port.
"""

import threading
from typing import Any

from octavia.db import models
from octavia_lib.api.drivers import exceptions, provider_base

from . import balancer_status

DELAY = 0.3  # seconds; long enough for a client to meet PENDING_* and 409

FLAVOR_KEYS = {
    "loadbalancer_topology": "SINGLE or ACTIVE_STANDBY.",
    "compute_flavor": "Accepted and ignored.",
    "amp_image_tag": "Accepted and ignored.",
}
ZONE_KEYS = {
    "compute_zone": "Accepted and ignored.",
    "management_network": "Accepted and ignored.",
    "valid_vip_networks": "The ids of the networks on which a VIP may be.",
}


def _finish_later(model: Any, object_id: str) -> None:
    """Finish the work of the load balancer that is, or owns, this object."""
    threading.Timer(DELAY, balancer_status.finish, (model, object_id)).start()


def _check_keys(metadata: dict[str, Any], known: dict[str, str]) -> None:
    if unknown := sorted(metadata.keys() - known.keys()):
        raise _unsupported(f"unknown metadata: {', '.join(unknown)}")


def _unsupported(message: str) -> Any:
    return exceptions.UnsupportedOptionError(
        user_fault_string=message, operator_fault_string=message
    )


class Provider(provider_base.ProviderDriver):
    """An update's first argument is the object as it was, which is the one that names its owner."""

    def _balancer_changed(self, balancer: Any, *_: Any) -> None:
        _finish_later(models.LoadBalancer, balancer.loadbalancer_id)

    def _pool_changed(self, part: Any, *_: Any) -> None:
        _finish_later(models.Pool, part.pool_id)

    def _listener_changed(self, policy: Any, *_: Any) -> None:
        _finish_later(models.Listener, policy.listener_id)

    def _policy_changed(self, rule: Any, *_: Any) -> None:
        _finish_later(models.L7Policy, rule.l7policy_id)

    loadbalancer_create = loadbalancer_update = loadbalancer_delete = _balancer_changed
    listener_create = listener_update = listener_delete = _balancer_changed
    pool_create = pool_update = pool_delete = _balancer_changed
    member_create = member_update = member_delete = _pool_changed
    health_monitor_create = health_monitor_update = health_monitor_delete = _pool_changed
    l7policy_create = l7policy_update = l7policy_delete = _listener_changed
    l7rule_create = l7rule_update = l7rule_delete = _policy_changed

    def loadbalancer_failover(self, loadbalancer_id: str) -> None:
        _finish_later(models.LoadBalancer, loadbalancer_id)

    def member_batch_update(self, pool_id: str, members: list[Any]) -> None:
        _finish_later(models.Pool, pool_id)

    def get_supported_flavor_metadata(self) -> dict[str, str]:
        return FLAVOR_KEYS

    def validate_flavor(self, metadata: dict[str, Any]) -> None:
        _check_keys(metadata, FLAVOR_KEYS)
        if metadata.get("loadbalancer_topology", "SINGLE") not in ("SINGLE", "ACTIVE_STANDBY"):
            raise _unsupported("loadbalancer_topology must be SINGLE or ACTIVE_STANDBY")

    def get_supported_availability_zone_metadata(self) -> dict[str, str]:
        return ZONE_KEYS

    def validate_availability_zone(self, metadata: dict[str, Any]) -> None:
        _check_keys(metadata, ZONE_KEYS)
