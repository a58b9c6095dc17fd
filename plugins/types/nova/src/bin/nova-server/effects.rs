//! Which attributes an update in place changes, and whether a rollback can undo it.

use cresset_sdk::prelude::*;
use nova::nics::Kept;
use nova::{Changes, given, nics};

use crate::plan;
use crate::properties::NovaServer;

const ADDRESSES: &[&str] = &["networks", "addresses", "first_address"];

/// Each property that shows in attributes, with those attributes.
const SHOWN_BY: [(&str, &[&str]); 5] = [
    ("name", &["name"]),
    ("tags", &["tags"]),
    ("networks", ADDRESSES),
    ("software_config_transport", &["os_collect_config"]),
    ("deployment_swift_data", &["os_collect_config"]),
];

pub fn effects(old: &NovaServer, plan: &Plan) -> Result<Effects> {
    let unfinished = Changes::unfinished()?;
    let is_open = |name: &str| plan.changes(name) || unfinished.iter().any(|it| it == name);
    let mut open = Vec::from_iter(SHOWN_BY.into_iter().filter(|(name, _)| is_open(name)));
    if nics::are_disturbed() {
        open.push(("networks", ADDRESSES));
    } else if !unfinished.iter().any(|it| it == "networks") {
        let kept = addresses_kept(plan)?;
        open.retain(|(name, _)| *name != "networks" || kept == Kept::Nothing);
        open.extend((kept == Kept::Ports).then_some(("networks", &["networks", "addresses"][..])));
    }
    let effects = Effects::contained().changing(&["show"]);
    let effects = open.iter().fold(effects, |all, (_, shown)| all.changing(shown));

    let gains_password = given(&old.admin_pass).is_none() && plan.new.is_given("admin_pass");
    Ok(if plan::rebuilds(old, plan)? {
        effects.irreversible(plan::WIPES)
    } else if gains_password {
        effects.irreversible("the old password is not known")
    } else {
        effects
    })
}

/// New entries may only say in other words what the server has.
fn addresses_kept(plan: &Plan) -> Result<Kept> {
    if !plan.changes("networks") {
        return Ok(Kept::All);
    }
    let entries: Option<Vec<_>> = crate::networks::known_nics(&plan.new)?.into_iter().collect();
    entries.map_or(Ok(Kept::Nothing), |entries| nics::kept_by(&entries))
}
