//! Reads all of a stack that is to move: its export, and what Heat leaves out of that.

use std::collections::{HashMap, HashSet};

use anyhow::{Context as _, Result};
use cresset_engine::{Heirloom, Past};
use serde_json::{Value, json};

use super::export::{self, Entry};
use super::heat::Heat;
use super::{items, text};

pub(super) struct Original {
    /// That of the export as Heat gave it.
    pub fingerprint: String,
    pub export: Value,
    /// The stack as Heat shows it.
    pub shown: Value,
}

/// `listed` has the project's stacks, nested ones too.
pub(super) async fn read(heat: &Heat, stack: &Value, listed: &[Value]) -> Result<Original> {
    let mut export = heat.export(stack).await?;
    let mut additions = Vec::new();
    let entries = export::entries(&export);
    let ids = HashSet::from_iter(entries.iter().filter_map(|it| it.value["resource_id"].as_str()));
    for entry in &entries {
        let more = match entry.is_nested() {
            true => removed_members(heat, entry).await?,
            false => heirloom(heat, &export, entry, &ids).await?,
        };
        additions.extend(more.map(|(key, value)| (entry.pointer.clone(), key, value)));
    }
    // Heat stores some attributes when they are first read.
    let fingerprint = match additions.is_empty() {
        true => export::fingerprint(&export),
        false => {
            let later = heat.export(stack).await?;
            let is_alike = export::physical_ids(&later) == export::physical_ids(&export);
            anyhow::ensure!(is_alike, "it has changed while it was read");
            export = later;
            export::fingerprint(&export)
        }
    };

    let resources = heat.resources(stack).await?;
    let shown = heat.show(stack).await?.context("it has just been deleted")?;
    additions.push((String::new(), Past::OF_STACK, past(&shown, "stack")));
    let by_place = HashMap::<_, _>::from_iter(resources.iter().filter_map(|it| {
        let link = items(it, "links").iter().find(|link| link["rel"] == "stack")?;
        Some(((text(link, "href").rsplit('/').next()?, text(it, "resource_name")), it))
    }));
    for entry in export::entries(&export) {
        let resource = by_place.get(&(text(entry.stack, "id"), entry.name));
        additions.extend(
            resource.map(|it| (entry.pointer.clone(), Past::OF_RESOURCE, past(it, "resource"))),
        );
        let nested = listed.iter().find(|it| entry.is_nested() && it["id"] == entry.value["id"]);
        additions
            .extend(nested.map(|it| (entry.pointer.clone(), Past::OF_STACK, past(it, "stack"))));
    }
    for (pointer, key, value) in additions {
        if let Some(Value::Object(entry)) = export.pointer_mut(&pointer) {
            entry.insert(key.to_owned(), value);
        }
    }
    Ok(Original { fingerprint, export, shown })
}

/// A [`Past`], from a `stack` or a `resource` as Heat shows it.
fn past(shown: &Value, kind: &str) -> Value {
    json!({
        "created_at": shown["creation_time"],
        "updated_at": shown["updated_time"],
        "action": text(shown, &format!("{kind}_status")).split('_').next(),
        "reason": text(shown, &format!("{kind}_status_reason")),
    })
}

async fn attributes(heat: &Heat, entry: &Entry<'_>) -> Result<Value> {
    let stack = json!({"stack_name": entry.stack["name"], "id": entry.stack["id"]});
    let mut shown = heat.api.get(heat.route_of(&stack).push("resources").push(entry.name)).await?;
    Ok(shown["resource"]["attributes"].take())
}

type Addition = Option<(&'static str, Value)>;

/// The names that a group with numbered members keeps out of use.
async fn removed_members(heat: &Heat, entry: &Entry<'_>) -> Result<Addition> {
    let mut names = entry.value["resources"].as_object().into_iter().flat_map(|it| it.keys());
    if !names.all(|name| name.parse::<u64>().is_ok()) {
        return Ok(None);
    }
    let attributes = attributes(heat, entry).await?;
    let removed =
        Vec::from_iter(items(&attributes, "removed_rsrc_list").iter().filter_map(Value::as_str));
    Ok((!removed.is_empty())
        .then(|| ("resource_data", json!({"name_blacklist": removed.join(",")}))))
}

/// What Heat has given a resource's guest, if it has one.
async fn heirloom(
    heat: &Heat,
    root: &Value,
    entry: &Entry<'_>,
    resource_ids: &HashSet<&str>,
) -> Result<Addition> {
    // An access key is a resource of its own, and its user's data has it too.
    let is_a_resource = |key: &&str| resource_ids.contains(key);
    let (user, secret) = (entry.data("user_id"), entry.data("secret_key"));
    let key = match (entry.data("access_key"), user) {
        _ if entry.collector("heat").is_some() => user.map(|user| (user, None)),
        (Some(key), _) => Some(key).filter(|key| !is_a_resource(key)).map(|key| (key, secret)),
        (None, Some(user)) => Some((user, None)),
        (None, None) => secret.and(entry.value["resource_id"].as_str()).map(|key| (key, secret)),
    };
    let Some((access_key, secret)) = key else { return Ok(None) };

    // A server's attributes would cost calls to the cloud, and it has no URL.
    let is_server = entry.value["metadata"]["os-collect-config"].is_object();
    let attributes = if is_server { Value::Null } else { attributes(heat, entry).await? };
    let mut texts = export::texts(&attributes);
    texts.extend(
        entry.data("ec2_signed_url").into_iter().chain(entry.value["resource_id"].as_str()),
    );
    let url = |kind: &str| {
        let is_one = |it: &&&str| {
            it.starts_with("http")
                && it.contains(&format!("/{kind}/arn"))
                && it.contains(access_key)
        };
        texts.iter().find(is_one).map(|it| (*it).to_owned())
    };
    let heirloom = Heirloom {
        access_key: access_key.to_owned(),
        secret_key: secret.map(str::to_owned),
        project_id: root["stack_user_project_id"].as_str().map(str::to_owned),
        signal_url: url("signal"),
        wait_condition_url: url("waitcondition"),
        endpoint: attributes["signal_url"].as_str().map(str::to_owned),
    };
    Ok(Some((Heirloom::KEY, json!(heirloom))))
}
