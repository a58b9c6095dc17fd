//! `OS::Nova::Flavor`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use offers::{Access, Specs};

const FLAVOR: Kind = Kind::new("flavor", "compute", "/flavors")
    .envelope("flavor")
    .natural_key(&["id"])
    .deleted_at_once();
const SPECS: Specs = Specs("/os-extra_specs");
const ACCESS: Access = Access {
    list: ["/os-flavor-access", "flavor_access", "tenant_id"],
    actions: ["addTenantAccess", "removeTenantAccess", "tenant"],
};

/// A size of server. Servers keep theirs when it is replaced or deleted.
#[derive(Properties)]
struct Flavor {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(generated)]
    name: Option<String>,
    /// Its id. Default: a new UUID.
    #[property(field = "id")]
    flavorid: Option<String>,
    /// How many processors.
    vcpus: i64,
    /// The memory, in MiB.
    ram: i64,
    /// The root disk, in GiB. With 0 it has the size of the image.
    #[property(default = 0)]
    disk: i64,
    /// A second disk, in GiB.
    #[property(default = 0, field = "OS-FLV-EXT-DATA:ephemeral")]
    ephemeral: i64,
    /// The swap space, in MiB.
    #[property(default = 0)]
    swap: i64,
    /// A weight for its traffic, which current hypervisors ignore.
    #[property(default = 1.0)]
    rxtx_factor: f64,
    /// Whether every project can use it.
    #[property(default = true, field = "os-flavor-access:is_public")]
    is_public: bool,
    /// The names or ids of the projects that can use a private one. Default: the stack's.
    #[property(default = [], items(custom = "keystone.project"), update_allowed, local)]
    tenants: Vec<String>,
    /// What else it asks of a host.
    #[property(update_allowed, local)]
    extra_specs: Object,
}

#[derive(Attributes)]
struct FlavorAttributes {
    /// Whether every project can use it.
    #[attribute(from = "os-flavor-access:is_public")]
    is_public: bool,
    /// Its extra specs.
    #[attribute(live)]
    extra_specs: Object,
    /// All that Nova says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl Flavor {
    fn projects(&self) -> Vec<String> {
        if self.tenants.is_empty() { vec![context::project_id()] } else { self.tenants.clone() }
    }
}

#[resource]
impl Rest for Flavor {
    const NAME: &str = "OS::Nova::Flavor";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = FLAVOR;
    const CAPABILITIES: &[Capability] = &[
        FLAVOR.allow("GET", "/{own:flavor|ref}/os-extra_specs"),
        FLAVOR.allow("POST", "/{own:flavor}/os-extra_specs"),
        FLAVOR.allow("DELETE", "/{own:flavor}/os-extra_specs/*"),
        FLAVOR.allow("GET", "/{own:flavor}/os-flavor-access"),
        FLAVOR
            .allow("POST", "/{own:flavor}/action")
            .actions(&["addTenantAccess", "removeTenantAccess"]),
        keystone::TO_FIND_PROJECTS,
    ];
    type Attributes = FlavorAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        match draft.is_given("tenants") && *draft.get("is_public") == true {
            true => {
                Err(Error::invalid("\"tenants\" is for a private flavor: set is_public to false"))
            }
            false => Ok(()),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        if fields.get("flavorid").is_none_or(|id| id == "auto") {
            fields.set("flavorid", context::resource_id());
        }
        Ok(())
    }

    fn created(&self, flavor: &Handle) -> Result<()> {
        SPECS.set(flavor, &self.extra_specs)?;
        if self.is_public { Ok(()) } else { ACCESS.set(flavor, &self.projects()) }
    }

    fn updating(&self, _: &Self, _: &mut Fields) -> Result<()> {
        self.created(&FLAVOR.physical()?)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let flavor = FLAVOR.physical()?;
        if !self.is_public && drift.is_own() {
            ACCESS.compare(&flavor, ("tenants", &self.projects()), drift)?;
        }
        SPECS.compare(&flavor, "extra_specs", drift)
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let given = ["name", "flavorid"].map(|property| (property, draft.get(property).text("")));
        let unique = given.into_iter().filter(|(_, value)| !matches!(*value, "" | "auto"));
        let claim = |(property, value)| Claim::new(format!("nova:flavor:{property}:{value};"), "");
        Ok(unique.map(|it| claim(it).whole().fixed()).collect())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        match name {
            "extra_specs" => Ok(SPECS.read(&FLAVOR.physical()?)?.into()),
            _ => rest::attribute::<Self>(name),
        }
    }
}
