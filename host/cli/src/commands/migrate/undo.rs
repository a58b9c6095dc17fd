//! `cresset migrate undo`: has Heat adopt all of a project's stacks, and only then forgets them.

use std::cell::Cell;

use anyhow::{Context as _, Result, bail, ensure};
use cresset_engine::{Leg, Phase, Stage};
use serde_json::{Value, json};

use super::heat::Heat;
use super::host::Root;
use super::{Move, export, items, run, text};
use crate::client::Refusal;
use crate::output;

/// The types that Heat cannot adopt with their nested stacks. Nor can it be given those apart: it
/// looks for one under a name that it only makes up during the adoption.
const UNADOPTABLE: [&str; 5] = [
    "OS::Heat::AutoScalingGroup",
    "AWS::AutoScaling::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
    "OS::Heat::ResourceChain",
    "AWS::ElasticLoadBalancing::LoadBalancer",
];

/// Gives how many stacks Heat has taken.
pub(super) async fn hand_back(job: &Move<'_>) -> Result<usize> {
    let here = job.host.state().await?;
    match here.phase {
        Some(Phase::Adopting) => return run::call_off(job).await.map(|()| 0),
        Some(Phase::Releasing) => bail!("it has moved in part: finish `migrate run` first"),
        None if here.stacks.is_empty() => return Ok(0),
        Some(Phase::Forgetting) => {}
        None | Some(Phase::Moved | Phase::Returning) => {
            job.host.set_phase(Some(Phase::Returning)).await?;
            let is_in_doubt = Cell::new(false);
            if let Err(error) = offer_all(job, &is_in_doubt).await {
                if is_in_doubt.get() {
                    return Err(error.context("Heat may yet adopt a stack: run this again"));
                }
                withdraw_all(job).await.with_context(|| format!("after {error:#}"))?;
                job.host.set_phase(here.phase.map(|_| Phase::Moved)).await?;
                return Err(error.context("it stays with Cresset"));
            }
            job.host.set_phase(Some(Phase::Forgetting)).await?;
        }
    }
    let roots = leaving(job).await?;
    let forget = async |root| step(job, root, Leg::Forget).await.map(drop);
    job.for_each(named(&roots), "forgotten", forget).await?;
    job.host.set_phase(None).await.map(|()| roots.len())
}

fn named<'a>(
    roots: impl IntoIterator<Item = &'a Root>,
) -> impl Iterator<Item = (String, &'a Root)> {
    roots.into_iter().map(|root| (root.stack_name.clone(), root))
}

async fn leaving(job: &Move<'_>) -> Result<Vec<Root>> {
    let mut roots = job.host.state().await?.stacks;
    roots.retain(|root| root.stage() == Some(Stage::Leaving));
    Ok(roots)
}

async fn step(job: &Move<'_>, root: &Root, leg: Leg) -> Result<Value> {
    job.host.step(&job.identity.stand_in(&root.owner_id).await?, &root.id, leg).await
}

/// Heat's root stack with the name of one of ours.
fn namesake<'a>(in_heat: &'a [Value], root: &Root) -> Option<&'a Value> {
    in_heat.iter().find(|it| it["stack_name"] == root.stack_name && it["parent"].is_null())
}

async fn offer_all(job: &Move<'_>, is_in_doubt: &Cell<bool>) -> Result<()> {
    let (roots, in_heat) = (job.host.state().await?.stacks, &job.heat.stacks(job.project).await?);
    // An earlier attempt may have been killed while Heat let go of what it had adopted.
    let is_live = |id: &&str| in_heat.iter().any(|it| it["id"] == *id);
    for parent in in_heat.iter().filter_map(|it| it["parent"].as_str()).filter(|id| !is_live(id)) {
        job.heat.abandon_below(parent).await?;
    }
    let hold = async |root: &Root| {
        let is_ours = |it: &Value| it["id"] == root.id || root.stage() == Some(Stage::Leaving);
        ensure!(namesake(in_heat, root).is_none_or(is_ours), "Heat has another stack of that name");
        let luggage = step(job, root, Leg::Leave).await?;
        for entry in export::entries(&luggage["export"]) {
            let type_name = text(entry.value, "type");
            ensure!(
                !UNADOPTABLE.contains(&type_name),
                "Heat cannot adopt {}, an {type_name}",
                entry.path
            );
        }
        Ok(())
    };
    job.for_each(named(&roots), "assessed", hold).await?;
    // Those that end their guests' log-ins go last, since that cannot be taken back.
    let has_husk = |root: &&Root| namesake(in_heat, root).is_some_and(|it| it["id"] == root.id);
    let (last, first): (Vec<_>, Vec<_>) = roots.iter().partition(has_husk);
    for some in [first, last] {
        let one = async |root| offer(job, root, namesake(in_heat, root), is_in_doubt).await;
        job.for_each(named(some), "adopted by Heat", one).await?;
    }
    Ok(())
}

async fn offer(
    job: &Move<'_>,
    root: &Root,
    earlier: Option<&Value>,
    is_in_doubt: &Cell<bool>,
) -> Result<()> {
    let heat = &job.heat.as_seen_by(&job.identity.stand_in(&root.owner_id).await?)?;
    if let Some(husk) = earlier.filter(|it| it["id"] == root.id) {
        clear_husk(job, heat, husk).await?;
    } else if let Some(earlier) = earlier
        && let Some(earlier) = heat.at_rest(earlier).await?
    {
        if earlier["stack_status"] == "ADOPT_COMPLETE" {
            return Ok(());
        }
        heat.abandon(&earlier).await?;
    }
    let mut luggage = step(job, root, Leg::Leave).await?;
    let mut export = luggage["export"].take();
    let texts = export::texts(&export);
    job.identity.copy_keys(&root.owner_id, |key| texts.contains(key)).await?;
    let has_agent =
        |it: &&export::Entry<'_>| it.collector("cfn").or(it.collector("heat")).is_some();
    for entry in export::entries(&export).iter().filter(has_agent) {
        let server = format!("{}/{}", root.stack_name, entry.path);
        output::warning(format_args!(
            "{server} gets no deployments from Heat until it is replaced"
        ));
    }
    in_heats_form(&mut export, &put_software(heat, &luggage["software"]).await?);

    let made = heat.api.post(heat.route("stacks"), &adoption(&export, &luggage["settings"])).await;
    let is_refusal = |error: &anyhow::Error| {
        error.downcast_ref::<Refusal>().is_some_and(|it| it.status.is_client_error())
    };
    is_in_doubt.set(is_in_doubt.get() || made.as_ref().is_err_and(|error| !is_refusal(error)));
    let stack = json!({"id": made?["stack"]["id"], "stack_name": root.stack_name});
    let ended = heat.at_rest(&stack).await?.context("it has been deleted in Heat")?;
    let reason = text(&ended, "stack_status_reason");
    ensure!(ended["stack_status"] == "ADOPT_COMPLETE", "Heat cannot adopt it: {reason}");
    Ok(())
}

fn adoption(export: &Value, settings: &Value) -> Value {
    let tags = Vec::from_iter(items(export, "tags").iter().filter_map(Value::as_str));
    json!({
        "stack_name": export["name"],
        "adopt_stack_data": export.to_string(),
        "environment": export["environment"],
        "files": export["files"],
        "tags": Some(tags.join(",")).filter(|it| !it.is_empty()),
        "timeout_mins": settings["timeout_mins"],
        // Heat's rollback of an adoption could delete the objects.
        "disable_rollback": true,
    })
}

/// Deletes the empty record that Heat has kept since the stack left it, which holds the name.
async fn clear_husk(job: &Move<'_>, heat: &Heat, husk: &Value) -> Result<()> {
    ensure!(heat.is_husk(husk).await?, "Heat has a stack with its id");
    job.identity.keep_project(text(husk, "stack_user_project_id"), false).await?;
    heat.api.delete(heat.route_of(husk)).await?;
    ensure!(heat.at_rest(husk).await?.is_none(), "Heat cannot delete its old record of it");
    Ok(())
}

/// Has Heat let go of whatever it has adopted.
async fn withdraw_all(job: &Move<'_>) -> Result<()> {
    let (roots, in_heat) = (leaving(job).await?, job.heat.stacks(job.project).await?);
    let withdraw = async |root: &Root| {
        if let Some(twin) = namesake(&in_heat, root).filter(|it| it["id"] != root.id)
            && let Some(twin) = job.heat.at_rest(twin).await?
        {
            job.heat.abandon(&twin).await?;
        }
        step(job, root, Leg::Settle).await.map(drop)
    };
    job.for_each(named(&roots), "stays", withdraw).await
}

/// Sees to it that Heat has these configs and deployments. Gives each one's id here, and in Heat.
async fn put_software(heat: &Heat, software: &Value) -> Result<Vec<(Value, Value)>> {
    let only = |object: &Value, keys: &[&str]| -> Value {
        keys.iter().map(|key| (*key, object[key].clone())).filter(|(_, it)| !it.is_null()).collect()
    };
    let mut ids = Vec::new();
    for config in items(software, "configs") {
        let route = heat.route("software_configs");
        let found = match heat.find(route.clone().push(text(config, "id"))).await? {
            Some(found) => found,
            None => {
                let fields = ["name", "group", "config", "inputs", "outputs", "options"];
                heat.api.post(route, &only(config, &fields)).await?
            }
        };
        ids.push((config["id"].clone(), found["software_config"]["id"].clone()));
    }
    for deployment in items(software, "deployments") {
        let mut fields = only(deployment, &["input_values", "action", "status", "status_reason"]);
        fields["config_id"] = translated(&deployment["config_id"], &ids).clone();
        let (route, mut id) =
            (heat.route("software_deployments"), text(deployment, "id").to_owned());
        if heat.find(route.clone().push(&id)).await?.is_none() {
            let mut new = fields.clone();
            new["server_id"] = deployment["server_id"].clone();
            id = text(&heat.api.post(route.clone(), &new).await?["software_deployment"], "id")
                .to_owned();
        }
        fields["output_values"] = deployment["output_values"].clone();
        heat.api.put(route.push(&id), &fields).await?;
        ids.push((deployment["id"].clone(), id.into()));
    }
    Ok(ids)
}

fn translated<'a>(id: &'a Value, ids: &'a [(Value, Value)]) -> &'a Value {
    ids.iter().find(|(own, _)| own == id).map_or(id, |(_, heats)| heats)
}

/// Heat wants an id for every resource, and keeps only texts as private data.
fn in_heats_form(export: &mut Value, ids: &[(Value, Value)]) {
    for pointer in Vec::from_iter(export::entries(export).into_iter().map(|it| it.pointer)) {
        let Some(entry) = export.pointer_mut(&pointer) else { continue };
        if let Some(data) = entry["resource_data"].as_object_mut() {
            data.retain(|_, value| value.is_string());
        }
        let id = translated(&entry["resource_id"], ids).clone();
        entry["resource_id"] =
            if id.is_null() { uuid::Uuid::new_v4().to_string().into() } else { id };
    }
}
