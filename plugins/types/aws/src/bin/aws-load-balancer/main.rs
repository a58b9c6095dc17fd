//! `AWS::ElasticLoadBalancing::LoadBalancer`.

#![cfg_attr(not(test), no_main)]

mod firewall;
mod template;

use std::collections::BTreeSet;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use cresset_sdk::signals::{Message, Sender};
use cresset_sdk::stacks::Child;
use instances::balancers::Notice;
use neutron::{PORT, SUBNET, home};

use self::template::{HealthCheck, Layout, Listener};

/// Private data: the subnet that it is on, the addresses of each group, and its child's last template.
const HOME: &str = "subnet";
const GROUPS: &str = "groups";
const APPLIED: &str = "applied";

/// A load balancer from Octavia, for `Instances` and for the groups that name it.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct LoadBalancer {
    /// Its ports.
    #[property(required, update_allowed)]
    listeners: Vec<Listener>,
    /// The ids of instances to spread the traffic over.
    #[property(type = "list", update_allowed)]
    instances: Vec<String>,
    /// How it finds out which instances are well.
    #[property(update_allowed)]
    health_check: Option<HealthCheck>,
    /// The names or ids of security groups. Their rules for ranges of addresses say who may connect,
    /// as of each update. Default: anyone.
    #[property(type = "list", update_allowed)]
    security_groups: Vec<String>,
    /// It takes its address from the first. Default: the subnet of its first instance, or the project's.
    #[property(type = "list")]
    subnets: Vec<String>,
    /// Has no effect: Octavia chooses the zone.
    #[property(type = "list", required, update_allowed)]
    availability_zones: Vec<Value>,
    /// Not supported.
    #[property(unimplemented)]
    app_cookie_stickiness_policy: Option<String>,
    /// Not supported.
    #[property(rename = "LBCookieStickinessPolicy", unimplemented)]
    cookie_stickiness_policy: Option<String>,
}

#[derive(Attributes)]
struct BalancerAttributes {
    /// Its address.
    #[attribute(rename = "DNSName")]
    address: String,
    /// Empty.
    #[attribute(rename = "CanonicalHostedZoneName")]
    zone: String,
    /// Empty.
    #[attribute(rename = "CanonicalHostedZoneNameID")]
    zone_id: String,
    /// Empty.
    #[attribute(rename = "SourceSecurityGroup.GroupName")]
    group: String,
    /// Empty.
    #[attribute(rename = "SourceSecurityGroup.OwnerAlias")]
    owner: String,
}

/// An instance's first IPv4 address, with its `subnet_id`. One that is gone has none.
fn address_of(instance: &str) -> Result<Option<Value>> {
    let ports =
        if instance.is_empty() { Vec::new() } else { PORT.list(&[("device_id", instance)])? };
    let mut all = ports.iter().flat_map(|port| port.items("fixed_ips"));
    Ok(all.find(|it| neutron::range::is_v4(it.text("ip_address"))).cloned())
}

impl LoadBalancer {
    fn layout(&self) -> Result<Layout<'_>> {
        let own = self.instances.iter().map(|id| address_of(id)).collect::<Result<Vec<_>>>()?;
        let subnet = match (context::data(HOME)?, self.subnets.first(), own.iter().flatten().next())
        {
            (Some(chosen), ..) => chosen,
            (None, Some(given), _) => references::find(&SUBNET, given)?,
            (None, None, Some(address)) => address.read("subnet_id")?,
            (None, None, None) => home::subnet()?.read("id")?,
        };
        let groups: Object = context::data(GROUPS)?;
        let addresses = own
            .iter()
            .flatten()
            .map(|it| &it["ip_address"])
            .chain(groups.values().flat_map(|it| it.items("")));
        Ok(Layout {
            subnet,
            listeners: &self.listeners,
            health_check: self.health_check.as_ref(),
            rules: firewall::rules(&self.security_groups)?,
            addresses: BTreeSet::from_iter(addresses.map(|address| address.text("").to_owned())),
        })
    }

    /// The template for its child, unless something that it needs is still to be made.
    fn foreseen(&self) -> Result<Option<Value>> {
        let layout = self.layout().unless(ErrorKind::NotFound).unless(ErrorKind::Unavailable)?;
        layout.flatten().map(|layout| layout.template()).transpose()
    }
}

#[resource]
impl Resource for LoadBalancer {
    const NAME: &str = "AWS::ElasticLoadBalancing::LoadBalancer";
    const SERVICE: &str = "load-balancer";
    const CAPABILITIES: &[Capability] =
        &[template::RIGHTS, firewall::RIGHTS, home::RIGHTS, PORT.allow_list()];
    const ALWAYS_PLAN: bool = true;
    type Attributes = BalancerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.known::<HealthCheck>("HealthCheck")?.map_or(Ok(()), |check| check.monitor().map(drop))
    }

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = Ordering::new();
        ordering.follow(neutron::order::ANY_SUBNET);
        Ok(ordering)
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        let Some(own) = draft.complete::<Self>()? else { return Ok(None) };
        Ok(own.foreseen()?.map(Child::new))
    }

    fn create(&self) -> Result<Outcome> {
        let layout = self.layout()?;
        let template = layout.template()?;
        context::set_data(HOME, layout.subnet)?;
        context::set_data(APPLIED, Value::Null)?;
        stacks::apply(Child::new(template.clone()))?;
        context::set_data(APPLIED, template)?;
        let address = stacks::output("address")?.read("")?;
        let [zone, zone_id, group, owner] = Default::default();
        let attributes = BalancerAttributes { address, zone, zone_id, group, owner };
        Ok(Outcome::new().reference(context::physical_name()).attributes(&attributes))
    }

    /// A security group's rules and an instance's address can change under the same id.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let is_same = self.foreseen()? == Some(context::data(APPLIED)?);
        let own = Verdict::new(if is_same { Change::Unchanged } else { Change::InPlace });
        Ok(plan
            .proposal
            .clone()
            .or_worse(own.reason("its instances or its security groups have changed")))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn signal(&self, message: &Message) -> Result<Option<String>> {
        if message.sender != Sender::Peer {
            return Err(Error::invalid("a load balancer takes signals only from its groups"));
        }
        let (mut notice, mut groups) =
            (Notice::from_value(&message.body)?, context::data::<Object>(GROUPS)?);
        groups.insert(notice.group.clone(), notice.addresses.to_value());
        groups.retain(|_, addresses| !addresses.items("").is_empty());
        context::set_data(GROUPS, groups)?;
        notice.error = self.create().err().map(|error| error.to_string());
        context::put_metadata(&notice.group, &notice.to_value(), true)?;
        Ok(Some(format!("a group has {} instances", notice.addresses.len())))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
