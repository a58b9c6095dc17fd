//! What shapes and counts traffic: QoS policies and metering labels, with their rules.

use serde_json::{Value, json};

use super::{DESCRIPTION, NAME, NEUTRON, OWNER, released};
use crate::neutron::{Network, Port};
use crate::plain::Row;
use crate::plain::row::Link;
use crate::wire::schema::Shape::{Choice, Flag, Int};
use crate::wire::schema::{CIDR, COUNT, Field, UUID, optional, required};
use crate::wire::{Fields, Refusal};

const POLICIES: &str = "qos_policies";
const DIRECTION: Field = optional("direction", Choice(&["ingress", "egress"]));

/// A kind of rule, of which a policy has one for each direction.
const fn rule(names: (&'static str, &'static str), path: &'static str) -> Row {
    Row {
        parent: POLICIES,
        is_public: true,
        defaults: r#"{"direction": "egress"}"#,
        unique: (&["direction"], "The rule conflicts with one that the policy has already."),
        ..Row::new(NEUTRON, names, "QoS rule", path)
    }
}

pub(in crate::plain) const ROWS: &[Row] = &[
    Row {
        kind: POLICIES,
        is_public: true,
        fields: &[NAME, DESCRIPTION, OWNER, optional("shared", Flag)],
        defaults: r#"{"name": "", "description": "", "shared": false}"#,
        deleting: |db, _, policy| {
            let id = Some(policy.id.clone());
            match db.all::<Network>().any(|it| it.qos_policy == id)
                || db.all::<Port>().any(|it| it.qos_policy == id)
            {
                true => Err(Refusal::conflict(format!(
                    "QoS Policy {} is used by a network or a port.",
                    policy.id
                ))),
                false => super::release(db, &policy.id),
            }
        },
        showing: |db, policy, view| {
            view.keep(|field| !field.ends_with("_rules"));
            let kinds = ROWS.iter().filter(|row| row.parent == POLICIES);
            let shown = kinds.flat_map(|row| policy.held(db, row.kind)).map(|rule| {
                let mut shown = rule.fields.clone();
                let kind = rule.row().singular.trim_end_matches("_rule");
                shown.merge(json!({"id": rule.id, "qos_policy_id": policy.id, "type": kind}));
                shown
            });
            view["rules"] = Value::from_iter(shown);
        },
        ..Row::new(NEUTRON, ("policy", "policies"), "QoS policy", "/qos/policies")
    },
    Row {
        fields: &[DIRECTION, required("max_kbps", COUNT), optional("max_burst_kbps", COUNT)],
        ..rule(("bandwidth_limit_rule", "bandwidth_limit_rules"), "/bandwidth_limit_rules")
    },
    Row {
        fields: &[DIRECTION, required("min_kbps", COUNT)],
        ..rule(("minimum_bandwidth_rule", "minimum_bandwidth_rules"), "/minimum_bandwidth_rules")
    },
    Row {
        fields: &[
            optional("direction", Choice(&["ingress", "egress", "any"])),
            required("min_kpps", COUNT),
        ],
        ..rule(
            ("minimum_packet_rate_rule", "minimum_packet_rate_rules"),
            "/minimum_packet_rate_rules",
        )
    },
    Row {
        fields: &[required("dscp_mark", Int(0, 56))],
        defaults: "{}",
        ..rule(("dscp_marking_rule", "dscp_marking_rules"), "/dscp_marking_rules")
    },
    Row {
        is_public: true,
        updated_by: "",
        fields: &[NAME, DESCRIPTION, optional("shared", Flag)],
        defaults: r#"{"name": "", "description": "", "shared": false}"#,
        deleting: released,
        ..Row::new(
            NEUTRON,
            ("metering_label", "metering_labels"),
            "Metering label",
            "/metering/metering-labels",
        )
    },
    Row {
        is_public: true,
        updated_by: "",
        fields: &[
            required("metering_label_id", UUID),
            DIRECTION,
            optional("excluded", Flag),
            required("remote_ip_prefix", CIDR),
        ],
        defaults: r#"{"excluded": false}"#,
        links: &[Link { field: "metering_label_id", to: "metering_labels", holds: false }],
        unique: (
            &["metering_label_id", "direction", "excluded", "remote_ip_prefix"],
            "The rule overlaps another.",
        ),
        ..Row::new(
            NEUTRON,
            ("metering_label_rule", "metering_label_rules"),
            "Metering label rule",
            "/metering/metering-label-rules",
        )
    },
];
