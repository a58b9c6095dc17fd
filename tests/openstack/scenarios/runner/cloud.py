"""HTTP to OpenStack as one user, and the kinds of object that scenarios make."""

import json
import os
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterable
from email.message import Message
from typing import Any, NamedTuple, TypeVar

Json = Any
T = TypeVar("T")

MICROVERSIONS = {
    "compute": {"OpenStack-API-Version": "compute 2.79"},
    "volumev3": {"OpenStack-API-Version": "volume 3.50"},
    "sharev2": {"X-OpenStack-Manila-API-Version": "2.45"},
    "baremetal": {"X-OpenStack-Ironic-API-Version": "1.53"},
    "container": {"OpenStack-API-Version": "container 1.36"},
    "messaging": {"Client-ID": "5ce2a210-0000-4000-8000-000000000000"},
}
PATH_PREFIXES = {
    "network": "/v2.0",
    "image": "/v2",
    "load-balancer": "/v2",
    "alarming": "/v2",
    "dns": "/v2",
    "key-manager": "/v1",
    "baremetal": "/v1",
    "messaging": "/v2",
}
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Kind(NamedTuple):
    service: str
    path: str
    listing: str = ""
    id_field: str = "id"  # it may hold a URL that ends with the id
    is_for_admins: bool = False
    wrapper: str = ""  # if not its name


def for_admins(service: str, path: str, listing: str = "", wrapper: str = "") -> Kind:
    return Kind(service, path, listing, is_for_admins=True, wrapper=wrapper)


# In an order that they can be deleted in. The key is the one that wraps a response.
KINDS = {
    "queue": Kind("messaging", "/queues", "?detailed=true&limit=20", "name"),
    "cron_trigger": Kind("workflowv2", "/cron_triggers", id_field="name"),
    "workflow": Kind("workflowv2", "/workflows", id_field="name"),
    "lease": Kind("reservation", "/leases"),
    "host": for_admins("reservation", "/os-hosts"),
    "baremetal_port": Kind("baremetal", "/ports", "/detail", "uuid", True, "port"),
    "cluster": Kind("container-infra", "/clusters", id_field="uuid"),
    "clustertemplate": Kind("container-infra", "/clustertemplates", id_field="uuid"),
    "database_cluster": Kind("database", "/clusters", wrapper="cluster"),
    "database": Kind("database", "/instances", wrapper="instance"),
    "zun_container": Kind("container", "/containers", id_field="uuid", wrapper="container"),
    "endpoint": for_admins("identity", "/endpoints"),
    "service": for_admins("identity", "/services"),
    "region": for_admins("identity", "/regions"),
    "user": for_admins("identity", "/users"),
    "group": for_admins("identity", "/groups"),
    "role": for_admins("identity", "/roles"),
    "project": for_admins("identity", "/projects"),
    "domain": for_admins("identity", "/domains"),
    "aggregate": for_admins("compute", "/os-aggregates"),
    "server_flavor": for_admins("compute", "/flavors", "/detail?is_public=None", "flavor"),
    "volume_type": for_admins("volumev3", "/types", "?is_public=None"),
    "qos_specs": for_admins("volumev3", "/qos-specs"),
    "alarm": Kind("alarming", "/alarms", id_field="alarm_id"),
    "zone": Kind("dns", "/zones"),
    "l7policy": Kind("load-balancer", "/lbaas/l7policies"),
    "healthmonitor": Kind("load-balancer", "/lbaas/healthmonitors"),
    "pool": Kind("load-balancer", "/lbaas/pools"),
    "listener": Kind("load-balancer", "/lbaas/listeners"),
    "loadbalancer": Kind("load-balancer", "/lbaas/loadbalancers"),
    "flavor": Kind("load-balancer", "/lbaas/flavors", is_for_admins=True),
    "flavorprofile": Kind("load-balancer", "/lbaas/flavorprofiles", is_for_admins=True),
    "availability_zone": Kind("load-balancer", "/lbaas/availabilityzones", "", "name", True),
    "availability_zone_profile": Kind(
        "load-balancer", "/lbaas/availabilityzoneprofiles", is_for_admins=True
    ),
    "order": Kind("key-manager", "/orders", "?limit=100", "order_ref"),
    "container": Kind("key-manager", "/containers", "?limit=100", "container_ref"),
    "secret": Kind("key-manager", "/secrets", "?limit=100", "secret_ref"),
    "share": Kind("sharev2", "/shares", "/detail"),
    "share_network": Kind("sharev2", "/share-networks", "/detail"),
    "security_service": Kind("sharev2", "/security-services", "/detail"),
    "share_type": Kind("sharev2", "/types", "?is_public=all", is_for_admins=True),
    "ipsec_site_connection": Kind("network", "/vpn/ipsec-site-connections"),
    "vpnservice": Kind("network", "/vpn/vpnservices"),
    "ikepolicy": Kind("network", "/vpn/ikepolicies"),
    "ipsecpolicy": Kind("network", "/vpn/ipsecpolicies"),
    "tap_flow": Kind("network", "/taas/tap_flows"),
    "tap_service": Kind("network", "/taas/tap_services"),
    "trunk": Kind("network", "/trunks"),
    "rbac_policy": Kind("network", "/rbac-policies", is_for_admins=True),
    "segment": Kind("network", "/segments", is_for_admins=True),
    "metering_label": Kind("network", "/metering/metering-labels", is_for_admins=True),
    "l2_gateway_connection": Kind("network", "/l2-gateway-connections", is_for_admins=True),
    "l2_gateway": Kind("network", "/l2-gateways", is_for_admins=True),
    "floatingip": Kind("network", "/floatingips"),
    "server": Kind("compute", "/servers", "/detail"),
    "server_group": Kind("compute", "/os-server-groups"),
    "keypair": Kind("compute", "/os-keypairs"),
    "image": Kind("image", "/images", "?limit=1000"),
    "backup": Kind("volumev3", "/backups", "/detail"),
    "snapshot": Kind("volumev3", "/snapshots", "/detail"),
    "volume": Kind("volumev3", "/volumes", "/detail"),
    "port": Kind("network", "/ports"),
    "router": Kind("network", "/routers"),
    "subnet": Kind("network", "/subnets"),
    "network": Kind("network", "/networks"),
    "security_group": Kind("network", "/security-groups"),
    "subnetpool": Kind("network", "/subnetpools"),
    "address_scope": Kind("network", "/address-scopes"),
    "policy": Kind("network", "/qos/policies", is_for_admins=True),
}


class Failure(Exception):
    """The scenario cannot go on."""


class HttpError(Failure):
    def __init__(self, request: urllib.request.Request, error: urllib.error.HTTPError) -> None:
        self.status = error.code
        text = error.read().decode(errors="replace")
        super().__init__(f"{request.method} {request.full_url}: {error.code} {text[:500]}")


def send(
    method: str, url: str, body: Json = None, headers: dict[str, str] | None = None
) -> tuple[Message, Json]:
    """Return the response's headers and its JSON, if it has any."""
    headers = {"Accept": "application/json", "Content-Type": "application/json", **(headers or {})}
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(url, data, headers, method=method)
    try:
        with DIRECT.open(request, timeout=120) as response:
            text = response.read()
            is_json = text and "json" in response.headers.get("Content-Type", "")
            return response.headers, json.loads(text) if is_json else None
    except urllib.error.HTTPError as error:
        raise HttpError(request, error) from None
    except OSError as error:
        raise Failure(f"{method} {url}: {error}") from None


def poll(condition: Callable[[], T], seconds: float, pause: float = 0.7) -> T | None:
    """Return the condition's first true value, or None when time runs out."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            return None
        time.sleep(pause)
    return value


def wait(what: str, condition: Callable[[], T], seconds: float = 240) -> T:
    if value := poll(condition, seconds):
        return value
    raise Failure(f"gave up after {seconds} s waiting for {what}")


def plain_id(id_or_url: str) -> str:
    return id_or_url.rsplit("/", 1)[-1]


def log_in(is_admin: bool) -> tuple[str, Json]:
    def need(name: str) -> str:
        if name not in os.environ:
            raise Failure(f"{name} is not set")
        return os.environ[name]

    def named(what: str) -> Json:
        domain = os.environ.get(f"OS_{what}_DOMAIN_NAME", "Default")
        name = need("OS_USERNAME" if what == "USER" else "OS_PROJECT_NAME")
        return {"name": "admin" if is_admin else name, "domain": {"name": domain}}

    user = {**named("USER"), "password": need("OS_PASSWORD")}
    auth = {
        "identity": {"methods": ["password"], "password": {"user": user}},
        "scope": {"project": named("PROJECT")},
    }
    keystone = need("OS_AUTH_URL").rstrip("/").removesuffix("/v3")
    headers, body = send("POST", keystone + "/v3/auth/tokens", {"auth": auth})
    return headers["X-Subject-Token"], body["token"]


class Cloud:
    def __init__(self, heat_url: str | None = None, is_admin: bool = False) -> None:
        self.token, grant = log_in(is_admin)
        self.is_admin = is_admin
        interface = os.environ.get("OS_INTERFACE", "public")
        region = os.environ.get("OS_REGION_NAME")
        self.urls = {
            service["type"]: endpoint["url"].rstrip("/") + PATH_PREFIXES.get(service["type"], "")
            for service in grant["catalog"]
            for endpoint in service["endpoints"]
            if endpoint["interface"] == interface and region in (None, endpoint["region_id"])
        }
        if heat_url:
            url = heat_url.replace("{project_id}", grant["project"]["id"])
            self.urls["orchestration"] = url.rstrip("/")

    def call(self, method: str, service: str, path: str, body: Json = None) -> Json:
        if service not in self.urls:
            raise Failure(f"the catalog has no {service} service")
        headers = {"X-Auth-Token": self.token, **MICROVERSIONS.get(service, {})}
        return send(method, self.urls[service] + path, body, headers)[1]

    def get(self, service: str, path: str) -> Json:
        """Like call, but None for what does not exist."""
        try:
            return self.call("GET", service, path)
        except HttpError as error:
            if error.status == 404:
                return None
            raise

    def exists(self, service: str, path: str) -> bool:
        """For what has no body."""
        try:
            self.call("GET", service, path)
        except HttpError as error:
            if error.status != 404:
                raise
            return False
        return True

    def read(self, kind: str, id_: str) -> Json:
        if kind == "queue":  # Zaqar answers for any name
            return self.list(kind, f"&name={id_}").get(id_)
        body = self.get(KINDS[kind].service, f"{KINDS[kind].path}/{id_}")
        return body and body.get(KINDS[kind].wrapper or kind, body)

    def list(self, kind: str, query: str = "") -> dict[str, Json]:
        """Return objects by id. A key pair's id is its name."""
        service, path, listing, id_field, is_for_admins, wrapper = KINDS[kind]
        if service not in self.urls or (is_for_admins and not self.is_admin):
            return {}
        body = self.call("GET", service, path + listing + query)
        one = "qos_spec" if kind == "qos_specs" else wrapper or kind
        plural = one[:-1] + "ies" if one.endswith("policy") else one + "s"
        items = body if isinstance(body, list) else body[plural]
        if kind == "keypair":
            return {item["keypair"]["name"]: item["keypair"] for item in items}
        return {plain_id(str(item[id_field])): item for item in items}

    def inventory(self, kinds: Iterable[str] = KINDS) -> dict[str, tuple[str, Json]]:
        return {id_: (kind, item) for kind in kinds for id_, item in self.list(kind).items()}

    def remove(self, kind: str, id_: str) -> None:
        service, path, *_ = KINDS[kind]
        if not self.read(kind, id_):
            return
        self.call("DELETE", service, f"{path}/{id_}")
        wait(f"{kind} {id_} to go", lambda: not self.read(kind, id_), 60)
