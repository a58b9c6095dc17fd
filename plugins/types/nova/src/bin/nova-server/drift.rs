//! What has been changed on a server by hand.

use cresset_sdk::prelude::*;
use nova::catalog::{image_id, observed_flavor};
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
    let plugged = nics::observe(server, &wanted.nics(), &wanted.security_groups)?;
    drift.extend(wanted.drifted_networks(&plugged).map(|it| ("networks", it)));
    // A server that another stack made has whatever groups its owner gave it.
    if !wanted.flavor.is_empty() {
        drift.extend(plugged.security_groups.map(|it| ("security_groups", it.into())));
    }
    drift.extend(wanted.drifted_mappings(server));
    let add = |seen: Observation, (name, live): (&str, Value)| seen.property(name, live);
    Ok(drift.into_iter().fold(nova::observe(server), add))
}
