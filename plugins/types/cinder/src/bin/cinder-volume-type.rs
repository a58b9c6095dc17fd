//! `OS::Cinder::VolumeType`.

#![cfg_attr(not(test), no_main)]

use cinder::TYPE;
use cresset_sdk::prelude::*;
use offers::{Access, Specs};

const SPECS: Specs = Specs("/extra_specs");
const ACCESS: Access = Access {
    list: ["/os-volume-type-access", "volume_type_access", "project_id"],
    actions: ["addProjectAccess", "removeProjectAccess", "project"],
};

/// A kind of volume that projects can choose.
#[derive(Properties)]
struct VolumeType {
    /// Its name.
    #[property(update_allowed)]
    name: String,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether every project can use it.
    #[property(default = true, update_allowed)]
    is_public: bool,
    /// The names or ids of the projects that can use a private one.
    #[property(default = [], items(custom = "keystone.project"), update_allowed, local)]
    projects: Vec<String>,
    /// Its extra specs: what it asks of a back end.
    #[property(update_allowed, local)]
    metadata: Object,
}

#[derive(Attributes)]
struct VolumeTypeAttributes {
    /// All that Cinder says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for VolumeType {
    const NAME: &str = "OS::Cinder::VolumeType";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = TYPE;
    const CAPABILITIES: &[Capability] = &[
        TYPE.allow("GET POST", "/{own:volume-type}/extra_specs"),
        TYPE.allow("DELETE", "/{own:volume-type}/extra_specs/*"),
        TYPE.allow("GET", "/{own:volume-type}/os-volume-type-access"),
        TYPE.allow("POST", "/{own:volume-type}/action")
            .actions(&["addProjectAccess", "removeProjectAccess"]),
        keystone::TO_FIND_PROJECTS,
    ];
    type Attributes = VolumeTypeAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.is_given("projects") && *draft.get("is_public") == true {
            true => {
                Err(Error::invalid("\"projects\" is for a private type: set is_public to false"))
            }
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.take("is_public");
        fields.send("os-volume-type-access:is_public", self.is_public);
        fields.send("description", self.description.as_deref().unwrap_or_default());
        Ok(())
    }

    fn created(&self, volume_type: &Handle) -> Result<()> {
        SPECS.set(volume_type, &self.metadata)?;
        if self.is_public { Ok(()) } else { ACCESS.set(volume_type, &self.projects) }
    }

    /// Only a private type shows its projects, so they follow the fields.
    fn update(&self, old: &Self) -> Result<Outcome> {
        let outcome = rest::update(self, old)?;
        self.created(&TYPE.physical()?).map(|()| outcome)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let Some(volume_type) = TYPE.owned().pop() else { return Ok(()) };
        if !self.is_public {
            ACCESS.compare(&volume_type, ("projects", &self.projects), drift)?;
        }
        SPECS.compare(&volume_type, "metadata", drift)
    }
}
