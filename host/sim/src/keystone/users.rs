//! Managing users and projects. Others than administrators may only read their own.

use serde_json::{Value, json};

use super::directory::{
    DOMAINS, Project, ROLES, User, domain_id, domain_view, role_name, role_view,
};
use super::{Credential, Link, Trust, forbidden, listing, missing};
use crate::ids;
use crate::plain::keystone::added;
use crate::state::{Db, Record};
use crate::wire::schema::{Field, LONG_TEXT, Shape, TEXT_OR_NULL, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const FIELDS: &[Field] = &[
    optional("name", WORD),
    optional("domain_id", TEXT_OR_NULL),
    optional("enabled", Shape::Flag),
    optional("description", Shape::Nullable(&LONG_TEXT)),
    optional("password", Shape::Nullable(&LONG_TEXT)),
    optional("default_project_id", TEXT_OR_NULL),
    optional("parent_id", TEXT_OR_NULL),
    optional("tags", Shape::List(&WORD, 80)),
];

pub(super) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let (caller, method) = (&call.caller, call.method.as_str());
    match (method, path) {
        ("GET", ["users", id]) if *id == caller.user || caller.is_admin() => {
            Ok(Reply::wrapped(200, "user", user_view(&user(db, id)?)))
        }
        ("GET", ["users", id, "projects"]) if *id == caller.user || caller.is_admin() => {
            projects_of(db, call, id)
        }
        ("GET", ["projects", id]) if caller.owns(id) => {
            Ok(Reply::wrapped(200, "project", project_view(&project(db, id)?)))
        }
        ("GET", ["domains", id])
            if (*id == "default" || caller.is_admin()) && domain_view(id).is_some() =>
        {
            Ok(Reply::wrapped(200, "domain", domain_view(id)))
        }
        (_, [kind, ..]) if !caller.is_admin() => Err(forbidden(&format!("manage_{kind}"))),
        _ => administer(db, call, path),
    }
}

fn administer(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    let new_user =
        || User { id: ids::hex(), domain_id: "default".into(), enabled: true, ..User::default() };
    let new_project = || Project {
        id: ids::hex(),
        domain_id: "default".into(),
        enabled: true,
        ..Project::default()
    };
    match (call.method.as_str(), path) {
        ("GET", ["roles"]) => {
            let mut all = [ROLES.map(role_view).into(), added(db, "roles")].concat();
            all.retain(|role| role.text("domain_id") == call.param("domain_id"));
            Ok(listing(call, "roles", all))
        }
        ("GET", ["roles", id]) if let Ok(name) = role_name(&json!({"id": id})) => {
            Ok(Reply::wrapped(200, "role", role_view(&name)))
        }
        ("GET", ["domains"]) => {
            let seeded = DOMAINS.iter().filter_map(|name| domain_view(&domain_id(name)));
            Ok(listing(call, "domains", seeded.chain(added(db, "domains")).collect()))
        }
        ("GET", ["role_assignments"]) => {
            Ok(listing(call, "role_assignments", assignments(db, call)))
        }
        ("GET", ["users"]) => {
            Ok(listing(call, "users", db.all().map(|user| user_view(&user)).collect()))
        }
        ("GET", ["projects"]) => {
            Ok(listing(call, "projects", db.all().map(|one| project_view(&one)).collect()))
        }
        ("POST", ["users"]) => save_user(db, call, new_user(), 201),
        ("PATCH", ["users", id]) => save_user(db, call, user(db, id)?, 200),
        ("POST", ["projects"]) => save_project(db, call, new_project(), 201),
        ("PATCH", ["projects", id]) => save_project(db, call, project(db, id)?, 200),
        ("DELETE", ["users", id]) => {
            db.remove::<User>(&user(db, id)?.id);
            db.remove_all::<Link>("end", id);
            db.remove_all::<Trust>("party", id);
            db.remove_all::<Credential>("user", id);
            Ok(Reply::empty(204))
        }
        ("DELETE", ["projects", id]) => {
            if db.all::<Project>().any(|other| other.parent_id.as_deref() == Some(id)) {
                return Err(Refusal::forbidden("Cannot delete a project that is not a leaf."));
            }
            db.remove::<Project>(&project(db, id)?.id);
            db.remove_all::<Link>("end", id);
            Ok(Reply::empty(204))
        }
        _ => crate::plain::route(db, call, crate::dispatch::Service::Identity, path),
    }
}

pub(super) fn projects_of(db: &Db, call: &Call, id: &str) -> Answer {
    let user = user(db, id)?;
    let projects =
        user.roles.iter().filter(|(_, roles)| !roles.is_empty()).filter_map(|(id, _)| db.get(id));
    Ok(listing(call, "projects", projects.map(|project| project_view(&project)).collect()))
}

fn user(db: &Db, id: &str) -> Result<User, Refusal> {
    db.copy(id).ok_or_else(|| missing("user", id))
}

fn project(db: &Db, id: &str) -> Result<Project, Refusal> {
    db.copy(id).ok_or_else(|| missing("project", id))
}

/// Users' own roles in projects, with the names that `include_names` asks for.
fn assignments(db: &Db, call: &Call) -> Vec<Value> {
    let mut all = Vec::new();
    for user in db.all::<User>() {
        let is_asked = |id: &str| call.param("scope.project.id").is_none_or(|asked| asked == id);
        for (project, roles) in user.roles.iter().filter(|(project, _)| is_asked(project)) {
            all.extend(roles.iter().map(|role| {
                json!({
                    "user": {"id": user.id, "name": user.name},
                    "role": role_view(role),
                    "scope": {"project": {"id": project}},
                })
            }));
        }
    }
    all
}

fn save_user(db: &mut Db, call: &Call, mut user: User, status: u16) -> Answer {
    let body = &call.checked(&[required("user", Shape::Open(FIELDS))])?["user"];
    body.assign("name", &mut user.name);
    body.assign("password", &mut user.password);
    body.assign("default_project_id", &mut user.default_project_id);
    body.assign("enabled", &mut user.enabled);
    body.assign("description", &mut user.description);
    body.assign("email", &mut user.email);
    user.domain_id = place(body, user.domain_id, status)?;
    check_name::<User>(db, &user.id, &user.domain_id, &user.name)?;
    Ok(Reply::wrapped(status, "user", user_view(&db.put(user))))
}

fn save_project(db: &mut Db, call: &Call, mut project: Project, status: u16) -> Answer {
    let body = &call.checked(&[required("project", Shape::Open(FIELDS))])?["project"];
    body.assign("name", &mut project.name);
    body.assign("description", &mut project.description);
    body.assign("enabled", &mut project.enabled);
    body.assign("tags", &mut project.tags);
    body.assign("parent_id", &mut project.parent_id);
    project.domain_id = place(body, project.domain_id, status)?;
    if let Some(parent) = &project.parent_id
        && self::project(db, parent)?.domain_id != project.domain_id
    {
        return Err(Refusal::bad_request(
            "Cannot create project: its parent is in a different domain.",
        ));
    }
    check_name::<Project>(db, &project.id, &project.domain_id, &project.name)?;
    Ok(Reply::wrapped(status, "project", project_view(&db.put(project))))
}

/// The domain that a body asks for. Only a create, answered with 201, can choose it.
fn place(body: &Value, present: String, status: u16) -> Result<String, Refusal> {
    match body.text("domain_id") {
        Some(other) if status == 201 => Ok(other.to_owned()),
        Some(other) if other != present => Err(Refusal::bad_request("Cannot change Domain ID")),
        _ => Ok(present),
    }
}

fn check_name<T: Record>(db: &Db, id: &str, domain: &str, name: &str) -> Result<(), Refusal> {
    if domain_view(domain).is_none() && added(db, "domains").iter().all(|it| it["id"] != domain) {
        return Err(missing("domain", domain));
    }
    if name.is_empty() {
        return Err(Refusal::bad_request("'name' is a required property"));
    }
    if db.first::<T>("name", format!("{domain}/{name}")).is_some_and(|other| other.id() != id) {
        return Err(Refusal::conflict(format!(
            "Duplicate entry found with name {name} at domain ID {domain}."
        )));
    }
    Ok(())
}

fn user_view(user: &User) -> Value {
    json!({
        "id": user.id,
        "name": user.name,
        "domain_id": user.domain_id,
        "default_project_id": user.default_project_id,
        "enabled": user.enabled,
        "description": user.description,
        "email": user.email,
        "password_expires_at": null,
        "options": {},
    })
}

fn project_view(project: &Project) -> Value {
    json!({
        "id": project.id,
        "name": project.name,
        "domain_id": project.domain_id,
        "parent_id": project.parent_id.as_ref().unwrap_or(&project.domain_id),
        "description": project.description,
        "enabled": project.enabled,
        "is_domain": false,
        "tags": project.tags,
        "options": {},
    })
}
