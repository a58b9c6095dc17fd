//! A list of everything in the cloud, for people and for finding leaks.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::cinder::{self, Backup, QosSpecs, Snapshot, Volume, VolumeType};
use crate::glance::Image;
use crate::keystone::{self, Credential, Link, Project, Trust, User};
use crate::neutron::{FloatingIp, Network, Port, Resource, Router, Rule, SecurityGroup, Subnet};
use crate::nova::{Flavor, Keypair, Server, ServerGroup};
use crate::plain::{self, Plain};
use crate::state::{Db, Record};
use crate::swift::{Container, Object};
use crate::zaqar::{Queue, Subscription};

/// One object in the cloud.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Item {
    /// Its id.
    pub id: String,
    /// Its name, or for a floating IP its address. Empty if it has none.
    pub name: String,
    /// The name of its project, or of a key pair's user. Empty if it has none.
    pub project: String,
    /// Its status. Empty if it has none.
    pub status: String,
}

/// The objects by kind (`servers`, `ports`, `security_groups`, ..), each kind oldest first.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inventory(pub BTreeMap<String, Vec<Item>>);

impl Inventory {
    /// The objects of one kind.
    ///
    /// # Panics
    /// If there is no such kind, so that a test with a slip in the name cannot pass.
    pub fn of(&self, kind: &str) -> &[Item] {
        self.0.get(kind).unwrap_or_else(|| panic!("no kind {kind:?} among {:?}", self.0.keys()))
    }

    /// How many there are of one kind. Panics as [`of`](Self::of) does.
    pub fn count(&self, kind: &str) -> usize {
        self.of(kind).len()
    }

    pub(crate) fn of_cloud(db: &Db) -> Self {
        let mut census = Census { db, inventory: Self::default() };
        census.compute_and_storage();
        census.networking();
        census.identity();
        census.plain();
        census.inventory
    }
}

struct Census<'a> {
    db: &'a Db,
    inventory: Inventory,
}

impl Census<'_> {
    fn compute_and_storage(&mut self) {
        let user =
            |id: &str| self.db.get::<User>(id).map(|user| user.name.clone()).unwrap_or_default();
        self.take("keypairs", |one: &Keypair| [one.name.clone(), user(&one.user), String::new()]);
        self.take("servers", |one: &Server| {
            [&one.name, &one.project, one.status()].map(str::to_owned)
        });
        self.take("server_groups", |one: &ServerGroup| {
            [&one.name, &one.project, ""].map(str::to_owned)
        });
        self.take("flavors", |one: &Flavor| [&one.name, "", ""].map(str::to_owned));
        self.take("images", |one: &Image| {
            [one.name.clone().unwrap_or_default(), one.owner.clone(), one.status.clone()]
        });
        self.take("volumes", stored::<Volume>);
        self.take("snapshots", stored::<Snapshot>);
        self.take("backups", stored::<Backup>);
        self.take("volume_types", |one: &VolumeType| [&one.name, "", ""].map(str::to_owned));
        self.take("qos_specs", |one: &QosSpecs| [&one.name, "", ""].map(str::to_owned));
        self.take("subscriptions", |_: &Subscription| Default::default());
        self.take("containers", |one: &Container| [&one.name, &one.project, ""].map(str::to_owned));
        self.take("objects", |one: &Object| [&one.name, &one.project, ""].map(str::to_owned));
        self.take("queues", |one: &Queue| [&one.name, &one.project, ""].map(str::to_owned));
    }

    fn networking(&mut self) {
        self.take("networks", networked::<Network>);
        self.take("subnets", networked::<Subnet>);
        self.take("routers", networked::<Router>);
        self.take("security_groups", networked::<SecurityGroup>);
        self.take("security_group_rules", networked::<Rule>);
        self.take("ports", |one: &Port| {
            [&one.common.name, &one.common.project, one.status()].map(str::to_owned)
        });
        self.take("floatingips", |one: &FloatingIp| {
            [one.address.to_string(), one.common.project.clone(), String::new()]
        });
    }

    fn identity(&mut self) {
        self.take("projects", |one: &Project| [&one.name, "", ""].map(str::to_owned));
        self.take("users", |one: &User| [&one.name, "", ""].map(str::to_owned));
        self.take("role_and_group_links", |_: &Link| Default::default());
        self.take("trusts", |one: &Trust| {
            [String::new(), one.project.clone().unwrap_or_default(), String::new()]
        });
        self.take("application_credentials", |one: &Credential| {
            [&one.name, &one.project, ""].map(str::to_owned)
        });
    }

    fn plain(&mut self) {
        for row in plain::collections() {
            let items = self.db.find::<Plain>("kind", row.kind).into_iter().map(|one| Item {
                id: one.id.clone(),
                name: one.fields["name"].as_str().unwrap_or_default().into(),
                project: keystone::project_name(self.db, &one.project),
                status: one.status.clone(),
            });
            self.inventory.0.insert(row.kind.into(), items.collect());
        }
    }

    /// `describe` gives the name, the project's id and the status.
    fn take<T: Record>(&mut self, kind: &str, describe: impl Fn(&T) -> [String; 3]) {
        let items = self.db.all::<T>().map(|record| {
            let [name, project, status] = describe(&record);
            Item {
                id: record.id().into(),
                name,
                project: keystone::project_name(self.db, &project),
                status,
            }
        });
        self.inventory
            .0
            .insert(kind.into(), items.filter(|item| item.status != "DELETED").collect());
    }
}

fn stored<T: cinder::Item>(item: &T) -> [String; 3] {
    let base = item.base();
    [base.name.clone().unwrap_or_default(), base.project.clone(), base.status.to_string()]
}

fn networked<T: Resource>(item: &T) -> [String; 3] {
    [item.common().name.clone(), item.common().project.clone(), String::new()]
}
