//! `AWS::AutoScaling::LaunchConfiguration`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use ec2_types::{Mapping, Pair};
use nova::given;

/// What the instances of a group are to be. They get its metadata too, so a change of that replaces it.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct LaunchConfiguration {
    /// The name or id of their image.
    #[property(custom = "glance.image")]
    image_id: Option<String>,
    /// The name or id of their flavor.
    #[property(custom = "nova.flavor")]
    instance_type: Option<String>,
    /// The name of their key pair.
    #[property(custom = "nova.keypair")]
    key_name: Option<String>,
    /// The names of their security groups.
    #[property(type = "list")]
    security_groups: Option<Vec<String>>,
    /// The id of an instance to take those four from, where they are left out.
    #[property(custom = "nova.server")]
    instance_id: Option<String>,
    /// What each runs at its first boot.
    user_data: Option<String>,
    /// Hints for Nova's scheduler.
    nova_scheduler_hints: Option<Vec<Pair>>,
    /// Volumes to make for each from snapshots.
    block_device_mappings: Option<Vec<Mapping>>,
    /// Not supported.
    #[property(unimplemented)]
    kernel_id: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    ram_disk_id: Option<String>,
}

#[resource]
impl Resource for LaunchConfiguration {
    const NAME: &str = "AWS::AutoScaling::LaunchConfiguration";
    const CAPABILITIES: &[Capability] = &[instances::TO_COPY_AN_INSTANCE];
    const ALWAYS_PLAN: bool = true;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&["ImageId", "InstanceId"])?;
        draft.at_least_one(&["InstanceType", "InstanceId"])?;
        ec2_types::validate_mappings(draft)
    }

    fn create(&self) -> Result<Outcome> {
        let mut properties =
            given(&self.instance_id).map(instances::copy_of).transpose()?.unwrap_or_default();
        properties.extend(
            Object::from_value(&self.to_value())?
                .into_iter()
                .filter(|(name, _)| name != "InstanceId"),
        );
        peers::offer(json!({"properties": properties, "metadata": context::metadata()}))?;
        Ok(Outcome::new().reference(context::physical_name()))
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let is_same = peers::offered()?["metadata"] == context::metadata();
        let change = if is_same { Change::Unchanged } else { Change::Replace };
        Ok(plan.proposal.clone().or_worse(Verdict::new(change).reason("its metadata changes")))
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
