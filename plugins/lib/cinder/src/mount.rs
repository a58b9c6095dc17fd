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
    Capability::route("compute", "POST", "/servers/{ref}/os-volume_attachments"),
    Capability::route("compute", "GET DELETE", "/servers/*/os-volume_attachments/{ref}"),
]);

/// Private data: the attachment that an update was making when it was cut short.
const UNFINISHED: &str = "unfinished";

/// The attachment that the resource answers for, given the one that its properties describe.
fn held(described: &Attachment) -> Result<Option<Attachment>> {
    let unfinished: Option<Attachment> = context::data(UNFINISHED)?;
    Ok(unfinished.or_else(|| context::physical_id().map(|_| described.clone())))
}

/// The one claim of the resource, whose properties name the server and the volume at these paths.
pub fn claims(draft: &Draft, is_held: bool, server: &str, volume: &str) -> Result<Vec<Claim>> {
    let described = Attachment::new(draft.get(server).text(""), draft.get(volume).text(""), None);
    let attachment = if is_held { held(&described)? } else { Some(described) };
    let known = attachment.filter(|it| !it.server.is_empty() && !it.volume.is_empty());
    known.iter().map(|it| Ok(it.claim(&it.server)?.whole())).collect()
}

/// Has Nova start to attach the volume, unless the attachment was handed over.
fn begin(attachment: &Attachment) -> Result<()> {
    if attachment.is_among(&claims::inherited()) && attachment.exists()? {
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
    if held(old)?.as_ref() == Some(new) {
        take_back(new)?;
    } else {
        let_go(old)?;
        context::clear_physical_id()?;
        context::set_data(UNFINISHED, Value::Null)?;
        let _alone = lock(&new.volume)?;
        begin(new)?;
        context::set_data(UNFINISHED, new.to_value())?;
        new.finish()?;
    }
    context::set_physical_id(&new.volume)?;
    context::set_data(UNFINISHED, Value::Null).map(|()| Outcome::new())
}

/// Detaches the volume, unless its attachment has become another resource's. One that
/// Nova refused to make is somebody else's too.
pub fn let_go(described: &Attachment) -> Result<()> {
    let own = held(described)?.filter(|it| !it.is_among(&claims::yielded()));
    let Some(own) = own else { return Ok(()) };
    let _alone = lock(&own.volume)?;
    own.detach()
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
