"""Turns a load balancer's PENDING_* objects into ACTIVE or DELETED ones.

This runs inside Octavia's API and calls the driver agent's code directly, which saves a daemon.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from octavia.api.drivers.driver_agent.driver_updater import DriverUpdater
from octavia.db import api, models
from oslo_log import log

LOG = log.getLogger(__name__)

Report = dict[str, list[dict[str, str]]]  # by kind of object, as providers send it


def finish(model: Any, object_id: str) -> None:
    """Report on the load balancer that is, or owns, this object."""
    with api.get_session() as session:
        balancer_id = _balancer_id(session, model, object_id)
        session.rollback()  # so that the reads below see what has been committed since
        # The request that called the provider holds this row until it commits.
        balancer = session.get(models.LoadBalancer, balancer_id, with_for_update=True)
        if balancer is None:  # that request failed after all
            return
        report: Report = defaultdict(list)
        _add(report, "loadbalancers", balancer, owner_goes=False)
    updater = DriverUpdater()
    with updater.db_session:
        result = updater.update_loadbalancer_status(report)
    if "fault_string" in result:
        LOG.error("Load balancer %s is left pending: %s", balancer_id, result)


def _balancer_id(session: Any, model: Any, object_id: str) -> Any:
    if model is models.LoadBalancer:
        return object_id
    row = session.get(model, object_id)
    return (row.listener if model is models.L7Policy else row).load_balancer_id


def _add(report: Report, kind: str, row: Any, owner_goes: bool) -> None:
    goes = owner_goes or row.provisioning_status == "PENDING_DELETE"
    if goes:
        report[kind].append({"id": row.id, "provisioning_status": "DELETED"})
    else:
        # A member's health changes, without its being pending, when a monitor comes or goes.
        health = _health(kind, row)
        if (row.provisioning_status, row.operating_status) != ("ACTIVE", health):
            status = {"provisioning_status": "ACTIVE", "operating_status": health}
            report[kind].append({"id": row.id, **status})
    for part_kind, part in _parts(kind, row):
        _add(report, part_kind, part, goes)


def _health(kind: str, row: Any) -> str:
    if not row.enabled:
        return "OFFLINE"
    if kind == "members":
        monitor = row.pool.health_monitor
        if not monitor or not monitor.enabled or monitor.provisioning_status == "PENDING_DELETE":
            return "NO_MONITOR"
    return "ONLINE"


def _parts(kind: str, row: Any) -> Iterator[tuple[str, Any]]:
    """What is deleted with this object."""
    match kind:
        case "loadbalancers":
            yield from (("listeners", listener) for listener in row.listeners)
            yield from (("pools", pool) for pool in row.pools)
        case "listeners":
            yield from (("l7policies", policy) for policy in row.l7policies)
        case "l7policies":
            yield from (("l7rules", rule) for rule in row.l7rules)
        case "pools":
            yield from (("members", member) for member in row.members)
            if row.health_monitor:
                yield "healthmonitors", row.health_monitor
