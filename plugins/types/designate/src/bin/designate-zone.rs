//! `OS::Designate::Zone`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use designate_types::ZONE;

/// A DNS zone.
#[derive(Properties)]
struct Zone {
    /// Its name, with a dot at the end.
    #[property(length(max = 255))]
    name: String,
    /// Whether its records are kept here, or copied from other servers.
    #[property(rename = "type", default = "PRIMARY", one_of = ["PRIMARY", "SECONDARY"])]
    kind: String,
    /// The address of the person in charge. A primary zone needs it.
    #[property(update_allowed)]
    email: Option<String>,
    /// How long resolvers may keep its records, in seconds.
    #[property(range(min = 1, max = 2147483647), update_allowed, unset = 3600)]
    ttl: Option<u32>,
    /// What it is for.
    #[property(length(max = 160), update_allowed, unset = "")]
    description: Option<String>,
    /// The servers that a secondary zone is copied from.
    #[property(type = "list", field = "masters", update_allowed)]
    primaries: Vec<String>,
    /// An older name for `primaries`.
    #[property(type = "list", update_allowed, deprecated = "Use primaries.", local)]
    masters: Vec<String>,
    /// What Designate's scheduler chooses the pool of name servers by.
    attributes: Object,
}

#[derive(Attributes)]
struct ZoneAttributes {
    /// Its serial number.
    #[attribute(live)]
    serial: String,
    /// All that Designate says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Zone {
    const NAME: &str = "OS::Designate::Zone";
    const KIND: Kind = ZONE;
    const HOLDS_DATA: bool = true;
    type Attributes = ZoneAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.rename("masters", "primaries")?;
        match draft.get("type").as_str() {
            Some("PRIMARY") => draft.at_least_one(&["email"]),
            Some(_) => draft.at_least_one(&["primaries"]),
            None => Ok(()),
        }
    }

    /// Designate deletes no zone that has another below it.
    fn order(draft: &Draft) -> Result<Ordering> {
        let (mut ordering, name) = (Ordering::new(), draft.get("name").text("").to_lowercase());
        ordering.provide(format!("designate:zone:{name}"));
        for (dot, _) in name.trim_end_matches('.').match_indices('.') {
            ordering.follow(format!("designate:zone:{}", &name[dot + 1..]));
        }
        Ok(ordering)
    }
}
