//! `cresset migrate undo`: has Heat adopt all of a project's stacks, and only then forgets them.

use anyhow::{Context as _, Result, bail, ensure};
use cresset_engine::{Leg, Phase, Stage};
use serde_json::{Value, json};

use super::heat::Heat;
use super::host::Root;
use super::{Move, export, items, run, text};
use crate::output;

/// The types whose nested stacks Heat cannot adopt with them. It is given each such stack by
/// itself first, and then the resource with that stack's id.
const ADOPTED_APART: [&str; 5] = [
    "OS::Heat::AutoScalingGroup",
    "AWS::AutoScaling::AutoScalingGroup",
    "OS::Heat::InstanceGroup",
    "OS::Heat::ResourceChain",
    "AWS::ElasticLoadBalancing::LoadBalancer",
];

/// Gives how many stacks Heat has taken.
pub(super) async fn hand_back(job: &Move<'_>) -> Result<usize> {
    let here = job.host.state().await?;
    let stays = match here.phase {
        Some(Phase::Adopting) => return run::call_off(job).await.map(|()| 0),
        Some(Phase::Releasing) => bail!("it has moved in part: finish `migrate run` first"),
        None if here.stacks.is_empty() => return Ok(0),
        None => None,
        Some(Phase::Moved | Phase::Returning) => Some(Phase::Moved),
    };
    job.host.set_phase(Some(Phase::Returning)).await?;
    let (roots, in_heat) = (job.host.state().await?.stacks, job.heat.stacks(job.project).await?);
    // An earlier attempt may have been killed while Heat let go of what it had adopted.
    let is_live = |id: &&str| in_heat.iter().any(|it| it["id"] == *id);
    for parent in in_heat.iter().filter_map(|it| it["parent"].as_str()).filter(|id| !is_live(id)) {
        job.heat.abandon_below(parent).await?;
    }
    let each = || roots.iter().map(|root| (root.stack_name.clone(), root));
    let offered = job
        .for_each(each(), "adopted by Heat", async |root| offer(job, root, &in_heat).await)
        .await;
    if let Err(error) = offered {
        let (roots, in_heat) =
            (job.host.state().await?.stacks, job.heat.stacks(job.project).await?);
        let leaving = roots.iter().filter(|it| it.stage() == Some(Stage::Leaving));
        let leaving = leaving.map(|root| (root.stack_name.clone(), root));
        let withdrawn =
            job.for_each(leaving, "stays", async |root| withdraw(job, root, &in_heat).await).await;
        withdrawn.with_context(|| format!("after {error:#}"))?;
        job.host.set_phase(stays).await?;
        return Err(error.context("it stays with Cresset"));
    }
    let forget = async |root: &Root| {
        let member = job.identity.stand_in(&root.owner_id).await?;
        job.host.step(&member, &root.id, Leg::Forget).await.map(drop)
    };
    job.for_each(each(), "forgotten", forget).await?;
    job.host.set_phase(None).await.map(|()| roots.len())
}

fn with_name<'a>(in_heat: &'a [Value], name: &str) -> Option<&'a Value> {
    in_heat.iter().find(|it| it["stack_name"] == name && it["parent"].is_null())
}

/// The pointers to the stacks in an export that Heat adopts by themselves, each after those that
/// it holds. The last is the root.
fn parts(export: &Value) -> Vec<String> {
    let entries = export::entries(export).into_iter().rev();
    let apart =
        entries.filter(|it| it.is_nested() && ADOPTED_APART.contains(&text(it.value, "type")));
    apart.map(|it| it.pointer).chain([String::new()]).collect()
}

async fn offer(job: &Move<'_>, root: &Root, in_heat: &[Value]) -> Result<()> {
    let member = &job.identity.stand_in(&root.owner_id).await?;
    let heat = &job.heat.as_seen_by(member)?;
    let mut earlier = with_name(in_heat, &root.stack_name);
    if let Some(husk) = earlier.take_if(|it| it["id"] == root.id) {
        clear_husk(job, heat, husk).await?;
    }
    let is_resumed = root.stage() == Some(Stage::Leaving);
    ensure!(is_resumed || earlier.is_none(), "Heat has another stack of that name");
    let mut luggage = job.host.step(member, &root.id, Leg::Leave).await?;
    if let Some(earlier) = earlier
        && heat.at_rest(earlier).await?.is_some_and(|it| it["stack_status"] == "ADOPT_COMPLETE")
    {
        return Ok(());
    }
    let mut export = luggage["export"].take();
    take_from_heat(heat, &export, in_heat).await?;

    let texts = export::texts(&export);
    job.identity.copy_keys(&root.owner_id, |key| texts.contains(key)).await?;
    let has_guests =
        |it: &export::Entry<'_>| it.collector("cfn").or(it.collector("heat")).is_some();
    for entry in export::entries(&export).iter().filter(|it| has_guests(it)) {
        let server = format!("{}/{}", root.stack_name, entry.path);
        output::warning(format_args!(
            "{server} gets no deployments from Heat until it is replaced"
        ));
    }
    let ids = put_software(heat, &luggage["software"]).await?;
    in_heats_form(&mut export, &ids);
    let files = export["files"].clone();
    for pointer in parts(&export) {
        let part = export.pointer_mut(&pointer).context("its export is malformed")?;
        let id = adopt(heat, part, &files, &luggage["settings"]).await?;
        *part = json!({"resource_id": id, "resource_data": part["resource_data"], "metadata": {}});
    }
    Ok(())
}

/// Deletes the empty record that Heat has kept since the stack left it, which holds the name.
async fn clear_husk(job: &Move<'_>, heat: &Heat, husk: &Value) -> Result<()> {
    ensure!(heat.is_husk(husk).await?, "Heat has a stack with its id");
    job.identity.keep_project(text(husk, "stack_user_project_id"), false).await?;
    heat.api.delete(heat.route_of(husk)).await?;
    ensure!(heat.at_rest(husk).await?.is_none(), "Heat cannot delete its old record of it");
    Ok(())
}

/// Has Heat let go of whatever it has adopted of an export.
async fn take_from_heat(heat: &Heat, export: &Value, in_heat: &[Value]) -> Result<()> {
    for pointer in parts(export).iter().rev() {
        let name = export.pointer(pointer).map_or("", |part| text(part, "name"));
        if let Some(stack) = with_name(in_heat, name)
            && let Some(stack) = heat.at_rest(stack).await?
        {
            heat.abandon(&stack).await?;
        }
    }
    Ok(())
}

async fn withdraw(job: &Move<'_>, root: &Root, in_heat: &[Value]) -> Result<()> {
    let member = &job.identity.stand_in(&root.owner_id).await?;
    let luggage = job.host.step(member, &root.id, Leg::Leave).await?;
    take_from_heat(&job.heat.as_seen_by(member)?, &luggage["export"], in_heat).await?;
    job.host.step(member, &root.id, Leg::Settle).await.map(drop)
}

/// Gives the new stack's id.
async fn adopt(heat: &Heat, export: &Value, files: &Value, settings: &Value) -> Result<Value> {
    let tags = Vec::from_iter(items(export, "tags").iter().filter_map(Value::as_str));
    let body = json!({
        "stack_name": export["name"],
        "adopt_stack_data": export.to_string(),
        "environment": export["environment"],
        "files": files,
        "tags": Some(tags.join(",")).filter(|it| !it.is_empty()),
        "timeout_mins": settings["timeout_mins"],
        // Heat's rollback of an adoption could delete the objects.
        "disable_rollback": true,
    });
    let made = heat.api.post(heat.route("stacks"), &body).await?;
    let stack = json!({"id": made["stack"]["id"], "stack_name": export["name"]});
    let ended = heat.at_rest(&stack).await?.context("it has been deleted in Heat")?;
    let reason = text(&ended, "stack_status_reason");
    ensure!(ended["stack_status"] == "ADOPT_COMPLETE", "Heat cannot adopt it: {reason}");
    Ok(ended["id"].clone())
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
