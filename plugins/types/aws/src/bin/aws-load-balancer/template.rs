//! The child stack: one of Octavia's load balancers, with a listener and a pool for each port.

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;

use crate::firewall;

pub const RIGHTS: Capability = Capability::all(&[
    Capability::STACKS,
    Capability::child_type("OS::Octavia::LoadBalancer"),
    Capability::child_type("OS::Octavia::Listener"),
    Capability::child_type("OS::Octavia::Pool"),
    Capability::child_type("OS::Octavia::PoolMember"),
    Capability::child_type("OS::Octavia::HealthMonitor"),
]);

/// One port.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Listener {
    /// The port that clients connect to.
    load_balancer_port: i64,
    /// The port that the instances listen on.
    instance_port: i64,
    /// What is spoken there.
    #[property(one_of = ["TCP", "HTTP"])]
    protocol: String,
    /// Not supported.
    #[property(type = "list", unimplemented)]
    policy_names: Vec<Value>,
    /// Not supported.
    #[property(rename = "SSLCertificateId", unimplemented)]
    certificate: Option<String>,
}

/// A probe of each instance.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct HealthCheck {
    /// What is probed: `TCP:22`, `HTTP:80/health` or `HTTPS:443/`.
    target: String,
    /// The seconds between two probes.
    interval: i64,
    /// The seconds that one may take.
    timeout: i64,
    /// How many must succeed for an instance to get traffic again.
    healthy_threshold: i64,
    /// Has no effect: Octavia takes an instance out after three failures.
    unhealthy_threshold: i64,
}

impl HealthCheck {
    /// The properties of a monitor, and the port that it probes.
    pub fn monitor(&self) -> Result<(Value, u16)> {
        let (protocol, place) = self.target.split_once(':').unwrap_or_default();
        let (port, path) = place.split_at(place.find('/').unwrap_or(place.len()));
        let (kind, path) = match protocol {
            "TCP" | "SSL" => (Some("TCP"), None),
            "HTTP" | "HTTPS" => (Some(protocol), Some(if path.is_empty() { "/" } else { path })),
            _ => (None, None),
        };
        let (kind, port) = kind.zip(port.parse().ok()).ok_or_else(|| {
            Error::invalid("HealthCheck: Target must be such as TCP:22 or HTTP:80/health")
        })?;
        if self.timeout > self.interval {
            return Err(Error::invalid("HealthCheck: Timeout must not be longer than Interval"));
        }
        let monitor = json!({"type": kind, "url_path": path, "delay": self.interval, "timeout": self.timeout, "max_retries": self.healthy_threshold});
        Ok((monitor.without_nulls(), port))
    }
}

/// All that the child is made from.
pub struct Layout<'a> {
    pub subnet: String,
    pub listeners: &'a [Listener],
    pub health_check: Option<&'a HealthCheck>,
    /// The rules of its security groups, if it has any.
    pub rules: Option<Vec<Value>>,
    pub addresses: BTreeSet<String>,
}

impl Layout<'_> {
    pub fn template(&self) -> Result<Value> {
        let mut resources = Object::new();
        let mut add = |name: String, kind: &str, properties: Value| {
            let entry = json!({"type": format!("OS::Octavia::{kind}"), "properties": properties.without_nulls()});
            resources.insert(name.clone(), entry);
            json!({"get_resource": name})
        };
        let balancer = add("balancer".into(), "LoadBalancer", json!({"vip_subnet": self.subnet}));
        let check = self.health_check.map(HealthCheck::monitor).transpose()?;
        for Listener { load_balancer_port: port, instance_port, protocol, .. } in self.listeners {
            // To Octavia, no ranges at all would mean anyone.
            let ranges =
                self.rules.as_ref().map(|rules| Vec::from_iter(firewall::ranges(rules, *port)));
            let is_open = ranges.as_ref().is_none_or(|ranges| !ranges.is_empty());
            let listener = json!({"loadbalancer": balancer, "protocol": protocol, "protocol_port": port, "allowed_cidrs": ranges, "admin_state_up": is_open});
            let listener = add(format!("listener-{port}"), "Listener", listener);
            let pool =
                json!({"listener": listener, "protocol": protocol, "lb_algorithm": "ROUND_ROBIN"});
            let pool = add(format!("pool-{port}"), "Pool", pool);
            if let Some((mut monitor, _)) = check.clone() {
                monitor["pool"] = pool.clone();
                add(format!("monitor-{port}"), "HealthMonitor", monitor);
            }
            let probed = check.as_ref().map(|(_, port)| port);
            for address in &self.addresses {
                let member = json!({"pool": pool, "address": address, "protocol_port": instance_port, "monitor_port": probed});
                add(format!("member-{port}-{address}"), "PoolMember", member);
            }
        }
        let outputs = json!({"address": {"value": {"get_attr": ["balancer", "vip_address"]}}});
        Ok(json!({"heat_template_version": "wallaby", "resources": resources, "outputs": outputs}))
    }
}
