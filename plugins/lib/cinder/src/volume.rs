//! The life of a resource that is one volume.

use cresset_sdk::prelude::*;
use microversions::CINDER;
use planning::Edits;

use crate::attachment::Attachment;
use crate::{MARKER_KEY, RESERVED, SERVICE, USABLE, VOLUME, backup, require_usable, settled};

/// The rights that the functions here need.
pub const MANAGE: Capability = Capability::all(&[
    VOLUME.manage(),
    VOLUME.allow("GET", "/{ref}"),
    VOLUME.allow("PUT", "/{own:volume}"),
    VOLUME.allow("PUT", "/{own:volume}/metadata"),
    Capability::route(SERVICE, "GET", "/messages"),
    backup::MANAGE,
    backup::READ,
]);

/// The first version of Cinder's API that makes a volume from a backup.
const FROM_BACKUP: &str = "3.47";
/// How long a delete waits for a server that has just gone to let go of the volume.
const RELEASE_PATIENCE: Duration = Duration::from_secs(10);
/// How many times as long it waits for a server that the stack is deleting.
const RELEASE_ROUNDS: u32 = 60;
/// The statuses of a volume that Cinder has given up. In every other, such as
/// `error_extending`, the data is whole and an administrator can bring it back.
const LOST: &[&str] = &["error", "deleting", "error_deleting"];
/// Private data: the volume has never become usable, so it holds nobody's data.
const UNUSED: &str = "unused";

/// Refuses a new volume from the backup at this property, if the cloud is too old for that.
pub fn validate_backup(draft: &Draft, property: &str) -> Result<()> {
    if draft.get(property).text("").is_empty() || context::physical_id().is_some() {
        return Ok(());
    }
    CINDER.require(FROM_BACKUP, &format!("a new volume with \"{property}\""))
}

/// Makes a volume, makes it the physical id, and waits until it is available.
///
/// `fields` are those of Cinder's request, with a `name` and a `description`.
pub fn create(mut fields: Value, metadata: &Object, hints: &Object) -> Result<Handle> {
    let marker = cloud::marker("volume");
    let backup = fields["backup_id"].as_str().map(backup::reserve).transpose()?;
    let description = fields["description"].clone();
    fields["metadata"] = marked(metadata);
    if let Some((_, size)) = &backup {
        fields["size"] = fields["size"].as_u64().unwrap_or(*size).max(*size).into();
        // The restore overwrites the metadata, so the marker needs a second place.
        fields["description"] = marker.as_str().into();
    }

    let mut body = VOLUME.wrap(fields.without_nulls());
    if !hints.is_empty() {
        body["OS-SCH-HNT:scheduler_hints"] = hints.to_value();
    }
    let version = if backup.is_some() { FROM_BACKUP } else { "" };
    let request = VOLUME.request(Method::Post).microversion(version).json(&body);
    context::set_data(UNUSED, true)?;
    let (volume, _) = VOLUME.create_with(&marker, &request)?;
    context::set_physical_id(volume.id())?;

    usable(&volume)?;
    context::set_data(UNUSED, Value::Null)?;
    if backup.is_some() {
        set_metadata(&volume, metadata)?;
        volume.update(json!({"description": description}))?;
    }
    Ok(volume)
}

/// Waits until the volume is at rest, and gives its body. If it is not usable
/// then, the error has Cinder's reason.
pub fn usable(volume: &Handle) -> Result<Value> {
    require_usable(volume, settled(volume)?).map_err(|error| explained(error, volume))
}

/// Adds what Cinder has told the volume's owner of a failure, if anything.
pub fn explained(error: Error, volume: &Handle) -> Error {
    if !error.is(ErrorKind::Failed) {
        return error;
    }
    let request = Request::new(SERVICE, Method::Get, "/messages").microversion("3.34");
    let answer = request.query("resource_uuid", volume.id()).call().unwrap_or_default();
    let about_it = answer.items("messages").iter().filter(|it| it["resource_uuid"] == volume.id());
    match about_it.max_by_key(|message| message.text("created_at")) {
        Some(latest) => Error::failed(format!("{error}: {}", latest.text("user_message"))),
        None => error,
    }
}

/// The user's metadata as Cinder takes it, with the marker.
fn marked(metadata: &Object) -> Value {
    let mut marked = texts(metadata);
    marked.insert(MARKER_KEY.to_owned(), cloud::marker("volume").into());
    marked.into()
}

/// The metadata with each value as text, which is all that Cinder stores.
pub fn texts(metadata: &Object) -> Object {
    metadata.iter().map(|(key, value)| (key.clone(), python::str(value).into())).collect()
}

/// Replaces the volume's metadata, and keeps the marker.
pub fn set_metadata(volume: &Handle, metadata: &Object) -> Result<()> {
    let body = json!({"metadata": marked(metadata)});
    volume.request(Method::Put, "/metadata").json(&body).repeatable().map(drop)
}

/// A volume's body as users see it: without the marker.
pub fn unmarked(mut body: Value) -> Value {
    if let Some(Value::Object(metadata)) = body.get_mut("metadata") {
        metadata.shift_remove(MARKER_KEY);
    }
    body
}

/// The metadata that a user has set, without what Cinder and the plugin add.
pub fn user_metadata(body: &Value) -> Object {
    let mut metadata: Object = body.read("metadata").unwrap_or_default();
    metadata.retain(|key, _| ![MARKER_KEY, "readonly", "attached_mode"].contains(&key.as_str()));
    metadata
}

/// Whether the volume has these keys and values, among others.
pub fn has_metadata(body: &Value, metadata: &Object) -> bool {
    texts(metadata).iter().all(|(key, value)| body["metadata"][key] == *value)
}

/// The body of the resource's volume, if there is one.
pub fn current() -> Result<Option<Value>> {
    context::physical_id().map_or(Ok(None), |id| VOLUME.at(&id).get())
}

/// Reports on the resource's volume, with the properties that `describe` adds.
pub fn observe(describe: &dyn Fn(&Value) -> Result<Observation>) -> Result<Observation> {
    let Some(body) = current()? else { return Ok(Observation::gone()) };
    let (observation, status) = (describe(&body)?, body.text("status"));
    if USABLE.contains(&status) {
        return Ok(observation);
    }
    let failure = VOLUME.of(&body)?.failure(&body);
    Ok(match LOST.contains(&status) {
        true => observation.problem(failure.message()),
        false => observation.outage(failure.message()),
    })
}

/// Passes over a change of the zone at this property that leaves the volume where it is.
pub fn ignore_same_zone(edits: &mut Edits, property: &str) -> Result<()> {
    edits.ignore_if(property, |_, new| {
        let is_there = |body: Value| body["availability_zone"] == *new;
        Ok(new.text("").is_empty() || current()?.is_some_and(is_there))
    })
}

/// Deletes the resource's volume, after a backup under the `Snapshot` policy.
pub fn delete() -> Result<()> {
    // What an earlier attempt left of a backup that failed.
    backup::delete_owned()?;
    for volume in VOLUME.owned() {
        if let Some(body) = released(&volume)?.filter(|_| context::snapshot_on_delete()) {
            keep_copy(&volume, &body)?;
        }
        waiting::see_off(&volume)?;
    }
    Ok(())
}

/// Makes a backup that outlives the stack. Only a volume that never held data may go without.
fn keep_copy(volume: &Handle, body: &Value) -> Result<()> {
    let is_unused = context::data::<Option<bool>>(UNUSED)?.is_some();
    match body.text("status") {
        "available" => backup::create(volume)?.release(),
        "deleting" => Ok(()),
        _ if is_unused => Ok(()),
        status => Err(Error::failed(format!(
            "the deletion policy is Snapshot, and Cinder cannot back up {volume} in the status \
             {status}; have an administrator reset its status, or delete the volume yourself \
             to go without a backup, and then try again"
        ))),
    }
}

/// Waits until no server uses the volume, and gives its body unless it is gone.
fn released(volume: &Handle) -> Result<Option<Value>> {
    let mut body = settled(volume)?;
    for round in 0..RELEASE_ROUNDS {
        let servers = servers_of(&body);
        let are_leaving = || servers.iter().all(|server| waiting::is_leaving(server));
        let is_in_use = body.as_ref().is_some_and(|body| body["status"] == "in-use");
        if !is_in_use || (round > 0 && (servers.is_empty() || !are_leaving())) {
            break;
        }
        let servers = servers.join(", ");
        context::progress(&format!("waiting for server {servers} to give up {volume}"));
        let free = Condition::status_not_in(volume, &["in-use"]).timeout(RELEASE_PATIENCE);
        free.wait().unless(ErrorKind::Timeout)?;
        body = settled(volume)?;
    }
    match body.as_ref().map(|body| body.text("status")) {
        Some("in-use") => {
            let servers = servers_of(&body).join(", ");
            Err(Error::failed(format!("{volume} is in use by server {servers}; detach it first")))
        }
        Some(RESERVED) => Err(Error::failed(format!(
            "{volume} is reserved for a server, which may be shelved; detach it first"
        ))),
        _ => Ok(body),
    }
}

fn servers_of(body: &Option<Value>) -> Vec<String> {
    body.iter().flat_map(Attachment::all_of).map(|it| it.server).collect()
}
