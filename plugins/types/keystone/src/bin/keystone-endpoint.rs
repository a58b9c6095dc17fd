//! `OS::Keystone::Endpoint`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::{CATALOG_SERVICE, ENDPOINT, REGION};

/// An address of a service in the catalog.
#[derive(Properties)]
struct Endpoint {
    /// The name or id of the service.
    #[property(update_allowed, refers = CATALOG_SERVICE, field = "service_id")]
    service: String,
    /// Whom it is for.
    #[property(one_of = ["public", "internal", "admin"], update_allowed)]
    interface: String,
    /// The address.
    #[property(update_allowed)]
    url: String,
    /// The id of its region.
    #[property(update_allowed, refers = REGION, field = "region_id")]
    region: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// Whether the catalog shows it.
    #[property(default = true, update_allowed)]
    enabled: bool,
}

#[derive(Attributes)]
struct EndpointAttributes {
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Endpoint {
    const NAME: &str = "OS::Keystone::Endpoint";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = ENDPOINT;
    type Attributes = EndpointAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("description", "");
        Ok(())
    }
}
