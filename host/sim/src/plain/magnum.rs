//! Magnum's templates and clusters. A cluster has addresses, and no servers.

use serde_json::{Value, json};

use super::row::{Link, Listing, Manner};
use super::{Plain, Row};
use crate::dispatch::Service;
use crate::state::Db;
use crate::wire::schema::Shape::{Choice, Flag};
use crate::wire::schema::{COUNT, Field, METADATA, POSITIVE, TEXT, WORD, optional, required};
use crate::wire::{Answer, Call, Fields, Refusal, Reply};

const MAGNUM: &Manner = &Manner { listing: Listing::Offset, ..Manner::of(Service::Clusters) };
const CLUSTERS: &Manner = &Manner {
    status: "status",
    ready: "CREATE_COMPLETE",
    pending: Some(["CREATE_IN_PROGRESS", "UPDATE_IN_PROGRESS", "DELETE_IN_PROGRESS"]),
    failed: ["CREATE_FAILED", "UPDATE_FAILED", "DELETE_FAILED"],
    answers: [202, 202, 204],
    ..*MAGNUM
};
const NAME: Field = optional("name", WORD);

pub(super) const ROWS: &[Row] = &[
    Row {
        kind: "cluster_templates",
        id_field: "uuid",
        by_name: true,
        updated_by: "PATCH",
        is_open: true,
        fields: &[
            NAME,
            required("coe", Choice(&["kubernetes"])),
            required("image_id", WORD),
            optional("docker_volume_size", POSITIVE),
            optional("labels", METADATA),
            optional("public", Flag),
        ],
        defaults: r#"{"public": false, "labels": {}, "network_driver": "flannel"}"#,
        saving: |_, call, it| {
            if it.fields["docker_storage_driver"] == "devicemapper"
                && it.fields["docker_volume_size"].as_u64() < Some(3)
            {
                return Err(Refusal::bad_request(
                    "The docker volume size is not valid, expecting minimum value 3GB.",
                ));
            }
            if call.method == "PATCH" {
                check_flavors(it)?;
            }
            if it.fields.is_set("public") {
                call.caller.require_admin("clustertemplate:publish")
            } else {
                Ok(())
            }
        },
        deleting: |db, _, it| match db
            .find::<Plain>("kind", "clusters")
            .iter()
            .any(|one| one.fields["cluster_template_id"] == it.id)
        {
            true => {
                Err(Refusal::bad_request("The template is referenced by one or multiple clusters."))
            }
            false => Ok(()),
        },
        ..Row::new(
            MAGNUM,
            ("clustertemplate", "clustertemplates"),
            "ClusterTemplate",
            "/clustertemplates",
        )
    },
    Row {
        id_field: "uuid",
        by_name: true,
        updated_by: "PATCH",
        fields: &[
            NAME.fixed(),
            required("cluster_template_id", WORD).fixed(),
            optional("keypair", WORD).fixed(),
            optional("node_count", COUNT),
            optional("master_count", POSITIVE).fixed(),
            optional("create_timeout", COUNT).fixed(),
            optional("discovery_url", TEXT).fixed(),
        ],
        defaults: r#"{"node_count": 1, "master_count": 1, "create_timeout": 60, "coe_version": "v1.30.0",
            "api_address": "https://192.0.2.10:6443"}"#,
        links: &[Link { field: "cluster_template_id", to: "cluster_templates", holds: false }],
        creating: |db, _, it| {
            let template = db.get::<Plain>(&it.fields.string("cluster_template_id"));
            template.map_or(Ok(()), |template| check_flavors(&template))
        },
        showing: |_, it, view| {
            let addresses = |range: &str, count: &str| {
                let count = it.fields[count].as_u64().unwrap_or(0).min(240);
                Value::from_iter((0..count).map(|number| format!("{range}.{}", 10 + number)))
            };
            view["node_addresses"] = addresses("198.51.100", "node_count");
            view["master_addresses"] = addresses("192.0.2", "master_count");
            if view["status"] == CLUSTERS.ready && view.given("updated_at").is_some() {
                view["status"] = "UPDATE_COMPLETE".into();
            }
        },
        ..Row::new(CLUSTERS, ("cluster", "clusters"), "Cluster", "/clusters")
    },
];

/// Magnum looks at the flavors' disks, unless the nodes boot from volumes.
fn check_flavors(template: &Plain) -> Result<(), Refusal> {
    let has = |name| template.fields.given(name).is_some();
    let boots_volumes = template.fields["labels"].given("boot_volume_size").is_some();
    match boots_volumes || (has("flavor_id") && has("master_flavor_id")) {
        true => Ok(()),
        false => Err(Refusal::bad_request("Unable to find flavor None.")),
    }
}

pub(crate) fn route(db: &mut Db, call: &Call, path: &[&str]) -> Answer {
    if call.method == "PATCH"
        && call.json()?.as_array().into_iter().flatten().any(|it| it["op"] == "add")
    {
        return Err(Refusal::bad_request(
            "The attribute has existed, please use 'replace' operation instead.",
        ));
    }
    let reply = super::route(db, call, Service::Clusters, path)?;
    // Of a cluster that it is about to change, it gives only the id.
    Ok(if reply.status == 202 {
        Reply::json(202, &json!({"uuid": reply.parsed()["uuid"]}))
    } else {
        reply
    })
}
