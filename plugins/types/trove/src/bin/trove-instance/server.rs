//! An instance as a server: its statuses and its size.

use cresset_sdk::prelude::*;

pub const READY: &[&str] = &["ACTIVE", "HEALTHY", "RESTART_REQUIRED"];
pub const BUSY: &[&str] =
    &["BUILD", "RESIZE", "REBOOT", "BACKUP", "PROMOTE", "EJECT", "UPGRADE", "DETACH"];

pub const INSTANCE: Kind = trove_types::made("instance", "/instances")
    .ready(READY)
    .failed(&["ERROR", "FAILED"])
    .degraded(&["SHUTDOWN", "BLOCKED"])
    .fault_field("/fault/message");

fn at_rest(instance: &Handle) -> Result<Value> {
    instance.wait(&Condition::status_not_in(instance, BUSY))?;
    let body = instance.read()?;
    if READY.contains(&body.text("status")) { Ok(body) } else { Err(instance.failure(&body)) }
}

/// Gives it a flavor, and a volume of at least this size.
pub fn resize(instance: &Handle, flavor: &str, size: i64) -> Result<()> {
    let has_flavor = |body: &Value| body.text("/flavor/id") == flavor;
    let has_size = |body: &Value| body.at("/volume/size").as_i64().is_none_or(|live| live >= size);
    change(instance, json!({"flavorRef": flavor}), has_flavor)?;
    change(instance, json!({"volume": {"size": size}}), has_size)
}

/// After a resize that has failed, Trove goes back to the old size and says nothing.
fn change(instance: &Handle, arguments: Value, is_so: impl Fn(&Value) -> bool) -> Result<()> {
    if is_so(&at_rest(instance)?) {
        return Ok(());
    }
    context::progress(&format!("resizing {instance}"));
    let has_begun = || instance.read().map(|body| body["status"] == "RESIZE" || is_so(&body));
    instance.action("resize", arguments).ensure(has_begun)?;
    match is_so(&at_rest(instance)?) {
        true => Ok(()),
        false => Err(Error::failed(format!("Trove could not resize {instance}"))),
    }
}
