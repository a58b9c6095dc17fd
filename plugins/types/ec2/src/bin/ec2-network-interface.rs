//! `AWS::EC2::NetworkInterface`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use ec2_types::{Pair, vpc};
use neutron::claims::holder;
use neutron::{PORT, SECURITY_GROUP, SUBNET, given};

/// A port in a subnet, for an instance to use.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct NetworkInterface {
    /// The subnet.
    #[property(refers = SUBNET, local)]
    subnet_id: String,
    /// Its address there. Default: any.
    #[property(local)]
    private_ip_address: Option<String>,
    /// The names or ids of its security groups. Default: the project's `default`.
    #[property(type = "list", update_allowed, local)]
    group_set: Option<Vec<String>>,
    /// What it is for.
    #[property(update_allowed, field = "description", unset = "")]
    description: Option<String>,
    /// Not supported.
    #[property(unimplemented, local)]
    source_dest_check: Option<bool>,
    /// Its tags, which Neutron shows as `KEY=VALUE`.
    #[property(update_allowed, local)]
    tags: Vec<Pair>,
}

#[derive(Attributes)]
struct NetworkInterfaceAttributes {
    /// Its address.
    #[attribute(from = "/fixed_ips/0/ip_address", rename = "PrivateIpAddress")]
    private_ip_address: String,
}

impl NetworkInterface {
    fn groups(&self) -> Result<Vec<String>> {
        neutron::ports::security_group_ids(
            self.group_set.as_deref().unwrap_or(&["default".to_owned()]),
        )
    }
}

#[resource]
impl Rest for NetworkInterface {
    const NAME: &str = "AWS::EC2::NetworkInterface";
    const KIND: Kind = PORT;
    const CAPABILITIES: &[Capability] = &[SECURITY_GROUP.allow_list()];
    type Attributes = NetworkInterfaceAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let subnet = SUBNET.at(&references::find(&SUBNET, &self.subnet_id)?);
        let address =
            json!({"subnet_id": subnet.id(), "ip_address": given(&self.private_ip_address)});
        fields.send("name", context::physical_name());
        fields.send("network_id", subnet.read()?["network_id"].take());
        fields.send("fixed_ips", json!([address.without_nulls()]));
        self.updating(self, fields)
    }

    fn updating(&self, _: &Self, fields: &mut Fields) -> Result<()> {
        if fields.get("GroupSet").is_some() {
            fields.send("security_groups", self.groups()?);
        }
        vpc::send_tags(&self.tags, fields);
        Ok(())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let claims = match (held, draft.get("PrivateIpAddress").as_str()) {
            (true, _) => neutron::claims::addresses_of(&rest::object::show(&PORT)?, &holder()),
            (false, Some(address))
                if let Some(id) = references::at(&SUBNET, draft, "SubnetId")? =>
            {
                let subnet = references::listed(&SUBNET, &id)?;
                vec![neutron::claims::address(subnet.text("network_id"), address, &holder())]
            }
            _ => Vec::new(),
        };
        Ok(claims.into_iter().map(Claim::fixed).collect())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        if let Some(wanted) = self.group_set.as_ref().map(|_| self.groups()).transpose()? {
            drift.compare_with("GroupSet", &drift.body["security_groups"].clone(), &wanted.into());
        }
        Ok(())
    }
}
