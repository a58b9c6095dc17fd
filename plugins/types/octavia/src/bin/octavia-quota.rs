//! `OS::Octavia::Quota`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;

const SERVICE: &str = "load-balancer";
const LIMITS: [&str; 5] = ["loadbalancer", "listener", "pool", "member", "healthmonitor"];

/// Private data: each limit that it has set, with the project's own value before that, or null.
const BEFORE: &str = "before";
/// Private data: the project's id.
const PROJECT: &str = "project";

/// How many load balancers, and parts of them, a project may have. For administrators only.
///
/// A limit of -1 is none. One that the template stops giving goes back to what it was.
#[derive(Properties)]
struct Quota {
    /// The name or id of the project.
    #[property(custom = "keystone.project")]
    project: String,
    /// The most load balancers.
    #[property(range(min = -1), update_allowed)]
    loadbalancer: Option<i64>,
    /// The most listeners.
    #[property(range(min = -1), update_allowed)]
    listener: Option<i64>,
    /// The most pools.
    #[property(range(min = -1), update_allowed)]
    pool: Option<i64>,
    /// The most members of pools.
    #[property(range(min = -1), update_allowed)]
    member: Option<i64>,
    /// The most health monitors.
    #[property(range(min = -1), update_allowed)]
    healthmonitor: Option<i64>,
}

#[derive(Attributes)]
struct QuotaAttributes {
    /// All of the project's limits.
    #[attribute(live)]
    show: Object,
}

fn key(project: &str, limit: &str) -> String {
    format!("octavia:quota:{project}:{limit}")
}

fn read(path: cloud::Path) -> Result<Value> {
    Ok(Request::new(SERVICE, Method::Get, path).call()?.at("quota").clone())
}

fn write(project: &str, limits: Object) -> Result<()> {
    if limits.is_empty() {
        return Ok(());
    }
    let request = Request::new(SERVICE, Method::Put, path!("/lbaas/quotas/{}", project));
    request.json(&json!({"quota": limits})).repeatable().map(drop)
}

impl Quota {
    /// Sets the limits that are given, and gives back the others.
    fn apply(&self) -> Result<Outcome> {
        let (project, given) = (keystone::project_id(&self.project)?, self.to_value());
        let _alone = cloud::lock(SERVICE, &project)?;
        let now = read(path!("/lbaas/quotas/{}", project))?;
        let defaults = read(path!("/lbaas/quotas/{}/default", project))?;
        let mut before: Object = context::data(BEFORE)?;
        let mut wanted = before.clone();
        for limit in LIMITS.into_iter().filter(|limit| !given[limit].is_null()) {
            let is_own = now[limit] != defaults[limit];
            before
                .entry(limit)
                .or_insert_with(|| if is_own { now[limit].clone() } else { Value::Null });
            wanted.insert(limit.to_owned(), given[limit].clone());
        }
        context::set_data(PROJECT, &*project)?;
        context::set_data(BEFORE, before.clone())?;
        write(&project, wanted)?;
        before.retain(|limit, _| !given[limit].is_null());
        context::set_data(BEFORE, before)?;
        Ok(Outcome::new())
    }

    /// Gives back the limits whose claims' keys pass a test.
    fn give_back(is_due: impl Fn(&String) -> bool) -> Result<()> {
        let Some(project) = context::data::<Option<String>>(PROJECT)? else { return Ok(()) };
        let before: Object = context::data(BEFORE)?;
        let (due, kept): (Object, Object) =
            before.into_iter().partition(|(limit, _)| is_due(&key(&project, limit)));
        write(&project, due)?;
        context::set_data(BEFORE, kept)
    }
}

#[resource]
impl Resource for Quota {
    const NAME: &str = "OS::Octavia::Quota";
    const CAPABILITIES: &[Capability] = &[
        keystone::TO_FIND_PROJECTS,
        Capability::route(SERVICE, "GET PUT", "/lbaas/quotas/{ref}"),
        Capability::route(SERVICE, "GET", "/lbaas/quotas/{ref}/default"),
    ];
    type Attributes = QuotaAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&LIMITS)
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::physical_name())?;
        self.apply()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        let project = context::data::<Option<String>>(PROJECT)?.unwrap_or_default();
        changes.strike_name("project", &keystone::PROJECT, &project)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained().changing(&["show"]))
    }

    fn claims(draft: &Draft, _: bool) -> Result<Vec<Claim>> {
        let Some(project) = references::at(&keystone::PROJECT, draft, "project")? else {
            return Ok(Vec::new());
        };
        // With a value of its own, a holder always lets go, so the next finds what the project had.
        let claim = |limit: &str| Claim::new(key(&project, limit), context::resource_id());
        Ok(LIMITS.into_iter().filter(|limit| draft.is_given(limit)).map(claim).collect())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.apply()
    }

    fn prepare_replace(&self) -> Result<()> {
        Self::give_back(|key| claims::at_stake().contains(key))
    }

    fn undo_replace(&self) -> Result<()> {
        self.apply().map(drop)
    }

    fn observe(&self) -> Result<Observation> {
        let (now, given) = (self.attribute("show")?, self.to_value());
        let drifted = LIMITS.into_iter().filter(|it| !given[it].is_null() && given[it] != now[it]);
        Ok(drifted
            .fold(Observation::present(), |seen, limit| seen.property(limit, now[limit].clone())))
    }

    fn attribute(&self, _: &str) -> Result<Value> {
        match self.project.as_str() {
            "" => Ok(Value::Null),
            project => read(path!("/lbaas/quotas/{}", keystone::project_id(project)?)),
        }
    }

    /// What the limits were before is not known, so a delete brings back the cloud's defaults.
    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        context::set_physical_id(&existing.id)?;
        if !existing.external {
            let given = self.to_value();
            let limits = LIMITS.into_iter().filter(|limit| !given[limit].is_null());
            context::set_data(PROJECT, keystone::project_id(&self.project)?)?;
            context::set_data(BEFORE, Value::from_iter(limits.map(|limit| (limit, Value::Null))))?;
        }
        Ok(Outcome::new())
    }

    fn delete(&self) -> Result<()> {
        Self::give_back(|_| true)
    }
}
