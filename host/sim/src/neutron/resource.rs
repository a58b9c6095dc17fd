//! What all of Neutron's collections share: attribute checks, policy, filters and the five verbs.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::tags;
use crate::ids;
use crate::state::{Db, Record, key};
use crate::time::Time;
use crate::wire::schema::{self, Field, TEXT, optional};
use crate::wire::{Answer, Call, Caller, Fields, Paging, Refusal, Reply, parse_flag};

const COMMON_FIELDS: &[Field] = &[
    optional("description", TEXT),
    optional("project_id", TEXT).fixed(),
    optional("tenant_id", TEXT).fixed(),
];
const READ_ONLY: [&str; 6] =
    ["id", "status", "tags", "created_at", "updated_at", "revision_number"];
const NOT_FILTERS: [&str; 7] =
    ["fields", "limit", "marker", "page_reverse", "sort_key", "sort_dir", "verbose"];
const COMMON_FILTERS: &str = "id description project_id tenant_id revision_number changed_since tags tags-any not-tags not-tags-any";

/// The attributes that every Neutron object has.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Common {
    pub id: String,
    pub project: String,
    pub name: String,
    pub description: String,
    pub tags: Vec<String>,
    pub created: Time,
    pub updated: Time,
    pub revision: u32,
}

impl Common {
    pub fn new(db: &Db, project: &str) -> Self {
        Self {
            id: ids::uuid(),
            project: project.into(),
            created: db.now,
            updated: db.now,
            ..Self::default()
        }
    }

    /// The common index entries, followed by `more`.
    pub fn keys(&self, more: impl IntoIterator<Item = String>) -> Vec<String> {
        let texts =
            [("project", &self.project), ("name", &self.name), ("description", &self.description)];
        let texts = texts.into_iter().chain(self.tags.iter().map(|tag| ("tags", tag)));
        texts
            .filter(|(_, text)| !text.is_empty())
            .map(|(field, text)| key(field, text))
            .chain(more)
            .collect()
    }
}

pub(crate) trait Resource: Record {
    /// What wraps it in a body.
    const WRAPPER: &'static str;
    /// What errors call it.
    const NOUN: &'static str;
    const FIELDS: &'static [Field];
    /// Beyond the common ones, separated by spaces.
    const FILTERS: &'static str;
    /// The filters that [`Record::keys`] has entries for, the most telling first.
    const INDEXED: &'static [&'static str] = &[];

    fn common(&self) -> &Common;
    fn common_mut(&mut self) -> &mut Common;

    /// Whether every project sees it. If so it has the index entry `project=*`.
    fn is_public(&self) -> bool {
        false
    }

    /// Its own attributes.
    fn details(&self, db: &Db, caller: &Caller) -> Value;

    fn create(db: &mut Db, caller: &Caller, common: Common, body: &Value) -> Result<Self, Refusal>;
    fn update(&mut self, db: &mut Db, caller: &Caller, body: &Value) -> Result<(), Refusal>;

    /// Removes it, with what cannot outlive it.
    fn delete(&self, db: &mut Db, caller: &Caller) -> Result<(), Refusal>;

    /// Stores a new revision.
    fn save(mut self, db: &mut Db) -> Arc<Self> {
        let common = self.common_mut();
        (common.updated, common.revision) = (db.now, common.revision + 1);
        db.put(self)
    }

    fn view(&self, db: &Db, caller: &Caller) -> Value {
        let common = self.common();
        let mut view = json!({
            "id": common.id,
            "project_id": common.project,
            "tenant_id": common.project,
            "description": common.description,
            "tags": common.tags,
            "created_at": common.created.zulu(),
            "updated_at": common.updated.zulu(),
            "revision_number": common.revision,
        });
        view.merge(self.details(db, caller));
        view
    }
}

pub(crate) fn visible<T: Resource>(db: &Db, caller: &Caller, id: &str) -> Result<Arc<T>, Refusal> {
    let found =
        db.get::<T>(id).filter(|found| found.is_public() || caller.owns(&found.common().project));
    found.ok_or_else(|| {
        let kind: String =
            T::WRAPPER.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect();
        Refusal::missing(T::NOUN, id).kind(kind.replace("Floatingip", "FloatingIP") + "NotFound")
    })
}

/// A copy of an object that the caller may change.
pub(super) fn owned<T: Resource>(
    db: &Db,
    caller: &Caller,
    id: &str,
    verb: &str,
) -> Result<T, Refusal> {
    let found = visible::<T>(db, caller, id)?;
    if caller.owns(&found.common().project) {
        Ok(Arc::unwrap_or_clone(found))
    } else {
        Err(disallowed::<T>(verb, None))
    }
}

pub(super) fn disallowed<T: Resource>(verb: &str, attribute: Option<&str>) -> Refusal {
    let rule = format!("rule:{verb}_{}", T::WRAPPER);
    let rule =
        attribute.map_or(rule.clone(), |attribute| format!("({rule} and {rule}:{attribute})"));
    Refusal::forbidden(format!("{rule} is disallowed by policy")).kind("PolicyNotAuthorized")
}

pub(super) fn route<T: Resource>(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let caller = &call.caller;
    match (call.method.as_str(), path) {
        ("GET", []) => list::<T>(db, call),
        ("POST", []) => create::<T>(db, call),
        ("GET", [id]) => Ok(Reply::wrapped(
            200,
            T::WRAPPER,
            chosen(call, visible::<T>(db, caller, id)?.view(db, caller)),
        )),
        ("PUT", [id]) => {
            let body = attributes::<T>(caller, &call.json()?[T::WRAPPER], "update")?;
            let mut resource = owned::<T>(db, caller, id, "update")?;
            body.assign("name", &mut resource.common_mut().name);
            body.assign("description", &mut resource.common_mut().description);
            resource.update(db, caller, &body)?;
            Ok(Reply::wrapped(200, T::WRAPPER, resource.save(db).view(db, caller)))
        }
        ("DELETE", [id]) => {
            let resource = owned::<T>(db, caller, id, "delete")?;
            crate::plain::neutron::release(db, id)?;
            resource.delete(db, caller).map(|()| Reply::empty(204))
        }
        (_, [id, "tags", rest @ ..]) => tags::route::<T>(db, call, id, rest),
        _ => Err(Refusal::no_route()),
    }
}

fn create<T: Resource>(db: &mut Db, call: &Call) -> Answer {
    let (body, plural) = (call.json()?, format!("{}s", T::WRAPPER));
    let mut one =
        |body| Ok::<_, Refusal>(make::<T>(db, &call.caller, body)?.view(db, &call.caller));
    match body.items(&plural) {
        [] => Ok(Reply::wrapped(201, T::WRAPPER, one(&body[T::WRAPPER])?)),
        several => {
            Ok(Reply::wrapped(201, &plural, several.iter().map(one).collect::<Result<Value, _>>()?))
        }
    }
}

/// Creates an object as a POST of these attributes does.
pub(crate) fn make<T: Resource>(
    db: &mut Db,
    caller: &Caller,
    body: &Value,
) -> Result<Arc<T>, Refusal> {
    let body = attributes::<T>(caller, body, "create")?;
    let project = body.text("project_id").or(body.text("tenant_id")).unwrap_or(&caller.project);
    if !caller.owns(project) {
        return Err(Refusal::bad_request(
            "Only an administrator may give another project_id than the token's.",
        ));
    }
    let common = Common {
        name: body.string("name"),
        description: body.string("description"),

        ..Common::new(db, project)
    };
    Ok(T::create(db, caller, common, &body)?.save(db))
}

fn attributes<T: Resource>(caller: &Caller, body: &Value, verb: &str) -> Result<Value, Refusal> {
    let bad = |message: String| Refusal::bad_request(message);
    let given = body
        .as_object()
        .ok_or_else(|| bad(format!("Unable to find '{}' in request body", T::WRAPPER)))?;
    let (fields, creating) = (|| T::FIELDS.iter().chain(COMMON_FIELDS), verb == "create");
    if let Some(field) =
        fields().find(|field| creating && field.required && !given.contains_key(field.name))
    {
        return Err(bad(format!(
            "Failed to parse request. Required attribute '{}' not specified",
            field.name
        )));
    }
    let mut checked = Map::new();
    for (name, value) in given {
        let field = fields().find(|field| field.name == name);
        if field.is_none() && !READ_ONLY.contains(&name.as_str()) {
            return Err(bad(format!("Unrecognized attribute(s) '{name}'")));
        }
        let Some(field) = field.filter(|field| creating || !field.fixed) else {
            let phrase = if creating {
                "not allowed in POST"
            } else {
                "is read-only, and cannot be updated"
            };
            return Err(bad(format!("Attribute '{name}' {phrase}")));
        };
        let value = schema::check(name, value, field.shape, 0).map_err(|violation| {
            bad(format!("Invalid input for {name}. Reason: {}.", violation.problem))
        })?;
        // Policy lets anybody state a default while creating.
        let is_default = creating
            && value == false
            && matches!(field.name, "shared" | "router:external" | "is_default");
        if field.admin && !caller.is_admin() && !is_default {
            return Err(disallowed::<T>(verb, Some(name)));
        }
        checked.insert(name.clone(), value);
    }
    Ok(checked.into())
}

fn list<T: Resource>(db: &Db, call: &Call) -> Answer {
    let filters = filters::<T>(call)?;
    let indexed = ["id"].iter().chain(T::INDEXED).chain(&["description", "tags", "name"]);
    let narrowed = indexed.filter_map(|name| filters.iter().find(|(field, _)| field == name));
    let keys = match narrowed.into_iter().find(|(_, wanted)| !wanted.contains(&"")) {
        Some((field, wanted)) => wanted.iter().map(|value| key(field, value)).collect(),
        None if call.caller.is_admin() => vec![String::new()],
        None => vec![key("project", &call.caller.project), key("project", "*")],
    };
    let paging = Paging::new(db, call, false)?;
    if let Some(marker) = call.param("marker") {
        visible::<T>(db, &call.caller, marker)?;
    }
    let mut page = paging.page(db, keys, |item: &T| {
        let view = (item.is_public() || call.caller.owns(&item.common().project))
            .then(|| item.view(db, &call.caller))?;
        filters.iter().all(|(field, wanted)| passes(&view, field, wanted)).then_some(view)
    })?;
    page.items = page.items.into_iter().map(|view| chosen(call, view)).collect();
    Ok(page.reply(call, &format!("{}s", T::WRAPPER)))
}

/// Each filter, with all its values.
fn filters<'a, T: Resource>(call: &'a Call) -> Result<Vec<(&'a str, Vec<&'a str>)>, Refusal> {
    let mut filters: Vec<(&str, Vec<&str>)> = Vec::new();
    for (name, _) in call.query.iter().filter(|(name, _)| !NOT_FILTERS.contains(&name.as_str())) {
        if !COMMON_FILTERS
            .split(' ')
            .chain(T::FILTERS.split_whitespace())
            .any(|known| known == name)
        {
            return Err(Refusal::bad_request(format!(
                "['{name}'] is invalid attribute for filtering"
            )));
        }
        if !filters.iter().any(|(seen, _)| seen == name) {
            let values = call.params(name);
            let values = if name.contains("tags") {
                values.iter().flat_map(|tags| tags.split(',')).collect()
            } else {
                values
            };
            filters.push((name, values));
        }
    }
    Ok(filters)
}

fn passes(view: &Value, field: &str, wanted: &[&str]) -> bool {
    if let Some(verdict) = crate::wire::tags_pass(field, wanted, |tag| equals(&view["tags"], tag)) {
        return verdict;
    }
    match field {
        "changed_since" => {
            wanted.iter().all(|since| Time::parse(since) <= Time::parse(&view.string("updated_at")))
        }
        "fixed_ips" => view.items(field).iter().any(|ip| {
            let conditions = || wanted.iter().filter_map(|condition| condition.split_once('='));
            conditions().all(|(part, _)| {
                conditions().any(|(other, value)| other == part && ip[part] == value)
            })
        }),
        _ => wanted.iter().any(|value| equals(&view[field], value)),
    }
}

fn equals(value: &Value, wanted: &str) -> bool {
    match value {
        Value::String(text) => text == wanted,
        Value::Bool(flag) => parse_flag(wanted) == Some(*flag),
        Value::Number(number) => number.to_string() == wanted,
        Value::Array(items) => items.iter().any(|item| item == wanted),
        Value::Null | Value::Object(_) => false,
    }
}

/// The part of a view that `fields` asks for.
fn chosen(call: &Call, mut view: Value) -> Value {
    let fields = call.params("fields");
    view.keep(|name| fields.is_empty() || fields.contains(&name));
    view
}
