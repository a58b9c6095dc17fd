//! The checks that the schema cannot make.

use cinder::attachment::MULTIATTACH;
use cresset_sdk::prelude::*;
use microversions::NOVA;
use nova::MOST_TAGS;
use nova::catalog::{FLAVOR, IMAGE};

use crate::image::BuiltFrom;
use crate::properties::Format;
use crate::{mappings, networks};

pub const CAPABILITIES: Capability = Capability::route(nova::COMPUTE, "GET", "/limits");

pub fn validate(draft: &mut Draft) -> Result<()> {
    nova::validate_cloud()?;
    mappings::validate(draft)?;
    networks::validate(draft)?;
    for property in ["admin_user", "reservation_id"] {
        if draft.is_given(property) {
            draft.warn(format!("\"{property}\" has no effect"));
        }
    }
    if draft.items("tags").len() > MOST_TAGS {
        return Err(Error::invalid(format!("a server can have at most {MOST_TAGS} \"tags\"")));
    }
    if draft.known("user_data_format")? == Some(Format::SoftwareConfig)
        && context::physical_id().is_none()
        && !context::metadata().at("deployments").is_null()
    {
        let message = "with SOFTWARE_CONFIG, the resource's metadata cannot have \"deployments\"";
        return Err(Error::invalid(message));
    }
    image_fits_flavor(draft).unless(ErrorKind::Unavailable)?;
    can_share_volumes(draft).unless(ErrorKind::Unavailable)?;
    within_limits(draft).unless(ErrorKind::Unavailable).map(drop)
}

/// The pointers of a list's items, but for those that are wholly unknown.
pub fn known_items(draft: &Draft, list: &str) -> Vec<String> {
    draft.items(list).into_iter().filter(|item| !draft.get(item).is_null()).collect()
}

/// The body of what a property names. The host reports a name that finds nothing, or too much.
fn named(kind: &Kind, name: &str) -> Result<Option<Value>> {
    match kind.find(name).unless(ErrorKind::NotFound).unless(ErrorKind::Ambiguous)?.flatten() {
        Some(id) => kind.at(&id).get(),
        None => Ok(None),
    }
}

fn image_fits_flavor(draft: &Draft) -> Result<()> {
    let (image_name, flavor_name) = (draft.get("image").text(""), draft.get("flavor").text(""));
    if image_name.is_empty() || flavor_name.is_empty() {
        return Ok(());
    }
    let Some(image) = named(&IMAGE, image_name)? else { return Ok(()) };
    let status = image.text("status");
    match BuiltFrom::load()?.remembered(image_name) {
        Some(id) if id != image.text("id") => return Ok(()),
        None if !status.eq_ignore_ascii_case("active") => {
            return Err(Error::invalid(format!("image \"{image_name}\" is {status}, not active")));
        }
        _ => {}
    }
    let Some(flavor) = named(&FLAVOR, flavor_name)? else { return Ok(()) };
    for (least, field, unit) in
        [("min_ram", "ram", "MiB of memory"), ("min_disk", "disk", "GiB of disk")]
    {
        let needed = image.at(least).as_u64().unwrap_or(0);
        // A flavor without a disk size gives a disk as large as the image needs.
        if let Some(offered) = flavor.at(field).as_u64().filter(|it| (1..needed).contains(it)) {
            return Err(Error::invalid(format!(
                "image \"{image_name}\" needs {needed} {unit}, and flavor \"{flavor_name}\" has {offered}"
            )));
        }
    }
    Ok(())
}

/// Nova takes a multi-attach volume only at microversions that take no files to inject.
fn can_share_volumes(draft: &Draft) -> Result<()> {
    let has_files = draft.get("personality").as_object().is_some_and(|files| !files.is_empty());
    let lack = NOVA.lack(MULTIATTACH, "a multi-attach volume")?;
    let clash =
        has_files.then_some("a server with \"personality\" cannot boot with a multi-attach volume");
    let Some(obstacle) = lack.as_deref().or(clash) else { return Ok(()) };
    for volume in mappings::known_volumes(draft)? {
        let body = cinder::VOLUME.at(&volume.id).get()?.unwrap_or_default();
        if body["multiattach"] == true {
            return Err(Error::invalid(format!("volume {}: {obstacle}", volume.id)));
        }
    }
    Ok(())
}

fn within_limits(draft: &Draft) -> Result<()> {
    let entries = |property| Object::from_value(draft.get(property));
    let (metadata, files) = (entries("metadata")?, entries("personality")?);
    if metadata.is_empty() && files.is_empty() {
        return Ok(());
    }
    let limits = Request::new(nova::COMPUTE, Method::Get, "/limits").call()?;
    let check = |limit: &str, what: &str, amount: usize, unit: &str| {
        // No limit is -1.
        match limits.at("/limits/absolute").at(limit).as_u64() {
            Some(most) if amount as u64 > most => Err(Error::invalid(format!(
                "{what} has {amount} {unit}, and the cloud allows {most}"
            ))),
            _ => Ok(()),
        }
    };
    check("maxServerMeta", "\"metadata\"", metadata.len(), "entries")?;
    check("maxPersonality", "\"personality\"", files.len(), "files")?;
    files.iter().try_for_each(|(path, contents)| {
        let what = format!("the personality file \"{path}\"");
        check("maxPersonalitySize", &what, contents.text("").len(), "bytes")
    })
}
