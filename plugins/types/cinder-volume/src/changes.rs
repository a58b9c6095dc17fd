//! Changes to a volume that exists: planning them, making them, and noticing drift.

use cinder::attachment::Attachment;
use cinder::{SERVICE, VOLUME, backup, volume};
use cresset_sdk::prelude::*;

use crate::{Volume, given};

const TYPE: Kind =
    Kind::new("volume-type", SERVICE, "/types").envelope("volume_type").list_key("volume_types");

pub const RIGHTS: Capability = Capability::all(&[
    (VOLUME.allow("POST", "/{own:volume}/action")).actions(&[
        "os-extend",
        "os-retype",
        "os-update_readonly_flag",
    ]),
    TYPE.look_up(),
    backup::RESTORE,
    // Only the volume knows which servers it must leave for a moment.
    Capability::route("compute", "GET DELETE", "/servers/*/os-volume_attachments/{own:volume}"),
    Capability::route("compute", "POST", "/servers/*/os-volume_attachments"),
]);

/// The first version of Cinder's API that extends a volume in use.
const EXTEND_IN_USE: &str = "3.42";
/// The key of the attachments that are to be put back.
const DETACHED: &str = "detached";

/// What it takes to update a volume that is sound.
pub fn plan(plan: &Plan) -> Result<Verdict> {
    let mut verdict = plan.if_healthy::<Volume>();
    if plan.failed {
        // The failed update may have left part of its work.
        verdict = verdict.or_worse(Verdict::new(Change::InPlace));
    }
    if plan.new.is_given("backup_id") {
        let overwrite = plan.if_changed(&["backup_id"], Change::Destructive);
        verdict = verdict.or_worse(overwrite.reason("the backup overwrites the volume"));
    }
    if verdict.change < Change::Replace
        && plan.changes("size")
        && let Some(wanted) = plan.new.known::<u64>("size")?
        && let Some(size) = volume::current()?.and_then(|body| body["size"].as_u64())
        && wanted < size
    {
        // A restore fills the smaller volume from the snapshot's backup.
        let change =
            if context::operation() == "RESTORE" { Change::Replace } else { Change::Refuse };
        let reason = format!("a volume cannot shrink, here from {size} to {wanted} GiB");
        return Ok(Verdict::new(change).property("size").reason(reason));
    }
    Ok(verdict)
}

/// Updates the volume, and leaves it attached where it was even if that fails.
pub fn apply(volume: &Handle, old: &Volume, new: &Volume) -> Result<()> {
    change(volume, old, new).and(attach_again())
}

/// Overwrites the volume with a backup, and leaves it attached where it was.
pub fn restore(volume: &Handle, backup_id: &str, properties: &Volume) -> Result<()> {
    overwrite(volume, backup_id, properties).and(attach_again())
}

/// Each step goes by what Cinder has, so it can follow an update that stopped halfway.
fn change(volume: &Handle, old: &Volume, new: &Volume) -> Result<()> {
    let body = volume::usable(volume)?;
    if let Some(wanted) = given(&new.volume_type) {
        retype(volume, &body, wanted)?;
    }
    if let Some(size) = new.size.filter(|&size| body["size"].as_u64() < Some(size)) {
        extend(volume, &body, size)?;
    }
    if let Some(id) = given(&new.backup_id).filter(|_| new.backup_id != old.backup_id) {
        overwrite(volume, id, new)?;
    }
    if old.description != new.description || !has_name(&body, new) {
        set_label(volume, &body, new)?;
    }
    // As in Heat, keys that others have added stay until the property changes.
    if old.metadata != new.metadata || !volume::has_metadata(&body, &new.metadata) {
        volume::set_metadata(volume, &new.metadata)?;
    }
    let read_only = new.read_only.or(old.read_only.map(|_| false));
    if let Some(read_only) = read_only.filter(|&wanted| wanted != is_read_only(&body)) {
        detach(volume)?;
        set_read_only(volume, read_only)?;
    }
    Ok(())
}

fn overwrite(volume: &Handle, backup_id: &str, properties: &Volume) -> Result<()> {
    let body = volume.read()?;
    detach(volume)?;
    backup::restore(backup_id, volume)?;
    // The backup brings the labels of its time.
    set_label(volume, &body, properties)?;
    volume::set_metadata(volume, &properties.metadata)
}

/// The live values of what an update can put right.
pub fn observe(body: &Value, wanted: &Volume) -> Result<Observation> {
    let mut seen = Observation::present();
    if wanted.size.is_some() {
        seen = seen.property("size", body["size"].clone());
    }
    if !has_name(body, wanted) {
        seen = seen.property("name", body.text("name"));
    }
    if body.text("description") != given(&wanted.description).unwrap_or_default() {
        seen = seen.property("description", body.text("description"));
    }
    let metadata = volume::user_metadata(body);
    if metadata != volume::user_metadata(&json!({"metadata": volume::texts(&wanted.metadata)})) {
        seen = seen.property("metadata", metadata);
    }
    if wanted.read_only.is_some() {
        seen = seen.property("read_only", is_read_only(body));
    }
    if let Some(wanted) = given(&wanted.volume_type)
        && !has_type(body, wanted)?
    {
        seen = seen.property("volume_type", body.text("volume_type"));
    }
    Ok(seen)
}

/// A name that was made up, perhaps by Heat before an adoption, is as good as any.
fn has_name(body: &Value, wanted: &Volume) -> bool {
    given(&wanted.name).is_none_or(|name| body["name"] == name)
}

/// As in Heat, a volume whose name is taken out of the template keeps it.
fn set_label(volume: &Handle, body: &Value, wanted: &Volume) -> Result<()> {
    let name = given(&wanted.name).unwrap_or(body.text("name"));
    volume.update(json!({"name": name, "description": wanted.description})).map(drop)
}

fn is_read_only(body: &Value) -> bool {
    body.text("/metadata/readonly").eq_ignore_ascii_case("true")
}

pub fn set_read_only(volume: &Handle, read_only: bool) -> Result<()> {
    volume.action("os-update_readonly_flag", json!({"readonly": read_only})).repeatable().map(drop)
}

fn extend(volume: &Handle, body: &Value, size: u64) -> Result<()> {
    let online = body["status"] == "in-use" && cloud::supports(SERVICE, EXTEND_IN_USE)?;
    if !online {
        detach(volume)?;
    }
    let request = volume.action("os-extend", json!({"new_size": size}));
    let request = request.microversion(if online { EXTEND_IN_USE } else { "" });
    carry_out(volume, &request, "extending", &|body| Ok(body["size"] == size))
}

/// A volume's body has the name of its type, where a template may have the id.
fn has_type(body: &Value, wanted: &str) -> Result<bool> {
    let current = body.text("volume_type");
    if current == wanted {
        return Ok(true);
    }
    let wanted = TYPE.at(&TYPE.find(wanted)?).read()?;
    Ok(wanted["name"] == current || wanted["id"] == current)
}

fn retype(volume: &Handle, body: &Value, wanted: &str) -> Result<()> {
    if has_type(body, wanted)? {
        return Ok(());
    }
    let request =
        volume.action("os-retype", json!({"new_type": wanted, "migration_policy": "never"}));
    carry_out(volume, &request, "retyping", &|body| has_type(body, wanted))
}

/// Sends an action and sees it through. When Cinder gives up on one, the volume
/// may just return to its old status, so the result itself is checked.
fn carry_out(
    volume: &Handle,
    request: &Request,
    status: &str,
    is_done: &dyn Fn(&Value) -> Result<bool>,
) -> Result<()> {
    context::progress(&format!("{status} the volume"));
    request.ensure(|| {
        let body = volume.read()?;
        Ok(body["status"] == status || is_done(&body)?)
    })?;
    if is_done(&volume::usable(volume)?)? {
        return Ok(());
    }
    Err(volume::explained(Error::failed(format!("Cinder gave up {status} {volume}")), volume))
}

/// Takes the volume off its servers. They are noted first, so that even after a
/// cancelled update the next one puts it back.
fn detach(volume: &Handle) -> Result<()> {
    let mut attached = Attachment::all_of(&volume::usable(volume)?);
    attached.sort_by(|one, other| one.server.cmp(&other.server));
    for attachment in &attached {
        // Until the action ends: Nova wrecks a server that is rebuilt while a volume leaves it.
        std::mem::forget(cloud::lock("compute", &attachment.server)?);
    }
    let mut noted: Vec<Attachment> = context::data(DETACHED)?;
    noted.extend(attached.iter().cloned());
    context::set_data(DETACHED, noted.to_value())?;
    attached.iter().try_for_each(Attachment::detach)
}

fn attach_again() -> Result<()> {
    for attachment in context::data::<Vec<Attachment>>(DETACHED)? {
        // The server may have gone since.
        attachment.ensure().unless(ErrorKind::NotFound)?;
    }
    context::set_data(DETACHED, Value::Null)
}
