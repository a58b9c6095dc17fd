use cresset_sim::DEMO;
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::client::{Cloud, NETWORKS, SERVERS, TOKENS, VOLUMES, login};

/// The JSON pointers of a value and of everything in it.
fn pointers(value: &Value) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Object(fields) => fields.iter().map(|(name, child)| (name.clone(), child)).collect(),
        Value::Array(items) => {
            items.iter().enumerate().map(|(at, child)| (at.to_string(), child)).collect()
        }
        _ => Vec::new(),
    };
    let below = children.into_iter().flat_map(|(name, child)| {
        pointers(child).into_iter().map(move |rest| format!("/{name}{rest}"))
    });
    below.chain([String::new()]).collect()
}

fn good_requests(cloud: &Cloud) -> Vec<(String, Value)> {
    let (network, server) = (cloud.make(NETWORKS, json!({})), cloud.boot(json!({})));
    let pools = json!([{"start": "10.9.0.2", "end": "10.9.0.9"}]);
    let mapping = json!({"source_type": "blank", "destination_type": "volume", "volume_size": 1, "boot_index": -1});
    let subnet = json!({"network_id": network, "ip_version": 4, "cidr": "10.9.0.0/24", "allocation_pools": pools});
    let port = json!({"network_id": network, "fixed_ips": [{"ip_address": "10.9.0.3"}], "allowed_address_pairs": [{"ip_address": "::1"}]});
    vec![
        (TOKENS.into(), login(&DEMO)),
        (
            SERVERS.into(),
            json!({"server": cloud.server_fields(json!({"block_device_mapping_v2": [mapping]}))}),
        ),
        (
            format!("{server}/action"),
            json!({"createImage": {"name": "a", "metadata": {"block_device_mapping": "[1]"}}}),
        ),
        (
            format!("{server}/os-interface"),
            json!({"interfaceAttachment": {"net_id": network, "fixed_ips": [{"ip_address": "::1"}]}}),
        ),
        (VOLUMES.into(), json!({"volume": {"size": 1, "metadata": {"a": "b"}}})),
        ("/network/v2.0/subnets".into(), json!({"subnet": subnet})),
        ("/network/v2.0/ports".into(), json!({"port": port})),
        ("/image/v2/images".into(), json!({"name": "a", "tags": ["b"], "min_ram": 1})),
    ]
}

#[test]
fn no_body_makes_a_service_fail() {
    let odd = json!([
        null,
        true,
        -1,
        u64::MAX,
        0.5,
        "",
        "é\u{0}",
        "::/1",
        "255.255.255.255",
        "255.255.255.255/32",
        [],
        [[]],
        {}
    ]);
    let (cloud, mut random) = (Cloud::new(), StdRng::seed_from_u64(1));
    for (path, good) in good_requests(&cloud) {
        for _ in 0..80 {
            let mut body = good.clone();
            for _ in 0..random.random_range(1..=2) {
                let place = pointers(&body).choose(&mut random).unwrap().clone();
                *body.pointer_mut(&place).unwrap() =
                    odd.as_array().unwrap().choose(&mut random).unwrap().clone();
            }
            let answer = cloud.request("POST", &path).json(&body).send();
            assert!(
                answer.is_ok_and(|response| response.status().as_u16() < 500),
                "POST {path} {body}"
            );
        }
    }
}

#[test]
fn an_image_with_a_senseless_mapping_is_refused() {
    let cloud = Cloud::new();
    let metadata =
        json!({"block_device_mapping": r#"[1, {"volume_id": "none", "volume_size": "x"}]"#});
    cloud.ok(
        "POST",
        &format!("{}/action", cloud.boot(json!({}))),
        json!({"createImage": {"name": "odd", "metadata": metadata}}),
    );
    let fields = cloud.server_fields(json!({"imageRef": cloud.id_of("images", "odd")}));
    assert_eq!(cloud.send("POST", SERVERS, json!({"server": fields})).0, 400);
}
