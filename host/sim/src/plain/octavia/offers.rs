//! What Octavia's operator sets up: flavors and availability zones.

use serde_json::Value;

use super::parts::{DESCRIPTION, OCTAVIA};
use crate::plain::row::{Link, Manner};
use crate::plain::{Plain, Row};
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag, Matching};
use crate::wire::schema::{Field, Shape, TEXT, UUID, optional, required};
use crate::wire::{Call, Fields, Refusal};

const OFFER: &Manner = &Manner { status: "", ..*OCTAVIA };
const NAME: Field = required("name", TEXT);
const ENABLED: Field = optional("enabled", Flag);
const PROVIDER: Field = required("provider_name", Choice(&["amphora", "octavia"]));
const DATA: Shape = Matching(
    |text| serde_json::from_str(text).is_ok_and(|it: Value| it.is_object()),
    "a JSON object",
);

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        kind: "load_balancer_flavor_profiles",
        is_public: true,
        fields: &[NAME, PROVIDER, required("flavor_data", DATA)],
        saving: |db, call, it| {
            keep_if_used(db, call, it, ("load_balancer_flavors", "flavor_profile_id"))
        },
        deleting: |db, _, it| {
            require_unused(db, it, ("load_balancer_flavors", "flavor_profile_id"))
        },
        ..Row::new(
            OFFER,
            ("flavorprofile", "flavorprofiles"),
            "Flavor profile",
            "/lbaas/flavorprofiles",
        )
    },
    Row {
        kind: "load_balancer_flavors",
        is_public: true,
        fields: &[NAME, DESCRIPTION, ENABLED, required("flavor_profile_id", UUID).fixed()],
        defaults: r#"{"description": "", "enabled": true}"#,
        links: &[Link {
            field: "flavor_profile_id",
            to: "load_balancer_flavor_profiles",
            holds: false,
        }],
        unique: (&["name"], "A flavor of this name already exists."),
        deleting: |db, _, it| require_unused(db, it, ("loadbalancers", "flavor_id")),
        ..Row::new(OFFER, ("flavor", "flavors"), "Flavor", "/lbaas/flavors")
    },
    Row {
        kind: "load_balancer_zone_profiles",
        is_public: true,
        fields: &[NAME, PROVIDER, required("availability_zone_data", DATA)],
        saving: |db, call, it| keep_if_used(db, call, it, ZONES_BY_PROFILE),
        deleting: |db, _, it| require_unused(db, it, ZONES_BY_PROFILE),
        ..Row::new(
            OFFER,
            ("availability_zone_profile", "availability_zone_profiles"),
            "Availability Zone Profile",
            "/lbaas/availabilityzoneprofiles",
        )
    },
    Row {
        kind: "load_balancer_zones",
        id_field: "name",
        is_public: true,
        fields: &[NAME.fixed(), DESCRIPTION, ENABLED, required(ZONES_BY_PROFILE.1, UUID).fixed()],
        defaults: r#"{"description": "", "enabled": true}"#,
        links: &[Link {
            field: ZONES_BY_PROFILE.1,
            to: "load_balancer_zone_profiles",
            holds: false,
        }],
        creating: |db, _, zone| {
            zone.id = zone.fields.string("name");
            let taken = Refusal::conflict("A availability zone of this name already exists.");
            db.get::<Plain>(&zone.id).map_or(Ok(()), |_| Err(taken))
        },
        deleting: |db, _, it| require_unused(db, it, ("loadbalancers", "availability_zone")),
        ..Row::new(
            OFFER,
            ("availability_zone", "availability_zones"),
            "Availability Zone",
            "/lbaas/availabilityzones",
        )
    },
];

const ZONES_BY_PROFILE: (&str, &str) = ("load_balancer_zones", "availability_zone_profile_id");

/// The others are of a kind, and name the object in a field.
fn require_unused(db: &Db, object: &Plain, (kind, field): (&str, &str)) -> Result<(), Refusal> {
    if db.find::<Plain>("kind", kind).iter().any(|other| other.fields[field] == *object.id) {
        let (noun, id) = (object.row().noun, &object.id);
        return Err(Refusal::conflict(format!("{noun} {id} is in use and cannot be modified.")));
    }
    Ok(())
}

/// A profile that is in use can only be renamed.
fn keep_if_used(db: &Db, call: &Call, profile: &Plain, users: (&str, &str)) -> Result<(), Refusal> {
    let body = call.json()?;
    let mut fields = body[profile.row().singular].as_object().into_iter().flatten();
    if fields.any(|(name, _)| name != "name") { require_unused(db, profile, users) } else { Ok(()) }
}
