"""What must be the same in two answers: the status, the fields, their types, and some values."""

from collections.abc import Iterator

from .client import Answer, Json

# Fields whose values are compared, beyond their types. So are all booleans.
EXACT = {
    "type", "status", "code", "cidr", "gateway_ip", "start", "end", "mtu", "device", "device_owner",
    "protocol", "ethertype", "port_range_min", "port_range_max", "remote_ip_prefix", "bootable",
    "OS-EXT-STS:vm_state", "config_drive", "original_name", "policy", "fingerprint",
    "provisioning_status", "position", "weight", "url_path", "expected_codes", "http_method",
    "comparison_operator", "granularity", "evaluation_periods", "severity", "secret_type",
    "access_level", "ttl",
}  # fmt: skip

# Fields that the simulator leaves out. No client of ours reads them.
OMITTED = {
    "qinq", "vlan_transparent", "standard_attr_id", "stores", "shared_targets", "service_uuid",
    "os-extended-snapshot-attributes:progress", "os-extended-snapshot-attributes:project_id",
    "group_snapshot_id", "system", "roles_links", "updated", "media-types", "properties",
    "domain_id", "options", "qos_network_policy_id", "ip_allocation", "port_forwardings",
}  # fmt: skip

# Fields whose content is the cloud's own business.
OPAQUE = {"links", "catalog", "description", "updated_at", "audit_ids"}
# And those that a real cloud shows in some answers, but not in others of the same kind.
OPAQUE |= {"is_default", "is_domain", "unrestricted"}


# Of these services' answers, the simulator has only the fields that a type sets or reads.
ABRIDGED = {"load-balancer", "alarming", "key-manager", "sharev2", "dns"}


def differences(real: Answer, simulated: Answer) -> Iterator[str]:
    if real.status != simulated.status:
        yield f"status {simulated.status}, should be {real.status}: {str(real.body)[:200]}"
    elif real.request.split(" ")[1] not in ABRIDGED:
        yield from _differences(_plain(real), _plain(simulated), "", "body")
    elif real.status < 300:
        yield from _differences(_abridged(real.body, simulated.body), simulated.body, "", "body")


def _abridged(real: Json, simulated: Json) -> Json:
    """The real body without the fields that the simulated one lacks."""
    if isinstance(real, dict) and isinstance(simulated, dict):
        return {key: _abridged(real[key], simulated[key]) for key in real if key in simulated}
    if isinstance(real, list) and isinstance(simulated, list) and simulated:
        return [_abridged(item, simulated[0]) for item in real]
    return real


def _plain(answer: Answer) -> Json:
    """Neutron has many names for a bad request, and clients tell none of them apart."""
    body = answer.body
    if answer.status == 400 and isinstance(body, dict) and "NeutronError" in body:
        return {"NeutronError": {**body["NeutronError"], "type": ""}}
    return body


def _differences(real: Json, simulated: Json, name: str, path: str) -> Iterator[str]:
    if isinstance(real, dict) and isinstance(simulated, dict):
        for key in sorted((real.keys() | simulated.keys()) - OPAQUE):
            if key not in real:
                if (name, key) != ("security_group_rule", "tags"):  # only a POST leaves them out
                    yield f"{path}.{key}: should not be there"
            elif key in simulated:
                yield from _differences(real[key], simulated[key], key, f"{path}.{key}")
            elif key not in OMITTED:
                yield f"{path}.{key}: missing"
    elif isinstance(real, list) and isinstance(simulated, list) and bool(real) == bool(simulated):
        # The clouds hold different things in a different order, so one match will do.
        found = [list(_differences(one, simulated[0], name, path + "[]")) for one in real]
        yield from min(found, key=len, default=[])
    elif real != simulated and (
        type(real) is not type(simulated) or name in EXACT or isinstance(real, (bool, list))
    ):
        yield f"{path}: {str(simulated)[:80]}, should be {str(real)[:80]}"
