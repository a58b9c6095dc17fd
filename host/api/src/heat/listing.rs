//! Lists of stacks: filters, order and pages.

use std::cmp::Ordering;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Caller, Listing, StackRecord};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{stacks, status, views};
use crate::Host;
use crate::auth::{Reader, Role};
use crate::error::Reply;
use crate::links::{Link, segment};
use crate::origin::Origin;
use crate::query::Query;

/// How many records are read from the store at a time.
const BATCH: usize = 256;

pub(super) async fn list(
    State(host): State<Host>,
    user: Reader,
    origin: Origin,
    query: Query,
) -> Reply {
    let caller = user.caller()?;
    if query.is_set("global_tenant")? {
        user.require(Role::Admin)?;
    }
    let (selection, limit) = (Selection::new(&host, caller, &query)?, query.count("limit")?);
    let stacks = selection.page(limit.unwrap_or(usize::MAX)).await?;

    let view = |stack: &StackRecord| {
        let mut view = views::summary(stack, &origin.base);
        if caller.admin {
            view["project"] = json!(stack.tenant.project_id);
        }
        view
    };
    let mut body = json!({"stacks": stacks.iter().map(view).collect::<Value>()});
    if let Some(last) = stacks.last().filter(|_| limit == Some(stacks.len())) {
        let (project, query) =
            (segment(&caller.tenant().project_id), query.with("marker", &last.id));
        body["links"] =
            json!([Link::new("next", format!("{}/v1/{project}/stacks?{query}", origin.base))]);
    }
    if query.is_set("with_count")? {
        body["count"] = selection.newest_first(None, usize::MAX).await?.len().into();
    }
    Ok(Json(body))
}

/// The same stacks with their parameters and settings. Outputs are left out: they may cost calls
/// to the cloud.
pub(super) async fn detail(
    State(host): State<Host>,
    user: Reader,
    origin: Origin,
    query: Query,
) -> Reply {
    let (caller, limit) = (user.caller()?, query.count("limit")?.unwrap_or(usize::MAX));
    let mut views = Vec::new();
    for stack in Selection::new(&host, caller, &query)?.page(limit).await? {
        views.push(stacks::describe(&host, caller, &stack, false, &origin).await?);
    }
    Ok(Json(json!({"stacks": views})))
}

/// The stacks that a query asks for.
struct Selection<'a> {
    host: &'a Host,
    caller: &'a Caller,
    query: &'a Query,
    deleted: bool,
    nested: bool,
    hidden: bool,
}

impl<'a> Selection<'a> {
    fn new(host: &'a Host, caller: &'a Caller, query: &'a Query) -> Reply<Self> {
        let deleted = query.is_set("show_deleted")?;
        let (nested, hidden) = (query.is_set("show_nested")?, query.is_set("show_hidden")?);
        Ok(Self { host, caller, query, deleted, nested, hidden })
    }

    async fn page(&self, limit: usize) -> Reply<Vec<StackRecord>> {
        let keys = self.query.all("sort_keys");
        let descending = self.query.descending()?.unwrap_or(keys.is_empty());
        let marker = self.query.get("marker").filter(|marker| Uuid::try_parse(marker).is_ok());
        if keys.is_empty() && descending {
            return self.newest_first(marker, limit).await;
        }

        let order = |left: &StackRecord, right: &StackRecord| match descending {
            true => compare(&keys, right, left),
            false => compare(&keys, left, right),
        };
        let mut stacks = self.newest_first(None, usize::MAX).await?;
        if let Some(marker) = marker {
            // The marker's stack may have left the selection since the last page.
            let marker = self.host.engine().find_stack(self.caller, marker).await?;
            stacks.retain(|stack| order(stack, &marker).is_gt());
        }
        stacks.sort_by(order);
        stacks.truncate(limit);
        Ok(stacks)
    }

    /// Reads no further than it must, so a first page costs the same however many stacks there are.
    async fn newest_first(&self, before: Option<&str>, limit: usize) -> Reply<Vec<StackRecord>> {
        let listing = match (self.caller.admin, self.deleted || self.nested) {
            (true, _) => Listing::Everyone,
            (false, true) => Listing::Tenant,
            (false, false) => Listing::Roots,
        };
        let (mut found, mut before) = (Vec::new(), before.map(str::to_owned));
        while found.len() < limit {
            let batch =
                self.host.engine().stacks(self.caller, listing, before.as_deref(), BATCH).await?;
            let Some(last) = batch.last() else { break };
            before = Some(last.id.clone());
            found.extend(batch.into_iter().filter(|stack| self.admits(stack)));
        }
        found.truncate(limit);
        Ok(found)
    }

    fn admits(&self, stack: &StackRecord) -> bool {
        let hidden_tags = &self.host.config().stacks.hidden_tags;
        (self.deleted || stack.deleted_at.is_none())
            && (self.nested || stack.parent().is_none())
            && (self.hidden || !stack.settings.tags.iter().any(|tag| hidden_tags.contains(tag)))
            && fits_tags(self.query, &stack.settings.tags)
            && fits_fields(self.query, stack)
    }
}

fn fits_tags(query: &Query, tags: &[String]) -> bool {
    let has = |tag: &str| tags.iter().any(|own| own == tag);
    let all = |name| query.get(name).map(|wanted| wanted.split(',').all(has));
    let any = |name| query.get(name).map(|wanted| wanted.split(',').any(has));
    all("tags") != Some(false)
        && any("tags_any") != Some(false)
        && all("not_tags") != Some(true)
        && any("not_tags_any") != Some(true)
}

/// Most fields can be named as the API shows them, or as Heat's database does.
fn fits_fields(query: &Query, stack: &StackRecord) -> bool {
    let timeout =
        stack.settings.timeout_mins.map(|minutes| minutes.to_string()).unwrap_or_default();
    let fields: [(&[&str], &str); 7] = [
        (&["id"], &stack.id),
        (&["name", "stack_name"], &stack.name),
        (&["tenant", "stack_user_project_id"], &stack.tenant.project_id),
        (&["username", "stack_owner"], &stack.owner_name),
        (&["owner_id", "parent"], stack.parent().map_or("", |parent| &parent.stack_id)),
        (&["stack_status_reason"], &stack.reason),
        (&["timeout_mins"], &timeout),
    ];
    let disabled = if stack.settings.rollback { "false" } else { "true" };
    let (actions, statuses) = (["action", "stack_action"], ["status", "stack_status"]);
    fields.iter().all(|(names, value)| names.iter().all(|name| query.admits(name, value)))
        && query.get("disable_rollback").is_none_or(|wanted| wanted.eq_ignore_ascii_case(disabled))
        && status::admits(query, &actions, &statuses, &stack.status.to_string())
}

/// Unknown keys are passed over, as in Heat. Ids, which follow the time of creation, break ties.
fn compare(keys: &[&str], left: &StackRecord, right: &StackRecord) -> Ordering {
    let by_key = |key: &&str| match *key {
        "stack_name" => left.name.cmp(&right.name),
        "stack_status" => left.status.state.as_str().cmp(right.status.state.as_str()),
        "creation_time" => left.created_at.cmp(&right.created_at),
        "updated_time" => left.updated_at.cmp(&right.updated_at),
        _ => Ordering::Equal,
    };
    keys.iter().map(by_key).find(|order| order.is_ne()).unwrap_or_else(|| left.id.cmp(&right.id))
}
