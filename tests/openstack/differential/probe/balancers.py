"""Octavia."""

from .client import NOBODY, Client, Json

AT = "load-balancer /lbaas"


class Balancer:
    """A load balancer that is left to come to rest after each change."""

    def __init__(self, c: Client) -> None:
        self.c = c
        network = c.post("network /networks", "network", {})
        fields = {"network_id": network, "cidr": "10.72.0.0/24", "ip_version": 4}
        self.subnet = c.post("network /subnets", "subnet", fields)
        fields = {"vip_subnet_id": self.subnet, "vip_address": "10.72.0.9", "tags": [c.name]}
        self.id = c.post(f"{AT}/loadbalancers", "loadbalancer", fields)
        self.rest()

    def rest(self) -> None:
        self.c.reach(f"{AT}/loadbalancers/{self.id}", "ACTIVE")

    def add(self, path: str, wrapper: str, **fields: Json) -> str:
        id_ = self.c.post(f"{AT}/{path}", wrapper, fields)
        self.rest()
        self.c.call(f"GET {AT}/{path}/{id_}")
        return id_

    def change(self, path: str, wrapper: str, **fields: Json) -> None:
        # A real answer to a PUT may show the object as it was or as it will be.
        self.c.call(f"PUT {AT}/{path}", {wrapper: fields})
        self.c.answers[-1].body = None
        self.rest()
        self.c.call(f"GET {AT}/{path}")

    def listener(self, **fields: Json) -> str:
        usual = {"loadbalancer_id": self.id, "protocol": "HTTP", "protocol_port": 80}
        return self.add("listeners", "listener", **{**usual, **fields})

    def pool(self, **fields: Json) -> str:
        usual = {"loadbalancer_id": self.id, "protocol": "HTTP", "lb_algorithm": "ROUND_ROBIN"}
        return self.add("pools", "pool", **{**usual, **fields})


def balancers(c: Client) -> None:
    lb = Balancer(c)
    attempts: list[Json] = [
        {}, {"vip_subnet_id": NOBODY}, {"vip_subnet_id": lb.subnet, "flavor_id": NOBODY},
        {"vip_subnet_id": lb.subnet, "provider": "none"},
    ]  # fmt: skip
    for fields in attempts:
        c.post(f"{AT}/loadbalancers", "loadbalancer", fields)
    for path in (f"?tags={c.name}", "?name=none", f"/{lb.id}", f"/{NOBODY}"):
        c.call(f"GET {AT}/loadbalancers{path}")
    lb.change(f"loadbalancers/{lb.id}", "loadbalancer", name="front", admin_state_up=False)
    listener = lb.listener()
    lb.listener()
    lb.listener(protocol_port=0)
    lb.listener(protocol_port=443, protocol="TERMINATED_HTTPS")
    lb.change(f"listeners/{listener}", "listener", allowed_cidrs=["10.0.0.0/8"])
    lb.change(f"listeners/{listener}", "listener", protocol_port=81)
    c.call(f"DELETE {AT}/loadbalancers/{lb.id}")
    profile = {"name": "a", "provider_name": "amphora", "flavor_data": "{}"}
    c.post(f"{AT}/flavorprofiles", "flavorprofile", profile)
    c.call(f"PUT {AT}/quotas/{c.project}", {"quota": {"pool": 1}})
    c.call(f"GET {AT}/quotas/{c.project}")


def pools(c: Client) -> None:
    lb = Balancer(c)
    listener = lb.listener()
    pool = lb.pool(listener_id=listener)
    lb.pool(listener_id=listener)
    lb.pool(session_persistence={"type": "APP_COOKIE"})
    members = f"pools/{pool}/members"
    member = lb.add(members, "member", address="192.0.2.1", protocol_port=80)
    lb.add(members, "member", address="192.0.2.1", protocol_port=80)
    lb.add(members, "member", address="none", protocol_port=80)
    lb.add(members, "member", address="192.0.2.2", protocol_port=80, subnet_id=NOBODY)
    lb.change(f"{members}/{member}", "member", weight=5)
    lb.change(f"{members}/{member}", "member", address="192.0.2.3")
    check = {"pool_id": pool, "delay": 5, "timeout": 3, "max_retries": 3}
    lb.add("healthmonitors", "healthmonitor", type="TCP", url_path="/", **check)
    monitor = lb.add("healthmonitors", "healthmonitor", type="HTTP", **check)
    lb.add("healthmonitors", "healthmonitor", type="HTTP", **check)
    lb.change(f"healthmonitors/{monitor}", "healthmonitor", url_path="/health")
    c.call(f"GET {AT}/pools/{pool}")


def l7_policies(c: Client) -> None:
    lb = Balancer(c)
    listener, pool = lb.listener(), lb.pool()
    first = lb.add("l7policies", "l7policy", listener_id=listener, action="REJECT", position=5)
    lb.add("l7policies", "l7policy", listener_id=listener, action="REDIRECT_TO_URL")
    fields = {"action": "REDIRECT_TO_POOL", "redirect_pool_id": pool, "position": 1}
    lb.add("l7policies", "l7policy", listener_id=listener, **fields)
    c.call(f"GET {AT}/l7policies/{first}")
    c.call(f"DELETE {AT}/pools/{pool}")
    rules = f"l7policies/{first}/rules"
    rule = lb.add(rules, "rule", type="PATH", compare_type="STARTS_WITH", value="/a")
    lb.add(rules, "rule", type="HEADER", compare_type="EQUAL_TO", value="a")
    lb.change(f"{rules}/{rule}", "rule", invert=True)


PROBES = (balancers, pools, l7_policies)
