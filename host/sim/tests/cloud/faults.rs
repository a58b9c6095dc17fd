use std::time::Duration;

use cresset_sim::{Effect, Fault};
use reqwest::blocking::RequestBuilder;
use serde_json::{Value, json};

use crate::client::{Cloud, NETWORKS, SERVERS, VOLUMES};

fn create_network(cloud: &Cloud) -> RequestBuilder {
    cloud.request("POST", NETWORKS).json(&json!({"network": {}}))
}

#[test]
fn each_effect_spoils_the_answer_and_lands_or_not() {
    let effects = [
        (Effect::Status { status: 503, retry_after: None }, 0),
        (Effect::StatusAfter { status: 504 }, 1),
        (Effect::LostReply, 1),
        (Effect::Dropped, 0),
        (Effect::CutOff, 1),
        (Effect::Malformed, 1),
        (Effect::Late { delay_ms: 3_600_000 }, 0),
    ];
    let cloud = Cloud::new();
    for (effect, made) in effects {
        let before = cloud.count("networks");
        cloud.sim.inject(Fault::new(effect.clone())).unwrap();
        let answer = create_network(&cloud)
            .send()
            .and_then(|response| response.error_for_status()?.json::<Value>());
        assert!(answer.is_err(), "{effect:?}");
        assert_eq!(cloud.count("networks"), before + made, "{effect:?}");
    }
}

#[test]
fn a_request_lands_after_its_client_has_gone() {
    for effect in [Effect::Late { delay_ms: 20 }, Effect::HangAfter] {
        let cloud = Cloud::new();
        let before = cloud.count("networks");
        cloud.sim.inject(Fault::new(effect)).unwrap();
        assert!(create_network(&cloud).timeout(Duration::from_secs(1)).send().is_err());
        let landed = (0..6000).any(|_| {
            std::thread::sleep(Duration::from_millis(10));
            cloud.count("networks") > before
        });
        assert!(landed);
    }
}

#[test]
fn a_fault_counts_only_the_requests_that_it_matches() {
    let cloud = Cloud::new();
    let busy = Fault::new(Effect::Status { status: 429, retry_after: Some(7) });
    cloud
        .sim
        .inject(busy.method("put|post").path("/networks$").body("network").nth(2).times(2))
        .unwrap();
    let answers = [(); 4].map(|()| {
        cloud.get(NETWORKS);
        let response = create_network(&cloud).send().unwrap();
        (
            response.status().as_u16(),
            response.headers().get("retry-after").is_some_and(|seconds| seconds == "7"),
        )
    });
    assert_eq!(answers, [(201, false), (429, true), (429, true), (201, false)]);
    assert_eq!(cloud.sim.faults().unwrap(), []);
    let traffic = cloud.sim.traffic();
    assert_eq!((traffic.writes, traffic.by_service["network"]), (4, 8));
}

#[test]
fn an_injected_error_has_its_services_shape() {
    let cloud = Cloud::new();
    cloud
        .sim
        .inject(Fault::new(Effect::HugeError { status: 409, bytes: 100_000 }).always())
        .unwrap();
    let shapes = [
        (SERVERS, "/conflictingRequest/message"),
        (NETWORKS, "/NeutronError/message"),
        ("/image/v2/images", "/message"),
    ];
    for (path, pointer) in shapes {
        let (status, body) = cloud.send("GET", path, Value::Null);
        assert!(status == 409 && body.pointer(pointer).unwrap().as_str().unwrap().len() >= 100_000);
    }
}

#[test]
fn a_doomed_server_shows_the_fault_and_holds_nothing() {
    let cloud = Cloud::new();
    let volume = cloud.make(VOLUMES, json!({"size": 1}));
    let before = cloud.sim.inventory().unwrap();
    cloud
        .sim
        .inject(Fault::new(Effect::EndsInError { message: "No host.".into() }).method("POST"))
        .unwrap();
    let mapping = json!({"source_type": "volume", "destination_type": "volume", "uuid": volume});
    let server = cloud.boot(json!({"block_device_mapping_v2": [mapping]}));

    let shown = &cloud.get(&server)["server"];
    assert_eq!(
        (&shown["status"], &shown["fault"]["message"]),
        (&json!("ERROR"), &json!("No host."))
    );
    assert_eq!(cloud.status("DELETE", &server), 204);
    assert_eq!(cloud.sim.inventory().unwrap(), before);
}

#[test]
fn the_control_routes_do_what_the_methods_do() {
    let cloud = Cloud::new();
    cloud.ok("POST", "/_sim/objects", json!({"kind": "image", "name": "debian"}));
    assert_eq!(cloud.get("/_sim/inventory")["images"][2]["name"], "debian");
    cloud.ok("PATCH", "/_sim/settings", json!({"page_size": 3}));
    assert_eq!(cloud.sim.settings().unwrap().page_size, 3);

    cloud.ok("DELETE", "/_sim/requests", Value::Null);
    cloud.ok(
        "POST",
        "/_sim/faults",
        json!({"effect": {"kind": "status", "status": 502}, "path": "servers"}),
    );
    assert_eq!([cloud.status("GET", SERVERS), cloud.status("GET", SERVERS)], [502, 200]);
    assert_eq!(cloud.get("/_sim/requests")[0]["status"], 502);
    assert_eq!(cloud.get("/_sim/traffic")["total"], 2);

    for bad in [
        json!({"effect": {"kind": "hang"}, "path": "("}),
        json!({"effect": {"kind": "hang"}, "nth": 0}),
    ] {
        assert_eq!(cloud.send("POST", "/_sim/faults", bad).0, 400);
    }
    assert_eq!(cloud.send("PATCH", "/_sim/settings", json!({"speed": 1})).0, 400);
}
