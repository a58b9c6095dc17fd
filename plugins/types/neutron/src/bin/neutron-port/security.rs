//! A port's security groups, and whether they apply.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::{defaults, references};
use neutron::{NETWORK, PORT, SECURITY_GROUP, ports};

use crate::Port;

const ENABLED: &str = "port_security_enabled";
const GROUPS: &str = "security_groups";

impl Port {
    /// Gives port security and groups that are not written the values of a new port.
    /// Neutron refuses groups on a port without port security.
    pub fn settle_security(&self, fields: &mut Fields) -> Result<()> {
        if fields.get(ENABLED).is_none() && fields.get(GROUPS) != Some(&Value::Null) {
            return Ok(());
        }
        let all = Fields::of(self);
        let secured = match all.get(ENABLED) {
            Some(secured) => secured != false,
            None => is_secured(context::attributes().text("network_id"))?,
        };
        fields.when_removed(ENABLED, secured);
        let unwritten = if secured { json!(["default"]) } else { json!([]) };
        fields.set(GROUPS, all.get(GROUPS).cloned().unwrap_or(unwritten));
        Ok(())
    }

    /// Reports port security and groups that differ from the template's, or from a new port's.
    pub fn observe_security(&self, drift: &mut Drift) -> Result<()> {
        let (enabled, groups) = (drift.body[ENABLED].clone(), drift.body[GROUPS].clone());
        // Neutron has other defaults for the ports of its own devices.
        let is_plain = !drift.body.text("device_owner").starts_with("network:");
        drift.given(&[ENABLED]);
        if is_plain
            && drift.is_left_out(ENABLED)
            && defaults::of(&PORT, ENABLED)?.as_ref() != Some(&enabled)
        {
            drift.or_default(ENABLED, is_secured(drift.body.text("network_id"))?);
        }
        let has_drifted = match &self.security_groups {
            Some(written) => {
                let wanted = ports::security_group_ids(written).unless(ErrorKind::NotFound)?;
                !rest::satisfies(&groups, &json!(wanted))
            }
            None if is_plain && enabled == true && drift.is_left_out(GROUPS) => {
                !is_default(&groups)?
            }
            None => false,
        };
        if has_drifted {
            drift.report(GROUPS, groups);
        }
        Ok(())
    }
}

/// Whether a network gives new ports port security.
fn is_secured(network: &str) -> Result<bool> {
    Ok(references::listed(&NETWORK, network)?[ENABLED] != false)
}

/// Whether these ids are of a project's default group alone.
fn is_default(groups: &Value) -> Result<bool> {
    let [only] = groups.items("") else { return Ok(false) };
    Ok(references::listed(&SECURITY_GROUP, only.text(""))?["name"] == "default")
}
