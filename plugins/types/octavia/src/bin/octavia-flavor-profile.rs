//! `OS::Octavia::FlavorProfile`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use octavia_types::{FLAVOR, FLAVOR_PROFILE};

/// What a flavor means to one of Octavia's providers. For administrators only.
///
/// Octavia does not change one that is in use, so then a change replaces it.
#[derive(Properties)]
struct Profile {
    /// The provider's settings, as JSON text.
    #[property(custom = "json_string", update_allowed)]
    flavor_data: String,
    /// The provider. Octavia needs it.
    #[property(update_allowed)]
    provider_name: Option<String>,
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
}

#[derive(Attributes)]
struct ProfileAttributes {
    /// All that Octavia says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Profile {
    const NAME: &str = "OS::Octavia::FlavorProfile";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = FLAVOR_PROFILE;
    const CAPABILITIES: &[Capability] = &[FLAVOR.allow_list()];
    type Attributes = ProfileAttributes;

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        octavia_types::plan_profile(self, plan, (&FLAVOR, "flavor_profile_id"))
    }
}
