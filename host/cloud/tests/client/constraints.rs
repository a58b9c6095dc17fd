//! Custom constraints, and what services say of themselves.

use cresset_contract::Fault;
use serde_json::{Value, json};

use crate::mock::{Cloud, not_found, reply};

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
        ("trove.flavor", json!("tiny"), Some(Fault::UNAVAILABLE)),
    ] {
        let fault = session.check_constraint(name, &value).await.err();
        assert_eq!(fault.as_ref().map(|fault| fault.code.as_str()), code, "{name} {value}");
    }
    let fault = session.check_constraint("neutron.qos_policy", &json!("fast")).await.unwrap_err();
    assert!(fault.message.contains("lacks Neutron's \"qos\" extension"));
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
