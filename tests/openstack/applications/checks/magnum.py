"""Magnum's Kubernetes cluster, with three masters behind load balancers."""

import sys
from collections import Counter
from pathlib import Path

from .command import Failure
from .corpus import STACK, Trial

ENVIRONMENTS = (
    "with_private_network", "with_master_lb_octavia", "with_volume", "with_etcd_volume",
    "enable_floating_ip", "enable_lb_floating_ip",
)  # fmt: skip
# Only the guests would read these.
UNREAD = (
    "discovery_url", "region_name", "username", "cluster_uuid", "magnum_url", "trustee_domain_id",
    "trustee_user_id", "trustee_username", "trustee_password", "trust_id", "auth_url",
    "openstack_ca", "kube_service_account_key", "kube_service_account_private_key", "project_id",
)  # fmt: skip
PARAMETERS = {
    **{name: f"the-{name}" for name in UNREAD},
    **dict.fromkeys(("boot_volume_type", "etcd_volume_type", "docker_volume_type"), "__DEFAULT__"),
    **dict.fromkeys(("boot_volume_size", "etcd_volume_size", "docker_volume_size"), "10"),
    **dict.fromkeys(("master_image", "minion_image"), "fedora"),
    "external_network": "public",
    "fixed_network_name": "cluster",
    "verify_ca": "true",
    "cloud_provider_enabled": "true",
    "nodes_affinity_policy": "soft-anti-affinity",
    "pods_network_cidr": "10.100.0.0/16",
    "ssh_key_name": "key",
    "is_cluster_stack": "true",
    "master_role": "master",
    "worker_role": "worker",
    "number_of_masters": "3",
    "number_of_minions": "2",
    "max_node_count": "5",
}


class Cluster(Trial):
    def expect(self, **wanted: int) -> None:
        counts = Counter(kind for kind, _ in self.inventory())
        if (found := {kind: counts[kind] for kind in wanted}) != wanted:
            raise Failure(f"the cloud has {found}, and not {wanted}")

    def look(self) -> None:
        # One load balancer is for the API and one for etcd. Each master is in both.
        self.expect(servers=5, loadbalancers=2, healthmonitors=2, members=6)
        before = self.inventory()
        self.attend("update", "--existing", "--parameter=number_of_minions=3")
        self.expect(servers=6, members=6)
        if lost := before - self.inventory():
            raise Failure(f"growing has replaced {sorted(lost)}")
        print(f"{len(self.cresset.resources(STACK))} resources")


def main() -> None:
    drivers, home = map(Path, sys.argv[1:])
    template = drivers / "k8s_fedora_coreos_v1/templates/kubecluster.yaml"
    files = [drivers / f"common/templates/environments/{name}.yaml" for name in ENVIRONMENTS]
    try:
        Cluster(home, template, PARAMETERS, *files).run()
    except Failure as failure:
        sys.exit(f"FAIL {failure}")
    print("the cluster was created, grown and deleted")


if __name__ == "__main__":
    main()
