//! The parts of an image that take requests of their own.

use cresset_sdk::prelude::*;

const PATCH: &str = "application/openstack-images-v2.1-json-patch";
const FAILED_STORES: &str = "/os_glance_failed_import";

/// An image is found again by an id of its maker's choice. A marker among its properties would pass
/// to the snapshots of its servers.
pub const IMAGE: Kind = Kind::new("image", "image", "/images")
    .natural_key(&["id"])
    .changed_by(Update::JsonPatch(PATCH))
    .unordered(&["tags"])
    .failed(&["killed"])
    .deleted_at_once();

/// Has Glance fetch the data, and waits for the end. After a failure the image is queued again.
pub fn download(image: &Handle, url: &str) -> Result<()> {
    let has_begun = || Ok(image.read()?.get("os_glance_importing_to_stores").is_some());
    let method = json!({"method": {"name": "web-download", "uri": url}});
    image.request(Method::Post, "/import").json(&method).ensure(has_begun)?;
    context::progress(&format!("waiting for Glance to download {image}"));
    image.wait(&Condition::any(vec![
        Condition::status_in(image, &["active", "killed"]),
        Condition::field_not_in(image, FAILED_STORES, &[Value::Null, "".into()]),
    ]))?;
    match image.read()?.text("status") {
        "active" => Ok(()),
        _ => Err(Error::failed(format!("Glance could not download {url}"))),
    }
}

/// Sets the new properties, and removes those that only the old have.
pub fn set_labels(image: &Handle, old: &Object, new: &Object) -> Result<()> {
    let patch = || {
        let live = image.read()?;
        let path = |name: &str| format!("/{}", name.replace('~', "~0").replace('/', "~1"));
        let gone = old.keys().filter(|name| !new.contains_key(*name) && live.get(name).is_some());
        let changed = new.iter().filter(|(name, value)| live.get(name) != Some(value));
        let set = changed.map(|(name, it)| json!({"op": "add", "path": path(name), "value": it}));
        Ok(Vec::from_iter(gone.map(|name| json!({"op": "remove", "path": path(name)})).chain(set)))
    };
    let operations: Result<Vec<Value>> = patch();
    match operations? {
        operations if operations.is_empty() => Ok(()),
        operations => (image.request(Method::Patch, "").header("Content-Type", PATCH))
            .json(&operations.into())
            .ensure(|| Ok(patch()?.is_empty())),
    }
}

pub fn set_active(image: &Handle, is_wanted: bool) -> Result<()> {
    let action = match (image.read()?.text("status"), is_wanted) {
        ("active", false) => "/actions/deactivate",
        ("deactivated", true) => "/actions/reactivate",
        _ => return Ok(()),
    };
    image.request(Method::Post, action).repeatable().map(drop)
}

/// The projects that the image with this body is offered to.
pub fn members(image: &Handle, body: &Value) -> Result<Vec<String>> {
    if body["visibility"] != "shared" {
        return Ok(Vec::new());
    }
    let list = image.request(Method::Get, "/members").call()?;
    Ok(list.items("members").iter().map(|it| it.text("member_id").to_owned()).collect())
}

pub fn set_members(image: &Handle, wanted: &[String]) -> Result<()> {
    let body = image.read()?;
    let live = members(image, &body)?;
    for project in wanted.iter().filter(|project| !live.contains(project)) {
        let request = image.request(Method::Post, "/members").json(&json!({"member": project}));
        request.ensure(|| Ok(members(image, &body)?.contains(project)))?;
    }
    for project in live.iter().filter(|project| !wanted.contains(project)) {
        image.request(Method::Delete, path!("/members/{}", project)).remove()?;
    }
    Ok(())
}
