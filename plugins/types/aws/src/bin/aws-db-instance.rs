//! `AWS::RDS::DBInstance`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::stacks::Child;
use neutron::home;

const SERVER: &str = "OS::Trove::Instance";
const PORT: &str = "3306";
/// Private data: the network that it is on, whatever others the project has gained since.
const NETWORK: &str = "network";

/// A MySQL server from Trove, with one database and one user, on the project's network.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct Database {
    /// `db.` and the name of its flavor: `db.m1.small`.
    #[property(rename = "DBInstanceClass", update_allowed)]
    db_instance_class: String,
    /// The size of its volume, in GiB. It can only grow.
    #[property(update_allowed)]
    allocated_storage: String,
    /// The kind of database.
    #[property(one_of = ["MySQL"], update_allowed)]
    engine: String,
    /// The name of its database. Another name drops the old one.
    #[property(rename = "DBName", update_allowed)]
    db_name: String,
    /// The user's name.
    #[property(update_allowed)]
    master_username: String,
    /// The user's password.
    #[property(update_allowed, sensitive)]
    master_user_password: String,
    /// Only 3306 is supported.
    #[property(update_allowed)]
    port: Option<String>,
    /// Has no effect: nobody logs in to a server of Trove.
    #[property(update_allowed)]
    key_name: Option<String>,
    /// Has no effect: all on its network can reach it.
    #[property(rename = "DBSecurityGroups", type = "list", update_allowed)]
    db_security_groups: Vec<Value>,
}

#[derive(Attributes)]
struct Endpoint {
    /// Its address.
    #[attribute(rename = "Endpoint.Address")]
    address: Value,
    /// Its port.
    #[attribute(rename = "Endpoint.Port")]
    port: Value,
}

fn network() -> Result<String> {
    context::data::<Option<String>>(NETWORK)?.map_or_else(|| home::subnet()?.read("network_id"), Ok)
}

impl Database {
    fn child(&self, network: &str) -> Child {
        let user = json!({"name": self.master_username, "password": {"get_param": "password"}, "databases": [self.db_name]});
        let properties = json!({
            "datastore_type": "mysql",
            "flavor": self.db_instance_class.strip_prefix("db.").unwrap_or(&self.db_instance_class),
            "size": self.allocated_storage,
            "networks": [{"network": network}],
            "databases": [{"name": self.db_name}],
            "users": [user],
        });
        let template = json!({
            "heat_template_version": "wallaby",
            "parameters": {"password": {"type": "string", "hidden": true}},
            "resources": {"server": {"type": SERVER, "properties": properties}},
            "outputs": {"address": {"value": {"get_attr": ["server", "hostname"]}}},
        });
        Child::new(template).parameters(Object::from_iter([(
            "password".into(),
            self.master_user_password.as_str().into(),
        )]))
    }
}

#[resource]
impl Resource for Database {
    const NAME: &str = "AWS::RDS::DBInstance";
    const SERVICE: &str = "database";
    const CAPABILITIES: &[Capability] =
        &[Capability::STACKS, Capability::child_type(SERVER), home::RIGHTS];
    type Attributes = Endpoint;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.is_given("DBSecurityGroups") {
            draft.warn("DBSecurityGroups has no effect: all on its network can reach the database");
        }
        match draft.get("Port").text("") {
            "" | PORT => Ok(()),
            _ => Err(Error::invalid(format!("Port: Trove's MySQL listens only on {PORT}"))),
        }
    }

    fn order(_: &Draft) -> Result<Ordering> {
        let mut ordering = neutron::order::after_routing();
        ordering.follow(neutron::order::ANY_SUBNET);
        Ok(ordering)
    }

    fn expand(draft: &Draft) -> Result<Option<Child>> {
        // The stack may be about to make the network.
        let network =
            network().unless(ErrorKind::NotFound).unless(ErrorKind::Unavailable)?.flatten();
        Ok(draft.complete::<Self>()?.zip(network).map(|(own, network)| own.child(&network)))
    }

    fn create(&self) -> Result<Outcome> {
        let network = network()?;
        context::set_data(NETWORK, &*network)?;
        stacks::apply(self.child(&network))?;
        Ok(Outcome::new()
            .attribute("Endpoint.Address", stacks::output("address")?)
            .attribute("Endpoint.Port", PORT))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::unknown().stable(&["Endpoint.Port"]))
    }

    fn delete(&self) -> Result<()> {
        stacks::delete()
    }
}
