"""One QEMU virtual machine, under software emulation, and the folder that holds its disks."""

import contextlib
import json
import os
import shutil
import subprocess
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

MEMORY_MIB = 768
STOP_TIMEOUT = 10
# A network that exists only inside QEMU. The guest's `lab-network` has the same addresses.
NETWORK = "192.0.2.0/24"
RELAY = "192.0.2.100"
KERNEL_OPTIONS = (
    "root=/dev/vda rw console=ttyS0 quiet net.ifnames=0 ipv6.disable=1 "
    "mitigations=off no_timer_check cryptomgr.notests audit=0 apparmor=0"
)

# QEMU is told to end with its parent. To Linux that is the thread that started it, so one thread,
# which lasts as long as this process, starts them all.
_launcher = ThreadPoolExecutor(max_workers=1)


class Machine:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config_drive = folder / "config.iso"
        self._process: subprocess.Popen[str] | None = None
        self._monitor = threading.Lock()

    def exists(self) -> bool:
        return (self.folder / "root.qcow2").exists()

    def create(self, image: Path) -> None:
        """Links keep the image's files, should it be built again while this machine exists."""
        self.delete()
        self.folder.mkdir(parents=True)
        for name in ("kernel", "initrd", "root.raw"):
            os.link(image / name, self.folder / name)
        overlay = ["qemu-img", "create", "-q", "-f", "qcow2", "-F", "raw", "-b", "root.raw"]
        subprocess.run([*overlay, "root.qcow2"], cwd=self.folder, check=True)

    def delete(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self, ports: Sequence[int], volumes: Mapping[str, int]) -> None:
        """Boot afresh. `volumes` has sizes in GiB by id, in the order of their device names."""
        self.stop()
        with (self.folder / "qemu.log").open("a") as log:
            self._process = _launcher.submit(
                lambda: subprocess.Popen(
                    ["setpriv", "--pdeathsig=TERM", *_command_line(self.folder.name, ports)],
                    cwd=self.folder,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    stderr=log,
                    text=True,
                )
            ).result()
        self._ask("qmp_capabilities")
        for volume_id, size in volumes.items():
            self.attach(volume_id, size)
        self.resume()

    def stop(self) -> None:
        """Pull the plug."""
        process, self._process = self._process, None
        if process:
            process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_TIMEOUT)
            process.kill()
            process.wait()

    def pause(self) -> None:
        self._ask("stop")

    def resume(self) -> None:
        self._ask("cont")

    def attach(self, volume_id: str, size_gib: int) -> None:
        """Plug in a disk, which is blank the first time that this machine has it."""
        path = self.folder / f"volume-{volume_id}"
        path.touch()
        os.truncate(path, size_gib << 30)
        drive = f"drive_add 0 if=none,id={path.name},file={path.name},format=raw,cache=unsafe"
        self._ask("human-monitor-command", **{"command-line": drive})
        device = {"id": f"disk-{volume_id}", "drive": path.name, "serial": volume_id[:20]}
        self._ask("device_add", driver="virtio-blk-pci", **device)

    def detach(self, volume_id: str) -> None:
        # Nova also detaches a volume whose attachment has failed.
        with contextlib.suppress(RuntimeError):
            self._ask("device_del", id=f"disk-{volume_id}")

    def console(self) -> bytes:
        log = self.folder / "console.log"
        return log.read_bytes() if log.exists() else b""

    def _ask(self, command: str, **arguments: Any) -> None:
        """Run a command of QEMU's monitor. A machine that is off ignores it."""
        with self._monitor:
            if not (process := self._process):
                return
            assert process.stdin and process.stdout
            with contextlib.suppress(BrokenPipeError):
                request = {"execute": command, "arguments": arguments}
                print(json.dumps(request), file=process.stdin, flush=True)
            for reply in map(json.loads, process.stdout):
                if "error" in reply:
                    raise RuntimeError(f"QEMU refused {command}: {reply['error']['desc']}")
                if "return" in reply:
                    return
            if process.wait():
                raise RuntimeError(f"QEMU has ended: {(self.folder / 'qemu.log').read_text()}")


def _command_line(name: str, ports: Sequence[int]) -> list[str]:
    # With restrict=on, the forwards are the only way out.
    forwards = [f"guestfwd=tcp:{RELAY}:{p}-cmd:socat -t 60 - TCP4:127.0.0.1:{p}" for p in ports]
    network = ["user", "id=lab", "restrict=on", "ipv6=off", f"net={NETWORK}", *forwards]
    options = [
        ("-name", name),
        ("-accel", "tcg"),
        ("-m", str(MEMORY_MIB)),
        ("-display", "none"),
        ("-qmp", "stdio"),
        ("-kernel", "kernel"),
        ("-initrd", "initrd"),
        ("-append", f"{KERNEL_OPTIONS} lab.ports={','.join(map(str, ports))}"),
        ("-chardev", "file,id=console,path=console.log,append=on"),
        ("-serial", "chardev:console"),
        ("-drive", "if=none,id=root,file=root.qcow2,format=qcow2,cache=unsafe"),
        ("-device", "virtio-blk-pci,drive=root"),
        ("-drive", "if=none,id=config,file=config.iso,format=raw,readonly=on"),
        ("-device", "virtio-scsi-pci"),
        ("-device", "scsi-cd,drive=config"),
        ("-device", "virtio-rng-pci"),
        ("-netdev", ",".join(network)),
        ("-device", "virtio-net-pci,netdev=lab,romfile="),
    ]
    words = [word for option in options for word in option]
    return ["qemu-system-x86_64", "-nodefaults", "-no-user-config", "-S", *words]
