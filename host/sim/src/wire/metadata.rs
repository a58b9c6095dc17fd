//! The `metadata` routes that servers, volumes and snapshots have.

use std::collections::BTreeMap;

use serde_json::json;

use super::schema::{METADATA, required};
use super::{Answer, Call, Fields, Refusal, Reply};

type Metadata = BTreeMap<String, String>;

/// `deleted` is the status with which this service confirms a deletion.
pub(crate) fn route(call: &Call, path: &[&str], metadata: &mut Metadata, deleted: u16) -> Answer {
    let given = |wrapper| {
        Ok::<Metadata, Refusal>(
            call.checked(&[required(wrapper, METADATA)])?.read(wrapper).unwrap_or_default(),
        )
    };
    let missing = || Refusal::not_found("Metadata item was not found");
    match (call.method.as_str(), path) {
        ("GET", []) => {}
        ("PUT", []) => *metadata = given("metadata")?,
        ("POST", []) => metadata.extend(given("metadata")?),
        ("GET", [name]) => {
            return Ok(Reply::wrapped(
                200,
                "meta",
                json!({*name: metadata.get(*name).ok_or_else(missing)?}),
            ));
        }
        ("DELETE", [name]) => {
            return metadata.remove(*name).map(|_| Reply::empty(deleted)).ok_or_else(missing);
        }
        ("PUT", [name]) => {
            let item = given("meta")?;
            if !item.keys().eq([name]) {
                return Err(Refusal::bad_request("Request body and URI mismatch"));
            }
            metadata.extend(item.clone());
            return Ok(Reply::wrapped(200, "meta", json!(item)));
        }
        _ => return Err(Refusal::no_route()),
    }
    Ok(Reply::wrapped(200, "metadata", json!(metadata)))
}
