//! The policies of a tunnel.

use cresset_sdk::prelude::*;
use neutron::SITE_CONNECTION;

/// The verdict on a policy, whose id a tunnel has in this field. Neutron changes none that is in use.
pub fn plan_policy<T: Rest>(policy: &T, plan: &Plan, field: &str) -> Result<Verdict> {
    let (verdict, id) = (rest::plan(policy, plan)?, context::physical_id().unwrap_or_default());
    let Some(changed) = plan.changed().pop() else { return Ok(verdict) };
    if SITE_CONNECTION.list(&[(field, &id)])?.is_empty() {
        return Ok(verdict);
    }
    let reason = "Neutron does not change a policy that a tunnel uses";
    Ok(verdict.or_worse(Verdict::new(Change::Replace).property(changed).reason(reason)))
}
