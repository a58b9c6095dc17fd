//! Making a server.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cinder::attachment::MULTIATTACH;
use cresset_sdk::prelude::*;
use microversions::NOVA;

use crate::catalog::FLAVOR;
use crate::new_volumes::NewVolumes;
use crate::nics::{self, Nic};
use crate::server::{MOST_TAGS, marker};
use crate::{Disk, LEAST, SERVER, Server, Volume, disks, lifecycle};

/// With `.novalocal` after it, a name of this length is as long as a host name can be.
const LONGEST_NAME: usize = 53;
/// The most user data that Nova takes, after base64.
const LONGEST_USER_DATA: usize = 65_535;

/// The first microversion that takes the type of a new volume.
pub const VOLUME_TYPES: &str = "2.67";
/// The first microversion that takes a port with a guaranteed bandwidth.
const GUARANTEED_PORTS: &str = "2.72";

/// All that a new server is made from.
#[derive(Default)]
pub struct Boot<'a> {
    /// Its name.
    pub name: String,
    /// Its flavor's name or id.
    pub flavor: &'a str,
    /// Its image's id.
    pub image: Option<&'a str>,
    /// The key pair to log in with.
    pub key_name: Option<&'a str>,
    /// Where it runs.
    pub availability_zone: Option<&'a str>,
    /// Its interfaces, in order.
    pub nics: Vec<Nic>,
    /// The names or ids of the groups for the ports that are made for it.
    pub security_groups: Vec<String>,
    /// Disks beside the image, or in its place.
    pub disks: Vec<Disk>,
    /// Volumes to attach once it runs.
    pub volumes: Vec<Volume>,
    /// Nova's metadata, whose values are texts.
    pub metadata: Object,
    /// Its tags.
    pub tags: &'a [String],
    /// Hints for the scheduler.
    pub hints: Object,
    /// Its user data, not yet encoded.
    pub user_data: String,
    /// Whether it gets a config drive.
    pub config_drive: bool,
    /// `AUTO` or `MANUAL`.
    pub disk_config: Option<&'a str>,
    /// The administrator's password.
    pub password: Option<&'a str>,
    /// Files to inject: their contents by path.
    pub files: Object,
}

impl Boot<'_> {
    /// Makes the server and its ports, and waits until it runs.
    pub fn run(&self) -> Result<Server> {
        let image = disks::root_image(self.image, &self.disks);
        let new_volumes = NewVolumes::of(image, &self.disks)?;
        let mut fields = self.fields(image, &new_volumes.at_boot())?;
        let pending = nics::before_boot(&self.nics, &self.security_groups)?;
        fields["networks"] = pending.networks();
        if pending.leaves_ports_to_nova() && !self.security_groups.is_empty() {
            let groups = self.security_groups.iter().map(|group| json!({"name": group}));
            fields["security_groups"] = groups.collect();
        }

        let request = SERVER.request(Method::Post).microversion(self.microversion()?);
        let (handle, _) = SERVER.create_with(&marker(), &request.json(&self.body(fields)))?;
        context::set_physical_id(handle.id())?;

        context::progress("booting");
        let mut server = Server::booted(handle)?;
        if self.tags.len() >= MOST_TAGS {
            server.set_tags(self.tags)?;
        }
        pending.after_boot(&mut server)?;
        new_volumes.settle(&server)?;
        lifecycle::finish_create(&server, &self.volumes)?;
        Ok(server)
    }

    /// Only Nova knows all that the volumes and ports call for, so it is asked at the newest
    /// microversion that lets one more kind of them in. Those take no files to inject.
    fn microversion(&self) -> Result<&'static str> {
        if !self.files.is_empty() {
            return Ok(LEAST);
        }
        let has_types = self.disks.iter().any(|disk| disk.volume_type.is_some());
        let least = if has_types { VOLUME_TYPES } else { LEAST };
        NOVA.best(&[GUARANTEED_PORTS, VOLUME_TYPES, MULTIATTACH], least)
    }

    fn fields(&self, image: Option<&str>, disks: &[Disk]) -> Result<Value> {
        let mappings = disks::mappings(image, disks);
        let tags = self.tags.iter().take(MOST_TAGS - 1).cloned().chain([marker()]);
        let fields = json!({
            "name": self.name,
            "flavorRef": FLAVOR.find(self.flavor)?,
            "imageRef": image.unwrap_or_default(),
            "key_name": self.key_name,
            "availability_zone": self.availability_zone,
            "block_device_mapping_v2": (!mappings.is_empty()).then_some(mappings),
            "metadata": (!self.metadata.is_empty()).then_some(&self.metadata),
            "tags": tags.collect::<Value>(),
            "user_data": encode_user_data(&self.user_data)?,
            "config_drive": self.config_drive.then_some(true),
            "OS-DCF:diskConfig": self.disk_config,
            "adminPass": self.password,
            "personality": personality(&self.files),
        });
        Ok(fields.without_nulls())
    }

    fn body(&self, fields: Value) -> Value {
        let hints = hints::with_stack(&self.hints);
        let mut body = SERVER.wrap(fields);
        if !hints.is_empty() {
            body["os:scheduler_hints"] = hints.into();
        }
        body
    }
}

/// User data as Nova takes it, or none if it is empty.
pub(crate) fn encode_user_data(user_data: &str) -> Result<Option<String>> {
    let encoded = BASE64_STANDARD.encode(user_data);
    // Nova's own refusal would repeat the data, which can hold secrets.
    if encoded.len() > LONGEST_USER_DATA {
        return Err(Error::invalid(format!(
            "the user data takes {} bytes in base64, and Nova takes at most {LONGEST_USER_DATA}",
            encoded.len()
        )));
    }
    Ok(Some(encoded).filter(|encoded| !encoded.is_empty()))
}

/// Files to inject as Nova takes them, or none if there are none.
pub(crate) fn personality(files: &Object) -> Option<Value> {
    let file = |(path, contents): (&String, &Value)| {
        let contents = if contents.is_null() { String::new() } else { python::str(contents) };
        json!({"path": path, "contents": BASE64_STANDARD.encode(contents)})
    };
    (!files.is_empty()).then(|| files.iter().map(file).collect())
}

/// The name of a server that the template does not name.
pub fn generated_name() -> String {
    shortened(&context::physical_name())
}

/// Cuts from near the start, since the end is what makes a name unique.
fn shortened(name: &str) -> String {
    let length = name.chars().count();
    if length <= LONGEST_NAME {
        return name.to_owned();
    }
    let tail = name.chars().skip(length - (LONGEST_NAME - 3));
    name.chars().take(2).chain(['-']).chain(tail).collect()
}

/// Where heat-cfntools can poll for metadata. None if the host listens on no address.
pub fn cfn_url() -> Result<Option<String>> {
    let access = signals::issue().unless(ErrorKind::Unavailable)?;
    Ok(access.map(|access| access.metadata_url))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_name_keeps_its_start_and_its_suffix() {
        let name = shortened(&format!("{}-web-abcdef", "é".repeat(60)));
        assert_eq!(name, format!("éé-{}-web-abcdef", "é".repeat(39)));
        assert_eq!(shortened("shop-web-abcdef"), "shop-web-abcdef");
    }

    #[test]
    fn user_data_that_is_too_long_is_refused_without_being_shown() {
        assert!(encode_user_data(&"s".repeat(49_149)).is_ok());
        let error = encode_user_data(&"secret".repeat(8_192)).unwrap_err();
        assert!(error.message().starts_with("the user data takes 65536 bytes"), "{error}");
    }
}
