//! `OS::Trove::Instance`.

#![cfg_attr(not(test), no_main)]

mod contents;
mod server;

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use neutron::given;
use trove_types::{FLAVOR, Nic};

use self::contents::{Database, User};
use self::server::{BUSY, INSTANCE, READY, resize};

/// A database server.
#[derive(Properties)]
struct Instance {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(length(max = 255), update_allowed, generated)]
    name: Option<String>,
    /// The name or id of its flavor. A change restarts it.
    #[property(update_allowed, refers = FLAVOR, local)]
    flavor: String,
    /// The size of its volume, in GiB. It can only grow.
    #[property(range(min = 1, max = 150), update_allowed, local)]
    size: i64,
    /// The name of its datastore, such as `mysql`. Default: the cloud's.
    #[property(length(max = 255), local)]
    datastore_type: Option<String>,
    /// The version of that.
    #[property(length(max = 255), local)]
    datastore_version: Option<String>,
    /// Where it runs.
    availability_zone: Option<String>,
    /// Its network.
    #[property(default = [], local)]
    networks: Vec<Nic>,
    /// Its databases. One that leaves this list is dropped. Those made in other ways are left alone.
    #[property(default = [], update_allowed, local)]
    databases: Vec<Database>,
    /// Its users.
    #[property(default = [], update_allowed, local)]
    users: Vec<User>,
    /// The id of a backup to start from.
    #[property(local)]
    restore_point: Option<String>,
    /// The name or id of an instance to follow. A replica starts with the flavor, size and contents of that.
    #[property(refers = INSTANCE)]
    replica_of: Option<String>,
    /// Only 1 is supported: give each replica a resource, or use a group.
    #[property(local)]
    replica_count: Option<i64>,
}

#[derive(Attributes)]
struct InstanceAttributes {
    /// Its name in DNS, or else its address.
    #[attribute(live)]
    hostname: String,
    /// Its URL at Trove.
    #[attribute(live)]
    href: String,
    /// All that Trove says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Instance {
    const NAME: &str = "OS::Trove::Instance";
    const KIND: Kind = INSTANCE;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] = &[
        trove_types::CAPABILITIES,
        contents::CAPABILITIES,
        INSTANCE.allow("POST", "/{own:instance}/action").actions(&["resize"]),
    ];
    type Attributes = InstanceAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.get("replica_count").as_i64() > Some(1) {
            return Err(Error::invalid(
                "replica_count: only 1 is supported; give each replica a resource",
            ));
        }
        draft.at_most_one(&["replica_of", "databases"])?;
        contents::validate(draft)?;
        trove_types::validate_networks(draft, "networks")?;
        trove_types::validate_datastore(draft)
    }

    fn order(_: &Draft) -> Result<Ordering> {
        Ok(trove_types::order())
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("nics", self.networks.iter().map(Nic::body).collect::<Result<Value>>()?);
        if let Some(backup) = given(&self.restore_point) {
            fields.send("restorePoint", json!({"backupRef": backup}));
        }
        if given(&self.replica_of).is_none() {
            let datastore = json!({"type": given(&self.datastore_type), "version": given(&self.datastore_version)});
            fields.send("datastore", datastore.without_nulls());
            fields.send("flavorRef", FLAVOR.find(&self.flavor)?);
            fields.send("volume", json!({"size": self.size}));
        }
        Ok(())
    }

    fn created(&self, instance: &Handle) -> Result<()> {
        resize(instance, &FLAVOR.find(&self.flavor)?, self.size)?;
        contents::settle(instance, &self.databases, &self.users, true)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let shrinks = plan.new.get("size").as_i64().is_some_and(|size| size < self.size);
        let own = match contents::dropped(&self.databases, &plan.new) {
            _ if shrinks && !context::is_rolling_back() => {
                Verdict::new(Change::Refuse).property("size").reason("a volume cannot shrink")
            }
            _ if let Some(name) = contents::recoded(&self.databases, &plan.new)? => {
                let reason = format!("Trove cannot change how the database {name} holds text");
                Verdict::new(Change::Refuse).property("databases").reason(reason)
            }
            Some(name) => Verdict::new(Change::Destructive)
                .property("databases")
                .reason(format!("the database {name} is dropped")),
            None => Verdict::new(Change::Unchanged),
        };
        let verdict = rest::plan(self, plan)?;
        Ok(if verdict.change == Change::InPlace { verdict.or_worse(own) } else { verdict })
    }

    fn effects(&self, plan: &Plan) -> Result<Effects> {
        let effects = Effects::contained().changing(&["show"]);
        Ok(match contents::dropped(&self.databases, &plan.new) {
            Some(_) => effects.irreversible("a database that is dropped comes back empty"),
            None if plan.changes("size") => effects.irreversible("a volume cannot shrink"),
            None => effects,
        })
    }

    fn updating(&self, old: &Self, _: &mut Fields) -> Result<()> {
        let instance = INSTANCE.physical()?;
        resize(&instance, &FLAVOR.find(&self.flavor)?, self.size)?;
        let has_other_users = old.users.to_value() != self.users.to_value()
            || context::health() != Health::Sound
            || context::is_rolling_back();
        contents::settle(&instance, &self.databases, &self.users, has_other_users)
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let Some(instance) = INSTANCE.owned().pop() else { return Ok(()) };
        let (flavor, size) =
            (drift.body.at("/flavor/id").clone(), drift.body.at("/volume/size").clone());
        drift.compare_with("flavor", &flavor, &references::id(&FLAVOR, &self.flavor)?.into());
        drift.compare_with("size", &size, &self.size.into());
        // Only a server that runs can say what it holds.
        match READY.contains(&drift.body.text("status")) {
            true => contents::compare(&instance, &self.databases, &self.users, drift),
            false => Ok(()),
        }
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let own = trove_types::address_claim(draft, "/networks")?;
        Ok(rest::claims::<Self>(draft, held)?.into_iter().chain(own).collect())
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        let outcome = rest::import(self, existing)?;
        contents::adopt(&self.databases, &self.users).map(|()| outcome)
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let body = rest::object::show(&INSTANCE)?;
        let own_link = body.items("links").iter().find(|link| link["rel"] == "self");
        Ok(match name {
            "hostname" => body.get("hostname").unwrap_or(body.at("/ip/0")).clone(),
            "href" => own_link.map(|link| link["href"].clone()).into(),
            _ => body,
        })
    }

    /// Trove deletes no instance that is being built.
    fn delete(&self) -> Result<()> {
        for instance in INSTANCE.owned() {
            instance.wait(&Condition::status_not_in(&instance, BUSY))?;
        }
        rest::delete::<Self>()
    }
}
