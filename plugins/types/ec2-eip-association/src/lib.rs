//! `AWS::EC2::EIPAssociation`, as the binding of a Neutron floating IP.

use cresset_sdk::prelude::*;
use neutron::floating::{self, Association, Target};
use neutron::object::{self, given};
use neutron::{PORT, order};

const ADDRESS: [&str; 2] = ["EIP", "AllocationId"];
const TARGET: [&str; 2] = ["InstanceId", "NetworkInterfaceId"];

/// Points a public address at an instance or at one of its ports.
#[derive(Properties)]
#[property(rename_all = "PascalCase", update_allowed)]
struct EipAssociation {
    /// The address. Give this or `AllocationId`.
    #[property(rename = "EIP", custom = "ip_addr")]
    eip: Option<String>,
    /// The id of the address.
    allocation_id: Option<String>,
    /// The id of the instance. Required with `EIP`.
    #[property(custom = "nova.server")]
    instance_id: Option<String>,
    /// The id of the port. With `AllocationId`, it takes the place of `InstanceId`.
    network_interface_id: Option<String>,
}

#[resource]
impl Resource for EipAssociation {
    const NAME: &str = "AWS::EC2::EIPAssociation";
    const CAPABILITIES: &[Capability] = &[Association::RIGHTS, PORT.allow_list()];

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.exactly_one(&ADDRESS)?;
        if draft.is_given("EIP") && !draft.is_given("InstanceId") {
            return Err(Error::invalid("\"InstanceId\" must be given with \"EIP\""));
        }
        draft.at_least_one(&TARGET)
    }

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(order::after_routing())
    }

    fn create(&self) -> Result<Outcome> {
        self.associate(None)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let new_target = TARGET.iter().any(|name| plan.changes(name) && plan.new.is_given(name));
        let moved = if new_target { Change::Replace } else { Change::Unchanged };
        Ok(object::plan_exclusive(plan, &ADDRESS).or_worse(plan.if_changed(&ADDRESS, moved)))
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        self.associate(Some(old.address()))
    }

    fn delete(&self) -> Result<()> {
        Association::dissolve(self.address())
    }

    fn observe(&self) -> Result<Observation> {
        let Some(body) = Association::read(self.address())? else { return Ok(Observation::gone()) };
        Ok(match self.port() {
            _ if body.text("port_id").is_empty() => Observation::gone(),
            Some(_) => {
                Observation::present().property("NetworkInterfaceId", body["port_id"].clone())
            }
            None => Observation::present().property("InstanceId", floating::server_of(&body)?),
        })
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Association::adopt(&existing.id)?;
        outcome(&existing.id)
    }
}

impl EipAssociation {
    fn address(&self) -> &str {
        given(&self.eip).or(given(&self.allocation_id)).unwrap_or_default()
    }

    fn port(&self) -> Option<&str> {
        given(&self.network_interface_id).filter(|_| given(&self.eip).is_none())
    }

    fn associate(&self, previous: Option<&str>) -> Result<Outcome> {
        let target = match self.port() {
            Some(port) => Target::port(port.to_owned(), None),
            None => Target::server(given(&self.instance_id).unwrap_or_default())?,
        };
        Association::establish(self.address(), &target, previous)?;
        outcome(self.address())
    }
}

fn outcome(address: &str) -> Result<Outcome> {
    context::set_physical_id(address)?;
    Ok(Outcome::new().reference(context::physical_name()))
}
