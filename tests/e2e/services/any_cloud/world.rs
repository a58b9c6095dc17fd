//! What lies around an application: its load, its certificate, and the name server that its users ask.

use std::net::{Ipv4Addr, UdpSocket};
use std::process::Command;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::{Http, Site, Stack, wait_until};

const LAB_NAME_SERVER: &str = "127.0.0.1:10053";

/// A PKCS12 bundle in base64. Only the real Octavia looks inside.
pub fn certificate(site: &Site) -> String {
    if !site.is_lab() {
        return "YSBjZXJ0aWZpY2F0ZSBhbmQgaXRzIGtleQ==".to_owned();
    }
    let script = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=www -keyout key -out cert && \
                  openssl pkcs12 -export -in cert -inkey key -passout pass: | base64 -w0";
    let made = Command::new("sh").args(["-c", script]).current_dir(site.path("")).output().unwrap();
    assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
    String::from_utf8(made.stdout).unwrap()
}

/// Whether a name in the zone with this id leads to an address.
pub fn resolves(site: &Site, zone: &str, name: &str, address: Ipv4Addr) -> bool {
    if !site.is_lab() {
        let sets = site.cloud().get("dns", &format!("/zones/{zone}/recordsets"));
        let mut sets = sets["recordsets"].as_array().unwrap().iter();
        return sets.any(|set| set["name"] == name && set["records"] == json!([address]));
    }
    // One question, for an A record. The answer ends with the address.
    let mut query = vec![0, 1, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0];
    for label in name.split('.') {
        query.push(u8::try_from(label.len()).unwrap());
        query.extend(label.bytes());
    }
    query.extend([0, 1, 0, 1]);
    let (socket, mut answer) = (UdpSocket::bind("127.0.0.1:0").unwrap(), [0; 512]);
    socket.set_read_timeout(Some(Duration::from_secs(5))).unwrap();
    socket.send_to(&query, LAB_NAME_SERVER).unwrap();
    let length = socket.recv(&mut answer).unwrap();
    answer[query.len()..length].windows(4).any(|bytes| bytes == address.octets())
}

/// Keeps a stack's servers busy until `meanwhile` ends, so that its alarm `busy` goes off.
pub fn under_load(site: &Site, stack: &Stack, meanwhile: impl FnOnce()) {
    let alarm = stack.physical_id("busy");
    if !site.is_lab() {
        let [call] = &site.sim().set_off(&alarm, "alarm").unwrap()[..] else {
            panic!("no one call")
        };
        Http::new(&call.url, call.token.as_deref()).post("", &call.body).ok();
        return meanwhile();
    }
    let (cloud, server) = (site.cloud(), stack.output("servers")[0].take());
    let metrics = json!({"cpu": {"archive_policy_name": "ceilometer-high-rate"}});
    let instance = json!({"id": server, "server_group": stack.show()["id"], "metrics": metrics});
    cloud.post("metric", "/v1/resource/instance", &instance);
    let path = format!("/v1/resource/instance/{}", server.as_str().unwrap());
    // A second of work in each second, from five minutes ago.
    let start = Timestamp::now() - SignedDuration::from_mins(5);
    let measure = |second: i64| json!({"timestamp": start + SignedDuration::from_secs(second), "value": second * 1_000_000_000});
    let measures = Value::from_iter((0..=7).map(|minute| measure(minute * 60)));
    cloud.post("metric", &format!("{path}/metric/cpu/measures"), &measures);
    meanwhile();
    cloud.send(reqwest::Method::DELETE, "metric", &path, &Value::Null).ok();
    let state = || cloud.get("alarming", &format!("/alarms/{alarm}"))["state"].take();
    wait_until("the alarm to calm down", || state() != "alarm");
}
