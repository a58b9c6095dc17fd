//! The instance's schema, and what each property means to Nova.

use cresset_sdk::prelude::*;
use ec2_types::{Mapping, Pair};
use nova::nics::Nic;
use nova::{Disk, Source, given};

/// A server, described as CloudFormation describes an EC2 instance.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Instance {
    /// The name or id of the image to boot.
    #[property(custom = "glance.image")]
    pub image_id: String,
    /// The name or id of a flavor. A change resizes the instance.
    #[property(update_allowed, custom = "nova.flavor")]
    pub instance_type: String,
    /// The key pair to log in with.
    #[property(custom = "nova.keypair")]
    pub key_name: Option<String>,
    /// Where the instance runs.
    pub availability_zone: Option<String>,
    /// The names of security groups for the instance's port.
    #[property(type = "list")]
    pub security_groups: Vec<String>,
    /// The ids of more such groups.
    #[property(type = "list")]
    pub security_group_ids: Vec<String>,
    /// Ports that exist: each an id, or a map of `NetworkInterfaceId` and `DeviceIndex`.
    #[property(update_allowed, type = "list")]
    pub network_interfaces: Vec<Value>,
    /// The subnet in which to make the instance's port. `NetworkInterfaces` overrides it.
    /// With neither, Nova chooses the network.
    #[property(update_allowed)]
    pub subnet_id: Option<String>,
    /// Labels, which become the server's metadata in Nova.
    #[property(update_allowed)]
    pub tags: Vec<Pair>,
    /// Hints for Nova's scheduler. A key that is repeated gets a list of its values.
    pub nova_scheduler_hints: Vec<Pair>,
    /// A script to run at first boot. It is wrapped for heat-cfntools.
    pub user_data: Option<String>,
    /// Volumes to attach once the instance runs. A replacement takes them over.
    #[property(default = [])]
    pub volumes: Vec<Volume>,
    /// New volumes to make from snapshots and boot with.
    pub block_device_mappings: Vec<Mapping>,
    #[property(flatten)]
    pub unimplemented: Unimplemented,
}

/// The properties of an EC2 instance that Nova has nothing for.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct Unimplemented {
    /// Not supported.
    #[property(unimplemented)]
    disable_api_termination: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    kernel_id: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    monitoring: Option<bool>,
    /// Not supported. A server group in `NovaSchedulerHints` comes close.
    #[property(unimplemented)]
    placement_group_name: Option<String>,
    /// Not supported. Give a port with that address in `NetworkInterfaces`.
    #[property(unimplemented)]
    private_ip_address: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    ram_disk_id: Option<String>,
    /// Not supported.
    #[property(unimplemented)]
    source_dest_check: Option<bool>,
    /// Not supported.
    #[property(unimplemented, one_of = ["dedicated", "default"])]
    tenancy: Option<String>,
}

/// A volume to attach.
#[derive(Clone, Properties)]
#[property(rename_all = "PascalCase")]
pub struct Volume {
    /// The device to ask for. Most hypervisors choose their own.
    device: String,
    /// The volume's id.
    #[property(custom = "cinder.volume")]
    pub volume_id: String,
}

impl Volume {
    fn attached(&self) -> nova::Volume {
        let (id, device) = (self.volume_id.clone(), Some(self.device.clone()));
        nova::Volume { id, device, ..nova::Volume::default() }
    }
}

/// The long form of an entry of `NetworkInterfaces`.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Interface {
    network_interface_id: String,
    device_index: usize,
}

/// The interfaces, by device index.
fn nics(entries: &[Value], subnet: &Option<String>) -> Result<Vec<Nic>> {
    if entries.is_empty() {
        return Ok(vec![Nic { subnet: given(subnet).map(From::from), ..Nic::any() }]);
    }
    let mut interfaces = Vec::new();
    for (device_index, entry) in entries.iter().enumerate() {
        interfaces.push(match entry.as_str() {
            Some(id) => Interface { network_interface_id: id.to_owned(), device_index },
            None => Interface::from_value(entry)
                .map_err(|error| error.context(&format!("NetworkInterfaces.{device_index}")))?,
        });
    }
    interfaces.sort_by_key(|interface| interface.device_index);
    Ok(interfaces.iter().map(|interface| Nic::port(&interface.network_interface_id)).collect())
}

/// The interfaces that a draft asks for, or one none if they are not all known yet.
pub fn known_nics(draft: &Draft) -> Vec<Option<Nic>> {
    let is_known = draft.is_known("NetworkInterfaces") && draft.is_known("SubnetId");
    let subnet = draft.get("SubnetId").as_str().map(From::from);
    match nics(draft.get("NetworkInterfaces").items(""), &subnet) {
        Ok(nics) if is_known => nics.into_iter().map(Some).collect(),
        _ => vec![None],
    }
}

/// The volumes that a draft asks for, as far as they are known.
pub fn known_volumes(draft: &Draft) -> Result<Vec<nova::Volume>> {
    let known = draft.items("Volumes").into_iter().map(|item| draft.known::<Volume>(&item));
    known.filter_map(Result::transpose).map(|volume| Ok(volume?.attached())).collect()
}

impl Instance {
    pub fn nics(&self) -> Result<Vec<Nic>> {
        nics(&self.network_interfaces, &self.subnet_id)
    }

    pub fn groups(&self) -> Vec<String> {
        [self.security_groups.as_slice(), &self.security_group_ids].concat()
    }

    pub fn metadata(&self) -> Object {
        self.tags.iter().map(|tag| (tag.key.clone(), tag.value.as_str().into())).collect()
    }

    pub fn hints(&self) -> Object {
        let mut hints = Object::new();
        for Pair { key, value } in &self.nova_scheduler_hints {
            match hints.entry(key).or_insert(Value::Null) {
                Value::Array(values) => values.push(value.as_str().into()),
                hint @ Value::Null => *hint = value.as_str().into(),
                hint => *hint = json!([hint.take(), value]),
            }
        }
        hints
    }

    pub fn data_volumes(&self) -> Vec<nova::Volume> {
        self.volumes.iter().map(Volume::attached).collect()
    }

    pub fn disks(&self) -> Result<Vec<Disk>> {
        let disk = |mapping: &Mapping| {
            let ebs = mapping.ebs.as_ref()?;
            let source = Source::Snapshot(ebs.snapshot_id.clone()?);
            Some(size(&ebs.volume_size).map(|size| Disk {
                size,
                delete_on_termination: ebs.delete_on_termination,
                ..Disk::at_device(source, &mapping.device_name)
            }))
        };
        self.block_device_mappings.iter().filter_map(disk).collect()
    }
}

fn size(text: &Option<String>) -> Result<Option<i64>> {
    let size = given(text).map(|text| text.trim().parse()).transpose();
    size.map_err(|_| Error::invalid("BlockDeviceMappings: \"VolumeSize\" must be a whole number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instance(key: &str, value: Value) -> Instance {
        Instance::from_value(&json!({"ImageId": "i", "InstanceType": "t", key: value})).unwrap()
    }

    #[test]
    fn interfaces_are_ordered_by_index_and_a_bare_id_has_its_position() {
        let entries = json!([{"NetworkInterfaceId": "c", "DeviceIndex": "10"}, "a", "b"]);
        let nics = instance("NetworkInterfaces", entries).nics().unwrap();
        assert_eq!(nics, ["a", "b", "c"].map(Nic::port));
    }

    #[test]
    fn an_interface_without_an_index_is_refused_by_its_place() {
        let error = instance("NetworkInterfaces", json!([{"NetworkInterfaceId": "a"}])).nics();
        let expected = "NetworkInterfaces.0: DeviceIndex: a value is required";
        assert_eq!(error.unwrap_err().message(), expected);
    }

    #[test]
    fn a_repeated_hint_becomes_a_list() {
        let pairs =
            ["a", "b", "a", "a"].iter().zip(1..).map(|(key, it)| json!({"Key": key, "Value": it}));
        let hints = instance("NovaSchedulerHints", pairs.collect()).hints();
        assert_eq!(Value::from(hints), json!({"a": ["1", "3", "4"], "b": "2"}));
    }
}
