"""The normal form of a stack and its cloud objects: what two engines must agree on."""

import collections
import json
from collections.abc import Iterable

from . import facts
from .cloud import KINDS, Json, plain_id
from .ledger import Ledger
from .scenario import Scenario
from .stack import NamePath, Resource, Stack, busy

KIND_OF_TYPE = {
    "AWS::EC2::EIP": "floatingip",
    "AWS::EC2::Instance": "server",
    "AWS::EC2::NetworkInterface": "port",
    "AWS::EC2::RouteTable": "router",
    "AWS::EC2::SecurityGroup": "security_group",
    "AWS::EC2::Subnet": "subnet",
    "AWS::EC2::VPC": "network",
    "AWS::EC2::Volume": "volume",
    "OS::Aodh::CompositeAlarm": "alarm",
    "OS::Aodh::EventAlarm": "alarm",
    "OS::Aodh::GnocchiAggregationByMetricsAlarm": "alarm",
    "OS::Aodh::GnocchiAggregationByResourcesAlarm": "alarm",
    "OS::Aodh::GnocchiResourcesAlarm": "alarm",
    "OS::Aodh::LBMemberHealthAlarm": "alarm",
    "OS::Aodh::PrometheusAlarm": "alarm",
    "OS::Barbican::CertificateContainer": "container",
    "OS::Barbican::GenericContainer": "container",
    "OS::Barbican::Order": "order",
    "OS::Barbican::RSAContainer": "container",
    "OS::Barbican::Secret": "secret",
    "OS::Blazar::Host": "host",
    "OS::Blazar::Lease": "lease",
    "OS::Cinder::QoSSpecs": "qos_specs",
    "OS::Cinder::Volume": "volume",
    "OS::Cinder::VolumeType": "volume_type",
    "OS::Designate::Zone": "zone",
    "OS::Glance::WebImage": "image",
    "OS::Ironic::Port": "baremetal_port",
    "OS::Keystone::Domain": "domain",
    "OS::Keystone::Endpoint": "endpoint",
    "OS::Keystone::Group": "group",
    "OS::Keystone::Project": "project",
    "OS::Keystone::Region": "region",
    "OS::Keystone::Role": "role",
    "OS::Keystone::Service": "service",
    "OS::Keystone::User": "user",
    "OS::Magnum::Cluster": "cluster",
    "OS::Magnum::ClusterTemplate": "clustertemplate",
    "OS::Manila::SecurityService": "security_service",
    "OS::Manila::Share": "share",
    "OS::Manila::ShareNetwork": "share_network",
    "OS::Manila::ShareType": "share_type",
    "OS::Mistral::CronTrigger": "cron_trigger",
    "OS::Mistral::Workflow": "workflow",
    "OS::Neutron::AddressScope": "address_scope",
    "OS::Neutron::FloatingIP": "floatingip",
    "OS::Neutron::IKEPolicy": "ikepolicy",
    "OS::Neutron::IPsecPolicy": "ipsecpolicy",
    "OS::Neutron::IPsecSiteConnection": "ipsec_site_connection",
    "OS::Neutron::L2Gateway": "l2_gateway",
    "OS::Neutron::L2GatewayConnection": "l2_gateway_connection",
    "OS::Neutron::MeteringLabel": "metering_label",
    "OS::Neutron::Net": "network",
    "OS::Neutron::Port": "port",
    "OS::Neutron::ProviderNet": "network",
    "OS::Neutron::QoSPolicy": "policy",
    "OS::Neutron::RBACPolicy": "rbac_policy",
    "OS::Neutron::Router": "router",
    "OS::Neutron::SecurityGroup": "security_group",
    "OS::Neutron::Segment": "segment",
    "OS::Neutron::Subnet": "subnet",
    "OS::Neutron::SubnetPool": "subnetpool",
    "OS::Neutron::TaaS::TapFlow": "tap_flow",
    "OS::Neutron::TaaS::TapService": "tap_service",
    "OS::Neutron::Trunk": "trunk",
    "OS::Neutron::VPNService": "vpnservice",
    "OS::Nova::Flavor": "server_flavor",
    "OS::Nova::FloatingIP": "floatingip",
    "OS::Nova::HostAggregate": "aggregate",
    "OS::Nova::KeyPair": "keypair",
    "OS::Nova::Server": "server",
    "OS::Nova::ServerGroup": "server_group",
    "OS::Octavia::AvailabilityZone": "availability_zone",
    "OS::Octavia::AvailabilityZoneProfile": "availability_zone_profile",
    "OS::Octavia::Flavor": "flavor",
    "OS::Octavia::FlavorProfile": "flavorprofile",
    "OS::Octavia::HealthMonitor": "healthmonitor",
    "OS::Octavia::L7Policy": "l7policy",
    "OS::Octavia::Listener": "listener",
    "OS::Octavia::LoadBalancer": "loadbalancer",
    "OS::Octavia::Pool": "pool",
    "OS::Trove::Cluster": "database_cluster",
    "OS::Trove::Instance": "database",
    "OS::Zaqar::Queue": "queue",
    "OS::Zun::Container": "zun_container",
}
GROUPS_WITH_DRAWN_NAMES = (
    "AWS::AutoScaling::AutoScalingGroup",
    "OS::Heat::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
)


def table(pairs: Iterable[tuple[str, Json]]) -> dict[str, Json]:
    """A sorted map. Members of a scaling group share a label, so repeats are numbered."""
    result = {}
    seen: collections.Counter[str] = collections.Counter()
    for key, value in sorted(pairs, key=lambda pair: (pair[0], json.dumps(pair[1]))):
        seen[key] += 1
        result[key if seen[key] == 1 else f"{key} ({seen[key]})"] = value
    return result


def fate(before: str | None, now: str) -> str:
    if not now:
        return "gone" if before else "none"
    if not before:
        return "new"
    return "kept" if before == now else "replaced"


class Observer:
    def __init__(self, scenario: Scenario, stack: Stack, ledger: Ledger) -> None:
        self.options = scenario.document
        self.snapshots = bool({"snapshot", "Snapshot"} & scenario.written)
        self.stack = stack
        self.ledger = ledger
        self.resources: dict[NamePath, Resource] = {}  # as last seen
        self.settled_ids: dict[NamePath, str] = {}  # as last seen with nothing in progress
        self.names: dict[NamePath, str] = {}
        self.incarnations: dict[NamePath, list[str]] = collections.defaultdict(list)
        self.random_values: list[str] = []

    def track(self, step_number: int) -> None:
        """Read the stack's resources, and give a label to each new physical id."""
        self.resources = self.stack.resources()
        if self.options.get("shallow"):
            self.resources = {path: it for path, it in self.resources.items() if len(path) == 1}
        for path in self.resources:
            parent = self.resources.get(path[:-1])
            is_member = parent and parent.type in GROUPS_WITH_DRAWN_NAMES
            name = f"member-of-step-{step_number}" if is_member else path[-1]
            self.names.setdefault(path, f"{self.names[path[:-1]]}/{name}" if parent else name)
        # An attachment borrows its volume's id, so cloud objects are labelled first.
        ordered = sorted(self.resources.items(), key=lambda pair: pair[1].type not in KIND_OF_TYPE)
        for path, resource in ordered:
            ids = self.incarnations[path]
            if resource.id and resource.id not in ids:
                ids.append(resource.id)
                label = f"{self.names[path]}#{len(ids)}"
                kind = KIND_OF_TYPE.get(resource.type)
                self.ledger.add(kind, plain_id(resource.id) if kind else resource.id, label)

    def stack_view(self, step_number: int) -> dict[str, Json]:
        """What the engine says of its resources. It is read once a step."""
        status = self.stack.status()
        if status == "GONE":
            self.resources = {}
            return {"stack": status}
        self.track(step_number)
        if busy(status):
            states = [(self.names[path], item.status) for path, item in self.resources.items()]
            return {"stack": status, "resources": table(states)}
        before, self.settled_ids = self.settled_ids, {p: r.id for p, r in self.resources.items()}
        states = [(self.names[path], "gone") for path in before if path not in self.resources]
        for path, item in self.resources.items():
            state = f"{item.status}, id {fate(before.get(path), item.id)}"
            states.append((self.names[path], state))
        return {"stack": status, "resources": table(states)}

    def cloud_view(self, status: str) -> dict[str, Json]:
        """What the cloud holds, and the outputs that are read from it."""
        if status == "GONE":
            self.ledger.discover(KINDS)
        elif self.snapshots:
            self.ledger.discover(("image", "backup", "snapshot"))
        view = {"cloud": table(self.ledger.read())}
        if status != "GONE":
            for name in self.options.get("watch_metadata", []):
                metadata = self.stack.call("GET", f"/resources/{name}/metadata")["metadata"]
                value = self.ledger.normalise(facts.resource_metadata(metadata))
                view.setdefault("metadata", {})[name] = value
        # After a failure, whether an output is old, new or empty is the engine's business.
        if status.endswith("_COMPLETE"):
            outputs = self.stack.outputs()
            view["outputs"] = {key: self.output(key, outputs[key]) for key in sorted(outputs)}
        return view

    def output(self, key: str, value: Json) -> Json:
        if key in self.options.get("opaque_outputs", []) and value and value != "<error>":
            return "<opaque>"
        if key in self.options.get("random_outputs", []) and isinstance(value, str):
            if value not in self.random_values:
                self.random_values.append(value)
            return f"<random {self.random_values.index(value) + 1}, length {len(value)}>"
        return self.ledger.normalise(value)
