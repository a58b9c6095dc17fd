//! Security groups.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::resource::{Common, Resource};
use super::{Port, Rule, conflict};
use crate::state::{Db, Record, key};
use crate::wire::schema::{Field, Shape, TEXT, optional};
use crate::wire::{Caller, Fields, Refusal};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct SecurityGroup {
    pub common: Common,
    pub stateful: bool,
    pub is_default: bool,
}

impl Record for SecurityGroup {
    const TABLE: &'static str = "security groups";

    fn id(&self) -> &str {
        &self.common.id
    }

    fn keys(&self) -> Vec<String> {
        self.common.keys(self.is_default.then(|| key("default of", &self.common.project)))
    }
}

impl SecurityGroup {
    /// The id of a project's default group, which is made when it is first needed.
    pub fn default_of(db: &mut Db, project: &str) -> String {
        let group = db.first::<Self>("default of", project).unwrap_or_else(|| {
            let common = Common {
                name: "default".into(),
                description: "Default security group".into(),
                ..Common::new(db, project)
            };
            let group = Self { common, stateful: true, is_default: true };
            Rule::add_defaults(db, &group);
            group.save(db)
        });
        group.id().into()
    }

    fn check_name(&self) -> Result<(), Refusal> {
        match (self.is_default, self.common.name.eq_ignore_ascii_case("default")) {
            (false, true) => Err(conflict(
                "SecurityGroupDefaultAlreadyExists",
                "Default security group already exists.",
            )),
            (true, false) => Err(conflict(
                "SecurityGroupCannotUpdateDefault",
                "Updating default security group not allowed.",
            )),
            _ => Ok(()),
        }
    }
}

impl Resource for SecurityGroup {
    const WRAPPER: &'static str = "security_group";
    const NOUN: &'static str = "Security group";
    const FIELDS: &'static [Field] = &[optional("name", TEXT), optional("stateful", Shape::Flag)];
    const FILTERS: &'static str = "name stateful shared";

    fn common(&self) -> &Common {
        &self.common
    }

    fn common_mut(&mut self) -> &mut Common {
        &mut self.common
    }

    fn details(&self, db: &Db, caller: &Caller) -> Value {
        let rules: Vec<_> = db
            .find::<Rule>("security_group_id", self.id())
            .iter()
            .map(|rule| rule.view(db, caller))
            .collect();
        json!({"name": self.common.name, "stateful": self.stateful, "shared": false, "security_group_rules": rules})
    }

    fn create(db: &mut Db, _: &Caller, common: Common, body: &Value) -> Result<Self, Refusal> {
        let group =
            Self { common, stateful: body.flag("stateful").unwrap_or(true), is_default: false };
        group.check_name()?;
        Rule::add_defaults(db, &group);
        Ok(group)
    }

    fn update(&mut self, _: &mut Db, _: &Caller, body: &Value) -> Result<(), Refusal> {
        body.assign("stateful", &mut self.stateful);
        self.check_name()
    }

    fn delete(&self, db: &mut Db, caller: &Caller) -> Result<(), Refusal> {
        if db.count::<Port>("security_groups", self.id()) > 0 {
            return Err(conflict(
                "SecurityGroupInUse",
                format!("Security Group {} in use.", self.id()),
            ));
        }
        if self.is_default && !caller.is_admin() {
            return Err(conflict(
                "SecurityGroupCannotRemoveDefault",
                "Insufficient rights for removing default security group.",
            ));
        }
        db.remove_all::<Rule>("security_group_id", self.id());
        db.remove_all::<Rule>("remote_group_id", self.id());
        db.remove::<Self>(self.id());
        Ok(())
    }
}
