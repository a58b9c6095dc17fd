//! The life of a resource that is one attachment.
//!
//! As in Heat, its physical id is Nova's id for the attachment, which is the volume's.
//! It has none while the volume is not attached on its account.

use cresset_sdk::prelude::*;

use crate::VOLUME;
use crate::attachment::{Attachment, lock};

/// The rights that the functions here need. A volume that was moved by hand has to be
/// taken off a server that the properties do not name.
pub const RIGHTS: Capability = Capability::all(&[
    VOLUME.allow("GET", "/{ref}"),
    Capability::route("compute", "GET", "/servers/{ref}"),
    Capability::route("compute", "POST", "/servers/{ref}/os-volume_attachments").undone_by_delete(),
    Capability::route("compute", "GET DELETE", "/servers/*/os-volume_attachments/{ref}"),
]);

/// The statuses of a server that Nova can delete, but detaches nothing from.
const HOLDING_ON: &[&str] = &["SUSPENDED", "ERROR", "RESCUE"];

/// Private data: the attachment that an update was making when it was cut short.
const UNFINISHED: &str = "unfinished";
/// Private data: an attachment that was handed over to an update, until that has succeeded.
const INHERITED: &str = "inherited";

/// The attachment that the resource answers for, given the one that its properties describe.
fn held(described: &Attachment) -> Result<Option<Attachment>> {
    let unfinished: Option<Attachment> = context::data(UNFINISHED)?;
    Ok(unfinished.or_else(|| context::physical_id().map(|_| described.clone())))
}

fn inherited() -> Result<Option<Attachment>> {
    context::data(INHERITED)
}

/// What the resource answers for, with any that a failed update has inherited beside its own.
fn all_held(described: &Attachment) -> Result<Vec<Attachment>> {
    let mut all = Vec::from_iter(held(described)?.into_iter().chain(inherited()?));
    all.dedup();
    Ok(all)
}

/// The claim of the resource, whose properties name the server and the volume at these paths.
pub fn claims(draft: &Draft, is_held: bool, server: &str, volume: &str) -> Result<Vec<Claim>> {
    let described = Attachment::new(draft.get(server).text(""), draft.get(volume).text(""), None);
    let all = if is_held { all_held(&described)? } else { vec![described] };
    let known = all.iter().filter(|it| !it.server.is_empty() && !it.volume.is_empty());
    known.map(|it| Ok(it.claim(&it.server)?.whole())).collect()
}

/// Has Nova start to attach the volume, unless the attachment was handed over.
fn begin(attachment: &Attachment) -> Result<()> {
    let is_inherited =
        attachment.is_among(&claims::inherited()) || inherited()?.as_ref() == Some(attachment);
    if is_inherited && attachment.exists()? {
        return Ok(());
    }
    attachment.begin()
}

/// Attaches the volume.
pub fn create(attachment: &Attachment) -> Result<Outcome> {
    let _alone = lock(&attachment.volume)?;
    begin(attachment)?;
    context::set_physical_id(&attachment.volume)?;
    attachment.finish().map(|()| Outcome::new())
}

/// Detaches what the resource has, unless that is `new`, and attaches `new`.
pub fn update(old: &Attachment, new: &Attachment) -> Result<Outcome> {
    if let Some(other) = inherited()?.filter(|it| it != new) {
        detach(&other)?;
        context::set_data(INHERITED, Value::Null)?;
    }
    if new.is_among(&claims::inherited()) {
        context::set_data(INHERITED, new.to_value())?;
    }
    if held(old)?.as_ref() == Some(new) {
        take_back(new)?;
    } else {
        held(old)?.as_ref().map_or(Ok(()), detach)?;
        context::clear_physical_id()?;
        context::set_data(UNFINISHED, Value::Null)?;
        let _alone = lock(&new.volume)?;
        begin(new)?;
        context::set_data(UNFINISHED, new.to_value())?;
        new.finish()?;
    }
    context::set_physical_id(&new.volume)?;
    context::set_data(INHERITED, Value::Null)?;
    context::set_data(UNFINISHED, Value::Null).map(|()| Outcome::new())
}

/// Detaches what is at stake, or in a delete all that the resource has. An attachment that
/// Nova refused to make is somebody else's.
pub fn let_go(described: &Attachment) -> Result<()> {
    let at_stake = claims::at_stake();
    let all = all_held(described)?;
    let goes = |it: &&Attachment| at_stake.is_empty() || it.is_among(&at_stake);
    all.iter().filter(goes).try_for_each(detach)?;
    context::set_data(INHERITED, inherited()?.filter(|it| !goes(&it)).to_value())
}

/// Detaches the volume, unless its attachment has become another resource's.
fn detach(own: &Attachment) -> Result<()> {
    if own.is_among(&claims::yielded()) {
        return Ok(());
    }
    let _alone = lock(&own.volume)?;
    own.detach_unless(&|| goes_with_its_server(own))
}

/// Whether the detach has to be left to the server's delete, which is about to follow.
fn goes_with_its_server(own: &Attachment) -> Result<bool> {
    if !waiting::is_leaving(&own.server) {
        return Ok(false);
    }
    let request = Request::new("compute", Method::Get, path!("/servers/{}", own.server));
    let server = request.fetch().unless(ErrorKind::Denied)?.flatten().unwrap_or_default();
    Ok(HOLDING_ON.contains(&server.text("/server/status")))
}

/// Attaches the volume again, unless it is still attached.
pub fn take_back(attachment: &Attachment) -> Result<()> {
    let _alone = lock(&attachment.volume)?;
    attachment.ensure()
}

/// A replacement for its health's sake attaches the volume afresh, and does not just take over.
pub fn plan(verdict: Verdict) -> Verdict {
    match context::health() {
        Health::Broken | Health::Marked => Verdict::new(Change::ReplaceDeleteFirst),
        _ => verdict,
    }
}

/// Whether it still exists. If the volume has gone to another server, that is drift of
/// the property `server`.
pub fn observe(described: &Attachment, server: &str) -> Result<Observation> {
    let id = context::physical_id().unwrap_or_default();
    if is_present(described, &id)? {
        return Ok(Observation::present());
    }
    let volume = VOLUME.at(&id).get()?.filter(|volume| volume["multiattach"] != true);
    Ok(match volume.as_ref().and_then(|volume| Attachment::all_of(volume).pop()) {
        Some(other) if other.server != described.server => {
            Observation::present().property(server, other.server)
        }
        _ => Observation::gone(),
    })
}

/// Takes it over.
pub fn import(described: &Attachment, existing: &Existing) -> Result<Outcome> {
    let id = &existing.id;
    if !is_present(described, id)? {
        return Err(Error::not_found(format!("volume {id} has no such attachment")));
    }
    context::set_physical_id(id).map(|()| Outcome::new())
}

/// An external resource may have only its id to go by.
fn is_present(described: &Attachment, id: &str) -> Result<bool> {
    if described.server.is_empty() || described.volume.is_empty() {
        return Ok(VOLUME.at(id).get()?.is_some_and(|body| !Attachment::all_of(&body).is_empty()));
    }
    described.exists()
}
