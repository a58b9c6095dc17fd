//! A project's limits at one service. Those that a template stops giving go back to what they were,
//! unless someone else has set them since.

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

pub use keystone::TO_FIND_PROJECTS;

/// Private data: each limit that it has set, with the project's own value before that, or null.
const BEFORE: &str = "before";
/// Private data: for each of those, the values that it may have at the service by this resource's doing.
const SET: &str = "set";
/// Private data: the project's id.
const PROJECT: &str = "project";

/// How a service keeps its quotas.
pub struct Dialect {
    /// Its catalog type.
    pub service: &'static str,
    /// What a project's id follows.
    pub path: &'static str,
    /// What follows that id for the cloud's defaults.
    pub defaults: &'static str,
    /// What wraps the limits in a body.
    pub envelope: &'static str,
    /// A null brings one default back. Or else its value is written, since a DELETE that landed late
    /// would take all the limits away.
    pub takes_null: bool,
}

/// The limits that some properties give.
fn limits(properties: &Value) -> Object {
    let given = properties.as_object().into_iter().flatten();
    given
        .filter(|(name, it)| *name != PROJECT && !it.is_null())
        .map(|(name, it)| (name.clone(), it.clone()))
        .collect()
}

/// Those of some limits that are as the resource has set them. The others are someone else's by now.
fn unchanged(mut limits: Object, now: &Value) -> Result<Object> {
    let set: Object = context::data(SET)?;
    limits.retain(|limit, _| set.get(limit).is_none_or(|set| set.items("").contains(&now[limit])));
    Ok(limits)
}

/// Nova refuses every request about a project that has been deleted.
fn unless_gone<T>(project: &str, result: Result<T>) -> Result<Option<T>> {
    let is_gone = || -> Result<bool> {
        Ok(keystone::PROJECT.list(&[])?.iter().all(|it| it["id"] != project))
    };
    match result {
        Err(error) if error.status() == Some(400) && is_gone()? => Ok(None),
        other => other.map(Some),
    }
}

impl Dialect {
    fn key(&self, project: &str, limit: &str) -> String {
        format!("quota:{}:{project}:{limit}", self.service)
    }

    fn request(&self, method: Method, project: &str, below: &'static str) -> Request {
        let path = cloud::Path::from(self.path).join(project);
        Request::new(
            self.service,
            method,
            below.split_terminator('/').skip(1).fold(path, cloud::Path::join),
        )
    }

    fn read(&self, project: &str, below: &'static str) -> Result<Value> {
        Ok(self.request(Method::Get, project, below).call()?[self.envelope].take())
    }

    /// A null stands for the cloud's default.
    fn write(&self, project: &str, mut limits: Object) -> Result<()> {
        if !self.takes_null && limits.values().any(Value::is_null) {
            let defaults = self.read(project, self.defaults)?;
            limits
                .iter_mut()
                .filter(|(_, it)| it.is_null())
                .for_each(|(name, it)| *it = defaults[name].clone());
        }
        if limits.is_empty() {
            return Ok(());
        }
        self.request(Method::Put, project, "")
            .json(&json!({self.envelope: limits}))
            .repeatable()
            .map(drop)
    }

    /// Sets the limits that are given, and gives back the others.
    pub fn apply(&self, properties: &Value) -> Result<Outcome> {
        let (project, given) =
            (keystone::project_id(properties.text(PROJECT))?, limits(properties));
        let _alone = cloud::lock(self.service, &project)?;
        let (now, defaults) = (self.read(&project, "")?, self.read(&project, self.defaults)?);
        let mut before: Object = context::data(BEFORE)?;
        let (mut wanted, mut set) =
            (unchanged(before.clone(), &now)?, context::data::<Object>(SET)?);
        for (limit, value) in &given {
            let own = if now[limit] == defaults[limit] { &Value::Null } else { &now[limit] };
            before.entry(limit).or_insert_with(|| own.clone());
            wanted.insert(limit.clone(), value.clone());
            let earlier = set.get(limit).into_iter().flat_map(|it| it.items(""));
            let landed = earlier.filter(|it| **it == now[limit]);
            set.insert(limit.clone(), landed.take(1).chain([value]).cloned().collect());
        }
        context::set_data(SET, set)?;
        context::set_data(PROJECT, &*project)?;
        context::set_data(BEFORE, before.clone())?;
        self.write(&project, wanted)?;
        before.retain(|limit, _| given.contains_key(limit));
        context::set_data(BEFORE, before).map(|()| Outcome::new())
    }

    /// Gives back the limits whose claims' keys pass a test.
    pub fn give_back(&self, is_due: impl Fn(&String) -> bool) -> Result<()> {
        let Some(project) = context::data::<Option<String>>(PROJECT)? else { return Ok(()) };
        let _alone = cloud::lock(self.service, &project)?;
        let before = context::data::<Object>(BEFORE)?.into_iter();
        let (due, kept): (Object, Object) =
            before.partition(|(limit, _)| is_due(&self.key(&project, limit)));
        let written =
            self.read(&project, "").and_then(|now| self.write(&project, unchanged(due, &now)?));
        unless_gone(&project, written)?;
        context::set_data(BEFORE, kept)
    }

    /// With a value of its own, a holder always lets go, so the next finds what the project had.
    pub fn claims(&self, draft: &Draft) -> Result<Vec<Claim>> {
        let Some(project) = references::at(&keystone::PROJECT, draft, PROJECT)? else {
            return Ok(Vec::new());
        };
        let claim = |limit: &String| Claim::new(self.key(&project, limit), context::resource_id());
        Ok(limits(draft.get("")).keys().map(claim).collect())
    }

    /// All of the project's limits.
    pub fn show(&self, properties: &Value) -> Result<Value> {
        let project = match (context::data(PROJECT)?, properties.text(PROJECT)) {
            (Some(id), _) => id,
            (None, "") => return Ok(Value::Null),
            (None, name) => keystone::project_id(name)?,
        };
        Ok(unless_gone(&project, self.read(&project, ""))?.unwrap_or_default())
    }

    /// Compares those that are given.
    pub fn observe(&self, properties: &Value) -> Result<Observation> {
        let now = self.show(properties)?;
        let drifted = limits(properties).into_iter().filter(|(limit, value)| *value != now[limit]);
        Ok(drifted.fold(Observation::present(), |seen, (limit, _)| {
            seen.property(&limit, now[&limit].clone())
        }))
    }
}

/// Refuses a quota that sets nothing.
pub fn validate(draft: &Draft) -> Result<()> {
    let has_unknown = draft.unknown().iter().any(|pointer| pointer != "/project");
    match has_unknown || !limits(draft.get("")).is_empty() {
        true => Ok(()),
        false => Err(Error::invalid("a limit must be given")),
    }
}

/// Another name for the same project is no change.
pub fn plan<T: Property>(plan: &Plan) -> Result<Verdict> {
    let mut changes = Changes::of::<T>(plan);
    let project = context::data::<Option<String>>(PROJECT)?.unwrap_or_default();
    changes.strike_name(PROJECT, &keystone::PROJECT, &project)?;
    Ok(changes.verdict::<T>())
}

/// What the limits were before is not known, so a delete brings back the cloud's defaults.
pub fn import(properties: &Value, existing: &Existing) -> Result<Outcome> {
    context::set_physical_id(&existing.id)?;
    if !existing.external {
        context::set_data(PROJECT, keystone::project_id(properties.text(PROJECT))?)?;
        context::set_data(
            BEFORE,
            Value::from_iter(limits(properties).keys().map(|limit| (limit, Value::Null))),
        )?;
    }
    Ok(Outcome::new())
}

/// Makes some properties, `project` and limits, a resource type. The rights are those to a
/// project's quota and to its defaults.
#[macro_export]
macro_rules! quota {
    ($type:ty, $name:literal, $dialect:expr, $($rights:expr),+) => {
        #[derive(Attributes)]
        struct QuotaAttributes {
            /// All of the project's limits.
            #[attribute(live)]
            show: Object,
        }

        #[resource]
        impl Resource for $type {
            const NAME: &str = $name;
            const SERVICE: &str = $dialect.service;
            const FOR_ADMINS: bool = true;
            const CAPABILITIES: &[Capability] = &[$crate::TO_FIND_PROJECTS, $($rights),+];
            type Attributes = QuotaAttributes;

            fn validate(draft: &mut Draft) -> Result<()> {
                $crate::validate(draft)
            }

            fn create(&self) -> Result<Outcome> {
                context::set_physical_id(&context::physical_name())?;
                $dialect.apply(&self.to_value())
            }

            fn plan(&self, plan: &Plan) -> Result<Verdict> {
                $crate::plan::<Self>(plan)
            }

            fn effects(&self, _: &Plan) -> Result<Effects> {
                Ok(Effects::contained().changing(&["show"]))
            }

            fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
                $dialect.claims(draft)
            }

            fn update(&self, _: &Self) -> Result<Outcome> {
                $dialect.apply(&self.to_value())
            }

            fn prepare_replace(&self) -> Result<()> {
                $dialect.give_back(|key| claims::at_stake().contains(key))
            }

            fn undo_replace(&self) -> Result<()> {
                $dialect.apply(&self.to_value()).map(drop)
            }

            fn observe(&self) -> Result<Observation> {
                $dialect.observe(&self.to_value())
            }

            fn attribute(&self, _: &str) -> Result<Value> {
                $dialect.show(&self.to_value())
            }

            fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
                $crate::import(&self.to_value(), existing)
            }

            fn delete(&self) -> Result<()> {
                $dialect.give_back(|_| true)
            }
        }
    };
}
