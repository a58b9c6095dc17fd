//! `OS::Keystone::Region`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use keystone::REGION;

/// A region of the catalog.
#[derive(Properties)]
struct Region {
    /// Its id. Default: one made from the stack's name and the resource's.
    #[property(generated)]
    id: Option<String>,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    description: Option<String>,
    /// Whether it is marked as in use. Keystone only keeps the mark.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// The id of the region that it is part of.
    #[property(update_allowed, refers = REGION, field = "parent_region_id")]
    parent_region: Option<String>,
}

#[derive(Attributes)]
struct RegionAttributes {
    /// All that Keystone says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Region {
    const NAME: &str = "OS::Keystone::Region";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = REGION;
    const NAMED_BY: &str = "id";
    const CAPABILITIES: &[Capability] = &[REGION.allow_list()];
    type Attributes = RegionAttributes;

    fn delete(&self) -> Result<()> {
        let is_empty = |region| keystone::require_none(&REGION, "parent_region_id", region);
        REGION.owned().iter().try_for_each(is_empty)?;
        rest::delete::<Self>()
    }
}
