//! Zones and records in PowerDNS. The endpoint's URL ends in `/api/v1/servers/localhost`.

use cresset_sdk::prelude::*;

/// `account` is a column of 40 characters.
const ZONE: Kind = Kind::new("zone", "powerdns", "/zones")
    .marker(Marker::ShortText("account"))
    .unique(&["name"])
    .ignores_case()
    .deleted_at_once();

/// PowerDNS has no path for a record set. It shows them in their zone, and takes patches of that.
const SET: Kind = ZONE
    .child("rrset", "/rrsets")
    .id_fields(&["name", "type"])
    .exclusive("CNAME")
    .made_by(MadeBy::PutAtId)
    .changed_by(Update::PutAll)
    .ignores_case()
    .deleted_at_once()
    .sent_as(&[(Verb::Read, READ), (Verb::Update, REPLACE), (Verb::Delete, DELETE)]);
const READ: Wire = Wire::new(Method::Get, "/zones/{0}").answer_at("/rrsets");
const REPLACE: Wire = Wire::new(Method::Patch, "/zones/{0}")
    .body(r#"{"rrsets": [{"name": "{1}", "type": "{2}", "changetype": "REPLACE"}]}"#)
    .fields_at("/rrsets/0");
const DELETE: Wire = Wire::new(Method::Patch, "/zones/{0}")
    .body(r#"{"rrsets": [{"name": "{1}", "type": "{2}", "changetype": "DELETE"}]}"#);

/// A DNS zone.
#[derive(Properties)]
struct Zone {
    /// Its name, with a dot at the end.
    name: String,
    /// How other name servers get it.
    #[property(default = "Native", one_of = ["Native", "Master"], update_allowed)]
    kind: String,
}

#[resource(bundled)]
impl Rest for Zone {
    const NAME: &str = "Example::PowerDNS::Zone";
    const KIND: Kind = ZONE;
    const HOLDS_DATA: bool = true;
}

/// The records of a zone that have one name and type.
#[derive(Properties)]
struct Record {
    /// The zone's name.
    #[property(refers = ZONE, parent)]
    zone: String,
    /// The whole name, with a dot at the end.
    name: String,
    /// The type of record.
    #[property(default = "A", one_of = ["A", "AAAA", "CNAME", "MX", "TXT"])]
    r#type: String,
    /// What each record says.
    #[property(required, each = "content", update_allowed)]
    records: Vec<String>,
    /// How many seconds resolvers may keep them.
    #[property(default = 300, update_allowed)]
    ttl: u32,
}

#[resource(bundled)]
impl Rest for Record {
    const NAME: &str = "Example::PowerDNS::Record";
    const KIND: Kind = SET;
}

cresset_sdk::bundle!(Zone, Record);
