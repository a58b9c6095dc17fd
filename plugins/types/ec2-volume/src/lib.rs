//! `AWS::EC2::Volume`.

use cinder::{VOLUME, volume};
use cresset_sdk::prelude::*;

/// A Cinder volume, described as CloudFormation describes an EBS volume.
///
/// None of its properties can change. Under the `Snapshot` deletion policy it is
/// backed up before it is deleted.
#[derive(Properties)]
#[property(rename_all = "PascalCase", immutable)]
struct Volume {
    /// The availability zone to make it in.
    availability_zone: String,
    /// Its size in GiB. It may be left out if `SnapshotId` is given.
    #[property(range(min = 1))]
    size: Option<u64>,
    /// The id of a Cinder backup to fill it from.
    #[property(custom = "cinder.backup")]
    snapshot_id: Option<String>,
    /// Pairs that become its metadata.
    tags: Vec<Tag>,
}

#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Tag {
    /// The metadata key.
    key: String,
    /// Its value.
    value: String,
}

#[derive(Attributes)]
struct VolumeAttributes {
    /// All that Cinder says of the volume.
    #[attribute(live)]
    show: Object,
}

#[resource]
impl Resource for Volume {
    const NAME: &str = "AWS::EC2::Volume";
    const CAPABILITIES: &[Capability] = &[volume::MANAGE];
    const HOLDS_DATA: bool = true;
    const SNAPSHOT_POLICY: bool = true;
    type Attributes = VolumeAttributes;

    fn create(&self) -> Result<Outcome> {
        let backup = self.snapshot_id.as_ref().filter(|id| !id.is_empty());
        if self.size.is_none() && backup.is_none() {
            return Err(Error::invalid(r#""Size" or "SnapshotId" must be given"#));
        }
        let name = context::physical_name();
        let fields = json!({
            "name": name,
            "description": name,
            "size": self.size,
            "backup_id": backup,
            "availability_zone": Some(&self.availability_zone).filter(|zone| !zone.is_empty()),
        });
        let tags = self.tags.iter().map(|tag| (tag.key.clone(), tag.value.to_value()));
        volume::create(fields, &tags.collect(), &Object::new())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        Ok(volume::replacement(plan)?.unwrap_or_else(|| plan.if_healthy::<Self>()))
    }

    // It reports no drift, since an update could only refuse to undo it.
    fn observe(&self) -> Result<Observation> {
        volume::observe(&|_| Ok(Observation::present()))
    }

    fn attribute(&self, _show: &str) -> Result<Value> {
        Ok(volume::current()?.map(volume::unmarked).unwrap_or_default())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        VOLUME.import(existing).map(|_| Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        volume::delete()
    }
}
