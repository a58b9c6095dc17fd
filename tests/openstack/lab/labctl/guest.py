"""Makes the real guest available: QEMU, the built image, its ports and its entry in Glance."""

from . import guest_image, layout, packages
from .cloud import Cloud

IMAGE_NAME = "debian"
DEBIAN_PACKAGES = ("qemu-system-x86", "qemu-utils", "mmdebstrap", "genisoimage", "socat")
# What Heat's agents talk to.
REACHABLE = ("keystone", "heat", "heat_cfn", "swift", "zaqar")


def install() -> None:
    packages.install_debian_packages(DEBIAN_PACKAGES)
    guest_image.build()
    (layout.GUEST / "ports").mkdir(exist_ok=True)
    (layout.GUEST / "lab-ports").write_text("".join(f"{layout.PORTS[s]}\n" for s in REACHABLE))


def register() -> None:
    """Add the image that lab_fakes.guests knows by its property. Its bytes are only padding."""
    admin = Cloud("admin")
    query = f"/v2/images?name={IMAGE_NAME}&lab_guest=true"
    image = next(iter(admin.get("image", query)["images"]), None)
    if not image:
        fields = {
            "name": IMAGE_NAME,
            "os_distro": "debian",
            "lab_guest": "true",
            "img_config_drive": "mandatory",
            "visibility": "public",
            "disk_format": "raw",
            "container_format": "bare",
        }
        image = admin.call("POST", "image", "/v2/images", fields)
    if image["status"] == "queued":
        admin.call("PUT", "image", f"/v2/images/{image['id']}/file", bytes(4096))
