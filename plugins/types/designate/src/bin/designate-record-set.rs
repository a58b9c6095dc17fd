//! `OS::Designate::RecordSet`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use designate_types::{RECORD_SET, ZONE};

/// The records of a DNS zone that have one name and type.
#[derive(Properties)]
struct RecordSet {
    /// The name or id of the zone.
    #[property(refers = ZONE, parent)]
    zone: String,
    /// Its name: within the zone, or whole with a dot at the end. Default: a generated one.
    #[property(length(max = 255))]
    name: Option<String>,
    /// The type of its records.
    #[property(rename = "type", one_of = [
        "A", "AAAA", "CNAME", "MX", "SRV", "TXT", "SPF", "NS", "PTR", "SSHFP", "SOA", "CAA", "CERT",
        "NAPTR",
    ])]
    kind: String,
    /// What each record says.
    #[property(type = "list", required, update_allowed)]
    records: Vec<String>,
    /// How long resolvers may keep them, in seconds. Default: as the zone says.
    #[property(range(min = 1, max = 2147483647), update_allowed, unset = null)]
    ttl: Option<u32>,
    /// What it is for.
    #[property(length(max = 160), update_allowed, unset = "")]
    description: Option<String>,
}

#[derive(Attributes)]
struct RecordSetAttributes {
    /// All that Designate says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for RecordSet {
    const NAME: &str = "OS::Designate::RecordSet";
    const KIND: Kind = RECORD_SET;
    type Attributes = RecordSetAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let name =
            self.name.clone().filter(|it| !it.is_empty()).unwrap_or_else(context::physical_name);
        fields.set("name", whole(&name, &ZONE.at(&ZONE.find(&self.zone)?).read()?["name"]));
        Ok(())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let (mut draft, name) = (draft.clone(), draft.get("name").text(""));
        if let Some(zone) =
            rest::references::at(&ZONE, &draft, "zone")?.filter(|_| !name.is_empty())
        {
            draft.set("name", whole(name, &ZONE.at(&zone).read()?["name"]).into());
        }
        rest::claims::<Self>(&draft, held)
    }

    fn planning(&self, changes: &mut Changes) -> Result<()> {
        if changes.has("name") {
            let body = rest::object::show(&RECORD_SET)?;
            let is_same = |name: &str| name.eq_ignore_ascii_case(body.text("name"));
            changes.strike_if("name", |new| is_same(&whole(new.text(""), &body["zone_name"])));
        }
        Ok(())
    }
}

fn whole(name: &str, zone: &Value) -> String {
    if name.ends_with('.') { name.to_owned() } else { format!("{name}.{}", zone.text("")) }
}
