//! `Acme::Disk`: a resource type for Cresset.

use cresset_sdk::prelude::*;

/// How Cinder lays out its volumes. The host uses this to track and poll them.
const VOLUME: Kind = Kind::new("volume", "block-storage", "/volumes")
    .envelope("volume")
    .list_key("volumes")
    .list_path("/volumes/detail")
    .delete_failures(&["error_deleting"]);

/// An empty disk that can grow.
#[derive(Properties)]
struct Disk {
    /// Its size in GiB.
    #[property(default = 1, range(min = 1), update_allowed)]
    size: u64,
    /// The name to show in the cloud.
    #[property(update_allowed)]
    label: Option<String>,
}

#[derive(Attributes)]
struct DiskAttributes {
    /// The availability zone that it is in.
    availability_zone: String,
}

#[resource]
impl Resource for Disk {
    const NAME: &str = "Acme::Disk";
    const HOLDS_DATA: bool = true;
    // The host denies any other request. `{own:volume}` is a volume that this resource made.
    const CAPABILITIES: &[Capability] = &[
        VOLUME.manage(),
        VOLUME.allow("PUT", "/{own:volume}"),
        VOLUME.allow("POST", "/{own:volume}/action").actions(&["os-extend"]),
    ];
    type Attributes = DiskAttributes;

    fn create(&self) -> Result<Outcome> {
        // If Cinder's answer is lost, the marker finds the volume again.
        let (volume, _) = VOLUME.create(
            "disk",
            |marker| json!({"size": self.size, "name": self.label, "description": marker}),
        )?;
        context::set_physical_id(volume.id())?;
        ready(&volume)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let shrinks = plan.new.known::<u64>("size")?.is_some_and(|size| size < self.size);
        // A rollback must not fail, so it leaves a disk that has grown as it is.
        if shrinks && !context::is_rolling_back() {
            return Ok(Verdict::new(Change::Refuse)
                .property("size")
                .reason("a disk cannot shrink"));
        }
        Ok(plan.proposal.clone())
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = Effects::contained();
        Ok(if plan.changes("size") {
            effects.irreversible("a disk cannot shrink")
        } else {
            effects
        })
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let volume = VOLUME.physical()?;
        if self.label != old.label {
            volume.update(json!({"name": self.label}))?;
        }
        if self.size > old.size {
            // If this answer is lost, the volume itself tells whether to ask again.
            volume.action("os-extend", json!({"new_size": self.size})).ensure(|| {
                let body = volume.read()?;
                Ok(body["status"] == "extending" || body["size"] == self.size)
            })?;
        }
        ready(&volume)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(body) = VOLUME.physical()?.get()? else { return Ok(Observation::gone()) };
        let seen = Observation::present().property("size", body["size"].clone());
        Ok(match body["status"].as_str() {
            Some("error") => seen.problem("Cinder could not make the disk"),
            Some("maintenance") => seen.outage("the disk is in maintenance"),
            _ => seen,
        })
    }

    fn delete(&self) -> Result<()> {
        VOLUME.delete_owned()
    }
}

/// Waits until Cinder has finished with the volume.
fn ready(volume: &Handle) -> Result<Outcome> {
    let body = volume.wait_while(&["creating", "extending"], &["available", "in-use"])?;
    Ok(Outcome::new().pick::<DiskAttributes>(&body))
}
