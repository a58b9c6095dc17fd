"""The work that is measured, as Heat templates and as OpenTofu configurations."""

import base64
import json
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]

IMAGE, FLAVOR, CIDR = "cirros", "m1.tiny", "192.168.90.0/24"


@dataclass(frozen=True)
class Workload:
    template: Json
    files: dict[str, str] = field(default_factory=dict)
    tofu: Json | None = None
    parameters: Json = field(default_factory=dict)
    # Is sent in place of the template.
    text: str | None = None


def template(resources: Json, **sections: Json) -> Json:
    return {"heat_template_version": "2021-04-16", "resources": resources, **sections}


def resource(type_name: str, **properties: Any) -> Json:
    return {"type": type_name, "properties": properties}


def value(of: Any) -> Json:
    return resource("OS::Heat::Value", value=of)


def param(name: str) -> Json:
    return {"get_param": name}


def attr(name: str, attribute: str) -> Json:
    return {"get_attr": [name, attribute]}


def scaled(size: int, scale: float) -> int:
    return max(1, round(size * scale))


def ref(name: str) -> Json:
    return {"get_resource": name}


def wide(count: int, first: str = "value 0") -> Workload:
    """Values that depend on nothing."""
    values = {f"r{n}": f"value {n}" for n in range(count)} | {"r0": first}
    return Workload(
        template({name: value(text) for name, text in values.items()}),
        tofu={"resource": {"terraform_data": {name: {"input": v} for name, v in values.items()}}},
    )


def chain(count: int) -> Workload:
    """Values that each read the last."""
    heat, tofu = {"r0": value("start")}, {"r0": {"input": "start"}}
    for n in range(1, count):
        heat[f"r{n}"] = value({"get_attr": [f"r{n - 1}", "value"]})
        tofu[f"r{n}"] = {"input": f"${{terraform_data.r{n - 1}.output}}"}
    return Workload(template(heat), tofu={"resource": {"terraform_data": tofu}})


def group(count: int, member: Json) -> Json:
    return resource("OS::Heat::ResourceGroup", count=count, resource_def=member)


def nested(count: int, each: int) -> Workload:
    """A group of nested templates, each a chain."""
    return Workload(
        template({"group": group(count, {"type": "member.yaml"})}),
        files={"member.yaml": json.dumps(chain(each).template)},
    )


def fleet(count: int, network: str) -> Workload:
    """Servers that all build at once."""
    server = resource(
        "OS::Nova::Server", image=IMAGE, flavor=FLAVOR, networks=[{"network": network}]
    )
    return Workload(template({"servers": group(count, server)}))


def app(count: int) -> Workload:
    """A network, and servers that each have a port and an attached volume."""
    resources = {
        "net": resource("OS::Neutron::Net"),
        "subnet": resource("OS::Neutron::Subnet", network=ref("net"), cidr=CIDR),
    }
    for n in range(count):
        port, server, volume = f"port{n}", f"server{n}", f"volume{n}"
        resources |= {
            port: resource(
                "OS::Neutron::Port", network=ref("net"), fixed_ips=[{"subnet": ref("subnet")}]
            ),
            server: resource(
                "OS::Nova::Server", image=IMAGE, flavor=FLAVOR, networks=[{"port": ref(port)}]
            ),
            volume: resource("OS::Cinder::Volume", size=1),
            f"attachment{n}": resource(
                "OS::Cinder::VolumeAttachment", instance_uuid=ref(server), volume_id=ref(volume)
            ),
        }
    return Workload(template(resources), tofu=_tofu_app(count))


def production(example: Path, scratch: Path) -> Workload:
    """The production example, with a certificate that is made for it."""
    for command in (
        "req -x509 -newkey rsa:2048 -nodes -subj /CN=www -keyout key -out cert",
        "pkcs12 -export -in cert -inkey key -passout pass: -out bundle",
    ):
        subprocess.run(["openssl", *command.split()], cwd=scratch, check=True, capture_output=True)
    certificate = base64.b64encode((scratch / "bundle").read_bytes()).decode()
    # A wait for a guest to boot would be the same for all, and would hide the rest.
    parameters = {"domain": "bench.example.", "certificate": certificate, "boot_time": 0}
    files = {"web.yaml": (example / "web.yaml").read_text()}
    return Workload({}, files, parameters=parameters, text=(example / "stack.yaml").read_text())


def _tofu_app(count: int) -> Json:
    net = "${openstack_networking_network_v2.net.id}"
    fixed_ip = {"subnet_id": "${openstack_networking_subnet_v2.subnet.id}"}
    server = {
        "name": "server${count.index}",
        "image_name": IMAGE,
        "flavor_name": FLAVOR,
        "network": {"port": "${openstack_networking_port_v2.port[count.index].id}"},
    }
    attachment = {
        "instance_id": "${openstack_compute_instance_v2.server[count.index].id}",
        "volume_id": "${openstack_blockstorage_volume_v3.volume[count.index].id}",
    }
    provider = {"openstack": {"source": "registry.terraform.io/hashicorp/openstack"}}
    return {
        "terraform": {"required_providers": provider},
        "resource": {
            "openstack_networking_network_v2": {"net": {"name": "net"}},
            "openstack_networking_subnet_v2": {"subnet": {"network_id": net, "cidr": CIDR}},
            "openstack_networking_port_v2": {
                "port": {"count": count, "network_id": net, "fixed_ip": fixed_ip}
            },
            "openstack_compute_instance_v2": {"server": {"count": count, **server}},
            "openstack_blockstorage_volume_v3": {"volume": {"count": count, "size": 1}},
            "openstack_compute_volume_attach_v2": {"attachment": {"count": count, **attachment}},
        },
    }
