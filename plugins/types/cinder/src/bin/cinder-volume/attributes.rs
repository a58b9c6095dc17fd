//! A volume's attributes. Heat gives most as Python prints them, so an absent
//! value is the text `None`.

use cinder::volume;
use cresset_sdk::prelude::*;

#[derive(Attributes)]
pub struct VolumeAttributes {
    /// Its name.
    display_name: Option<String>,
    /// Its description.
    display_description: Option<String>,
    /// Its size in GiB.
    size: String,
    /// Its status, such as `in-use`.
    #[attribute(live)]
    status: String,
    /// The availability zone that it is in.
    availability_zone: String,
    /// The name of its volume type.
    volume_type: String,
    /// The id of the snapshot that it was made from, or `None`.
    snapshot_id: String,
    /// The id of the volume that it was copied from, or `None`.
    source_volid: String,
    /// When it was made.
    created_at: String,
    /// `true` if a server can boot from it, else `false`.
    bootable: String,
    /// `True` if it is encrypted, else `False`.
    encrypted: String,
    /// `True` if several servers can use it at once, else `False`.
    multiattach: String,
    /// Its metadata, as JSON text.
    metadata: String,
    /// Its metadata, as a map.
    metadata_values: Object,
    /// Its attachments, as text.
    #[attribute(live, deprecated = "Use attachments_list.")]
    attachments: String,
    /// Its attachments.
    #[attribute(live)]
    attachments_list: Vec<Value>,
    /// All that Cinder says of the volume.
    #[attribute(live)]
    show: Object,
}

impl VolumeAttributes {
    pub fn of(body: Value) -> Self {
        let body = volume::unmarked(body);
        let text = |field| python::str(body.at(field));
        Self {
            display_name: body.read("name").unwrap_or_default(),
            display_description: body.read("description").unwrap_or_default(),
            size: text("size"),
            status: text("status"),
            availability_zone: text("availability_zone"),
            volume_type: text("volume_type"),
            snapshot_id: text("snapshot_id"),
            source_volid: text("source_volid"),
            created_at: text("created_at"),
            bootable: text("bootable"),
            encrypted: text("encrypted"),
            multiattach: text("multiattach"),
            metadata: python::dumps(body.at("metadata")),
            metadata_values: body.read("metadata").unwrap_or_default(),
            attachments: text("attachments"),
            attachments_list: body.items("attachments").to_vec(),
            show: body.read("").unwrap_or_default(),
        }
    }
}
