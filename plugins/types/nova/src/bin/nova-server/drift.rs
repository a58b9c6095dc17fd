//! What has been changed on a server by hand.

use cresset_sdk::prelude::*;
use neutron::PORT;
use nova::catalog::{flavor_name, image_id, observed_flavor};
use nova::{Server, given, nics};

use crate::image::BuiltFrom;
use crate::properties::NovaServer;

pub fn observe(wanted: &NovaServer, server: &Server) -> Result<Observation> {
    let body = server.body();
    let mut drift = vec![("flavor", observed_flavor(body, &wanted.flavor)?.into())];
    let name = body.text("name");
    if name != wanted.expected_name() {
        drift.push(("name", name.into()));
    }
    if let Some(image) = given(&wanted.image)
        && !BuiltFrom::load()?.runs(server, image)?
    {
        drift.push(("image", image_id(body).into()));
    }
    drift.extend(wanted.drifted_metadata(body.read("metadata")?).map(|it| ("metadata", it.into())));
    let tags = server.tags();
    if tags.iter().any(|it| !wanted.tags.contains(it))
        || wanted.tags.iter().any(|it| !tags.contains(it))
    {
        drift.push(("tags", tags.into()));
    }
    let described = Option::<Vec<String>>::from_value(&context::fact("described"))?;
    if let Some(ids) = described.filter(|_| wanted.networks.is_empty()) {
        drift.extend(description(server, &ids)?);
    } else {
        let plugged = nics::observe(server, &wanted.nics(), &wanted.security_groups)?;
        drift.extend(wanted.drifted_networks(&plugged).map(|it| ("networks", it)));
        // A server that another stack made has whatever groups its owner gave it.
        if !wanted.flavor.is_empty() {
            drift.extend(plugged.security_groups.map(|it| ("security_groups", it.into())));
        }
    }
    drift.extend(wanted.drifted_mappings(server));
    let add = |seen: Observation, (name, live): (&str, Value)| seen.property(name, live);
    Ok(drift.into_iter().fold(nova::observe(server), add))
}

/// What a first template says of a server's flavor, interfaces and root volume. `ids` are those of all
/// that the template holds.
fn description(server: &Server, ids: &[String]) -> Result<Vec<(&'static str, Value)>> {
    let entry = |port: &Value| match ids.iter().any(|id| id == port.text("id")) {
        true => json!({"port": port["id"]}),
        false => json!({"network": port["network_id"]}),
    };
    let mut networks = Vec::from_iter(PORT.list(&[("device_id", server.id())])?.iter().map(entry));
    networks.extend(networks.is_empty().then(|| json!({"allocate_network": "none"})));
    let mut all =
        vec![("flavor", flavor_name(server.body()).into()), ("networks", networks.into())];
    if let Some(root) = server.volume_ids().first().filter(|_| image_id(server.body()).is_empty()) {
        let goes = nova::volumes::going_with(server).contains(root);
        let disk = json!({"volume_id": root, "boot_index": 0, "delete_on_termination": goes});
        all.push(("block_device_mapping_v2", json!([disk])));
    }
    Ok(all)
}
