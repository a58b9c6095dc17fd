"""Neutron."""

from .client import NOBODY, Client, Json


def make(c: Client, kind: str, **fields: Json) -> str:
    return c.post(f"network /{kind.replace('_', '-')}s", kind, fields)


def change(c: Client, kind: str, id_: str, **fields: Json) -> None:
    c.call(f"PUT network /{kind.replace('_', '-')}s/{id_}", {kind: fields})


def network_with_subnet(c: Client, cidr: str = "10.9.0.0/24") -> tuple[str, str]:
    network = make(c, "network", name="probe")
    return network, make(c, "subnet", network_id=network, ip_version=4, cidr=cidr)


def networks(c: Client) -> None:
    attempts: list[Json] = [
        {"colour": "red"}, {"shared": True}, {"shared": False}, {"mtu": 9000}, {"name": None},
        {"status": "ACTIVE"}, {"admin_state_up": "maybe"}, {"tenant_id": "other"},
        {"availability_zone_hints": ["nova"]}, {"qos_policy_id": NOBODY}, {"dns_domain": "a."},
        {"tags": ["a"]},
    ]  # fmt: skip
    for fields in attempts:
        make(c, "network", **fields)
    network = make(c, "network", name=c.name, description=c.name)
    c.call(f"GET network /networks/{network}")
    change(c, "network", network, mtu=1400, port_security_enabled=False)
    change(c, "network", network, id=NOBODY)
    change(c, "network", c.find("network", "networks", "public"), name="public")
    for query in (f"description={c.name}", "tags=a&fields=id", "name=none"):
        c.call(f"GET network /networks?{query}")
    c.call(f"GET network /networks?limit=1&marker={NOBODY}")
    c.call("GET network /networks?limit=1&fields=id")
    tags = f"network /networks/{network}/tags"
    c.call(f"PUT {tags}", {"tags": ["a", "b"]})
    c.call(f"PUT {tags}", {"tags": ["a", "a"]})
    for line in (f"PUT {tags}/c", f"GET {tags}/c", f"DELETE {tags}/d", f"DELETE {tags}"):
        c.call(line)
    for kind in ("networks", "subnets", "ports", "routers", "floatingips", "security-groups"):
        c.call(f"GET network /{kind}/{NOBODY}")
    c.call("GET network /networks/public")
    c.call(f"GET network /auto-allocated-topology/{c.project}?fields=dry-run")


def subnets(c: Client) -> None:
    network, subnet = network_with_subnet(c)
    pool = {"start": "10.8.0.1", "end": "10.8.0.9"}
    v6 = {"ip_version": 6, "cidr": "fd00:1::/64"}
    attempts: list[Json] = [
        {"cidr": "10.9.0.0/25"}, {"cidr": "10.8.0.0"},  {"ip_version": 6},
        {"cidr": "10.7.0.9/24", "gateway_ip": None}, {"allocation_pools": [pool]},
        {"cidr": "10.6.0.0/24", "allocation_pools": [pool]}, {"cidr": "10.5.0.0/31"},
        {"cidr": "10.4.0.0/24", "gateway_ip": "10.4.0.9"}, {"network_id": NOBODY},
        {"cidr": "10.3.0.0/24", "gateway_ip": "10.2.0.1"}, {"dns_nameservers": ["name"]},
        {"ipv6_ra_mode": "slaac"}, {**v6, "ipv6_ra_mode": "slaac", "ipv6_address_mode": "slaac"},
        {**v6, "cidr": "fd00:2::/64"}, {"network_id": c.find("network", "networks", "public")},
    ]  # fmt: skip
    for fields in attempts:
        usual = {"network_id": network, "ip_version": 4, "cidr": "10.8.0.0/24"}
        make(c, "subnet", **usual | fields)
    change(c, "subnet", subnet, cidr="10.9.0.0/23")
    change(c, "subnet", subnet, gateway_ip="10.9.0.5")
    route = {"destination": "10.1.0.0/16", "nexthop": "10.9.0.2"}
    change(c, "subnet", subnet, dns_nameservers=["10.9.0.2"], host_routes=[route])
    make(c, "port", network_id=network, fixed_ips=[{"subnet_id": subnet}])
    c.call(f"DELETE network /subnets/{subnet}")
    c.call(f"DELETE network /networks/{network}")


def ports(c: Client) -> None:
    group = make(c, "security_group", name=c.name)
    network, subnet = network_with_subnet(c)
    port = make(c, "port", network_id=network, fixed_ips=[{"ip_address": "10.9.0.9"}])
    pairs = [{"ip_address": "10.9.0.0/28"}]
    attempts: list[Json] = [
        {"fixed_ips": [{"ip_address": "10.9.0.9"}]}, {"fixed_ips": [{"ip_address": "10.1.1.1"}]},
        {"fixed_ips": [{"subnet_id": subnet, "ip_address": "10.1.1.1"}]}, {"fixed_ips": []},
        {"fixed_ips": [{"subnet_id": NOBODY}]}, {"fixed_ips": [{}]}, {"security_groups": []},
        {"security_groups": [NOBODY]}, {"security_groups": ["default"]}, {"mac_address": "no"},
        {"security_groups": [group], "port_security_enabled": False}, {"dns_name": "a"},
        {"allowed_address_pairs": pairs, "port_security_enabled": False},
        {"allowed_address_pairs": pairs, "security_groups": [group]}, {"security_groups": None},
        {"network_id": c.find("network", "networks", "public")}, {"binding:host_id": "lab"},
    ]  # fmt: skip
    for fields in attempts:
        make(c, "port", **{"network_id": network} | fields)
    make(c, "port", network_id=network, tags=["a"])
    change(c, "port", port, port_security_enabled=False)
    change(c, "port", port, mac_address="fa:16:3e:00:00:01")
    change(c, "port", port, fixed_ips=[], security_groups=[])
    change(c, "port", port, fixed_ips=[{"subnet_id": subnet}], name="renamed")
    c.call(f"GET network /ports?network_id={network}&fixed_ips=subnet_id%3D{subnet}&name=renamed")
    c.call(f"DELETE network /security-groups/{group}")


def routing(c: Client) -> None:
    public = c.find("network", "networks", "public")
    network, subnet = network_with_subnet(c)
    make(c, "router", external_gateway_info={"network_id": network})
    make(c, "router", external_gateway_info={"network_id": public, "enable_snat": False})
    make(c, "router", external_gateway_info={"network_id": public, "enable_snat": True})
    router = make(c, "router", external_gateway_info={"network_id": public})
    port = make(c, "port", network_id=network)
    make(c, "floatingip", floating_network_id=network)
    make(c, "floatingip", floating_network_id=public, port_id=port)
    make(c, "floatingip", floating_network_id=public, floating_ip_address="172.24.9.9")
    add, remove = (f"PUT network /routers/{router}/{x}_router_interface" for x in ("add", "remove"))
    interface = c.call(add, {"subnet_id": subnet})["port_id"]
    c.call(add, {"subnet_id": subnet})
    c.call(add, {"port_id": port})
    c.call(add, {})
    c.call(f"GET network /ports/{interface}")
    c.call(f"DELETE network /ports/{interface}")
    address = make(c, "floatingip", floating_network_id=public, port_id=port)
    make(c, "floatingip", floating_network_id=public, port_id=port)
    c.call(f"GET network /floatingips?port_id={port}")
    change(c, "floatingip", address, description="kept")
    c.call(remove, {"subnet_id": subnet})
    change(c, "router", router, external_gateway_info=None)
    change(c, "router", router, routes=[{"destination": "10.1.0.0/16", "nexthop": "10.2.0.1"}])
    c.call(f"DELETE network /routers/{router}")
    change(c, "floatingip", address, port_id=None)
    c.call(remove, {"subnet_id": subnet})
    c.call(remove, {"subnet_id": subnet})
    c.call(remove, {"port_id": interface})
    change(c, "router", router, external_gateway_info={})


def security_groups(c: Client) -> None:
    make(c, "security_group", name="default")
    group = make(c, "security_group", name=c.name)
    ssh = {"protocol": "tcp", "port_range_min": 22, "port_range_max": "22"}
    attempts: list[Json] = [
        ssh, ssh, {**ssh, "protocol": 6}, {**ssh, "remote_ip_prefix": "0.0.0.0/0"},
        {**ssh, "remote_ip_prefix": "10.0.0.9/8"}, {**ssh, "remote_ip_prefix": "10.0.0.9"},
        {**ssh, "remote_ip_prefix": "::/0"}, {**ssh, "remote_group_id": group},
        {**ssh, "remote_group_id": group, "remote_ip_prefix": "10.0.0.0/8"},
        {**ssh, "remote_group_id": NOBODY}, {**ssh, "protocol": None}, {**ssh, "protocol": "UDP"},
        {**ssh, "port_range_min": 23}, {**ssh, "port_range_min": 0}, {**ssh, "protocol": "gre"},
        {**ssh, "port_range_min": 1, "port_range_max": 65535}, {"protocol": "-1"},
        {"protocol": "icmp", "port_range_min": -1}, {"protocol": "icmp", "port_range_max": 0},
        {"protocol": "icmp", "port_range_min": 8}, {"protocol": "icmp", "ethertype": "IPv6"},
        {"protocol": "ipv6-icmp"}, {"direction": "egress"}, {"direction": "up"},
        {"protocol": "any"}, {"protocol": "vrrp", "remote_ip_prefix": ""},
    ]  # fmt: skip
    for fields in attempts:
        make(
            c,
            "security_group_rule",
            **{"security_group_id": group, "direction": "ingress"} | fields,
        )
    change(c, "security_group", group, name="renamed", description="text")


PROBES = [networks, subnets, ports, routing, security_groups]
