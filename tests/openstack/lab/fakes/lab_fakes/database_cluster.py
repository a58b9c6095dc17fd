"""Lets a Trove cluster name its network with `net-id`, as an instance may and as Heat does."""

from typing import Any

from trove.common.strategies.cluster.experimental.galera_common import api


class Cluster(api.GaleraCommonCluster):
    @staticmethod
    def _validate_cluster_instances(context: Any, instances: Any, *rest: Any) -> None:
        for instance in instances:
            for nic in instance.get("nics") or []:
                if "net-id" in nic:
                    nic["network_id"] = nic.pop("net-id")
        api.GaleraCommonCluster._validate_cluster_instances(context, instances, *rest)


class Strategy(api.GaleraCommonAPIStrategy):
    cluster_class = Cluster
