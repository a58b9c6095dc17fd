//! The ports that are in the way of a delete.

use cresset_sdk::prelude::*;

use crate::{PORT, SUBNET};

/// How many of the ports that block a delete a message names.
const NAMED_BLOCKERS: usize = 5;

/// Deletes the resource's objects of a kind that ports can be in the way of.
/// If some stay in the way, the error names those that `blockers` finds.
pub fn delete_unless_in_use(
    kind: &Kind,
    blockers: impl Fn(&Handle) -> Result<Vec<Value>>,
) -> Result<()> {
    for object in kind.owned().iter().rev() {
        let Err(error) = waiting::delete(object) else { continue };
        let ports = if error.status() == Some(409) {
            blockers(object).unwrap_or_default()
        } else {
            Vec::new()
        };
        return Err(if ports.is_empty() { error } else { in_use(&object.to_string(), &ports) });
    }
    Ok(())
}

/// Deletes the resource's subnets likewise.
pub fn delete_subnets() -> Result<()> {
    delete_unless_in_use(&SUBNET, |subnet| {
        let mut ports = ports_with("network_id", subnet.read()?.text("network_id"))?;
        ports.retain(|it| it.items("fixed_ips").iter().any(|ip| ip["subnet_id"] == subnet.id()));
        Ok(ports)
    })
}

/// The ports whose field has this value, but for those that Neutron deletes by itself.
pub fn ports_with(field: &str, value: &str) -> Result<Vec<Value>> {
    let automatic = ["network:dhcp", "network:distributed", "network:router_gateway"];
    let mut ports = PORT.list(&[(field, value)])?;
    ports.retain(|port| !automatic.contains(&port.text("device_owner")));
    Ok(ports)
}

fn in_use(object: &str, ports: &[Value]) -> Error {
    let describe = |port: &Value| {
        let id = port.text("id");
        match (port.text("device_id"), port.text("name")) {
            ("", "") => format!("port {id}"),
            ("", name) => format!("port {id} ({name:?})"),
            (device, _) => format!("port {id} (of {} {device})", port.text("device_owner")),
        }
    };
    let mut named: Vec<_> = ports.iter().take(NAMED_BLOCKERS).map(describe).collect();
    if ports.len() > NAMED_BLOCKERS {
        named.push(format!("{} more", ports.len() - NAMED_BLOCKERS));
    }
    Error::failed(format!("{object} is still in use by {}", named.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blocked_delete_names_a_few_ports_and_counts_the_rest() {
        let mut ports = vec![
            json!({"id": "1", "device_id": "web", "device_owner": "compute:nova"}),
            json!({"id": "2", "name": "vip"}),
        ];
        ports.resize(7, json!({"id": "3"}));
        assert_eq!(
            in_use("subnet s", &ports).message(),
            "subnet s is still in use by port 1 (of compute:nova web), port 2 (\"vip\"), \
             port 3, port 3, port 3, 2 more"
        );
    }
}
