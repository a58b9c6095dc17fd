"""The lab's hypervisor: the fake one, plus QEMU for servers whose image has `lab_guest=true`."""

import sys
from pathlib import Path
from typing import Any

from nova import conf, objects
from nova import context as nova_context
from nova.api.metadata.base import InstanceMetadata
from nova.compute import power_state
from nova.virt import configdrive
from nova.volume import cinder

from . import compute, guest_ports
from .machine import Machine

GUEST_HOME = Path(sys.prefix).parent / "guest"


class Driver(compute.Driver):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.machines: dict[str, Machine] = {}

    def spawn(
        self,
        context: Any,
        instance: Any,
        image_meta: Any,
        injected_files: Any,
        admin_password: Any,
        allocations: Any,
        network_info: Any = None,
        block_device_info: Any = None,
        power_on: bool = True,
        accel_info: Any = None,
    ) -> None:
        """Also ends a resize and a restart of nova-compute, after which the disks are there."""
        if instance.system_metadata.get("image_lab_guest") == "true":
            folder = Path(conf.CONF.instances_path) / instance.uuid
            machine = self.machines.setdefault(instance.uuid, Machine(folder))
            if not machine.exists():
                machine.create(GUEST_HOME / "image")
            if not machine.config_drive.exists():
                _write_config_drive(machine.config_drive, instance, injected_files, network_info)
            if power_on:
                self._boot(instance)
        super().spawn(
            context, instance, image_meta, None, None, allocations, network_info, power_on=power_on
        )

    def destroy(self, context: Any, instance: Any, *args: Any, **kwargs: Any) -> None:
        if machine := self.machines.pop(instance.uuid, None):
            machine.delete()
        super().destroy(context, instance, *args, **kwargs)

    def power_on(self, context: Any, instance: Any, *args: Any, **kwargs: Any) -> None:
        """Also serves for a reboot."""
        self._boot(instance)
        super().power_on(context, instance, *args, **kwargs)

    def power_off(self, instance: Any, *args: Any, **kwargs: Any) -> None:
        super().power_off(instance, *args, **kwargs)
        if machine := self.machines.get(instance.uuid):
            machine.stop()

    def pause(self, instance: Any) -> None:
        super().pause(instance)
        if machine := self.machines.get(instance.uuid):
            machine.pause()

    def unpause(self, instance: Any) -> None:
        self._wake(instance)
        super().unpause(instance)

    def suspend(self, context: Any, instance: Any) -> None:
        super().suspend(context, instance)
        if machine := self.machines.get(instance.uuid):
            machine.pause()

    def resume(self, context: Any, instance: Any, *args: Any, **kwargs: Any) -> None:
        self._wake(instance)
        super().resume(context, instance, *args, **kwargs)

    def attach_volume(
        self, context: Any, connection_info: Any, instance: Any, *args: Any, **kwargs: Any
    ) -> None:
        super().attach_volume(context, connection_info, instance, *args, **kwargs)
        if machine := self.machines.get(instance.uuid):
            volume_id = connection_info["serial"]
            machine.attach(volume_id, cinder.API().get(context, volume_id)["size"])

    def detach_volume(
        self, context: Any, connection_info: Any, instance: Any, *args: Any, **kwargs: Any
    ) -> None:
        super().detach_volume(context, connection_info, instance, *args, **kwargs)
        if machine := self.machines.get(instance.uuid):
            machine.detach(connection_info["serial"])

    def get_info(self, instance: Any, use_cache: bool = True) -> Any:
        info = super().get_info(instance, use_cache)
        machine = self.machines.get(instance.uuid)
        if machine and info.state == power_state.RUNNING and not machine.is_running():
            info.state = power_state.SHUTDOWN  # the guest has turned itself off
        return info

    def get_console_output(self, context: Any, instance: Any) -> Any:
        machine = self.machines.get(instance.uuid)
        return machine.console() if machine else super().get_console_output(context, instance)

    def _boot(self, instance: Any) -> None:
        if machine := self.machines.get(instance.uuid):
            machine.start(guest_ports.reachable(GUEST_HOME), _volumes(instance))

    def _wake(self, instance: Any) -> None:
        """A machine that was paused when nova-compute ended has to boot again."""
        machine = self.machines.get(instance.uuid)
        if machine and machine.is_running():
            machine.resume()
        else:
            self._boot(instance)


def _write_config_drive(path: Path, instance: Any, files: Any, network_info: Any) -> None:
    # The guest has none of the server's ports, and cloud-init fails if it is told of one.
    no_ports: Any = {"links": [], "networks": [], "services": []}
    metadata = InstanceMetadata(
        instance, content=files, network_info=network_info, network_metadata=no_ports
    )
    with configdrive.ConfigDriveBuilder(metadata) as builder:
        builder.make_drive(str(path))


def _volumes(instance: Any) -> dict[str, int]:
    """The sizes of a server's data volumes, by id."""
    admin = nova_context.get_admin_context()
    mappings = objects.BlockDeviceMappingList.get_by_instance_uuid(admin, instance.uuid)
    data = [m for m in mappings if m.is_volume and m.volume_id and not m.is_root]
    data.sort(key=lambda mapping: mapping.device_name or "")
    return {mapping.volume_id: mapping.volume_size or 1 for mapping in data}
