//! `AWS::EC2::Instance`: a Nova server that boots with heat-cfntools.

#![cfg_attr(not(test), no_main)]

mod changes;
mod properties;

use cresset_sdk::prelude::*;
use nova::addresses::{self, Address};
use nova::catalog::IMAGE;
use nova::nics::{current_addresses, recorded_addresses};
use nova::{Boot, Server, given};
use properties::Instance;
use userdata::Guest;

/// What an operator can configure.
#[derive(Properties)]
struct Settings {
    /// The account that cloud-init sets up.
    #[property(default = "ec2-user")]
    instance_user: String,
}

/// What `Fn::GetAtt` reads of an instance.
#[derive(Attributes)]
pub struct InstanceAttributes {
    /// Where the instance runs.
    #[attribute(rename = "AvailabilityZone")]
    zone: Option<String>,
    /// The instance's first address. Nova has no names to offer.
    #[attribute(refreshed, rename = "PrivateDnsName")]
    private_name: String,
    /// The same address.
    #[attribute(refreshed, rename = "PublicDnsName")]
    public_name: String,
    /// The instance's first address, or `0.0.0.0` if it has none.
    #[attribute(refreshed, rename = "PrivateIp")]
    private_ip: String,
    /// The same address. An elastic IP's own reference gives that one.
    #[attribute(refreshed, rename = "PublicIp")]
    public_ip: String,
}

fn first_address(addresses: &[Address]) -> &str {
    addresses::first(addresses).unwrap_or("0.0.0.0")
}

fn outcome(server: &Server, addresses: &[Address]) -> Outcome {
    let address = first_address(addresses);
    Outcome::new().attributes(&InstanceAttributes {
        zone: server.body().at(nova::ZONE).as_str().map(From::from),
        private_name: address.to_owned(),
        public_name: address.to_owned(),
        private_ip: address.to_owned(),
        public_ip: address.to_owned(),
    })
}

#[resource]
impl Resource for Instance {
    const NAME: &str = "AWS::EC2::Instance";
    const SERVICE: &str = "compute";
    const CAPABILITIES: &[Capability] = &[nova::CAPABILITIES];
    const HOLDS_DATA: bool = true;
    type Attributes = InstanceAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        nova::validate_cloud()?;
        draft.at_most_one(&["SecurityGroups", "NetworkInterfaces"])?;
        draft.at_most_one(&["SecurityGroupIds", "NetworkInterfaces"])?;
        if draft.is_given("NetworkInterfaces") && draft.is_given("SubnetId") {
            draft.warn("\"SubnetId\" is ignored, because \"NetworkInterfaces\" is given");
        }
        ec2_types::validate_mappings(draft)?;
        if let Some(instance) = draft.complete::<Self>()? {
            instance.nics()?;
            instance.disks()?;
        }
        Ok(())
    }

    fn order(draft: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        // Nova can choose only a network that has a subnet.
        if !draft.is_given("SubnetId") && !draft.is_given("NetworkInterfaces") {
            ordering.follow(neutron::order::ANY_SUBNET);
        }
        if !draft.is_given("NetworkInterfaces") {
            ordering.follow(nova::nics::STATED_ADDRESS);
        }
        Ok(ordering)
    }

    fn create(&self) -> Result<Outcome> {
        let metadata = Object::from_value(&context::metadata())?;
        let user = context::settings::<Settings>()?.instance_user;
        let guest = Guest { metadata: &metadata, user: Some(&user) };
        let script = self.user_data.as_deref().unwrap_or_default();
        let boot = Boot {
            name: nova::generated_name(),
            flavor: &self.instance_type,
            image: Some(&IMAGE.find(&self.image_id)?),
            key_name: given(&self.key_name),
            availability_zone: given(&self.availability_zone),
            nics: self.nics()?,
            security_groups: self.groups(),
            disks: self.disks()?,
            volumes: self.data_volumes(),
            metadata: self.metadata(),
            hints: self.hints(),
            user_data: guest.cfn_tools(script, nova::cfn_url()?.as_deref()),
            ..Boot::default()
        };
        Ok(outcome(&boot.run()?, &recorded_addresses()?))
    }

    fn delete(&self) -> Result<()> {
        nova::delete(&self.data_volumes())
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        changes::plan(plan)
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        changes::effects(plan)
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let (nics, volumes) = (properties::known_nics(draft), properties::known_volumes(draft)?);
        nova::claims(&nics, &volumes, held, false)
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        Ok(outcome(&changes::update(self, old)?, &current_addresses()?))
    }

    fn observe(&self) -> Result<Observation> {
        Server::find()?.map_or(Ok(Observation::gone()), |server| changes::observe(self, &server))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        if !name.starts_with("Private") && !name.starts_with("Public") {
            return Ok(Value::Null);
        }
        Ok(first_address(&current_addresses()?).into())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&nova::import(existing, &self.nics()?)?, &recorded_addresses()?))
    }

    fn suspend(&self) -> Result<()> {
        Server::idle()?.suspend()
    }

    fn resume(&self) -> Result<()> {
        Server::idle()?.resume()
    }

    fn prepare_replace(&self) -> Result<()> {
        nova::prepare_replace(&self.data_volumes())
    }

    fn undo_replace(&self) -> Result<()> {
        nova::undo_replace(&self.nics()?, &self.groups(), &self.data_volumes())
    }
}
