//! Address scopes, subnet pools and segments, and who may use what.

use ipnet::IpNet;
use serde_json::{Value, json};

use super::{DESCRIPTION, NAME, NEUTRON, OWNER, core, released};
use crate::neutron::{Network, SecurityGroup, Subnet};
use crate::plain::row::Link;
use crate::plain::{Plain, Row};
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag, Int, List};
use crate::wire::schema::{
    CIDR, COUNT, MANY, TEXT, TEXT_OR_NULL, UUID, UUID_OR_NULL, WORD, optional, required,
};
use crate::wire::{Answer, Call, Caller, Fields, Refusal, Reply};

const LENGTHS: [&str; 3] = ["min_prefixlen", "default_prefixlen", "max_prefixlen"];

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        fields: &[NAME, OWNER, required("ip_version", Int(4, 6)).fixed(), optional("shared", Flag)],
        defaults: r#"{"name": "", "shared": false}"#,
        saving: |db, call, scope| {
            if scope.fields.is_set("shared") {
                return call.caller.require_admin("address_scope:shared");
            }
            match db.get::<Plain>(&scope.id).filter(|old| old.fields.is_set("shared")) {
                Some(_) => Err(Refusal::bad_request("Shared address scope can't be unshared")),
                None => Ok(()),
            }
        },
        deleting: released,
        ..Row::new(NEUTRON, ("address_scope", "address_scopes"), "Address scope", "/address-scopes")
    },
    Row {
        fields: &[
            required("name", TEXT),
            DESCRIPTION,
            OWNER,
            required("prefixes", List(&CIDR, MANY)),
            optional(LENGTHS[0], COUNT),
            optional(LENGTHS[1], COUNT),
            optional(LENGTHS[2], COUNT),
            optional("default_quota", COUNT),
            optional("address_scope_id", UUID_OR_NULL),
            optional("is_default", Flag),
            optional("shared", Flag).fixed(),
        ],
        defaults: r#"{"description": "", "is_default": false, "shared": false, "tags": []}"#,
        links: &[Link { field: "address_scope_id", to: "address_scopes", holds: false }],
        saving: complete_pool,
        deleting: |db, _, pool| {
            if db.all::<Subnet>().any(|it| it.pool.as_ref() == Some(&pool.id)) {
                return Err(Refusal::bad_request("Subnet pool has existing allocations."));
            }
            super::release(db, &pool.id)
        },
        showing: |_, pool, view| {
            LENGTHS.iter().for_each(|it| view[it] = pool.fields[it].to_string().into())
        },
        ..Row::new(NEUTRON, ("subnetpool", "subnetpools"), "Subnet pool", "/subnetpools")
    },
    Row {
        is_public: true,
        fields: &[
            optional("name", TEXT_OR_NULL),
            DESCRIPTION,
            required("network_id", UUID).fixed(),
            required("network_type", Choice(&["local", "flat", "vlan", "vxlan", "gre", "geneve"]))
                .fixed(),
            optional("physical_network", TEXT).fixed(),
            optional("segmentation_id", COUNT).fixed(),
        ],
        defaults: r#"{"description": ""}"#,
        unique: (
            &["network_type", "physical_network", "segmentation_id"],
            "The segment is in use.",
        ),
        creating: |db, call, it| core::<Network>(db, call, it, "network_id").map(drop),
        deleting: |db, _, segment| match db
            .all::<Subnet>()
            .any(|it| it.segment.as_ref() == Some(&segment.id))
        {
            true => Err(Refusal::conflict("The segment is still associated with a subnet.")),
            false => Ok(()),
        },
        ..Row::new(NEUTRON, ("segment", "segments"), "Segment", "/segments")
    },
    Row {
        fields: &[
            OWNER,
            required("object_type", TEXT).fixed(),
            required("object_id", UUID).fixed(),
            required("action", Choice(&["access_as_shared", "access_as_external"])).fixed(),
            required("target_tenant", crate::wire::schema::Shape::Either(&UUID, &Choice(&["*"]))),
        ],
        unique: (
            &["object_id", "action", "target_tenant"],
            "An RBAC policy already exists with those values.",
        ),
        creating: |db, call, it| match it.fields.text("object_type") {
            Some("network") => core::<Network>(db, call, it, "object_id").map(drop),
            Some("security_group") => core::<SecurityGroup>(db, call, it, "object_id").map(drop),
            other => {
                let kinds = [
                    ("qos_policy", "qos_policies"),
                    ("address_scope", "address_scopes"),
                    ("subnetpool", "subnetpools"),
                ];
                let kind = kinds.into_iter().find(|(name, _)| other == Some(name));
                let (_, kind) =
                    kind.ok_or_else(|| Refusal::bad_request("The object_type is not valid."))?;
                super::named(db, &call.caller, kind, &it.fields["object_id"]).map(drop)
            }
        },
        saving: |_, call, it| match it.fields["target_tenant"] == "*" {
            true => call.caller.require_admin("rbac_policy:target_tenant"),
            false => Ok(()),
        },
        ..Row::new(NEUTRON, ("rbac_policy", "rbac_policies"), "RBAC policy", "/rbac-policies")
    },
];

fn ranges(pool: &Value) -> Vec<IpNet> {
    IpNet::aggregate(&pool.read("prefixes").map_or(Vec::new(), |all: Vec<String>| {
        all.iter().filter_map(|it| it.parse().ok()).collect()
    }))
}

/// Joins the ranges that touch, and fills in the lengths.
fn complete_pool(db: &mut Db, call: &Call, pool: &mut Plain) -> Result<(), Refusal> {
    if pool.fields.is_set("shared") || pool.fields.is_set("is_default") {
        call.caller.require_admin("subnetpool:shared")?;
    }
    let (new, old) = (ranges(&pool.fields), db.get::<Plain>(&pool.id).map(|it| ranges(&it.fields)));
    if !old.iter().flatten().all(|old| new.iter().any(|new| new.contains(old))) {
        return Err(Refusal::bad_request(
            "Existing prefixes must be a subset of the new prefixes.",
        ));
    }
    let is_v4 = new.first().is_some_and(|it| it.addr().is_ipv4());
    let length = |at: usize, default| pool.fields[LENGTHS[at]].as_u64().unwrap_or(default);
    let least = length(0, if is_v4 { 8 } else { 64 });
    let lengths = [least, length(1, least), length(2, if is_v4 { 32 } else { 128 })];
    if !lengths.is_sorted() {
        return Err(Refusal::bad_request("Illegal prefix bounds."));
    }
    pool.fields.merge(LENGTHS.into_iter().zip(lengths).collect());
    let prefixes = Value::from_iter(new.iter().map(ToString::to_string));
    pool.fields.merge(json!({"prefixes": prefixes, "ip_version": if is_v4 { 4 } else { 6 }}));
    Ok(())
}

pub(super) fn tag(db: &mut Db, call: &Call, id: &str) -> Answer {
    Plain::visible(db, &call.caller, Row::named("subnetpools"), id)?;
    let body = call.checked(&const { [required("tags", List(&WORD, 50))] })?;
    db.edit::<Plain>(id, |pool| pool.fields["tags"] = body["tags"].clone());
    Ok(Reply::json(200, &body))
}

/// The range for a new subnet with this body, from the pool with this id.
pub(crate) fn cut_from_pool(
    db: &Db,
    caller: &Caller,
    id: &str,
    body: &Value,
) -> Result<IpNet, Refusal> {
    let pool = Plain::visible(db, caller, Row::named("subnetpools"), id)?;
    let taken = Vec::from_iter(
        db.all::<Subnet>().filter(|it| it.pool.as_deref() == Some(id)).map(|it| it.cidr),
    );
    let is_free = |range: &IpNet| !taken.iter().any(|it| it.contains(range) || range.contains(it));
    let all = ranges(&pool.fields);
    let found = match body.text("cidr").and_then(|cidr| cidr.parse::<IpNet>().ok()) {
        Some(wanted) => Some(wanted.trunc())
            .filter(|it| is_free(it) && all.iter().any(|range| range.contains(it))),
        None => {
            let length =
                body.read("prefixlen").or(pool.fields.read(LENGTHS[1])).unwrap_or_default();
            all.iter().flat_map(|range| range.subnets(length)).flatten().take(1 << 16).find(is_free)
        }
    };
    found.ok_or_else(|| {
        Refusal::conflict(
            "Failed to allocate subnet: Insufficient prefix space to allocate subnet size.",
        )
    })
}
