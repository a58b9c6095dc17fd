//! `OS::Trove::Cluster`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use trove_types::{FLAVOR, Nic};

const CLUSTER: Kind =
    trove_types::made("cluster", "/clusters").status_field("/task/name").ready(&["NONE"]);

/// A cluster of database servers.
#[derive(Properties)]
struct Cluster {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(length(max = 255), generated)]
    name: Option<String>,
    /// The name of its datastore, such as `mariadb`.
    #[property(length(max = 255), local)]
    datastore_type: String,
    /// The version of that.
    #[property(length(max = 255), local)]
    datastore_version: String,
    /// Its servers.
    #[property(required, local)]
    instances: Vec<Member>,
}

/// One of them.
#[derive(Properties)]
struct Member {
    /// The name or id of its flavor.
    #[property(custom = "trove.flavor")]
    flavor: String,
    /// The size of its volume, in GiB.
    #[property(range(min = 1, max = 150))]
    volume_size: i64,
    /// Where it runs.
    availability_zone: Option<String>,
    /// Its network.
    #[property(default = [])]
    networks: Vec<Nic>,
}

#[derive(Attributes)]
struct ClusterAttributes {
    /// The ids of its servers.
    #[attribute(live)]
    instances: Vec<Value>,
    /// Their addresses.
    #[attribute(live)]
    ip: Vec<Value>,
    /// All that Trove says of it.
    #[attribute(live, from = "")]
    show: Object,
}

fn problem(cluster: &Value) -> Option<String> {
    let has_failed = |it: &&Value| matches!(it.text("status"), "ERROR" | "FAILED");
    let server = cluster.items("instances").iter().find(has_failed)?;
    Some(format!("its instance {} has the status {}", server.text("id"), server.text("status")))
}

#[resource]
impl Rest for Cluster {
    const NAME: &str = "OS::Trove::Cluster";
    const KIND: Kind = CLUSTER;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[trove_types::CAPABILITIES, FLAVOR.allow_list()];
    type Attributes = ClusterAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        for member in draft.items("instances") {
            trove_types::validate_networks(draft, &format!("{member}/networks"))?;
        }
        trove_types::validate_datastore(draft)
    }

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(trove_types::order())
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let member = |member: &Member| {
            let nics = member.networks.iter().map(Nic::body).collect::<Result<Vec<_>>>()?;
            let body = json!({
                "flavorRef": FLAVOR.find(&member.flavor)?,
                "volume": {"size": member.volume_size},
                "nics": Some(nics).filter(|nics| !nics.is_empty()),
                "availability_zone": neutron::given(&member.availability_zone),
            });
            Ok(body.without_nulls())
        };
        fields.send("instances", self.instances.iter().map(member).collect::<Result<Value>>()?);
        fields.send(
            "datastore",
            json!({"type": self.datastore_type, "version": self.datastore_version}),
        );
        Ok(())
    }

    /// The cluster's task ends whether its servers have come up or not.
    fn created(&self, cluster: &Handle) -> Result<()> {
        problem(&cluster.read()?).map_or(Ok(()), |problem| Err(Error::failed(problem)))
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        changes.strike_names_in("instances", "/flavor", &FLAVOR)
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let mut claims = rest::claims::<Self>(draft, held)?;
        for member in draft.items("instances") {
            claims.extend(trove_types::address_claim(draft, &format!("{member}/networks"))?);
        }
        Ok(claims)
    }

    fn observe(&self) -> Result<Observation> {
        let (seen, body) = (rest::observe(self)?, rest::object::show(&CLUSTER)?);
        Ok(problem(&body).into_iter().fold(seen, Observation::outage))
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let body = rest::object::show(&CLUSTER)?;
        Ok(match name {
            "instances" => body.items("instances").iter().map(|it| it["id"].clone()).collect(),
            "ip" => body.at("ip").clone(),
            _ => body,
        })
    }

    /// Trove deletes no cluster that is being built.
    fn delete(&self) -> Result<()> {
        for cluster in CLUSTER.owned() {
            cluster.wait(&Condition::status_in(&cluster, &["NONE", "DELETING"]))?;
        }
        rest::delete::<Self>()
    }
}
