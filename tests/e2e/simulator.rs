//! `cresset sim`

use serde_json::{Value, json};

use crate::harness::{Http, Process, Site};

/// A running `cresset sim serve`, and a client of its port.
fn serve(site: &Site, options: &str) -> (Process, Http) {
    let mut process = site.start(format!("sim serve --listen 127.0.0.1:0 {options}"));
    process.until("it printed its address", |process| {
        process.printed().split_once("listening on").is_some_and(|(_, rest)| rest.contains('\n'))
    });
    let printed = process.printed();
    let url = printed.split_once("listening on").unwrap().1.split_whitespace().next().unwrap();
    (process, Http::new(url, None))
}

fn image_names(inventory: &Value) -> Vec<&str> {
    inventory["images"]
        .as_array()
        .unwrap()
        .iter()
        .map(|image| image["name"].as_str().unwrap())
        .collect()
}

#[test]
fn commands_and_a_server_share_one_cloud_that_outlives_a_kill() {
    let site = Site::without_credentials();
    let (server, http) = serve(&site, "");
    site.run("sim add image debian").ok();
    assert_eq!(image_names(&http.get("/_sim/inventory").ok()), ["cirros", "fedora", "debian"]);

    http.post("/_sim/objects", &json!({"kind": "image", "name": "ubuntu"})).ok();
    server.kill();
    let inventory = site.run("sim inventory -f json").json();
    assert_eq!(image_names(&inventory), ["cirros", "fedora", "debian", "ubuntu"]);
}

#[test]
fn a_cloud_in_memory_leaves_the_home_alone() {
    let site = Site::without_credentials();
    let (_server, http) = serve(&site, "--in-memory");
    http.post("/_sim/objects", &json!({"kind": "image", "name": "ubuntu"})).ok();
    assert_eq!(image_names(&site.run("sim inventory -f json").json()), ["cirros", "fedora"]);
}

#[test]
fn a_fault_from_the_command_line_reaches_a_running_server() {
    let site = Site::without_credentials();
    let (_server, http) = serve(&site, "");
    site.run("sim fault add status --status 429 --retry-after 3 --path ^/compute --always").ok();
    assert_eq!(http.get("/compute").header("retry-after"), "3");
    http.get("/network").ok();
    assert_eq!(site.run("sim fault list -f json").json()[0]["effect"]["status"], 429);

    site.run("sim fault clear").ok();
    http.get("/compute").ok();
}

#[test]
fn settings_are_kept_between_commands() {
    let site = Site::without_credentials();
    site.run("sim configure --build-ms 9000").ok();
    let settings = site.run("sim configure --page-size 2 -f json").json();
    assert_eq!((&settings["build_ms"], &settings["page_size"]), (&json!(9000), &json!(2)));
}

#[test]
fn bad_requests_are_explained() {
    let site = Site::without_credentials();
    site.run("sim serve --listen 0.0.0.0:0").fails("loopback only");
    site.run("sim fault add hang --path (").fails("bad path pattern");
    site.run("sim add keypair a/b").fails("unsafe characters");
    site.run("sim add planet earth").exits(2);
}
