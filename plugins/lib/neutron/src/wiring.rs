//! How a network or a segment is carried on the physical network.

use cresset_sdk::prelude::*;

use crate::{NETWORK, SEGMENT};

/// Refuses a `physical_network` or a `segmentation_id` that does not go with the `network_type`.
pub fn validate(draft: &Draft) -> Result<()> {
    let Some(kind) = draft.get("network_type").as_str() else { return Ok(()) };
    let foreign: &[&str] = match kind {
        "vlan" => &[],
        "flat" => &["segmentation_id"],
        "local" => &["segmentation_id", "physical_network"],
        _ => &["physical_network"],
    };
    match foreign.iter().find(|name| draft.is_given(name)) {
        Some(name) => Err(Error::invalid(format!("{name:?} does not go with the type {kind}"))),
        None if kind == "vlan" && draft.get("segmentation_id").as_u64() > Some(4094) => {
            Err(Error::invalid("a VLAN's \"segmentation_id\" is at most 4094"))
        }
        None => Ok(()),
    }
}

/// A physical network has one flat network, and one for each VLAN.
pub fn claim(draft: &Draft) -> Option<Claim> {
    let [kind, wire, number] = ["network_type", "physical_network", "segmentation_id"]
        .map(|name| draft.known::<String>(name).ok().flatten());
    let (kind, wire, number) = (kind?, wire.unwrap_or_default(), number.unwrap_or_default());
    let key = format!("neutron:wire:{kind}:{wire}:{number}");
    (kind == "flat" || !number.is_empty()).then(|| Claim::new(key, "").whole().fixed())
}

/// The segments of the resource's network, the unnamed ones first.
pub fn segments() -> Result<Value> {
    if !rest::needs::has(&SEGMENT, "segment")? {
        return Ok(Value::Null);
    }
    let mut segments = SEGMENT.list(&[("network_id", NETWORK.physical()?.id())])?;
    segments.sort_by_key(|segment| !segment["name"].is_null());
    Ok(segments.into())
}
