//! The table that the sweeps go through: each case of each built-in type's `fixture.yaml`, and
//! of `nested.yaml`, as the steps of a resource's life.

use cresset_contract::Export;
use cresset_engine::{ResourceAction, StackAction, Submission};
use cresset_plugin_test::{Case, Fixture, SUBJECT};
use cresset_sim::{ADMIN, Account, DEMO};
use serde_json::{Value, json};

use super::host::{Order, REGISTRY};
use crate::harness::builtin_fixture;

pub struct Life {
    /// Such as `OS::Nova::Server #2`.
    pub name: String,
    pub steps: Vec<Step>,
    pub account: Account,
}

pub struct Step {
    pub name: String,
    pub order: Order,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// It only sets the scene, and is not disturbed.
    Scene,
    /// It must succeed, and the next step follows on from it.
    Onward,
    /// It is made to fail and roll back. The next step starts from where this one did.
    Rollback,
    /// The cloud may refuse it, as when two objects cannot have one name.
    Attempt,
}

pub fn lives() -> Vec<Life> {
    let catalog = REGISTRY.catalog("");
    let mut lives = lives_of("nested template", include_str!("nested.yaml"), |_| true);
    for name in catalog.names() {
        let of = catalog.get(&name).unwrap();
        if of.manifest.name == name
            && of.manifest.support.status != cresset_contract::SupportStatus::Unsupported
        {
            let path = builtin_fixture(&of.plugin, "");
            let fixture = std::fs::read_to_string(path).unwrap_or_default();
            lives.extend(lives_of(&name, &fixture, |export| of.manifest.has(export)));
        }
    }
    lives
}

fn lives_of(name: &str, fixture: &str, has: impl Fn(Export) -> bool) -> Vec<Life> {
    let fixture: Fixture = serde_norway::from_str(fixture).unwrap();
    assert!(!fixture.cases.is_empty(), "{name} has no case in a fixture.yaml");
    let life = |(case, number): (&Case, usize)| Life {
        name: format!("{name} #{number}"),
        account: if fixture.admin || case.admin { ADMIN } else { DEMO },
        steps: Script { case, type_name: case.type_name.as_deref().unwrap_or(name) }.steps(&has),
    };
    fixture.cases.iter().zip(1..).map(life).collect()
}

struct Script<'a> {
    case: &'a Case,
    type_name: &'a str,
}

impl Script<'_> {
    fn steps(&self, has: impl Fn(Export) -> bool) -> Vec<Step> {
        let mut steps = Vec::new();
        let mut add = |name: &str, role, order| steps.push(Step { name: name.into(), order, role });
        let (updates, has_others) = (self.case.updates.len(), !self.case.resources.is_empty());
        if has_others {
            add("other resources", Role::Scene, self.apply(json!({}), false));
        }
        add("create, rolled back", Role::Rollback, self.failing(0));
        add("create", Role::Onward, self.reach(0));
        for number in 1..=updates {
            add(&format!("update {number}, rolled back"), Role::Rollback, self.failing(number));
            add(&format!("update {number}"), Role::Onward, self.reach(number));
        }
        for (body, number) in self.case.signals.iter().zip(1..) {
            let signal = Order::ActOnSubject(ResourceAction::Signal(body.clone()));
            add(&format!("signal {number}"), Role::Onward, signal);
        }
        if has(Export::Suspend) {
            add("suspend", Role::Onward, Order::Act(StackAction::Suspend));
            add("resume", Role::Onward, Order::Act(StackAction::Resume));
        }
        if has(Export::Snapshot) {
            add("snapshot", Role::Onward, Order::Snapshot);
            if !self.case.skip_restore {
                add("restore", Role::Onward, Order::Restore);
            }
            add("delete snapshot", Role::Onward, Order::DeleteSnapshot);
        }
        let mark = ResourceAction::MarkUnhealthy { unhealthy: true, reason: None };
        add("mark unhealthy", Role::Scene, Order::ActOnSubject(mark));
        add("replace", Role::Attempt, self.reach(updates));
        let delete = match has_others {
            true => self.apply(json!({}), false),
            false => Order::Act(StackAction::Delete),
        };
        add("delete", Role::Onward, delete);
        steps
    }

    fn subject(&self, updates: usize) -> Value {
        json!({
            "type": self.type_name,
            "properties": self.case.properties_after(updates),
            "depends_on": self.case.resources.keys().collect::<Vec<_>>(),
        })
    }

    fn reach(&self, updates: usize) -> Order {
        self.apply(json!({SUBJECT: self.subject(updates)}), false)
    }

    /// Fails once the subject has been changed.
    fn failing(&self, updates: usize) -> Order {
        let failure = json!({
            "type": "OS::Heat::TestResource",
            "properties": {"fail": true},
            "depends_on": SUBJECT,
        });
        self.apply(json!({SUBJECT: self.subject(updates), "failure": failure}), true)
    }

    fn apply(&self, mut resources: Value, rollback: bool) -> Order {
        self.case.resources.iter().for_each(|(name, other)| resources[name] = other.clone());
        let submission = Submission { files: self.case.files.clone(), ..submission(resources) };
        Order::apply(submission, rollback)
    }
}

/// A template of these resources.
pub fn submission(resources: Value) -> Submission {
    Submission {
        template_name: "template".to_owned(),
        template: json!({"heat_template_version": "wallaby", "resources": resources}).to_string(),
        ..Submission::default()
    }
}
