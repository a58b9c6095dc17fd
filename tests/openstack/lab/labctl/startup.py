"""The order in which a start runs daemons, prepares optional groups and updates the catalog."""

from collections.abc import Sequence

from . import catalog, optional, processes, services, state
from .services import Service


def start(wanted: Sequence[Service]) -> None:
    groups = {service.group for service in services.with_dependencies(wanted)}
    new = [g for g in services.OPTIONAL_GROUPS if g in groups and not optional.is_prepared(g)]
    # Seeding may need any daemon of its group, so a new group starts whole.
    whole = [service for service in services.ALL if service.group in new]
    needed = services.with_dependencies([*wanted, *whole])

    core = [service for service in needed if not service.optional]
    launching = [service for service in core if not processes.pid_of(service)]
    if any(s.group == "neutron" for s in launching) and not state.neutron_is_migrated():
        processes.start(services.select(["mariadb"]))
        state.migrate_neutron()
    processes.start(core)
    catalog.publish(core)
    if any(service.group == "keystone" for service in core):
        # A lab that was killed had no chance to withdraw anything.
        catalog.withdraw(s for s in services.ALL if not processes.pid_of(s))

    if extra := [service for service in needed if service.optional]:
        catalog.withdraw(whole)
        processes.stop(whole)
        optional.create_schemas(new)
        # A daemon keeps the catalog that came with its first token, so each service is
        # published before those that need it are launched.
        processes.start(extra, on_ready=lambda s: catalog.publish([s] if s.optional else []))
        optional.seed(new)
