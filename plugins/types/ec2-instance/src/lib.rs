//! `AWS::EC2::Instance`: a Nova server that boots with heat-cfntools.

mod properties;

use cresset_sdk::prelude::*;
use nova::catalog::{IMAGE, observed_flavor};
use nova::{Boot, Changes, Server, addresses, given, nics};
use properties::{Instance, Pair};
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
    #[attribute(rename = "PrivateDnsName")]
    private_name: String,
    /// The same address.
    #[attribute(rename = "PublicDnsName")]
    public_name: String,
    /// The instance's first address, or `0.0.0.0` if it has none.
    #[attribute(rename = "PrivateIp")]
    private_ip: String,
    /// The same address. An elastic IP's own reference gives that one.
    #[attribute(rename = "PublicIp")]
    public_ip: String,
}

fn outcome(server: &Server) -> Outcome {
    let address = addresses::first(server.body()).unwrap_or("0.0.0.0");
    Outcome::new().attributes(&InstanceAttributes {
        zone: server.body().at("OS-EXT-AZ:availability_zone").as_str().map(From::from),
        private_name: address.to_owned(),
        public_name: address.to_owned(),
        private_ip: address.to_owned(),
        public_ip: address.to_owned(),
    })
}

#[resource]
impl Resource for Instance {
    const NAME: &str = "AWS::EC2::Instance";
    const CAPABILITIES: &[Capability] = &[nova::CAPABILITIES];
    const HOLDS_DATA: bool = true;
    type Attributes = InstanceAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_most_one(&["SecurityGroups", "NetworkInterfaces"])?;
        draft.at_most_one(&["SecurityGroupIds", "NetworkInterfaces"])?;
        if draft.is_given("NetworkInterfaces") && draft.is_given("SubnetId") {
            draft.warn("\"SubnetId\" is ignored, because \"NetworkInterfaces\" is given");
        }
        for mapping in draft.items("BlockDeviceMappings") {
            let ebs = format!("{mapping}/Ebs");
            if !draft.get(&mapping).is_null() {
                draft.at_least_one(&[&ebs])?;
            }
            if !draft.get(&ebs).is_null() {
                draft.at_least_one(&[&format!("{ebs}/SnapshotId")])?;
            }
        }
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
        Ok(outcome(&boot.run()?))
    }

    fn delete(&self) -> Result<()> {
        nova::delete()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        nova::plan::<Self>(plan, &self.data_volumes())
    }

    fn update(&self, old: &Self) -> Result<Outcome> {
        let mut changes = Changes::between(old, self)?;
        let mut server = Server::idle()?;
        changes.apply("InstanceType", || server.resize(&self.instance_type))?;
        changes.apply("Tags", || server.set_metadata(&self.metadata()))?;
        let cause = if changes.has("SubnetId") { "SubnetId" } else { "NetworkInterfaces" };
        changes.apply(cause, || {
            nics::update(&mut server, &self.nics()?, &old.nics()?, &self.groups())
        })?;
        changes.finish()?;
        Ok(outcome(&server))
    }

    fn observe(&self) -> Result<Observation> {
        let Some(server) = Server::find()? else { return Ok(Observation::gone()) };
        let flavor = observed_flavor(server.body(), &self.instance_type)?;
        let mut observation = nova::observe(&server).property("InstanceType", flavor);
        let metadata: Object = server.body().read("metadata")?;
        if metadata != self.metadata() {
            let tag = |(key, value): (String, Value)| Pair { key, value: value.text("").into() };
            let tags: Vec<_> = metadata.into_iter().map(tag).collect();
            observation = observation.property("Tags", tags.to_value());
        }
        let nics = self.nics()?;
        let plugged = nics::observe(&server, &nics)?;
        if !self.network_interfaces.is_empty() && !plugged.is_as_wanted() {
            let present = plugged.filter(&nics).filter_map(|nic| nic.port.clone());
            let ports: Vec<_> = present.chain(plugged.others.iter().cloned()).collect();
            observation = observation.property("NetworkInterfaces", ports);
        } else if given(&self.subnet_id).is_some() && plugged.present.contains(&false) {
            observation = observation.property("SubnetId", "");
        }
        Ok(observation)
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        Ok(outcome(&nova::import(existing, &self.nics()?)?))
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
        nova::undo_replace(&self.nics()?, &self.groups(), &self.data_volumes()).map(drop)
    }
}
