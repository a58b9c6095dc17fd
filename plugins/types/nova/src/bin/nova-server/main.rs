//! `OS::Nova::Server`: a virtual machine, with its ports, disks and in-guest agents.

#![cfg_attr(not(test), no_main)]

mod agent;
mod attributes;
mod claims;
mod drift;
mod effects;
mod image;
mod mappings;
mod networks;
mod plan;
mod properties;
mod same_disks;
mod snapshot;
mod update;
mod validate;
mod volumes;

use attributes::{ServerAttributes, outcome};
use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use image::BuiltFrom;
use nova::catalog::IMAGE;
use nova::nics::{current_addresses, recorded_addresses};
use nova::{Boot, Server, given};
use properties::{Format, NovaServer};
use transport::agent::OBJECT_NAME;

/// The key of a snapshot's image in what `snapshot` saves, as Heat names it.
const SNAPSHOT_IMAGE: &str = "snapshot_image_id";

#[resource]
impl Resource for NovaServer {
    const NAME: &str = "OS::Nova::Server";
    const SERVICE: &str = "compute";
    const CAPABILITIES: &[Capability] = &[
        nova::CAPABILITIES,
        nova::nics::IN_FULL,
        transport::agent::CAPABILITIES,
        attributes::CAPABILITIES,
        plan::CAPABILITIES,
        snapshot::CAPABILITIES,
        update::CAPABILITIES,
        validate::CAPABILITIES,
    ];
    const HOLDS_DATA: bool = true;
    const SNAPSHOT_POLICY: bool = true;
    type Attributes = ServerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        validate::validate(draft)
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        Ok(networks::order(draft))
    }

    fn create(&self) -> Result<Outcome> {
        let image = given(&self.image).map(|image| IMAGE.find(image)).transpose()?;
        BuiltFrom::save(given(&self.image), image.as_deref())?;
        agent::connect(self, None)?;
        let boot = Boot {
            name: self.server_name(),
            flavor: &self.flavor,
            image: image.as_deref(),
            key_name: given(&self.key_name),
            availability_zone: given(&self.availability_zone),
            nics: self.nics(),
            security_groups: self.security_groups.clone(),
            disks: self.resolved_disks()?,
            volumes: Vec::new(),
            metadata: self.nova_metadata(),
            tags: &self.tags,
            hints: self.scheduler_hints.clone(),
            user_data: agent::user_data(self)?,
            config_drive: self.config_drive == Some(true),
            disk_config: self.disk_config.as_deref(),
            password: given(&self.admin_pass),
            files: self.personality.clone(),
        };
        let server = boot.run()?;
        agent::listen(self)?;
        outcome(&server, &recorded_addresses()?)
    }

    fn delete(&self) -> Result<()> {
        if context::snapshot_on_delete() {
            snapshot::keep_image()?;
        }
        nova::volumes::spare_unstated()?;
        nova::delete(&self.volumes())?;
        agent::of(self).disconnect()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        plan::plan(self, plan)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        effects::effects(self, plan)
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        claims::claims(draft, held)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        outcome(&update::update(self, old)?, &current_addresses()?)
    }

    fn observe(&self) -> Result<Observation> {
        Server::find()?.map_or(Ok(Observation::gone()), |server| drift::observe(self, &server))
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        attributes::live(name, path)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let is_from_a_stack = existing.external || !existing.metadata.is_null();
        if self.user_data_format == Format::SoftwareConfig && !is_from_a_stack {
            agent::of(self).require_known_place()?;
        }
        let server = nova::import(existing, &self.nics())?;
        BuiltFrom::import(given(&self.image), &server, existing)?;
        if !existing.external {
            nova::volumes::import(&server, &self.disks())?;
            context::set_data(OBJECT_NAME, existing.data.at(OBJECT_NAME).clone())?;
            agent::connect(self, None)?;
            agent::listen(self)?;
        }
        outcome(&server, &recorded_addresses()?)
    }

    fn suspend(&self) -> Result<()> {
        Server::idle()?.suspend()
    }

    fn resume(&self) -> Result<()> {
        Server::idle()?.resume()
    }

    fn snapshot(&self) -> Result<Value> {
        let (image, _) = snapshot::take(&mut Server::idle()?)?;
        Ok(json!({SNAPSHOT_IMAGE: image.id()}))
    }

    fn restore(&self, saved: &Value) -> Result<Outcome> {
        let server = snapshot::restore(self, &saved.read::<String>(SNAPSHOT_IMAGE)?)?;
        outcome(&server, &current_addresses()?)
    }

    fn delete_snapshot(&self, _saved: &Value) -> Result<()> {
        snapshot::delete()
    }

    fn prepare_replace(&self) -> Result<()> {
        nova::prepare_replace(&self.volumes())
    }

    fn undo_replace(&self) -> Result<()> {
        nova::undo_replace(&self.nics(), &self.security_groups, &self.volumes())?;
        agent::connect(self, None)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        match message.sender {
            Sender::Deployments => agent::of(self).push().map(|()| None),
            _ => Err(Error::invalid("a server takes no signals")),
        }
    }
}
