use serde_json::{Value, json};

use crate::client::{Cloud, NETWORKS, SERVERS, VOLUMES};

/// The names on all pages.
fn names(cloud: &Cloud, path: &str, plural: &str) -> Vec<Value> {
    let (mut names, mut next) = (Vec::new(), Some(path.to_owned()));
    while let Some(page) = next.map(|url| cloud.get(&url)) {
        let items = page[plural].as_array().unwrap();
        assert!(items.len() <= 2);
        names.extend(items.iter().map(|item| item["name"].clone()));
        let glance = page["next"].as_str().map(|path| format!("/image{path}"));
        next = glance.or(page[format!("{plural}_links")][0]["href"].as_str().map(str::to_owned));
    }
    names
}

#[test]
fn next_links_lead_through_every_item_once() {
    let cloud = Cloud::new();
    cloud.sim.configure(|settings| settings.page_size = 2).unwrap();
    for name in ["b", "a", "e", "d", "c"] {
        cloud.boot(json!({"name": name}));
        cloud.make(VOLUMES, json!({"name": name, "size": 1}));
        cloud.make(NETWORKS, json!({"name": name, "description": "a b&c"}));
        cloud.ok("POST", "/image/v2/images", json!({"name": name}));
    }
    let newest_first = ["c", "d", "e", "a", "b"];
    assert_eq!(names(&cloud, &format!("{SERVERS}/detail"), "servers"), newest_first);
    assert_eq!(names(&cloud, VOLUMES, "volumes"), newest_first);
    assert_eq!(names(&cloud, "/image/v2/images?status=queued", "images"), newest_first);
    let sorted = format!("{NETWORKS}?description=a+b%26c&sort_key=name&sort_dir=asc");
    assert_eq!(names(&cloud, &sorted, "networks"), ["a", "b", "c", "d", "e"]);
}

#[test]
fn a_deleted_server_is_listed_only_among_changes() {
    let cloud = Cloud::new();
    cloud.status("DELETE", &cloud.boot(json!({})));
    assert_eq!(cloud.get(SERVERS)["servers"], json!([]));
    let changes = cloud.get(&format!("{SERVERS}/detail?changes-since=2020-01-01T00:00:00Z"));
    assert_eq!(changes["servers"][0]["status"], "DELETED");
}

#[test]
fn a_filter_with_several_values_finds_each_object_once() {
    let cloud = Cloud::new();
    let [a, _, c] = ["a", "b", "c"].map(|name| cloud.make(NETWORKS, json!({"name": name})));
    assert_eq!(
        names(&cloud, &format!("{NETWORKS}?id={c}&id={a}&id={a}&id=none"), "networks"),
        ["a", "c"]
    );
    cloud.boot(json!({"name": "both", "tags": ["x", "y"]}));
    cloud.boot(json!({"name": "one", "tags": ["y"]}));
    assert_eq!(names(&cloud, &format!("{SERVERS}?tags-any=x,y"), "servers"), ["one", "both"]);
    assert_eq!(names(&cloud, &format!("{SERVERS}?tags=x,y"), "servers"), ["both"]);
}
