//! Lists of stacks: filters, order and pages.

use schemars::JsonSchema;
use serde::Serialize;
use std::cmp::Ordering;

use axum::Json;
use axum::extract::State;
use cresset_engine::{Caller, Listing, StackPage, StackRecord};

use super::views::{StackDetail, StackSummary};
use super::{stacks, status, views};
use crate::accounts::Role;
use crate::app::App;
use crate::auth::Reader;
use crate::described::Parameter::{self, Count, Flag, Text, Texts};
use crate::error::{Answer, ApiError, Reply};
use crate::links::{Link, segment};
use crate::origin::Origin;
use crate::query::Query;

/// How many records are read from the store at a time.
const BATCH: usize = 256;

const SORT_KEYS: [&str; 4] = ["stack_name", "stack_status", "creation_time", "updated_time"];

const NAME: &[&str] = &["name", "stack_name"];

/// The parameters that leave no stack out.
const PAGING: [&str; 5] = ["limit", "marker", "sort_keys", "sort_dir", "with_count"];

pub(super) const QUERY: &[Parameter] = &[
    Texts("id"),
    Texts("name"),
    Texts("status"),
    Texts("action"),
    Texts("stack_status"),
    Text("tags"),
    Text("tags_any"),
    Text("not_tags"),
    Text("not_tags_any"),
    Text("project"),
    Text("project_domain"),
    Texts("sort_keys"),
    Text("sort_dir"),
    Count("limit"),
    Text("marker"),
    Flag("with_count"),
    Flag("show_deleted"),
    Flag("show_nested"),
    Flag("show_hidden"),
    Flag("global_tenant"),
];

#[derive(Serialize, JsonSchema)]
pub(super) struct StackList {
    stacks: Vec<StackSummary>,
    /// The next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    links: Option<[Link; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    count: Option<usize>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct DetailedStacks {
    stacks: Vec<StackDetail>,
}

pub(super) async fn list(
    State(app): State<App>,
    user: Reader,
    origin: Origin,
    query: Query,
) -> Answer<StackList> {
    let caller = user.caller()?;
    if query.is_set("global_tenant")? {
        user.require(Role::Admin)?;
    }
    let query = match query.get("project") {
        Some(project) => {
            let id = project_id(&user, project, query.get("project_domain")).await?;
            Query::parse(query.with("tenant", &id).as_bytes())
        }
        None => query,
    };
    let (selection, limit) = (Selection::new(&app, caller, &query)?, query.count("limit")?);
    let stacks = selection.page(limit.unwrap_or(usize::MAX)).await?;

    let view = |stack: &StackRecord| StackSummary {
        project: caller.admin.then(|| stack.tenant.project_id.clone()),
        ..views::summary(stack, &origin.base)
    };
    let links = stacks.last().filter(|_| limit == Some(stacks.len())).map(|last| {
        let (project, query) =
            (segment(&caller.tenant().project_id), query.with("marker", &last.id));
        [Link::new("next", format!("{}/v1/{project}/stacks?{query}", origin.base))]
    });
    let count = if query.is_set("with_count")? { Some(selection.count().await?) } else { None };
    Ok(Json(StackList { stacks: stacks.iter().map(view).collect(), links, count }))
}

/// The id of the project with a name or an id. Only an admin can ask for another than their own.
async fn project_id(user: &Reader, project: &str, domain: Option<&str>) -> Reply<String> {
    let session = &user.caller()?.session;
    let own = session.identity();
    let is_admin = user.caller()?.admin;
    if project == own.project_id || (project == own.project_name && !is_admin) {
        return Ok(own.project_id.clone());
    } else if !is_admin {
        return Err(ApiError::forbidden(
            "You are not authorized: only an admin lists another project's stacks.",
        ));
    }
    session.project_id(project, domain).await.map_err(|fault| ApiError::bad_request(fault.message))
}

/// The same stacks with their parameters and settings. Outputs are left out: they may cost calls
/// to the cloud.
pub(super) async fn detail(
    State(app): State<App>,
    user: Reader,
    origin: Origin,
    query: Query,
) -> Answer<DetailedStacks> {
    let (caller, limit) = (user.caller()?, query.count("limit")?.unwrap_or(usize::MAX));
    let mut views = Vec::new();
    for stack in Selection::new(&app, caller, &query)?.page(limit).await? {
        views.push(stacks::describe(&app, caller, &stack, false, &origin).await?);
    }
    Ok(Json(DetailedStacks { stacks: views }))
}

/// The stacks that a query asks for.
struct Selection<'a> {
    app: &'a App,
    caller: &'a Caller,
    query: &'a Query,
    deleted: bool,
    nested: bool,
    hidden: bool,
}

impl<'a> Selection<'a> {
    fn new(app: &'a App, caller: &'a Caller, query: &'a Query) -> Reply<Self> {
        let deleted = query.is_set("show_deleted")?;
        let (nested, hidden) = (query.is_set("show_nested")?, query.is_set("show_hidden")?);
        Ok(Self { app, caller, query, deleted, nested, hidden })
    }

    async fn page(&self, limit: usize) -> Reply<Vec<StackRecord>> {
        let (keys, descending) = self.query.order(&SORT_KEYS)?;
        // The marker's stack may have left the selection. If it is not known, it is passed over.
        let marker = self.app.engine().visible(self.caller, self.query.get("marker")).await?.pop();
        let mut stacks = match self.named().await? {
            Some(stacks) => stacks,
            None if keys.first().is_none_or(|key| *key == "creation_time") => {
                return self.by_age(descending, marker.map(|stack| stack.id.into()), limit).await;
            }
            None => self.by_age(false, None, usize::MAX).await?,
        };
        let order = |left: &StackRecord, right: &StackRecord| match descending {
            true => compare(&keys, right, left),
            false => compare(&keys, left, right),
        };
        stacks.retain(|stack| marker.as_ref().is_none_or(|marker| order(stack, marker).is_gt()));
        stacks.sort_by(order);
        stacks.truncate(limit);
        Ok(stacks)
    }

    async fn count(&self) -> Reply<usize> {
        let is_all = self.query.pairs().all(|(name, _)| PAGING.contains(&name))
            && self.app.config().stacks.hidden_tags.is_empty();
        Ok(match self.named().await? {
            Some(stacks) => stacks.len(),
            None if is_all && !self.caller.admin => {
                self.app.engine().count_roots(self.caller).await?
            }
            None => self.by_age(false, None, usize::MAX).await?.len(),
        })
    }

    /// The whole selection, if the query gives ids or names by which it can be looked up.
    async fn named(&self) -> Reply<Option<Vec<StackRecord>>> {
        let (engine, ids, names) =
            (self.app.engine(), self.query.any_of(&["id"]), self.query.any_of(NAME));
        let mut stacks = Vec::new();
        if !ids.is_empty() {
            stacks = engine.visible(self.caller, ids).await?;
        } else if names.is_empty() || self.deleted {
            return Ok(None);
        } else {
            for name in names {
                stacks.extend(engine.stacks_named(self.caller, name).await?);
            }
        }
        stacks.retain(|stack| self.admits(stack));
        Ok(Some(stacks))
    }

    /// Reads no further than it must, so a page costs the same however many stacks there are.
    async fn by_age(
        &self,
        newest_first: bool,
        marker: Option<String>,
        limit: usize,
    ) -> Reply<Vec<StackRecord>> {
        let listing = match (self.caller.admin, self.deleted || self.nested) {
            (true, _) => Listing::Everyone,
            (false, true) => Listing::Tenant,
            (false, false) => Listing::Roots,
        };
        let mut page = StackPage { listing, newest_first, marker, limit: limit.min(BATCH) };
        let mut found = Vec::new();
        while found.len() < limit {
            let batch = self.app.engine().stacks(self.caller, &page).await?;
            let is_last = batch.len() < page.limit;
            (page.marker, page.limit) = (batch.last().map(|stack| stack.id.to_string()), BATCH);
            found.extend(batch.into_iter().filter(|stack| self.admits(stack)));
            if is_last {
                break;
            }
        }
        found.truncate(limit);
        Ok(found)
    }

    fn admits(&self, stack: &StackRecord) -> bool {
        let hidden_tags = &self.app.config().stacks.hidden_tags;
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
        (NAME, &stack.name),
        (&["tenant", "stack_user_project_id"], &stack.tenant.project_id),
        (&["username", "stack_owner"], &stack.owner_name),
        (&["owner_id", "parent"], stack.parent().map_or("", |parent| &parent.stack_id)),
        (&["stack_status_reason"], &stack.reason),
        (&["timeout_mins"], &timeout),
    ];
    let disabled = if stack.settings.rollback { "false" } else { "true" };
    let (actions, statuses) = (["action", "stack_action"], ["status", "stack_status"]);
    fields.iter().all(|(names, value)| query.admits_any(names, &[value]))
        && query.get("disable_rollback").is_none_or(|wanted| wanted.eq_ignore_ascii_case(disabled))
        && status::admits(query, &actions, &statuses, &stack.status.to_string())
}

/// Ids, which follow the time of creation, break ties.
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
