//! The domains, groups, roles and catalog entries that an administrator adds to Keystone.

use serde_json::Value;

use super::row::Manner;
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag};
use crate::wire::schema::{Field, LONG_TEXT, WORD, optional, required};
use crate::wire::{Fields, Refusal};

const KEYSTONE: &Manner = &Manner { wraps: true, ..Manner::of(Service::Identity) };

const NAME: Field = required("name", WORD);
const DESCRIPTION: Field = optional("description", LONG_TEXT);
const ENABLED: Field = optional("enabled", Flag);
const DOMAIN: Field = optional("domain_id", WORD).fixed();
const TAKEN: &str = "Conflict occurred attempting to store it: duplicate entry found.";

const fn row(
    names: (&'static str, &'static str),
    path: &'static str,
    fields: &'static [Field],
) -> Row {
    Row {
        is_public: true,
        is_open: true,
        updated_by: "PATCH",
        fields,
        defaults: r#"{"description": "", "enabled": true}"#,
        gone: |db, it| db.remove_all::<crate::keystone::Link>("end", &it.id),
        ..Row::new(KEYSTONE, names, names.0, path)
    }
}

pub(super) const ROWS: &[Row] = &[
    Row {
        unique: (&["name"], TAKEN),
        deleting: |_, _, it| match it.fields.is_set("enabled") {
            true => Err(Refusal::forbidden(
                "Cannot delete a domain that is enabled, please disable it first.",
            )),
            false => Ok(()),
        },
        ..row(("domain", "domains"), "/domains", &[NAME, DESCRIPTION, ENABLED])
    },
    Row {
        unique: (&["domain_id", "name"], TAKEN),
        defaults: r#"{"description": "", "domain_id": "default"}"#,
        ..row(("group", "groups"), "/groups", &[NAME, DESCRIPTION, DOMAIN])
    },
    Row {
        unique: (&["domain_id", "name"], TAKEN),
        defaults: "{}",
        ..row(("role", "roles"), "/roles", &[NAME, DESCRIPTION, DOMAIN])
    },
    Row {
        creating: |db, _, it| {
            it.id = it.fields.text("id").map_or(it.id.clone(), str::to_owned);
            db.get::<Plain>(&it.id).map_or(Ok(()), |_| Err(Refusal::conflict(TAKEN)))
        },
        deleting: |db, _, it| match added(db, "endpoints")
            .iter()
            .any(|one| one["region_id"] == it.id)
        {
            true => Err(Refusal::forbidden(
                "Unable to delete the region, as it has associated endpoints.",
            )),
            false => Ok(()),
        },
        ..row(
            ("region", "regions"),
            "/regions",
            &[
                optional("id", WORD).fixed(),
                DESCRIPTION,
                ENABLED,
                optional("parent_region_id", WORD),
            ],
        )
    },
    Row {
        gone: |db, service| {
            for endpoint in
                added(db, "endpoints").iter().filter(|it| it["service_id"] == service.id)
            {
                db.remove::<Plain>(&endpoint.string("id"));
            }
        },
        ..row(
            ("service", "services"),
            "/services",
            &[required("type", WORD), optional("name", WORD), ENABLED],
        )
    },
    row(
        ("endpoint", "endpoints"),
        "/endpoints",
        &[
            required("service_id", WORD),
            required("interface", Choice(&["public", "internal", "admin"])),
            required("url", LONG_TEXT),
            optional("region_id", WORD),
            ENABLED,
        ],
    ),
];

/// The views of one kind's objects.
pub(crate) fn added(db: &Db, kind: &str) -> Vec<Value> {
    db.find::<Plain>("kind", kind).iter().map(|it| it.view(db)).collect()
}
