//! The two forms of block device mapping.

use cresset_sdk::prelude::*;
use nova::catalog::IMAGE;
use nova::{Disk, Server, Source, Volume, given};

use crate::properties::NovaServer;

pub const OLDER: &str = "block_device_mapping";
pub const NEWER: &str = "block_device_mapping_v2";

/// A volume at a device.
#[derive(Properties)]
pub struct Mapping {
    /// The device, such as `vdb`.
    device_name: String,
    /// The id of a volume that exists.
    #[property(custom = "cinder.volume")]
    volume_id: Option<String>,
    /// The id of a volume snapshot to make a new volume from.
    #[property(custom = "cinder.snapshot")]
    snapshot_id: Option<String>,
    /// The size of a new volume in GiB, if it is to be larger than its snapshot.
    volume_size: Option<i64>,
    /// The volume goes when the server goes.
    delete_on_termination: Option<bool>,
}

/// A disk. It has one source: a volume, a snapshot, an image, swap or ephemeral space.
#[derive(Properties)]
pub struct MappingV2 {
    /// The id of a volume that exists.
    #[property(custom = "cinder.volume")]
    volume_id: Option<String>,
    /// The id of a volume snapshot to make a new volume from.
    #[property(custom = "cinder.snapshot")]
    snapshot_id: Option<String>,
    /// The name or id of an image to make a new volume from.
    #[property(custom = "glance.image")]
    image: Option<String>,
    /// The old name of `image`.
    #[property(hidden, custom = "glance.image")]
    image_id: Option<String>,
    /// The size of a swap disk in MiB.
    swap_size: Option<i64>,
    /// The size of an empty local disk in GiB.
    #[property(range(min = 1))]
    ephemeral_size: Option<i64>,
    /// The file system of an empty local disk.
    #[property(one_of = ["ext2", "ext3", "ext4", "xfs", "ntfs"])]
    ephemeral_format: Option<String>,
    /// Its place in the boot order: 0 for the root disk, which is the default for a
    /// volume, and -1 for a disk that is not booted from.
    boot_index: Option<i64>,
    /// The device, such as `vdb`. Most hypervisors choose their own.
    device_name: Option<String>,
    /// What the guest sees it as.
    #[property(one_of = ["cdrom", "disk"])]
    device_type: Option<String>,
    /// The bus that it is on.
    #[property(one_of = ["ide", "lame_bus", "sata", "scsi", "usb", "virtio"])]
    disk_bus: Option<String>,
    /// The size of a new volume in GiB.
    volume_size: Option<i64>,
    /// The name or id of a new volume's type.
    #[property(custom = "cinder.vtype")]
    volume_type: Option<String>,
    /// It goes when the server goes. A local disk does by default, and a volume does not.
    delete_on_termination: Option<bool>,
}

fn owned(text: &Option<String>) -> Option<String> {
    given(text).map(From::from)
}

fn volume_or_snapshot(volume: &Option<String>, snapshot: &Option<String>) -> Option<Source> {
    owned(volume).map(Source::Volume).or_else(|| owned(snapshot).map(Source::Snapshot))
}

impl Mapping {
    fn disk(&self) -> Option<Disk> {
        let source = volume_or_snapshot(&self.volume_id, &self.snapshot_id)?;
        Some(Disk {
            size: self.volume_size.filter(|size| *size != 0),
            delete_on_termination: self.delete_on_termination == Some(true),
            ..Disk::at_device(source, &self.device_name)
        })
    }
}

impl MappingV2 {
    fn source(&self) -> Option<Source> {
        let is_ephemeral = self.ephemeral_size.is_some() || self.ephemeral_format.is_some();
        volume_or_snapshot(&self.volume_id, &self.snapshot_id)
            .or_else(|| owned(&self.image).or_else(|| owned(&self.image_id)).map(Source::Image))
            .or_else(|| {
                self.swap_size.filter(|size| *size != 0).map(|_| Source::Blank(Some("swap".into())))
            })
            .or_else(|| is_ephemeral.then(|| Source::Blank(self.ephemeral_format.clone())))
    }

    fn disk(&self) -> Option<Disk> {
        let usual = Disk::new(self.source()?);
        Some(Disk {
            boot_index: self.boot_index.unwrap_or(usual.boot_index),
            delete_on_termination: self
                .delete_on_termination
                .unwrap_or(usual.delete_on_termination),
            size: self.volume_size.or(self.swap_size).or(self.ephemeral_size),
            device_name: owned(&self.device_name),
            device_type: self.device_type.clone(),
            bus: self.disk_bus.clone(),
            volume_type: owned(&self.volume_type),
            ..usual
        })
    }
}

fn disks(older: &[Mapping], newer: &[MappingV2]) -> Vec<Disk> {
    let older = older.iter().filter_map(Mapping::disk);
    older.chain(newer.iter().filter_map(MappingV2::disk)).collect()
}

/// The disks that the values of the two properties describe.
pub fn disks_of(older: &Value, newer: &Value) -> Result<Vec<Disk>> {
    Ok(disks(&older.read::<Vec<_>>("")?, &newer.read::<Vec<_>>("")?))
}

/// The volume behind a disk, if it exists apart from the server.
fn volume(disk: Disk) -> Option<Volume> {
    let Source::Volume(id) = disk.source else { return None };
    let (is_root, goes_with_server) = (disk.boot_index == 0, disk.delete_on_termination);
    Some(Volume { id, device: disk.device_name, is_root, goes_with_server })
}

/// The volumes of those mappings that are known.
pub fn known_volumes(draft: &Draft) -> Result<Vec<Volume>> {
    let known = |list| draft.items(list).into_iter().filter(|item| draft.is_known(item));
    let values = |list| Value::from_iter(known(list).map(|item| draft.get(&item).clone()));
    Ok(disks_of(&values(OLDER), &values(NEWER))?.into_iter().filter_map(volume).collect())
}

impl NovaServer {
    /// The disks, with images as the template names them.
    pub fn disks(&self) -> Vec<Disk> {
        disks(&self.block_device_mapping, &self.block_device_mapping_v2)
    }

    /// The disks, with images by id.
    pub fn resolved_disks(&self) -> Result<Vec<Disk>> {
        let mut disks = self.disks();
        for disk in &mut disks {
            if let Source::Image(image) = &mut disk.source {
                *image = IMAGE.find(image)?;
            }
        }
        Ok(disks)
    }

    /// The volumes that exist apart from the server.
    pub fn volumes(&self) -> Vec<Volume> {
        self.disks().into_iter().filter_map(volume).collect()
    }

    /// The property with the mappings whose volumes the server has, if it lacks one.
    pub fn drifted_mappings(&self, server: &Server) -> Option<(&'static str, Value)> {
        let volumes = self.volumes();
        let missing = Vec::from_iter(volumes.iter().filter(|volume| !volume.is_attached(server)));
        let (property, mappings) = match self.block_device_mapping.is_empty() {
            true => (NEWER, self.block_device_mapping_v2.to_value()),
            false => (OLDER, self.block_device_mapping.to_value()),
        };
        let is_there = |mapping: &&Value| missing.iter().all(|it| mapping["volume_id"] != it.id);
        let present = mappings.items("").iter().filter(is_there).cloned();
        (!missing.is_empty()).then(|| (property, present.collect()))
    }

    /// The image that the root volume was made from, as the template names it.
    pub fn root_volume_image(&self) -> Option<String> {
        self.disks().into_iter().find_map(|disk| match disk.source {
            Source::Image(image) if disk.boot_index == 0 => Some(image),
            _ => None,
        })
    }
}

/// Checks that each disk has one source, and that the server has one to boot from.
pub fn validate(draft: &mut Draft) -> Result<()> {
    draft.at_most_one(&[OLDER, NEWER])?;
    let mut may_boot = draft.is_given("image") || !draft.is_known(OLDER) || !draft.is_known(NEWER);
    for item in crate::validate::known_items(draft, OLDER) {
        draft.exactly_one(&[&format!("{item}/volume_id"), &format!("{item}/snapshot_id")])?;
        may_boot |= Disk::is_root_device(draft.get(&item).text("device_name"));
    }
    let mut roots: Vec<_> =
        draft.is_given("image").then(|| "image".to_owned()).into_iter().collect();
    for item in crate::validate::known_items(draft, NEWER) {
        roots.extend(validate_newer(draft, &item)?);
    }
    let roots: Vec<_> = roots.iter().map(String::as_str).collect();
    draft.at_most_one(&roots).map_err(|error| error.context("a server has one root disk"))?;
    if may_boot || !roots.is_empty() {
        return Ok(());
    }
    Err(Error::invalid("\"image\" or a bootable volume must be given"))
}

/// Gives the path of the disk's source, if it is the root disk.
fn validate_newer(draft: &mut Draft, item: &str) -> Result<Option<String>> {
    let at = |key: &str| format!("{item}/{key}");
    draft.rename(&at("image_id"), &at("image"))?;
    let ephemeral =
        if draft.is_given(&at("ephemeral_format")) { "ephemeral_format" } else { "ephemeral_size" };
    let sources = ["volume_id", "snapshot_id", "image", "swap_size", ephemeral].map(at);
    draft.exactly_one(&sources.each_ref().map(String::as_str))?;
    if draft.is_given(&at("volume_type")) {
        microversions::NOVA.require(nova::VOLUME_TYPES, "\"volume_type\"")?;
        draft.at_most_one(&[&at("volume_type"), "personality"])?;
    }
    let index = at("boot_index");
    let is_first = draft.is_known(&index) && draft.get(&index).as_i64().unwrap_or(0) == 0;
    Ok(sources.into_iter().take(3).find(|source| is_first && draft.is_given(source)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn refusal(values: Value, unknown: &[&str]) -> Option<String> {
        validate(&mut Draft::new(values, unknown)).err().map(|error| error.to_string())
    }

    #[test]
    fn a_server_needs_something_to_boot_from() {
        let data = json!({NEWER: [{"volume_id": "v", "boot_index": -1}, {"swap_size": 1}]});
        assert_eq!(refusal(data, &[]).unwrap(), "\"image\" or a bootable volume must be given");
        assert_eq!(refusal(json!({OLDER: [{"device_name": "vda", "volume_id": "v"}]}), &[]), None);
        assert_eq!(refusal(json!({NEWER: null}), &["/block_device_mapping_v2"]), None);
    }

    #[test]
    fn a_volume_without_a_boot_index_clashes_with_the_image() {
        let values = json!({"image": "cirros", NEWER: [{"volume_id": null}]});
        let expected = "a server has one root disk: \"image\" and \
                        \"block_device_mapping_v2.0.volume_id\" cannot be given together";
        assert_eq!(refusal(values, &["/block_device_mapping_v2/0/volume_id"]).unwrap(), expected);
    }

    #[test]
    fn a_disk_has_one_source() {
        let with = |disk: Value| refusal(json!({"image": "cirros", NEWER: [disk]}), &[]);
        assert!(with(json!({"swap_size": 1, "ephemeral_size": 1})).unwrap().contains("together"));
        assert!(with(json!({"device_name": "vdb"})).unwrap().contains("must be given"));
        assert_eq!(with(json!({"ephemeral_size": 1, "ephemeral_format": "xfs"})), None);
    }

    #[test]
    fn only_the_volumes_that_exist_and_are_known_are_claimed() {
        let disks = json!([
            {"volume_id": "root"},
            {"volume_id": null, "boot_index": -1},
            {"image": "cirros", "boot_index": -1},
            {"volume_id": "data", "boot_index": -1},
        ]);
        let draft = Draft::new(json!({NEWER: disks}), &["/block_device_mapping_v2/1/volume_id"]);
        let volumes = known_volumes(&draft).unwrap().into_iter().map(|it| (it.id, it.is_root));
        assert_eq!(Vec::from_iter(volumes), [("root".into(), true), ("data".into(), false)]);
    }
}
