//! Designate v2.

use serde_json::json;

use super::life::Step;
use super::row::Manner;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, List, Matching, Text};
use crate::wire::schema::{
    Field, LONG_TEXT, MANY, METADATA, POSITIVE, Shape, TEXT, optional, required,
};
use crate::wire::{Call, Fields, Refusal};

const DESIGNATE: &Manner = &Manner {
    status: "status",
    pending: Some(["PENDING"; 3]),
    answers: [202; 3],
    ..Manner::of(Service::Dns)
};

const DOMAIN: Shape =
    Matching(|name| name.len() <= 255 && name.ends_with('.'), "a domain name that ends in a dot");
const DESCRIPTION: Field = optional("description", Text(0, 160));
const TTL: Field = optional("ttl", POSITIVE);
const NAME_SERVER: &str = "ns1.example.net.";

pub(super) const ROWS: &[Row] = &[
    Row {
        updated_by: "PATCH",
        fields: &[
            required("name", DOMAIN).fixed(),
            optional("type", Choice(&["PRIMARY", "SECONDARY"])).fixed(),
            optional("email", Matching(|text| text.contains('@'), "an email address")),
            optional("masters", List(&TEXT, MANY)),
            optional("attributes", METADATA).fixed(),
            DESCRIPTION,
            TTL,
        ],
        defaults: r#"{"type": "PRIMARY", "ttl": 3600, "masters": [], "attributes": {}, "serial": 0}"#,
        unique: (&["name"], "Duplicate Zone"),
        creating: add_own_records,
        saving: |db, _, zone| {
            require_alive(zone)?;
            zone.fields["serial"] = db.now.seconds().into();
            let needed = if zone.fields["type"] == "PRIMARY" { "email" } else { "masters" };
            let is_missing = zone.fields[needed].is_null() || zone.fields[needed] == json!([]);
            if is_missing {
                Err(Refusal::bad_request(format!("'{needed}' is a required property")))
            } else {
                Ok(())
            }
        },
        ..Row::new(DESIGNATE, ("zone", "zones"), "Zone", "/zones")
    },
    Row {
        parent: "zones",
        fields: &[
            required("name", DOMAIN).fixed(),
            required(
                "type",
                Choice(&[
                    "A", "AAAA", "CAA", "CERT", "CNAME", "MX", "NAPTR", "NS", "PTR", "SPF", "SRV",
                    "SSHFP", "TXT",
                ]),
            )
            .fixed(),
            required("records", List(&LONG_TEXT, MANY)),
            DESCRIPTION,
            TTL,
        ],
        unique: (&["name", "type"], "Duplicate RecordSet"),
        saving: check_place,
        deleting: check_place,
        showing: |db, set, view| {
            let zone = db.get::<Plain>(&set.holder).map(|zone| zone.fields["name"].clone());
            view.merge(json!({"zone_id": set.holder, "zone_name": zone}));
        },
        ..Row::new(DESIGNATE, ("recordset", "recordsets"), "RecordSet", "/recordsets")
    },
];

fn require_alive(object: &Plain) -> Result<(), Refusal> {
    match object.step {
        Some((Step::Delete, _)) => Err(Refusal::bad_request(format!(
            "Can not update a deleting {}",
            object.row().singular
        ))),
        _ => Ok(()),
    }
}

/// The two record sets that Designate keeps in every zone.
fn add_own_records(db: &mut Db, _: &Call, zone: &mut Plain) -> Result<(), Refusal> {
    let authority = format!("{NAME_SERVER} hostmaster.example.net. 1 3600 600 86400 3600");
    for (kind, record) in [("SOA", &*authority), ("NS", NAME_SERVER)] {
        let mut set = Plain::new(db, Row::named("recordsets"), &zone.project, &zone.id);
        set.fields.merge(json!({"name": zone.fields["name"], "type": kind, "records": [record]}));
        db.put(set);
    }
    Ok(())
}

fn check_place(db: &mut Db, call: &Call, set: &mut Plain) -> Result<(), Refusal> {
    let zone = Plain::visible(db, &call.caller, Row::named("zones"), &set.holder)?;
    require_alive(&zone)?;
    let name_of = |it: &Plain| it.fields.string("name").to_lowercase();
    let (name, apex) = (name_of(set), name_of(&zone));
    let is_alias = |it: &Plain| it.fields["type"] == "CNAME";
    let clashes = |other: &Plain| {
        other.id != set.id && name_of(other) == name && is_alias(other) != is_alias(set)
    };
    let fits = |record: &serde_json::Value| match (
        set.fields.text("type"),
        record.as_str().unwrap_or_default(),
    ) {
        (Some("A"), text) => text.parse::<std::net::Ipv4Addr>().is_ok(),
        (Some("AAAA"), text) => text.parse::<std::net::Ipv6Addr>().is_ok(),
        _ => true,
    };
    let problem = if !set.fields.items("records").iter().all(fits) {
        "Provided object is not valid: a record is not of the set's type"
    } else if name == apex && matches!(set.fields.text("type"), Some("SOA" | "NS")) {
        "Managed records may not be changed"
    } else if name != apex && !name.ends_with(&format!(".{apex}")) {
        "RecordSet is not contained within its parent zone"
    } else if zone.held(db, "recordsets").iter().any(|other| clashes(other)) {
        "CNAME recordsets may not share a name with any other records"
    } else {
        return Ok(());
    };
    Err(Refusal::bad_request(problem))
}
