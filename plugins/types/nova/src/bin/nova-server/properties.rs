//! The server's schema.

use cresset_sdk::prelude::*;
use transport::agent::{SwiftData, Transport};

use crate::mappings::{Mapping, MappingV2};
use crate::networks::Network;

/// A virtual machine.
#[derive(Properties)]
pub struct NovaServer {
    /// Its name. Without one, a name is made from the stack's and the resource's.
    #[property(update_allowed)]
    pub name: Option<String>,
    /// The name or id of the image to boot. Leave it out to boot from a volume.
    #[property(update_allowed, custom = "glance.image")]
    pub image: Option<String>,
    /// What a new image does: `REBUILD` wipes the disks and keeps the server's id and
    /// addresses, `REBUILD_PRESERVE_EPHEMERAL` spares the ephemeral disk where the
    /// hypervisor can, and `REPLACE` makes a new server.
    #[property(update_allowed, default = "REBUILD")]
    pub image_update_policy: ImagePolicy,
    /// The name or id of its flavor.
    #[property(update_allowed, custom = "nova.flavor")]
    pub flavor: String,
    /// What a new flavor does: resize the server, or make a new one.
    #[property(update_allowed, default = "RESIZE")]
    pub flavor_update_policy: FlavorPolicy,
    /// The key pair to log in with.
    #[property(custom = "nova.keypair")]
    pub key_name: Option<String>,
    /// The administrator's password.
    #[property(update_allowed, sensitive)]
    pub admin_pass: Option<String>,
    /// It has no effect: the image decides which account is set up.
    #[property(hidden)]
    pub admin_user: Option<String>,
    /// Where it runs.
    pub availability_zone: Option<String>,
    /// Its interfaces, in order. Without any, Nova chooses a network.
    #[property(update_allowed)]
    pub networks: Vec<Network>,
    /// The names or ids of security groups for the ports that are made for it. A port
    /// that `networks` names has its own, so the two cannot be combined.
    #[property(default = [], type = "list")]
    pub security_groups: Vec<String>,
    /// Volumes to boot with, in the older form. The one at `vda` is the root disk.
    pub block_device_mapping: Vec<Mapping>,
    /// Volumes and local disks to boot with.
    #[property(rename = "block_device_mapping_v2")]
    pub block_device_mapping_v2: Vec<MappingV2>,
    /// Hints for Nova's scheduler, such as `group`.
    pub scheduler_hints: Object,
    /// Nova's metadata for it. A value that is not text is stored as JSON. Keys and
    /// values can have 255 characters.
    #[property(update_allowed, default = {})]
    pub metadata: Object,
    /// Its tags.
    #[property(update_allowed)]
    pub tags: Vec<String>,
    /// What the guest is given at first boot. Unless the format is `HEAT_CFNTOOLS`, it
    /// can be the id of a software config.
    #[property(update_allowed, default = "")]
    pub user_data: String,
    /// How the user data is wrapped: for heat-cfntools, not at all, or for the agents
    /// that apply software deployments.
    #[property(default = "HEAT_CFNTOOLS")]
    pub user_data_format: Format,
    /// What new user data does: make a new server, nothing, or rebuild the server,
    /// which wipes its disks.
    #[property(update_allowed, default = "REPLACE")]
    pub user_data_update_policy: UserDataPolicy,
    /// How the guest learns of its deployments: by polling the CloudFormation API, the
    /// native API or a Swift object, or from a Zaqar queue.
    #[property(update_allowed, default = "POLL_SERVER_CFN")]
    pub software_config_transport: Transport,
    /// Where `POLL_TEMP_URL` keeps the deployments.
    #[property(update_allowed, default = {})]
    pub deployment_swift_data: SwiftData,
    /// It has no effect: Nova chooses reservation ids itself.
    pub reservation_id: Option<String>,
    /// Offer the metadata and the user data on a drive as well.
    pub config_drive: Option<bool>,
    /// Whether Nova grows the root partition to fill the disk.
    #[property(rename = "diskConfig", one_of = ["AUTO", "MANUAL"])]
    pub disk_config: Option<String>,
    /// Files to put into the root disk: their contents by path.
    #[property(default = {}, deprecated = "Few clouds inject files. Use user_data.")]
    pub personality: Object,
}

#[derive(Choice, Clone, Copy, PartialEq)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ImagePolicy {
    Rebuild,
    Replace,
    RebuildPreserveEphemeral,
}

#[derive(Choice, Clone, Copy, PartialEq)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum FlavorPolicy {
    Resize,
    Replace,
}

#[derive(Choice, Clone, Copy, PartialEq)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum UserDataPolicy {
    Replace,
    Ignore,
    Rebuild,
}

#[derive(Choice, Clone, Copy, PartialEq)]
#[property(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Format {
    HeatCfntools,
    Raw,
    SoftwareConfig,
}

impl NovaServer {
    /// The name that the server has in Nova.
    pub fn server_name(&self) -> String {
        nova::given(&self.name).map_or_else(nova::generated_name, From::from)
    }

    /// The name that it should be found with. Where the template gives none, that is the one
    /// which the last action left: an adopted server has Heat's.
    pub fn expected_name(&self) -> String {
        nova::given(&self.name).unwrap_or(context::attributes().text("name")).to_owned()
    }

    /// The metadata as Nova stores it.
    pub fn nova_metadata(&self) -> Object {
        let text = |value: &Value| value.as_str().map_or_else(|| python::dumps(value), From::from);
        self.metadata.iter().map(|(key, value)| (key.clone(), text(value).into())).collect()
    }

    /// Nova's metadata, if it has drifted. The entries that have not are as the template has them.
    pub fn drifted_metadata(&self, mut live: Object) -> Option<Object> {
        let wanted = self.nova_metadata();
        if live == wanted {
            return None;
        }
        for (key, written) in &self.metadata {
            if live.get(key) == wanted.get(key) {
                live.insert(key.clone(), written.clone());
            }
        }
        Some(live)
    }
}
