//! Custom constraints, and what services say of themselves.

use cresset_cloud::Session;
use cresset_contract::{Fault, ObjectKind};
use serde_json::{Value, json};

use crate::mock::{Cloud, not_found, reply};

/// Checks a value against a kind that is declared as the built-in types declare it.
pub async fn check(session: &Session, name: &str, value: &Value) -> Result<(), Fault> {
    let (service, path, envelope, list_key, mut constraint) = match name {
        "nova.flavor" => ("compute", "/flavors", "flavor", "flavors", json!({})),
        "nova.keypair" => (
            "compute",
            "/os-keypairs",
            "keypair",
            "keypairs",
            json!({"by_id": true, "or_empty": true}),
        ),
        "glance.image" => ("image", "/images", "", "images", json!({})),
        "cinder.volume" => {
            ("block-storage", "/volumes", "volume", "volumes", json!({"by_id": true}))
        }
        "cinder.snapshot" => {
            ("block-storage", "/snapshots", "snapshot", "snapshots", json!({"by_id": true}))
        }
        "neutron.qos_policy" => {
            ("network", "/qos/policies", "policy", "policies", json!({"extension": "qos"}))
        }
        _ => ("network", "/networks", "network", "networks", json!({})),
    };
    constraint["name"] = name.into();
    let constraint = serde_json::from_value(constraint)
        .map_err(|error| Fault::new(Fault::INVALID, error.to_string()))?;
    let kind = ObjectKind {
        service: service.into(),
        path: path.into(),
        envelope: Some(envelope.to_owned()).filter(|key| !key.is_empty()),
        list_key: Some(list_key.into()),
        id_field: (name == "nova.keypair").then(|| "name".into()),
        name_filter: (service != "compute").then(|| "name".into()),
        ..ObjectKind::default()
    };
    session.check_constraint((&kind, &constraint), value).await
}

async fn cloud() -> Cloud {
    Cloud::start(|seen| {
        let body = match seen.path.as_str() {
            "/nova/v2.1/" => json!({ "version": { "min_version": "2.1", "version": "2.96" } }),
            "/cinder/v3/" => json!({ "versions": [{ "min_version": "3.0", "version": "3.71" }] }),
            "/neutron/v2.0/extensions" => json!({ "extensions": [{ "alias": "router" }] }),
            "/nova/v2.1/flavors" => json!({ "flavors": [{ "id": "1", "name": "tiny" }] }),
            "/nova/v2.1/os-keypairs/key" => json!({ "keypair": { "name": "key" } }),
            "/glance/v2/images" => json!({ "images": [{ "id": "2", "name": "cirros" }] }),
            "/cinder/v3/p1/volumes/v1" => json!({ "volume": { "id": "v1" } }),
            "/nova/v2.1/os-availability-zone" => {
                json!({ "availabilityZoneInfo": [{ "zoneName": "nova" }] })
            }
            "/neutron/v2.0/networks" => return reply(403, json!({})),
            _ => return not_found(),
        };
        reply(200, body)
    })
    .await
}

#[tokio::test]
async fn a_bad_value_is_told_apart_from_one_that_cannot_be_checked() {
    let cloud = cloud().await;
    let session = cloud.session().await;
    for (name, value, code) in [
        ("nova.flavor", json!("tiny"), None),
        ("nova.flavor", json!("huge"), Some(Fault::NOT_FOUND)),
        ("nova.flavor", json!(["tiny"]), Some(Fault::INVALID)),
        ("nova.keypair", json!("key"), None),
        ("nova.keypair", json!(""), None),
        ("nova.keypair", json!("lost"), Some(Fault::NOT_FOUND)),
        ("glance.image", json!("cirros"), None),
        ("cinder.volume", json!("v1"), None),
        ("cinder.snapshot", json!("v1"), Some(Fault::NOT_FOUND)),
        ("neutron.qos_policy", json!("fast"), Some(Fault::NOT_FOUND)),
        ("neutron.network", json!("private"), Some(Fault::FAILED)),
    ] {
        let fault = check(&session, name, &value).await.err();
        assert_eq!(fault.as_ref().map(|fault| fault.code.as_str()), code, "{name} {value}");
    }
    let fault = check(&session, "neutron.qos_policy", &json!("fast")).await.unwrap_err();
    assert!(fault.message.contains("lacks the \"qos\" extension"));
}

#[tokio::test]
async fn services_describe_themselves_once() {
    let cloud = cloud().await;
    let session = cloud.session().await;
    for _ in 0..2 {
        assert_eq!(session.service("compute").await.unwrap()["max_version"], "2.96");
        assert_eq!(session.service("block-storage").await.unwrap()["max_version"], "3.71");
        assert_eq!(session.service("network").await.unwrap()["extensions"], json!(["router"]));
        assert_eq!(session.service("dns").await, Ok(Value::Null));
    }
    assert_eq!(cloud.seen().len(), 3);
    assert_eq!(session.availability_zones().await.unwrap(), ["nova"]);
}
