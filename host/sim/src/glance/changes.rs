//! Making, changing and deleting images.

use std::sync::Arc;

use serde_json::{Value, json};

use super::Image;
use crate::Settings;
use crate::nova::Server;
use crate::state::Db;
use crate::timers::{self, Job};
use crate::wire::schema::{
    self, COUNT, Field, LONG_TEXT, Shape, TEXT, TEXT_OR_NULL, UUID, WORD, optional, required,
};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const DISK_FORMATS: &[&str] =
    &["ami", "ari", "aki", "vhd", "vhdx", "vmdk", "raw", "qcow2", "vdi", "iso", "ploop"];
const CONTAINER_FORMATS: &[&str] =
    &["ami", "ari", "aki", "bare", "ovf", "ova", "docker", "compressed"];
const FIELDS: &[Field] = &[
    optional("id", UUID),
    optional("name", TEXT_OR_NULL),
    optional("owner", WORD),
    optional("visibility", Shape::Choice(&["public", "community", "shared", "private"])),
    optional("protected", Shape::Flag),
    optional("os_hidden", Shape::Flag),
    optional("disk_format", Shape::Nullable(&Shape::Choice(DISK_FORMATS))),
    optional("container_format", Shape::Nullable(&Shape::Choice(CONTAINER_FORMATS))),
    optional("min_disk", COUNT),
    optional("min_ram", COUNT),
    optional("tags", Shape::List(&TEXT, 128)),
];
const READ_ONLY: &str = "status size virtual_size checksum os_hash_algo os_hash_value created_at updated_at self file schema";
const OPERATION: Shape = Shape::Object(&[
    required("op", Shape::Choice(&["add", "replace", "remove"])),
    required("path", WORD),
    optional("value", Shape::Any),
]);

pub(super) fn create(db: &mut Db, call: &Call) -> Answer {
    let body = call.json()?;
    let mut image = Image::queued(db, &call.caller.project);
    for (name, value) in
        body.as_object().ok_or_else(|| Refusal::bad_request("The body is not an object."))?
    {
        set(call, &mut image, name, value)?;
    }
    if db.get::<Image>(&image.id).is_some() {
        return Err(Refusal::conflict(format!(
            "Image with identifier {} already exists!",
            image.id
        )));
    }
    Ok(Reply::json(201, &db.put(image).view()))
}

pub(super) fn change(db: &mut Db, call: &Call, id: &str, path: &[&str]) -> Answer {
    let mut image = Arc::unwrap_or_clone(Image::visible(db, &call.caller, id)?);
    if !call.caller.owns(&image.owner) {
        return Err(Refusal::forbidden("You are not authorized to complete modify_image action."));
    }
    image.updated = db.now;
    match (call.method.as_str(), path) {
        ("DELETE", []) if image.protected => {
            return Err(Refusal::forbidden(format!(
                "Image {id} is protected and cannot be deleted."
            )));
        }
        ("DELETE", []) if Settings::of(db).ceph && Server::any_runs(db, id) => {
            return Err(Refusal::conflict(format!(
                "Image {id} could not be deleted because it is in use."
            )));
        }
        ("DELETE", []) => {
            db.remove::<Image>(id);
            return Ok(Reply::empty(204));
        }
        ("PATCH", []) => {
            patch(call, &mut image)?;
            return Ok(Reply::json(200, &db.put(image).view()));
        }
        ("PUT", ["file"]) => upload(call, &mut image)?,
        ("POST", ["import"]) if image.status != "queued" => {
            return Err(Refusal::conflict(
                "Image needs to be in 'queued' state to use 'web-download' method",
            ));
        }
        ("POST", ["import"]) => {
            image.status = "importing".into();
            image.properties.insert("os_glance_importing_to_stores".into(), "file".into());
            timers::soon(db, Job::ImageImported(id.into()), call.doom.clone());
        }
        (_, ["members", ..]) if image.visibility != "shared" => {
            return Err(Refusal::forbidden("Only shared images have members."));
        }
        ("GET", ["members"]) => {
            let members =
                image.members.iter().map(|id| json!({"member_id": id, "status": "pending"}));
            return Ok(Reply::wrapped(200, "members", Value::from_iter(members)));
        }
        ("POST", ["members"]) if image.members.contains(&call.json()?.string("member")) => {
            return Err(Refusal::conflict("The project is a member already."));
        }
        ("POST", ["members"]) => image.members.push(call.json()?.string("member")),
        ("DELETE", ["members", member]) => image.members.retain(|other| other != member),
        (method @ ("PUT" | "DELETE"), ["tags", tag]) => {
            image.tags.retain(|held| held != tag);
            image.tags.extend((method == "PUT").then(|| (*tag).to_owned()));
        }
        ("POST", ["actions", "deactivate" | "reactivate"]) if image.status == "queued" => {
            return Err(Refusal::forbidden("Not allowed for an image in status 'queued'"));
        }
        ("POST", ["actions", "deactivate"]) => image.status = "deactivated".into(),
        ("POST", ["actions", "reactivate"]) => image.status = "active".into(),
        _ => return Err(Refusal::no_route()),
    }
    db.put(image);
    Ok(Reply::empty(204))
}

fn require_type(call: &Call, wanted: &str) -> Result<(), Refusal> {
    if call.header("content-type") == Some(wanted) {
        Ok(())
    } else {
        Err(Refusal::new(415, format!("Content-Type must be {wanted}")))
    }
}

fn upload(call: &Call, image: &mut Image) -> Result<(), Refusal> {
    require_type(call, "application/octet-stream")?;
    if image.status != "queued" {
        return Err(Refusal::conflict(format!(
            "Image status transition from {} to saving is not allowed",
            image.status
        )));
    }
    if image.disk_format.is_none() || image.container_format.is_none() {
        return Err(Refusal::bad_request(
            "Properties disk_format, container_format must be set prior to saving data.",
        ));
    }
    image.store(&call.body);
    Ok(())
}

fn patch(call: &Call, image: &mut Image) -> Result<(), Refusal> {
    require_type(call, "application/openstack-images-v2.1-json-patch")?;
    let operations = schema::check("body", &call.json()?, Shape::List(&OPERATION, 1000), 0)?;
    for operation in operations.as_array().into_iter().flatten() {
        let name =
            operation.string("path").trim_start_matches('/').replace("~1", "/").replace("~0", "~");
        if name == "id" {
            return Err(Refusal::forbidden("Attribute 'id' is read-only."));
        }
        if operation["op"] != "add" && image.view().get(&name).is_none() {
            return Err(Refusal::conflict(format!("Property {name} does not exist.")));
        }
        if operation["op"] != "remove" {
            set(call, image, &name, &operation["value"])?;
        } else if image.properties.remove(&name).is_none() {
            return Err(Refusal::forbidden(format!("Property {name} may not be removed.")));
        }
    }
    Ok(())
}

fn set(call: &Call, image: &mut Image, name: &str, value: &Value) -> Result<(), Refusal> {
    if READ_ONLY.split(' ').any(|fixed| fixed == name) {
        return Err(Refusal::forbidden(format!("Attribute '{name}' is read-only.")));
    }
    let Some(field) = FIELDS.iter().find(|field| field.name == name) else {
        let value = schema::check(name, value, LONG_TEXT, 0)?;
        image.properties.insert(name.into(), value.as_str().unwrap_or_default().into());
        return Ok(());
    };
    if name == "visibility" && value == "public" {
        call.caller.require_admin("publicize_image")?;
    }
    if name == "owner" && !call.caller.owns(value.as_str().unwrap_or_default()) {
        return Err(Refusal::forbidden("You are not permitted to create images owned by others."));
    }
    let body = json!({name: schema::check(name, value, field.shape, 0)?});
    body.assign("id", &mut image.id);
    body.assign("name", &mut image.name);
    body.assign("owner", &mut image.owner);
    body.assign("visibility", &mut image.visibility);
    body.assign("protected", &mut image.protected);
    body.assign("os_hidden", &mut image.hidden);
    body.assign("disk_format", &mut image.disk_format);
    body.assign("container_format", &mut image.container_format);
    body.assign("min_disk", &mut image.min_disk);
    body.assign("min_ram", &mut image.min_ram);
    body.assign("tags", &mut image.tags);
    Ok(())
}
