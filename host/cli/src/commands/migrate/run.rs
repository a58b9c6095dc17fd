//! `cresset migrate run`: copies and verifies all of a project's stacks, and only then has Heat let
//! go of them. A copy takes no change and no delete until Heat has let go of its original.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail, ensure};
use cresset_engine::{Arrival, Leg, Phase, Stage};
use serde_json::Value;

use super::heat::Software;
use super::host::{Host, Root, State};
use super::original::{self, Original};
use super::{Move, assess, export, findings, text};
use crate::commands::stack::write_private;
use crate::output;

/// How often a project is gone over again, because its stacks have changed in Heat meanwhile.
const ROUNDS: usize = 5;

/// How long an abandon that an earlier run has sent may take to show in Heat.
const IN_FLIGHT: Duration = Duration::from_secs(5);

const IN_PART: &str =
    "it has moved in part: mend the cause, at Heat's own address, and run this again";

/// Gives how many stacks the project has here in the end.
pub(super) async fn take(job: &Move<'_>) -> Result<usize> {
    let mut phase = job.host.state().await?.phase;
    let is_returning = matches!(phase, Some(Phase::Returning | Phase::Forgetting));
    ensure!(!is_returning, "it is on its way back to Heat: finish `migrate undo`");
    for _ in 0..ROUNDS {
        let (here, listed) = (job.host.state().await?, job.heat.stacks(job.project).await?);
        let held = job.heat.held(&listed).await?;
        let is_done = held.is_empty() && here.stacks.iter().all(|it| it.transit.is_none());
        if is_done && matches!(phase, Some(Phase::Releasing | Phase::Moved)) {
            return job.host.set_phase(Some(Phase::Moved)).await.map(|()| here.stacks.len());
        }
        if matches!(phase, None | Some(Phase::Adopting)) {
            let copied = adopt(job, &here, &held).await;
            if let Err(error) = copied {
                call_off(job).await.with_context(|| format!("after {error:#}"))?;
                return Err(error.context("it stays with Heat"));
            }
            phase = Some(Phase::Releasing);
            job.host.set_phase(phase).await?;
        } else {
            let is_new = |it: &&Value| !here.stacks.iter().any(|root| root.id == it["id"]);
            let new = Vec::from_iter(held.iter().filter(is_new).cloned());
            copy_all(job, &here, (&new, &listed)).await.context(IN_PART)?;
        }
        let copies = job.host.state().await?.stacks.into_iter().filter(|it| it.transit.is_some());
        let copies = copies.map(|copy| (copy.stack_name.clone(), copy));
        let released =
            job.for_each(copies, "released", async |copy| release(job, &copy).await).await;
        released.context(IN_PART)?;
    }
    bail!("its stacks keep changing in Heat: run this again")
}

/// The first half of a move, which changes nothing in Heat.
async fn adopt(job: &Move<'_>, here: &State, held: &[Value]) -> Result<()> {
    // The project's users are not kept waiting for a move that cannot be.
    check_all(job, here, held).await?;
    job.host.set_phase(Some(Phase::Adopting)).await?;
    let listed = job.heat.stacks(job.project).await?;
    let held = job.heat.held(&listed).await?;
    let (software, physical_ids) = copy_all(job, here, (&held, &listed)).await?;
    let deployed = BTreeSet::from_iter(software.deployments.iter().map(|it| text(it, "config_id")));
    let rest = software.configs.iter().map(String::as_str).filter(|id| !deployed.contains(id));
    let rest = rest.chain(software.deployments.iter().map(|it| text(it, "id")));
    for id in rest.filter(|id| !physical_ids.contains(*id)) {
        job.host.take_in(&job.heat.bundle(&software, |it| it == id).await?).await?;
    }
    Ok(())
}

fn named(stacks: &[Value]) -> impl Iterator<Item = (String, &Value)> {
    stacks.iter().map(|stack| (text(stack, "stack_name").to_owned(), stack))
}

async fn check_all(job: &Move<'_>, here: &State, stacks: &[Value]) -> Result<()> {
    let check = async |stack| assess::examine(job, here, stack).await?.check();
    job.for_each(named(stacks), "assessed", check).await
}

/// Gives the project's software in Heat, and the physical ids of the stacks' resources.
async fn copy_all(
    job: &Move<'_>,
    here: &State,
    (stacks, listed): (&[Value], &[Value]),
) -> Result<(Software, BTreeSet<String>)> {
    let (software, ids) = (job.heat.software(job.project).await?, parking_lot::Mutex::default());
    let one = async |stack: &Value| {
        let original = original::read(job.heat, stack, listed).await?;
        assess::in_heat(job, stack, &original.export).await?.check()?;
        let own = export::physical_ids(&original.export);
        BTreeSet::extend(&mut ids.lock(), own.iter().map(|id| (*id).to_owned()));
        copy(job, &original, &software, here.stacks.iter().find(|it| it.id == stack["id"])).await
    };
    job.for_each(named(stacks), "verified", one).await?;
    Ok((software, ids.into_inner()))
}

async fn copy(
    job: &Move<'_>,
    original: &Original,
    software: &Software,
    earlier: Option<&Root>,
) -> Result<()> {
    let Original { fingerprint, export, shown } = original;
    let (id, owner_name) = (text(shown, "id"), text(shown, "stack_owner"));
    let owner_id = match earlier {
        Some(earlier) => earlier.owner_id.clone(),
        None => job.identity.owner_id(owner_name).await?,
    };
    let member = &job.identity.stand_in(&owner_id).await?;
    if let Some(earlier) = earlier {
        let transit = earlier.transit.as_ref().context("Cresset has a stack with its id")?;
        if transit.fingerprint == *fingerprint && transit.stage != Stage::Copied {
            return Ok(());
        }
        job.host.step(member, id, Leg::Forget).await?;
    }
    let (texts, ids) = (export::texts(export), export::physical_ids(export));
    let files = || export["files"].as_object().into_iter().flat_map(|it| it.values());
    let is_named = |key: &str| {
        texts.contains(key) || files().any(|it| it.as_str().is_some_and(|it| it.contains(key)))
    };
    let keys = job.identity.copy_keys(&owner_id, is_named).await?;
    let mut adopted = export.clone();
    for pair in export::entries(export)
        .iter()
        .filter(|it| keys.iter().any(|key| it.value["resource_id"] == *key))
    {
        if let Some(Value::Object(data)) =
            adopted.pointer_mut(&format!("{}/resource_data", pair.pointer))
        {
            data.insert("copied_from".to_owned(), owner_id.as_str().into());
        }
    }
    job.host.take_in(&job.heat.bundle(software, |id| ids.contains(id)).await?).await?;
    let arrival =
        Arrival { owner_id, owner_name: owner_name.to_owned(), fingerprint: fingerprint.clone() };
    job.host.copy(member, &arrival, &export::adoption(&adopted, shown)).await?;
    job.host.step(member, id, Leg::Verify).await.map(drop)
}

/// Forgets the copies of a project that Heat has let go of nothing of.
pub(super) async fn call_off(job: &Move<'_>) -> Result<()> {
    for copy in job.host.state().await?.stacks.iter().filter(|it| it.transit.is_some()) {
        let member = job.identity.stand_in(&copy.owner_id).await?;
        job.host.step(&member, &copy.id, Leg::Forget).await?;
    }
    job.host.set_phase(None).await
}

/// Has Heat let go of a stack. A copy that is out of date is forgotten, for the next round to make anew.
async fn release(job: &Move<'_>, copy: &Root) -> Result<()> {
    let (member, stack) = (&job.identity.stand_in(&copy.owner_id).await?, &copy.in_heat());
    let step = async |leg| job.host.step(member, &copy.id, leg).await.map(drop);
    let transit = copy.transit.as_ref().context("it is not moving")?;
    let was_released = transit.stage == Stage::Released;
    if was_released {
        tokio::time::sleep(IN_FLIGHT).await;
    }
    let shown = match job.heat.at_rest(stack).await? {
        Some(shown) if !job.heat.is_husk(&shown).await? => shown,
        _ if was_released => {
            job.heat.abandon_below(&copy.id).await?;
            return step(Leg::Settle).await;
        }
        // Its user has deleted it.
        _ => return step(Leg::Forget).await,
    };
    // After an abandon that failed half way, the copy is the only whole record.
    let is_half_gone = was_released && text(&shown, "stack_status").starts_with("DELETE");
    if !is_half_gone {
        let export = job.heat.export(stack).await?;
        if export::fingerprint(&export) != transit.fingerprint || transit.stage == Stage::Copied {
            return step(Leg::Forget).await;
        }
        assess::in_heat(job, stack, &export).await?.check()?;
        if findings::has_log_ins(&export) {
            let project = text(&export, "stack_user_project_id");
            job.identity.keep_project(project, true).await?;
            Host { project, ..job.host }.set_phase(Some(Phase::Moved)).await?;
        }
        if !copy.has_trust && export::entries(&export).iter().any(|it| it.data("user_id").is_some())
        {
            let name = &copy.stack_name;
            output::warning(format_args!(
                "{name} has no trust, so it takes no alarm until it is updated through a server"
            ));
        }
    }
    if !was_released {
        step(Leg::Release).await?;
    }
    let last = job.heat.abandon(stack).await?;
    let lost = (!is_half_gone && export::fingerprint(&last) != transit.fingerprint)
        .then(|| keep(copy, &last));
    step(Leg::Settle).await?;
    lost.map_or(Ok(()), Err)
}

/// Saves the export of a stack that changed in the moment before Heat let go of it.
fn keep(copy: &Root, export: &Value) -> anyhow::Error {
    let file = format!("{}.json", copy.id);
    match write_private(file.as_ref(), &export.to_string()) {
        Ok(()) => {
            anyhow!("it changed just as Heat let go of it: compare it with Heat's export in {file}")
        }
        Err(error) => {
            anyhow!("it changed just as Heat let go of it, and {file} cannot be written: {error}")
        }
    }
}
