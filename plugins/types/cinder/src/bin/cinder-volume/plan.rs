//! What an update of a volume takes, and what it means for others.

use cinder::volume;
use cresset_sdk::prelude::*;
use planning::{Edits, id_of};

use crate::{IMAGE, Volume};

const OVERWRITES: &str = "the backup overwrites the volume";

/// Each property that can change in place, with the attributes that follow it.
const SHOWN_BY: [(&str, &[&str]); 7] = [
    ("name", &["display_name"]),
    ("description", &["display_description"]),
    ("size", &["size"]),
    ("volume_type", &["volume_type", "encrypted", "multiattach"]),
    ("metadata", &["metadata*"]),
    ("read_only", &["metadata*", "attachments*"]),
    ("backup_id", &["metadata*", "attachments*", "bootable"]),
];

pub fn plan(plan: &Plan) -> Result<Verdict> {
    let mut edits = Edits::of(plan);
    edits.ignore("multiattach");
    volume::ignore_same_zone(&mut edits, "availability_zone")?;
    edits.ignore_if("image", |old, new| is_filled_from(old.text(""), new.text("")))?;

    let mut verdict = edits.verdict_or_update::<Volume>();
    // A rollback leaves alone what cannot be undone.
    if verdict.change >= Change::Replace || context::is_rolling_back() {
        return Ok(verdict);
    }
    if overwrites(plan) {
        verdict = Verdict::new(Change::Destructive).property("backup_id").reason(OVERWRITES);
    }
    if plan.changes("size")
        && let Some(wanted) = plan.new.known::<u64>("size")?
        && let Some(size) = volume::current()?.and_then(|body| body["size"].as_u64())
        && wanted < size
    {
        let reason = format!("a volume cannot shrink, here from {size} to {wanted} GiB");
        let change = match context::operation().as_str() {
            // A restore fills the smaller volume from the snapshot's backup.
            "RESTORE" => Change::Replace,
            _ if edits.has("size") => Change::Refuse,
            // One that was grown by hand must not keep other drift from being put back.
            _ => Change::InPlace,
        };
        return Ok(Verdict::new(change).property("size").reason(reason).or_worse(verdict));
    }
    Ok(verdict)
}

fn overwrites(plan: &Plan) -> bool {
    plan.new.is_given("backup_id") && plan.changes("backup_id")
}

/// Whether `new` names the image that the volume was filled from, which `old` named then.
fn is_filled_from(old: &str, new: &str) -> Result<bool> {
    let Some(wanted) = id_of(&IMAGE, new)?.filter(|_| !old.is_empty()) else { return Ok(false) };
    let body = volume::current()?.unwrap_or_default();
    Ok(match body.text("/volume_image_metadata/image_id") {
        // The cloud's policy can hide it.
        "" => id_of(&IMAGE, old)? == Some(wanted),
        image => image == wanted,
    })
}

pub fn effects(plan: &Plan) -> Effects {
    let changed = SHOWN_BY.iter().filter(|(property, _)| plan.changes(property));
    let effects = changed.fold(Effects::contained(), |all, (_, shown)| all.changing(shown));
    let effects = effects.changing(&["show"]);
    let size = context::attributes().text("size").parse::<u64>().ok();
    let grows = plan.new.get("size").as_u64() > size || !plan.new.is_known("size");
    if overwrites(plan) {
        effects.irreversible(OVERWRITES)
    } else if plan.changes("size") && grows {
        effects.irreversible("a volume that has grown cannot shrink")
    } else {
        effects
    }
}
