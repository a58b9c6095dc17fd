//! `OS::Cinder::Volume`.

#![cfg_attr(not(test), no_main)]

mod attributes;
mod changes;
mod plan;

use cinder::{VOLUME, backup, volume};
use cresset_sdk::prelude::*;

use crate::attributes::VolumeAttributes;

const IMAGE: Kind = Kind::new("image", "image", "/images").list_key("images").name_filter("name");

/// A Cinder volume: empty, or filled from an image, a snapshot, a backup or another volume.
///
/// A stack snapshot backs it up, and so does the `Snapshot` deletion policy.
#[derive(Properties)]
struct Volume {
    /// Its size in GiB, which can grow but not shrink. It may be left out if the
    /// volume is made from a snapshot, a backup or another volume.
    #[property(update_allowed, range(min = 1))]
    size: Option<u64>,
    /// Its name. By default one is made up from the stack's and the resource's.
    #[property(update_allowed)]
    name: Option<String>,
    /// What it is for.
    #[property(update_allowed)]
    description: Option<String>,
    /// The name or id of its volume type. A change never migrates the volume.
    #[property(update_allowed, custom = "cinder.vtype")]
    volume_type: Option<String>,
    /// The availability zone to make it in.
    availability_zone: Option<String>,
    /// Keys and values to store with it.
    #[property(update_allowed, default = {})]
    metadata: Object,
    /// Whether servers can only read it. A change detaches it for a moment.
    #[property(update_allowed)]
    read_only: Option<bool>,
    /// The name or id of an image to fill it from.
    #[property(custom = "glance.image")]
    image: Option<String>,
    /// The id of a snapshot to fill it from.
    #[property(custom = "cinder.snapshot")]
    snapshot_id: Option<String>,
    /// The id of a volume to copy.
    #[property(custom = "cinder.volume")]
    source_volid: Option<String>,
    /// The id of a backup to fill it from, in place of any other source. A change
    /// overwrites the volume with that backup.
    #[property(update_allowed, custom = "cinder.backup")]
    backup_id: Option<String>,
    /// Hints for Cinder's scheduler.
    scheduler_hints: Object,
    /// The old name of `image`.
    #[property(rename = "imageRef", hidden = "Use image.")]
    image_ref: Option<String>,
    /// Has no effect: Cinder now takes this from the volume type.
    #[property(default = false, hidden = "Use a volume type that allows multi-attach.")]
    multiattach: bool,
}

/// As in Heat, an empty string counts as no value.
fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Volume {
    fn name(&self) -> String {
        given(&self.name).map_or_else(context::physical_name, str::to_owned)
    }

    fn fields(&self) -> Result<Value> {
        let mut fields = json!({
            "name": self.name(),
            "description": self.description,
            "size": self.size,
            "volume_type": given(&self.volume_type),
            "availability_zone": given(&self.availability_zone),
            "backup_id": given(&self.backup_id),
        });
        if given(&self.backup_id).is_none() {
            fields["imageRef"] =
                given(&self.image).map(|name| IMAGE.find(name)).transpose()?.into();
            fields["snapshot_id"] = given(&self.snapshot_id).into();
            fields["source_volid"] = given(&self.source_volid).into();
        }
        Ok(fields)
    }
}

fn outcome(volume: &Handle) -> Result<Outcome> {
    Ok(Outcome::new().attributes(&VolumeAttributes::of(volume.read()?)))
}

#[resource]
impl Resource for Volume {
    const NAME: &str = "OS::Cinder::Volume";
    const SERVICE: &str = "block-storage";
    const CAPABILITIES: &[Capability] = &[volume::MANAGE, changes::RIGHTS, IMAGE.look_up()];
    const HOLDS_DATA: bool = true;
    const SNAPSHOT_POLICY: bool = true;
    type Attributes = VolumeAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.rename("imageRef", "image")?;
        if draft.get("multiattach") == true {
            draft.warn(r#""multiattach" has no effect; use a volume type that allows it"#);
        }
        if !draft.is_given("backup_id") {
            // A source that is not known yet may still turn out to be empty.
            let sources = ["image", "snapshot_id", "source_volid"];
            let known: Vec<_> = sources.into_iter().filter(|name| draft.is_known(name)).collect();
            draft.at_most_one(&known)?;
            draft.at_least_one(&["size", "snapshot_id", "source_volid", "backup_id"])?;
        }
        volume::validate_backup(draft, "backup_id")
    }

    fn create(&self) -> Result<Outcome> {
        let hints = hints::with_stack(&self.scheduler_hints);
        let volume = volume::create(self.fields()?, &self.metadata, &hints)?;
        if let Some(read_only) = self.read_only {
            changes::set_read_only(&volume, read_only)?;
        }
        outcome(&volume)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        plan::plan(plan)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        Ok(plan::effects(plan))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let volume = VOLUME.physical()?;
        changes::apply(&volume, old, self)?;
        outcome(&volume)
    }

    fn observe(&self) -> Result<Observation> {
        volume::observe(&|body| changes::observe(body, self))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        Ok(volume::current()?.map(|body| VolumeAttributes::of(body).get(name)).unwrap_or_default())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let (_, body) = VOLUME.import(existing)?;
        Ok(Outcome::new().attributes(&VolumeAttributes::of(body)))
    }

    fn snapshot(&self) -> Result<Value> {
        let volume = VOLUME.physical()?;
        let backup = backup::create(&volume)?;
        // The backup took the marker off, by which a server knows to leave the volume to its stack.
        volume::set_metadata(&volume, &volume::user_metadata(&volume.read()?))?;
        Ok(json!({"backup_id": backup.id()}))
    }

    fn restore(&self, saved: &Value) -> Result<Outcome> {
        let volume = VOLUME.physical()?;
        changes::restore(&volume, saved.text("backup_id"), self)?;
        outcome(&volume)
    }

    fn delete_snapshot(&self, _: &Value) -> Result<()> {
        backup::delete_owned()
    }

    fn delete(&self) -> Result<()> {
        volume::delete()
    }
}
