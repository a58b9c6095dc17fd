//! Each request has the microversion that it needs, and an older cloud's lack is told in advance.

use cresset_sim::{ADMIN, DEMO, Release};
use serde_json::{Value, json};

use super::{lone, server, template, web, writes};
use crate::harness::{Site, wait_until};

fn of(release: Release) -> Site {
    let site = Site::new();
    site.sim().configure(|settings| settings.release = release).unwrap();
    site
}

/// Makes a volume that several servers can share, and gives the properties that boot with it.
fn with_shared_volume(site: &Site) -> Value {
    let shared = json!({"name": "shared", "extra_specs": {"multiattach": "<is> True"}});
    site.cloud_as(&ADMIN).post("block-storage", "/types", &json!({"volume_type": shared}));
    let volume = json!({"volume": {"size": 1, "volume_type": "shared"}});
    let id = site.cloud().post("block-storage", "/volumes", &volume)["volume"]["id"].take();
    let path = format!("/volumes/{}", id.as_str().unwrap());
    let status = || site.cloud().get("block-storage", &path)["volume"]["status"].take();
    wait_until("the volume is made", || status() == "available");
    json!({"block_device_mapping_v2": [{"volume_id": id, "boot_index": -1}]})
}

#[track_caller]
fn assert_refused(site: &Site, template: &str, cause: &str) {
    site.sim().clear_requests();
    site.stack("refused").create(template).fails(cause);
    assert_eq!(writes(site), [""; 0]);
}

#[test]
fn a_server_boots_at_the_newest_microversion_that_can_matter() {
    let files = json!({"personality": {"/etc/motd": "hello"}});
    let cases = [
        (Release::Latest, json!({}), "2.72"),
        (Release::Yoga, json!({}), "2.72"),
        (Release::Pike, json!({}), "2.52"),
        (Release::Latest, files, "2.52"),
    ];
    for (release, properties, expected) in cases {
        let site = of(release);
        site.stack("web").create(&lone(properties)).ok();
        let boot = site.sim().requests().into_iter().find(|request| request.is_write());
        assert_eq!(boot.unwrap().microversion.as_deref(), Some(expected), "{release:?}");
    }
}

#[test]
fn a_server_boots_with_a_shared_volume_unless_it_has_files_to_inject() {
    let site = of(Release::Yoga);
    let (mut properties, stack) = (with_shared_volume(&site), site.stack("web"));
    stack.create(&lone(properties.clone())).ok();
    let attached = &server(&site, &stack)["os-extended-volumes:volumes_attached"];
    assert_eq!(attached[0]["id"], properties["block_device_mapping_v2"][0]["volume_id"]);

    properties["personality"] = json!({"/etc/motd": "hello"});
    assert_refused(&site, &lone(properties), "cannot boot with a multi-attach volume");
}

#[test]
fn a_key_pair_is_imported_under_an_address_where_nova_allows_that() {
    let site = Site::new();
    let public_key =
        site.cloud().get("compute", "/os-keypairs/key")["keypair"]["public_key"].take();
    let named = |public_key: &Value| {
        let properties = json!({"name": "alice@example.com", "public_key": public_key});
        template(&format!("key: {{type: OS::Nova::KeyPair, properties: {properties}}}"))
    };
    let (before, stack) = (site.inventory(), site.stack("key"));
    stack.create(&named(&public_key)).ok();
    assert!(site.cloud().exists("compute", "/os-keypairs/alice@example.com"));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);

    assert_refused(&site, &named(&Value::Null), "give a \"public_key\"");
    assert_refused(
        &of(Release::Yoga),
        &named(&public_key),
        "2.92, and this cloud's newest is 2.90",
    );
}

#[test]
fn what_an_old_cloud_lacks_is_refused_before_anything_is_made() {
    let site = of(Release::Pike);
    let typed = json!([{"image": "cirros", "volume_size": 1, "volume_type": "__DEFAULT__"}]);
    let rules = "{rules: {max_server_per_host: 2}}";
    let cases = [
        (web(with_shared_volume(&site)), "Nova's microversion 2.60"),
        (web(json!({"image": null, "block_device_mapping_v2": typed})), "Nova's microversion 2.67"),
        (format!("g: {{type: OS::Nova::ServerGroup, properties: {rules}}}"), "microversion 2.64"),
        (
            "v: {type: AWS::EC2::Volume, properties: {AvailabilityZone: nova, SnapshotId: BACKUP}}"
                .replace("BACKUP", &backup(&site)),
            "Cinder's microversion 3.47",
        ),
    ];
    for (resource, cause) in cases {
        let resources = format!("net: {{type: OS::Neutron::Net}}\n{resource}");
        assert_refused(&site, &template(&resources), cause);
    }
}

/// The id of a new backup of the project's first volume.
fn backup(site: &Site) -> String {
    let volume = site.cloud().get("block-storage", "/volumes")["volumes"][0]["id"].take();
    let made =
        site.cloud().post("block-storage", "/backups", &json!({"backup": {"volume_id": volume}}));
    made["backup"]["id"].as_str().unwrap().to_owned()
}

#[test]
fn a_rebuild_that_the_cloud_cannot_do_is_refused_before_anything_changes() {
    let root = json!([{"image": "cirros", "volume_size": 1}]);
    let on_volume = json!({"image": null, "block_device_mapping_v2": root});
    for (release, mut properties, needed) in
        [(Release::Yoga, on_volume, "2.93"), (Release::Pike, json!({}), "2.57")]
    {
        let site = of(release);
        let stack = site.stack("web");
        properties["user_data_update_policy"] = "REBUILD".into();
        stack.create(&lone(properties.clone())).ok();
        site.sim().clear_requests();
        (properties["user_data"], properties["name"]) = ("new".into(), "renamed".into());
        stack.update(&lone(properties)).fails(&format!("needs Nova's microversion {needed}"));
        assert_eq!(writes(&site), [""; 0]);
    }
}

#[test]
fn no_server_boots_through_the_endpoint_that_would_drop_its_marker() {
    let site = Site::new();
    let variables = site.credentials(&DEMO);
    let (_, keystone) = variables.iter().find(|(name, _)| name == "OS_AUTH_URL").unwrap();
    let old = format!("{}/compute/v2", keystone.split("/identity").next().unwrap());
    site.write("web.yaml", lone(json!({})));
    site.run_with(&[("OS_COMPUTE_ENDPOINT_OVERRIDE", old)], "stack create web -t web.yaml")
        .fails("is the old API that has none");
    assert_eq!(writes(&site), [""; 0]);
}
