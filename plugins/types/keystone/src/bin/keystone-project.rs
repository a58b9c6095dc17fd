//! `OS::Keystone::Project`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::{DOMAIN, PROJECT};

const GROUP: Kind = neutron::SECURITY_GROUP.belongs_to(&["/project_id"]);

/// A project. Deleting it leaves its servers, volumes and networks with no owner.
#[derive(Properties)]
struct Project {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// What it is for.
    #[property(default = "", update_allowed, unset = "")]
    description: String,
    /// The name or id of its domain.
    #[property(default = "default", update_allowed)]
    #[property(refers = DOMAIN, field = "domain_id", fixed = "Keystone moves nothing to another domain")]
    domain: String,
    /// Whether it can be used.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// The name or id of the project that it is part of.
    #[property(refers = PROJECT, field = "parent_id")]
    parent: Option<String>,
    /// Its tags.
    #[property(default = [], type = "list", update_allowed, unset = [])]
    tags: Vec<String>,
}

#[derive(Attributes)]
struct ProjectAttributes {
    /// The id of its domain.
    domain_id: String,
    /// The id of the project or domain that it is part of.
    parent_id: String,
    /// Whether it is a domain.
    is_domain: bool,
    /// Whether it can be used.
    enabled: bool,
    /// Its name.
    name: String,
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Project {
    const NAME: &str = "OS::Keystone::Project";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = PROJECT;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        GROUP.allow("GET", "").privileges(&["other_projects"]),
        GROUP.allow("DELETE", "/{own:security_group}"),
    ];
    type Attributes = ProjectAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("description", &*self.description);
        Ok(())
    }

    /// Neutron makes a security group for each project by itself, and never deletes it. That goes
    /// second, as Keystone may refuse, and stays if the project has left ports in it.
    fn delete(&self) -> Result<()> {
        let has_neutron = cloud::service(neutron::SERVICE)?.is_some();
        for project in PROJECT.owned().iter().filter(|_| has_neutron) {
            for group in GROUP.list(&[("project_id", project.id()), ("name", "default")])? {
                GROUP.of(&group)?.claim()?;
            }
        }
        rest::delete::<Self>()?;
        for group in GROUP.owned() {
            match waiting::once(group.request(Method::Delete, "")).remove() {
                Err(error) if error.status() != Some(409) => return Err(error),
                _ => group.release()?,
            }
        }
        Ok(())
    }
}
