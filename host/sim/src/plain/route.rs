//! The five requests of a plain collection.

use std::sync::Arc;

use serde_json::{Value, json};

use super::life::Step;
use super::row::Listing;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::{Db, key};
use crate::wire::schema::Field;
use crate::wire::{Answer, Call, Fields, Paging, Refusal, Reply, tags_pass};

const PAGING: [&str; 7] = ["limit", "marker", "offset", "sort", "sort_key", "sort_dir", "fields"];

pub(crate) fn route(db: &mut Db, call: &Call, service: Service, path: &[&str]) -> Answer {
    route_below(db, call, service, None, path)
}

pub(super) fn route_below(
    db: &mut Db,
    call: &Call,
    service: Service,
    mut parent: Option<Arc<Plain>>,
    mut path: &[&str],
) -> Answer {
    loop {
        let kind = parent.as_ref().map_or("", |parent| &parent.kind);
        let mut rows =
            super::collections().filter(|it| it.manner.service == service && it.parent == kind);
        let below = |row: &'static Row| {
            Some((row, path.strip_prefix(&Vec::from_iter(row.path.split('/').skip(1))[..])?))
        };
        let (row, rest) = rows.find_map(below).ok_or_else(Refusal::no_route)?;
        if row.is_public && !call.is_read() {
            call.caller.require_admin(row.kind)?;
        }
        let Some((id, rest)) = rest.split_first() else {
            return match call.method.as_str() {
                "GET" => list(db, call, row, parent.as_deref()),
                "POST" => create(db, call, row, parent.as_deref()),
                _ => Err(Refusal::new(405, "The method is not allowed here.")),
            };
        };
        let object = Plain::visible(db, &call.caller, row, id)?;
        if parent.is_some_and(|parent| parent.id != object.holder) {
            return Err(Refusal::not_found(format!("{} {id} not found.", row.noun)));
        }
        if rest.is_empty() {
            return one(db, call, Arc::unwrap_or_clone(object));
        }
        (parent, path) = (Some(object), rest);
    }
}

fn one(db: &mut Db, call: &Call, mut object: Plain) -> Answer {
    let row = object.row();
    match call.method.as_str() {
        "GET" => Ok(show(db, &object, 200)),
        "DELETE" => {
            (row.deleting)(db, call, &mut object)?;
            change(db, call, object, Step::Delete)
        }
        method if method == row.updated_by => {
            let open = row.fields.iter().filter(|field| !field.fixed);
            apply(db, call, &mut object, &Vec::from_iter(open.map(|field| field.loosened())))?;
            (row.saving)(db, call, &mut object)?;
            change(db, call, object, Step::Update)
        }
        _ => Err(Refusal::new(405, "The method is not allowed here.")),
    }
}

fn create(db: &mut Db, call: &Call, row: &Row, parent: Option<&Plain>) -> Answer {
    let (project, holder) = parent.map_or((&*call.caller.project, ""), |it| (&it.project, &it.id));
    let mut object = Plain::new(db, row, project, holder);
    apply(db, call, &mut object, row.fields)?;
    let owner = object.fields.filled("project_id").or(object.fields.filled("tenant_id"));
    if let Some(project) = owner.filter(|it| *it != object.project) {
        call.caller.require_admin(row.kind)?;
        object.project = project.into();
    }
    (row.creating)(db, call, &mut object)?;
    for link in row.links.iter().filter(|link| link.holds) {
        let holder = Plain::visible(
            db,
            &call.caller,
            Row::named(link.to),
            &object.fields.string(link.field),
        )?;
        (object.holder, object.project) = (holder.id.clone(), holder.project.clone());
    }
    (row.saving)(db, call, &mut object)?;
    change(db, call, object, Step::Create)
}

/// Takes the request's fields into the object.
fn apply(db: &Db, call: &Call, object: &mut Plain, fields: &[Field]) -> Result<(), Refusal> {
    let (row, body) = (object.row(), call.json()?);
    let mut part = match body {
        // JSON Patch, of the fields at the top.
        Value::Array(operations) => {
            let set = |it: &Value| {
                (it.string("path").trim_start_matches('/').to_owned(), it["value"].clone())
            };
            operations.iter().map(set).collect()
        }
        _ if row.manner.wraps && row.manner.service != Service::Reservation => {
            body[row.singular].clone()
        }
        _ => body,
    };
    let (mut others, is_known) =
        (part.clone(), |name: &str| row.fields.iter().any(|it| it.name == name));
    others.keep(|name| row.is_open && !is_known(name));
    part.keep(|name| others.get(name).is_none());
    let mut given = call.fields_of(&part, fields)?;
    given.merge(others);
    for link in row.links {
        given
            .text(link.field)
            .map(|id| Plain::visible(db, &call.caller, Row::named(link.to), id))
            .transpose()?;
    }
    let defaults = row.defaults();
    for (name, value) in given.as_object().into_iter().flatten() {
        object.fields[name] = if value.is_null() { &defaults[name] } else { value }.clone();
    }
    Ok(())
}

pub(super) fn change(db: &mut Db, call: &Call, object: Plain, step: Step) -> Answer {
    let object = object.begin(db, call, step)?;
    let manner = object.row().manner;
    let status = manner.answers[step as usize];
    // Of these services, only Designate shows what it is deleting.
    let is_silent = step == Step::Delete && manner.service != Service::Dns;
    Ok(if is_silent { Reply::empty(status) } else { show(db, &object, status) })
}

pub(super) fn show(db: &Db, object: &Plain, status: u16) -> Reply {
    match object.row() {
        row if row.manner.wraps => Reply::wrapped(status, row.singular, object.view(db)),
        _ => Reply::json(status, &object.view(db)),
    }
}

pub(super) fn list(db: &Db, call: &Call, row: &Row, parent: Option<&Plain>) -> Answer {
    let is_filter = |name: &str| !PAGING.contains(&name) && !row.ignored_filters.contains(&name);
    let filters = Vec::from_iter(call.query.iter().filter(|(name, _)| is_filter(name)));
    let is_known = |name: &str| {
        let is_field = name == "id" || name == "project_id" || row.defaults().get(name).is_some();
        is_field || tags_pass(name, &[], |_| true).is_some()
    };
    if let Some((name, _)) = filters.iter().find(|(name, _)| !is_known(name)) {
        return Err(Refusal::bad_request(format!("Invalid filters {name}")));
    }
    let index = match parent {
        Some(parent) => key("holder", &parent.id),
        None if row.is_public || call.caller.is_admin() => key("kind", row.kind),
        None => key("owned", format!("{}/{}", row.kind, call.caller.project)),
    };
    let view = |object: &Plain| {
        let passes = |(name, wanted): &&(String, String)| {
            let has = |tag: &str| object.fields.items("tags").contains(&tag.into());
            let value = match name.as_str() {
                "id" => object.id.clone(),
                "project_id" => object.project.clone(),
                name => object
                    .fields
                    .text(name)
                    .map_or_else(|| object.fields[name].to_string(), str::to_owned),
            };
            tags_pass(name, &Vec::from_iter(wanted.split(',')), has)
                .unwrap_or(value.eq_ignore_ascii_case(wanted))
        };
        (object.kind == row.kind && filters.iter().all(passes)).then(|| object.view(db))
    };
    let all = || db.walk::<Plain>(vec![index.clone()], None, false).filter_map(|it| view(&it));
    let page = || Paging::new(db, call, false)?.page(db, vec![index.clone()], view);
    Ok(match row.manner.listing {
        Listing::Bare => Reply::json(200, &all().collect()),
        Listing::Offset => by_offset(call, row.plural, all().collect()),
        Listing::Links => page()?.reply(call, row.plural),
        Listing::Next => {
            let page = page()?;
            let next =
                page.next.map(|query| ("next", format!("{}{}?{query}", call.origin, call.path)));
            Reply::json(200, &json!({row.plural: page.items, "links": Value::from_iter(next)}))
        }
    })
}

fn by_offset(call: &Call, plural: &str, all: Vec<Value>) -> Reply {
    let number = |name| call.param(name).and_then(|text| text.parse::<usize>().ok());
    let (offset, limit) =
        (number("offset").unwrap_or(0), number("limit").unwrap_or(10).clamp(1, 100));
    let mut body = json!({"total": all.len()});
    if offset.saturating_add(limit) < all.len() {
        let kept = call.query.iter().filter(|(name, _)| name != "offset");
        let mut query = url::form_urlencoded::Serializer::new(String::new());
        let query = query.extend_pairs(kept).append_pair("offset", &(offset + limit).to_string());
        body["next"] = format!("{}{}?{}", call.origin, call.path, query.finish()).into();
    }
    body[plural] = all.into_iter().skip(offset).take(limit).collect();
    Reply::json(200, &body)
}
