"""Builds the real guest's kernel and root disk: Debian, Heat's agents and guest/root."""

import hashlib
import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

from . import layout
from .shell import LabError, run, say

SOURCE = layout.SOURCE / "guest"
IMAGE = layout.GUEST / "image"
DISK_SIZE = "3G"

AGENTS = "/opt/agents"  # a virtual environment in the guest
HEAT_AGENTS = "heat-agents==13.0.0"  # only its source archive has the hooks
HOOKS = ("script", "cfn-init", "puppet")
UNITS = ("lab-network", "lab-metadata", "os-collect-config")
# They would cost time at each boot, or look for a network that is not there.
MASKED_UNITS = (
    "apt-daily.timer",
    "apt-daily-upgrade.timer",
    "dev-hugepages.mount",
    "dev-mqueue.mount",
    "dpkg-db-backup.timer",
    "e2scrub_all.timer",
    "e2scrub_reap.service",
    "fstrim.timer",
    "getty.target",
    "ldconfig.service",
    "modprobe@.service",
    "networking.service",
    "proc-sys-fs-binfmt_misc.automount",
    "puppet.service",
    "serial-getty@.service",
    "sys-kernel-debug.mount",
    "sys-kernel-tracing.mount",
    "systemd-binfmt.service",
    "systemd-journal-catalog-update.service",
    "systemd-logind.service",
    "systemd-modules-load.service",
    "systemd-random-seed.service",
    "systemd-sysusers.service",
    "systemd-update-utmp.service",
)


def build() -> None:
    """Does nothing if the image was built from the present sources."""
    stamp, digest = IMAGE / "sources", _digest()
    if stamp.exists() and stamp.read_text() == digest:
        return
    if os.geteuid() != 0:
        raise LabError("building the guest needs root")
    work = layout.GUEST / "work"
    _remove(work)
    root = work / "root"
    root.mkdir(parents=True)
    say("installing the guest's Debian")
    _install_debian(root)
    say("installing the guest's agents")
    _install_agents(root)
    _install_hooks(root, work)
    _configure(root)
    say("writing the guest's disk")
    _pack(root, work / "image")
    _remove(IMAGE)
    (work / "image").rename(IMAGE)
    _remove(work)
    stamp.write_text(digest)


def _digest() -> str:
    files = sorted(path for path in SOURCE.rglob("*") if path.is_file())
    return hashlib.sha256(b"".join(f.read_bytes() for f in [Path(__file__), *files])).hexdigest()


def _remove(folder: Path) -> None:
    # An interrupted build can leave /dev or /proc mounted below it.
    run("guest", ["rm", "--recursive", "--force", "--one-file-system", folder])


def _install_debian(root: Path) -> None:
    settings = subprocess.check_output(["apt-config", "dump", "Acquire"], text=True)
    inherited = re.findall(r"(?m)^Acquire::(?:Check-|https?::).*", settings)
    command: list[str | Path] = [
        "mmdebstrap",
        "--mode=root",
        "--variant=apt",
        "--architectures=amd64",
        "--include=" + ",".join((SOURCE / "packages.txt").read_text().split()),
        *(f"--aptopt={setting}" for setting in inherited),
        "--dpkgopt=force-unsafe-io",
        *(f"--dpkgopt=path-exclude=/usr/share/{name}/*" for name in ("doc", "man", "locale")),
        '--setup-hook=mkdir -p "$1/etc/tiny-initramfs"',
        f"--setup-hook=sync-in {SOURCE}/root/etc/tiny-initramfs /etc/tiny-initramfs",
        "--dpkgopt=force-confold",
        "bookworm",
        root,
    ]
    run("guest", command, dict(os.environ))


def _install_agents(root: Path) -> None:
    _chroot(root, "python3", "-m", "venv", "--without-pip", AGENTS)
    prefix = root / AGENTS.lstrip("/")
    options = ["--no-cache", "--no-deps", f"--python={layout.BIN}/python", f"--prefix={prefix}"]
    wanted = f"--requirement={SOURCE}/requirements.txt"
    run("guest", [layout.BIN / "uv", "pip", "install", *options, wanted], dict(os.environ))
    for command in [*prefix.glob("bin/cfn-*"), *prefix.glob("bin/os-*-config")]:
        _install_script(command, root / "usr/bin" / command.name)
    shutil.copy(prefix / "bin/dib-run-parts", root / "usr/bin")
    # Compiling at boot, under emulation, would take longer than all the rest.
    _chroot(root, "python3", "-m", "compileall", "-qq", "-j0", "-x", "/tests?/", AGENTS)


def _install_hooks(root: Path, work: Path) -> None:
    options = ["--no-cache-dir", "--no-deps", "--no-binary=heat-agents", f"--dest={work}"]
    pip: list[str | Path] = [layout.BIN / "python", "-m", "pip", "download", *options, HEAT_AGENTS]
    run("guest", pip, dict(os.environ))
    (archive,) = work.glob("heat*agents-*.tar.gz")
    with tarfile.open(archive) as tar:
        tar.extractall(work)
    source = work / archive.name.removesuffix(".tar.gz")
    common, libexec = source / "heat-config", root / "usr/libexec"

    shutil.copytree(common / "os-apply-config", libexec / "os-apply-config/templates")
    steps = libexec / "os-refresh-config/configure.d"
    _install_script(
        common / "os-refresh-config/configure.d/55-heat-config", steps / "55-heat-config"
    )
    (steps / "20-os-apply-config").symlink_to("/usr/bin/os-apply-config")
    _install_script(common / "bin/heat-config-notify", root / "usr/bin/heat-config-notify")
    for hook in HOOKS:
        script = source / f"heat-config-{hook}/install.d/hook-{hook}.py"
        _install_script(script, libexec / "heat-config/hooks" / hook)


def _install_script(source: Path, target: Path) -> None:
    """Copy a Python script, to be run by the agents' interpreter."""
    target.parent.mkdir(parents=True, exist_ok=True)
    target.write_text(f"#!{AGENTS}/bin/python\n{source.read_text()}")
    target.chmod(0o755)


def _configure(root: Path) -> None:
    shutil.copytree(SOURCE / "root", root, dirs_exist_ok=True)
    # These came from the machine that builds.
    for name in ("resolv.conf", "hostname", "apt/apt.conf.d/99mmdebstrap"):
        (root / "etc" / name).write_text("")
    # The initial RAM disk has loaded every driver that is needed.
    (root / "etc/udev/rules.d/80-drivers.rules").symlink_to("/dev/null")
    # Python takes C.UTF-8 for this locale, and os-collect-config fails if it is missing.
    _chroot(root, "localedef", "--inputfile=en_US", "--charmap=UTF-8", "en_US.UTF-8")
    _chroot(root, "systemctl", "enable", *UNITS)
    _chroot(root, "systemctl", "mask", *MASKED_UNITS)


def _pack(root: Path, image: Path) -> None:
    image.mkdir()
    (kernel,) = root.glob("boot/vmlinuz-*")
    (initrd,) = root.glob("boot/initrd.img-*")
    shutil.copyfile(kernel, image / "kernel")
    shutil.copyfile(initrd, image / "initrd")
    run("guest", ["mke2fs", "-q", "-t", "ext4", "-d", root, image / "root.raw", DISK_SIZE])


def _chroot(root: Path, *command: str) -> None:
    run("guest", ["chroot", root, *command], {"PATH": "/usr/sbin:/usr/bin", "LANG": "C.UTF-8"})
