//! `AWS::EC2::Volume`.

#![cfg_attr(not(test), no_main)]

use cinder::{VOLUME, volume};
use cresset_sdk::prelude::*;
use planning::Edits;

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

impl Volume {
    fn metadata(&self) -> Object {
        self.tags.iter().map(|tag| (tag.key.clone(), tag.value.to_value())).collect()
    }

    fn drift(&self, body: &Value) -> Observation {
        let mut seen = Observation::present();
        // A volume is at least as large as the backup that fills it.
        if self.snapshot_id.as_ref().is_none_or(String::is_empty) && self.size.is_some() {
            seen = seen.property("Size", body["size"].clone());
        }
        let metadata = volume::user_metadata(body);
        if metadata != self.metadata() {
            let tag = |(key, value): (String, Value)| Tag { key, value: value.text("").into() };
            seen = seen.property("Tags", Vec::from_iter(metadata.into_iter().map(tag)).to_value());
        }
        seen
    }
}

#[resource]
impl Resource for Volume {
    const NAME: &str = "AWS::EC2::Volume";
    const CAPABILITIES: &[Capability] = &[volume::MANAGE];
    const HOLDS_DATA: bool = true;
    const SNAPSHOT_POLICY: bool = true;
    type Attributes = VolumeAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        volume::validate_backup(draft, "SnapshotId")
    }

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
        volume::create(fields, &self.metadata(), &Object::new())?;
        Ok(Outcome::new())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut edits = Edits::of(plan);
        volume::ignore_same_zone(&mut edits, "AvailabilityZone")?;
        edits.ignore_if("Size", |_, new| {
            Ok(volume::current()?.is_some_and(|body| body["size"] == *new))
        })?;
        Ok(edits.verdict_or_update::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    /// Puts back tags that were changed by hand. A volume that was grown stays as it is.
    fn update(&self, old: &Self) -> Result<Outcome> {
        if old.metadata() != self.metadata() {
            volume::set_metadata(&VOLUME.physical()?, &self.metadata())?;
        }
        Ok(Outcome::new())
    }

    fn observe(&self) -> Result<Observation> {
        volume::observe(&|body| Ok(self.drift(body)))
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
