//! Block device mappings, in the one form that can say all that the older ones could.

use cresset_sdk::prelude::*;

/// What a disk starts as.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Source {
    /// A volume that exists, by id.
    Volume(String),
    /// A new volume from the volume snapshot with this id.
    Snapshot(String),
    /// A new volume from the image with this id.
    Image(String),
    /// An empty local disk, formatted as `swap` or with a file system.
    Blank(Option<String>),
}

/// A disk that a server boots with.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Disk {
    /// What it starts as.
    pub source: Source,
    /// Its place in the boot order. Negative: it is not booted from.
    pub boot_index: i64,
    /// It goes when the server goes.
    pub delete_on_termination: bool,
    /// In GiB, or for swap in MiB.
    pub size: Option<i64>,
    /// Such as `vdb`.
    pub device_name: Option<String>,
    /// `disk` or `cdrom`.
    pub device_type: Option<String>,
    /// Such as `virtio`.
    pub bus: Option<String>,
    /// The type of a new volume.
    pub volume_type: Option<String>,
    /// What tells its volume from the server's others. The guest sees it too.
    pub tag: Option<String>,
}

impl Disk {
    /// A volume is booted from and outlives the server. A local disk does neither.
    pub fn new(source: Source) -> Self {
        let is_local = matches!(source, Source::Blank(_));
        Self {
            source,
            boot_index: if is_local { -1 } else { 0 },
            delete_on_termination: is_local,
            size: None,
            device_name: None,
            device_type: None,
            bus: None,
            volume_type: None,
            tag: None,
        }
    }

    /// A disk as the older mappings give it, where the device's name says whether it is the root.
    pub fn at_device(source: Source, device: &str) -> Self {
        let boot_index = if Self::is_root_device(device) { 0 } else { -1 };
        Self { boot_index, device_name: Some(device.to_owned()), ..Self::new(source) }
    }

    /// Whether Nova takes this for the name of the root device.
    pub fn is_root_device(device: &str) -> bool {
        device.strip_prefix("/dev/").unwrap_or(device) == "vda"
    }

    fn mapping(&self) -> Value {
        let (source, id, format) = match &self.source {
            Source::Volume(id) => ("volume", Some(id), None),
            Source::Snapshot(id) => ("snapshot", Some(id), None),
            Source::Image(id) => ("image", Some(id), None),
            Source::Blank(format) => ("blank", None, format.as_ref()),
        };
        let mapping = json!({
            "source_type": source,
            "destination_type": if id.is_some() { "volume" } else { "local" },
            "uuid": id,
            "guest_format": format,
            "boot_index": self.boot_index,
            "delete_on_termination": self.delete_on_termination,
            "volume_size": self.size,
            "device_name": self.device_name,
            "device_type": self.device_type,
            "disk_bus": self.bus,
            "volume_type": self.volume_type,
            "tag": self.tag,
        });
        mapping.without_nulls()
    }
}

/// The image that becomes the local root disk: none if a volume is the root.
pub(crate) fn root_image<'a>(image: Option<&'a str>, disks: &[Disk]) -> Option<&'a str> {
    image.filter(|_| disks.iter().all(|disk| disk.boot_index != 0))
}

/// `block_device_mapping_v2`. Once there is one, it must name the root disk too.
pub(crate) fn mappings(root_image: Option<&str>, disks: &[Disk]) -> Vec<Value> {
    let root = root_image.filter(|_| !disks.is_empty()).map(|image| {
        json!({
            "source_type": "image",
            "destination_type": "local",
            "uuid": image,
            "boot_index": 0,
            "delete_on_termination": true,
        })
    });
    root.into_iter().chain(disks.iter().map(Disk::mapping)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_alone_needs_no_mapping() {
        assert!(mappings(Some("image"), &[]).is_empty());
    }

    #[test]
    fn an_image_is_listed_before_the_disks_beside_it() {
        let swap = Disk { size: Some(512), ..Disk::new(Source::Blank(Some("swap".into()))) };
        let mappings = mappings(Some("image"), &[swap]);
        assert_eq!((mappings[0].text("uuid"), &mappings[0]["boot_index"]), ("image", &json!(0)));
        let expected = json!({
            "source_type": "blank",
            "destination_type": "local",
            "guest_format": "swap",
            "boot_index": -1,
            "delete_on_termination": true,
            "volume_size": 512,
        });
        assert_eq!(mappings[1], expected);
    }

    #[test]
    fn a_volume_at_the_root_device_takes_the_place_of_the_image() {
        let at = |device| [Disk::at_device(Source::Volume("volume".into()), device)];
        assert_eq!(root_image(Some("image"), &at("/dev/vda")), None);
        assert_eq!(root_image(Some("image"), &at("vdb")), Some("image"));
    }
}
