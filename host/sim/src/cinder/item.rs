//! What volumes, snapshots and backups share: lists, updates and metadata.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::invalid;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{Field, METADATA, Shape, TEXT_OR_NULL, optional};
use crate::wire::{Answer, Call, Caller, Fields, Paging, Refusal, Reply, metadata, parse_flag};

const UPDATE: &[Field] = &[
    optional("name", TEXT_OR_NULL),
    optional("description", TEXT_OR_NULL),
    optional("display_name", TEXT_OR_NULL),
    optional("display_description", TEXT_OR_NULL),
    optional("metadata", Shape::Nullable(&METADATA)),
];
const NOT_FILTERS: [&str; 9] = [
    "limit",
    "marker",
    "offset",
    "sort",
    "sort_key",
    "sort_dir",
    "all_tenants",
    "project_id",
    "with_count",
];

/// From this microversion an unknown filter is refused. Before, it is ignored.
const STRICT_FILTERS: u16 = 31;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Status {
    #[default]
    Creating,
    Available,
    Reserved,
    #[serde(rename = "in-use")]
    InUse,
    Detaching,
    Extending,
    Retyping,
    #[serde(rename = "backing-up")]
    BackingUp,
    #[serde(rename = "restoring-backup")]
    RestoringBackup,
    Restoring,
    Deleting,
    Error,
    ErrorDeleting,
    ErrorExtending,
    ErrorRestoring,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Base {
    pub id: String,
    pub project: String,
    pub user: String,
    pub name: Option<String>,
    pub description: Option<String>,
    pub status: Status,
    /// In GiB.
    pub size: u64,
    pub metadata: BTreeMap<String, String>,
    pub created: Time,
    pub updated: Option<Time>,
}

impl Base {
    pub(super) fn new(db: &Db, caller: &Caller, size: u64, body: &Value) -> Self {
        let (project, user) = (caller.project.clone(), caller.user.clone());
        let mut base =
            Self { id: ids::uuid(), project, user, size, created: db.now, ..Self::default() };
        base.assign(body);
        base
    }

    fn assign(&mut self, body: &Value) {
        body.assign("display_name", &mut self.name);
        body.assign("name", &mut self.name);
        body.assign("display_description", &mut self.description);
        body.assign("description", &mut self.description);
        body.assign("metadata", &mut self.metadata);
    }

    pub(super) fn keys(&self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        let metadata =
            self.metadata.iter().map(|(name, value)| key("metadata", format!("{name}={value}")));
        let name = self.name.iter().map(|name| key("name", name));
        metadata.chain(name).chain([key("project", &self.project)]).chain(more).collect()
    }
}

pub(crate) trait Item: Record {
    const WRAPPER: &'static str;
    const NOUN: &'static str;
    const FILTERS: &'static [&'static str];
    /// The fields of a list without details.
    const BRIEF: &'static [&'static str];

    /// The microversion from which it shows its metadata.
    const METADATA_SINCE: u16 = 0;

    fn base(&self) -> &Base;
    fn base_mut(&mut self) -> &mut Base;
    fn details(&self, db: &Db, call: &Call) -> Value;
    fn delete(&self, db: &mut Db, call: &Call) -> Result<(), Refusal>;

    fn view(&self, db: &Db, call: &Call) -> Value {
        let base = self.base();
        let mut view = json!({
            "id": base.id,
            "name": base.name,
            "description": base.description,
            "status": base.status,
            "size": base.size,
            "metadata": base.metadata,
            "created_at": base.created.naive(),
            "updated_at": base.updated.map(Time::naive),
        });
        view.keep(|name| name != "metadata" || call.version >= Self::METADATA_SINCE);
        view.merge(self.details(db, call));
        view
    }

    fn links(&self, call: &Call) -> Value {
        let path = format!("{}/{}s/{}", self.base().project, Self::WRAPPER, self.id());
        let link =
            |rel, root| json!({"rel": rel, "href": format!("{}/volume/{root}{path}", call.origin)});
        json!([link("self", "v3/"), link("bookmark", "")])
    }

    fn require(&self, allowed: &[Status]) -> Result<(), Refusal> {
        let Base { id, status, .. } = self.base();
        if allowed.contains(status) {
            return Ok(());
        }
        let allowed = allowed.iter().map(Status::to_string).collect::<Vec<_>>().join(" or ");
        Err(invalid(
            Self::WRAPPER,
            format!(
                "{} {id} status must be {allowed}, but current status is: {status}",
                Self::NOUN
            ),
        ))
    }
}

pub(crate) fn visible<T: Item>(db: &Db, caller: &Caller, id: &str) -> Result<Arc<T>, Refusal> {
    db.get::<T>(id)
        .filter(|item| caller.owns(&item.base().project))
        .ok_or_else(|| Refusal::missing(T::NOUN, id))
}

pub(super) fn set_status<T: Item>(db: &mut Db, id: &str, status: Status) {
    let now = db.now;
    db.edit(id, |item: &mut T| {
        (item.base_mut().status, item.base_mut().updated) = (status, Some(now))
    });
}

pub(super) fn route<T: Item>(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let (id, rest) = match (call.method.as_str(), path) {
        ("GET", []) => return list::<T>(db, call, false),
        ("GET", ["detail"]) => return list::<T>(db, call, true),
        (_, [id, rest @ ..]) => (id, rest),
        _ => return Err(Refusal::no_route()),
    };
    let mut item = Arc::unwrap_or_clone(visible::<T>(db, &call.caller, id)?);
    let reply = match (call.method.as_str(), rest) {
        ("GET", []) => Reply::wrapped(200, T::WRAPPER, item.view(db, call)),
        ("DELETE", []) => return item.delete(db, call).map(|()| Reply::empty(202)),
        ("PUT", []) => {
            let body = call.unwrap(T::WRAPPER, UPDATE)?;
            if body == json!({}) && call.version >= 53 {
                return Err(Refusal::bad_request("The update names no attribute."));
            }
            item.base_mut().assign(&body);
            Reply::wrapped(200, T::WRAPPER, item.view(db, call))
        }
        (_, ["metadata", rest @ ..]) => {
            metadata::route(call, rest, &mut item.base_mut().metadata, 200)?
        }
        _ => return Err(Refusal::no_route()),
    };
    if !call.is_read() {
        item.base_mut().updated = Some(db.now);
        db.put(item);
    }
    Ok(reply)
}

fn list<T: Item>(db: &Db, call: &Call, detailed: bool) -> Answer {
    let (filters, unknown): (Vec<_>, Vec<_>) = (call.query.iter())
        .filter(|(name, _)| !NOT_FILTERS.contains(&name.as_str()))
        .partition(|(name, _)| T::FILTERS.contains(&name.trim_end_matches('~')));
    if let Some((name, _)) = unknown.first().filter(|_| call.version >= STRICT_FILTERS) {
        return Err(Refusal::bad_request(format!(
            "Invalid filters {name} are found in query options."
        )));
    }
    let everywhere = call.caller.is_admin() && call.flag("all_tenants");
    let wanted_metadata = call
        .param("metadata")
        .filter(|_| T::FILTERS.contains(&"metadata"))
        .map(parse_dict)
        .transpose()?;
    let by_metadata = wanted_metadata
        .iter()
        .flatten()
        .next()
        .map(|(name, value)| key("metadata", format!("{name}={value}")));
    let index = by_metadata.or(call.param("name").map(|name| key("name", name)));
    let index = index.unwrap_or_else(|| {
        if everywhere { String::new() } else { key("project", &call.caller.project) }
    });
    let mut paging = Paging::new(db, call, true)?;
    paging.bad_marker = 404;
    let page = paging.page(db, vec![index], |item: &T| {
        let mut view = (everywhere || item.base().project == call.caller.project)
            .then(|| item.view(db, call))?;
        let fits =
            filters.iter().all(|(name, wanted)| name == "metadata" || passes(&view, name, wanted))
                && wanted_metadata
                    .iter()
                    .flatten()
                    .all(|(name, value)| item.base().metadata.get(name) == Some(value));
        view.keep(|name| detailed || T::BRIEF.contains(&name));
        fits.then_some(view)
    })?;
    Ok(page.reply(call, &format!("{}s", T::WRAPPER)))
}

fn passes(view: &Value, name: &str, wanted: &str) -> bool {
    match (name, name.strip_suffix('~')) {
        (_, Some(name)) => view.string(name).contains(wanted),
        ("bootable", _) => parse_flag(wanted) == parse_flag(&view.string(name)),
        ("size", _) => view[name].as_u64() == wanted.parse().ok(),
        _ => view[name] == wanted,
    }
}

/// The `metadata` filter is a Python literal. Clients write it with either kind of quote.
fn parse_dict(text: &str) -> Result<BTreeMap<String, String>, Refusal> {
    let parsed =
        serde_json::from_str(text).or_else(|_| serde_json::from_str(&text.replace('\'', "\"")));
    parsed.map_err(|_| Refusal::bad_request("The metadata filter is not a dictionary of strings."))
}
