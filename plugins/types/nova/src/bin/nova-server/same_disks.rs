//! Whether new block device mappings describe the disks that a server has, in other words.

use cresset_sdk::prelude::*;
use nova::catalog::IMAGE;
use nova::{Disk, Server, Source};
use planning::{Edits, id_of};

use crate::mappings::{self, NEWER, OLDER};
use crate::volumes;

/// Takes both forms of mapping for unchanged if together they mean what they did.
pub fn ignore(edits: &mut Edits, new: &Draft) -> Result<()> {
    let is_open = edits.has(OLDER) || edits.has(NEWER);
    if !is_open || !new.is_known(OLDER) || !new.is_known(NEWER) {
        return Ok(());
    }
    let old = mappings::disks_of(edits.old(OLDER), edits.old(NEWER))?;
    let new = mappings::disks_of(new.get(OLDER), new.get(NEWER))?;
    let Some(server) = Server::find()?.filter(|_| old.len() == new.len()) else { return Ok(()) };
    let volumes = volumes::attached(&server).into_iter().filter_map(|it| it.get().transpose());
    let volumes: Vec<_> = volumes.collect::<Result<_>>()?;
    for (old, new) in old.iter().zip(&new) {
        if !is_same(old, new, &volumes)? {
            return Ok(());
        }
    }
    edits.ignore(OLDER);
    edits.ignore(NEWER);
    Ok(())
}

/// `volumes` are the bodies of the server's volumes.
fn is_same(old: &Disk, new: &Disk, volumes: &[Value]) -> Result<bool> {
    if layout(old) != layout(new) {
        return Ok(false);
    }
    let in_use = |field| Vec::from_iter(volumes.iter().map(|volume| volume.text(field)));
    let has_source = match (&old.source, &new.source) {
        (Source::Image(old), Source::Image(new)) if old != new => {
            let images = in_use("/volume_image_metadata/image_id");
            is_in_use(id_of(&IMAGE, old)?, id_of(&IMAGE, new)?, &images)
        }
        (old, new) => old == new,
    };
    Ok(has_source
        && match (&old.volume_type, &new.volume_type) {
            (old, Some(name)) if *old != new.volume_type => {
                let old = cinder::type_name(old.as_deref().unwrap_or_default())?;
                is_in_use(old, cinder::type_name(name)?, &in_use("volume_type"))
            }
            _ => true,
        })
}

/// All of a disk but what it refers to, without the values that Nova takes anyway.
fn layout(disk: &Disk) -> Disk {
    let device = disk.device_name.as_deref().map(|name| name.trim_start_matches("/dev/"));
    let is_implied = |name: &&str| disk.boot_index == 0 && Disk::is_root_device(name);
    Disk {
        source: Source::Blank(None),
        boot_index: disk.boot_index.max(-1),
        size: disk.size.filter(|_| !matches!(disk.source, Source::Volume(_))),
        device_name: device.filter(|name| !is_implied(name)).map(From::from),
        device_type: disk.device_type.clone().filter(|kind| kind != "disk"),
        volume_type: None,
        ..disk.clone()
    }
}

/// Whether a disk has what its new name for something stands for. Nova does not say which
/// volume is which disk's. So the old name, which may mean something else by now, still
/// counts if another of the things in use answers to it.
fn is_in_use(old: Option<String>, new: Option<String>, in_use: &[&str]) -> bool {
    let is_used = |id: &Option<String>| id.as_deref().is_some_and(|id| in_use.contains(&id));
    let is_hidden = in_use.iter().all(|id| id.is_empty());
    match old == new {
        true => is_used(&new) || (is_hidden && new.is_some()),
        false => is_used(&new) && !is_used(&old),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_counts_by_what_the_server_has_and_not_by_what_it_means_now() {
        let same = |old: &str, new: &str, in_use: &[&str]| {
            is_in_use(Some(old.to_owned()).filter(|it| !it.is_empty()), Some(new.into()), in_use)
        };
        assert!(same("a", "a", &["a"]));
        assert!(same("", "a", &["a"]), "the old name is gone");
        assert!(same("newer", "a", &["a"]), "the old name has passed to a newer image");
        assert!(!same("newer", "newer", &["a"]));
        assert!(!same("a", "b", &["a", "b"]), "it asks for another disk's image");
    }

    #[test]
    fn the_two_forms_of_a_root_volume_have_one_layout() {
        let source = || Source::Volume("v".into());
        assert_eq!(layout(&Disk::at_device(source(), "/dev/vda")), layout(&Disk::new(source())));
        assert_ne!(layout(&Disk::at_device(source(), "vdb")), layout(&Disk::new(source())));
    }
}
