//! What an instance and a launch configuration both have, and the parts of a VPC.

pub mod vpc;

use cresset_sdk::prelude::*;

/// A key and its value.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Pair {
    /// The key.
    pub key: String,
    /// The value.
    pub value: String,
}

/// A disk to boot with.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Mapping {
    /// The device, such as `vdb`. At `vda` the disk takes the place of the image.
    pub device_name: String,
    /// The volume to make. It must be given.
    pub ebs: Option<Ebs>,
    /// Not supported.
    #[property(unimplemented)]
    no_device: Option<Object>,
    /// Not supported.
    #[property(unimplemented)]
    virtual_name: Option<String>,
}

/// A volume made from a snapshot.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Ebs {
    /// The volume goes when the instance goes.
    #[property(default = true)]
    pub delete_on_termination: bool,
    /// Not supported.
    #[property(unimplemented)]
    iops: Option<f64>,
    /// The id of a volume snapshot. It must be given.
    #[property(custom = "cinder.snapshot")]
    pub snapshot_id: Option<String>,
    /// The size in GiB, if it is to be larger than the snapshot.
    pub volume_size: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    volume_type: Option<String>,
}

/// Refuses a mapping that names no snapshot.
pub fn validate_mappings(draft: &Draft) -> Result<()> {
    for mapping in draft.items("BlockDeviceMappings") {
        let ebs = format!("{mapping}/Ebs");
        if !draft.get(&mapping).is_null() {
            draft.at_least_one(&[&ebs])?;
        }
        if !draft.get(&ebs).is_null() {
            draft.at_least_one(&[&format!("{ebs}/SnapshotId")])?;
        }
    }
    Ok(())
}
