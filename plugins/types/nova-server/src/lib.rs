//! `OS::Nova::Server`: a virtual machine, with its ports, disks and in-guest agents.

mod agent;
mod attributes;
mod image;
mod mappings;
mod networks;
mod plan;
mod properties;
mod snapshot;
mod update;
mod validate;
mod volumes;

use attributes::{ServerAttributes, outcome};
use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use image::BuiltFrom;
use nova::catalog::{IMAGE, image_id, observed_flavor};
use nova::{Boot, Server, given};
use properties::NovaServer;

/// The key of a snapshot's image in what `snapshot` saves, as Heat names it.
const SNAPSHOT_IMAGE: &str = "snapshot_image_id";

#[resource]
impl Resource for NovaServer {
    const NAME: &str = "OS::Nova::Server";
    const CAPABILITIES: &[Capability] = &[
        nova::CAPABILITIES,
        nova::nics::IN_FULL,
        agent::CAPABILITIES,
        attributes::CAPABILITIES,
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
        outcome(&server)
    }

    fn delete(&self) -> Result<()> {
        if context::snapshot_on_delete() {
            snapshot::keep_image()?;
        }
        nova::delete()?;
        agent::disconnect(self)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        plan::plan(self, plan)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        outcome(&update::update(self, old)?)
    }

    fn observe(&self) -> Result<Observation> {
        let Some(server) = Server::find()? else { return Ok(Observation::gone()) };
        let body = server.body();
        let mut observation =
            nova::observe(&server).property("flavor", observed_flavor(body, &self.flavor)?);
        if given(&self.name).is_some() {
            observation = observation.property("name", body.text("name"));
        }
        if let Some(image) = given(&self.image)
            && !BuiltFrom::load()?.runs(&server, image)?
        {
            observation = observation.property("image", image_id(body));
        }
        if let Some(metadata) = self.drifted_metadata(body.read("metadata")?) {
            observation = observation.property("metadata", metadata);
        }
        let tags = server.tags();
        if tags.iter().any(|it| !self.tags.contains(it))
            || self.tags.iter().any(|it| !tags.contains(it))
        {
            observation = observation.property("tags", tags);
        }
        if let Some(networks) = self.drifted_networks(&server)? {
            observation = observation.property("networks", networks);
        }
        Ok(observation)
    }

    fn attribute_at(&self, name: &str, path: &[Value]) -> Result<Value> {
        attributes::live(name, path)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let server = nova::import(existing, &self.nics())?;
        let image = Some(image_id(server.body())).filter(|id| !id.is_empty());
        BuiltFrom::save(given(&self.image), image)?;
        if !existing.external {
            context::set_data(agent::OBJECT_NAME, existing.data.at(agent::OBJECT_NAME).clone())?;
            agent::connect(self, None)?;
            agent::listen(self)?;
        }
        outcome(&server)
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
        outcome(&snapshot::restore(self, &saved.read::<String>(SNAPSHOT_IMAGE)?)?)
    }

    fn delete_snapshot(&self, _saved: &Value) -> Result<()> {
        snapshot::delete()
    }

    fn prepare_replace(&self) -> Result<()> {
        nova::prepare_replace(&self.data_volumes())
    }

    fn undo_replace(&self) -> Result<()> {
        nova::undo_replace(&self.nics(), &self.security_groups, &self.data_volumes())?;
        agent::connect(self, None)
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        match message.sender {
            Sender::Deployments => agent::push(self).map(|()| None),
            _ => Err(Error::invalid("a server takes no signals")),
        }
    }
}
