//! Lives of servers, from the create to the delete.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Site, wait_until};
use crate::servers::{id_of, lone, port_ids, ports, server, smoke_test, template, web};

fn instance(properties: &str) -> String {
    let base = "ImageId: cirros, InstanceType: m1.tiny";
    format!("web: {{type: AWS::EC2::Instance, properties: {{{base}, {properties}}}}}\n")
}

#[test]
fn an_instance_without_a_subnet_gets_the_network_that_nova_chooses() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("bare"));
    stack.create(&template(&instance("KeyName: key"))).ok();
    let address = &server(&site, &stack)["addresses"]["private"][0]["addr"];
    assert_eq!(&ports(&site, &stack.physical_id("web"))[0]["fixed_ips"][0]["ip_address"], address);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_instance_loses_its_tags_in_place_and_goes_with_its_port() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("tagged"));
    let subnet = "SubnetId: private-subnet";
    stack.create(&template(&instance(&format!("{subnet}, Tags: [{{Key: a, Value: b}}]")))).ok();
    let made = server(&site, &stack);
    assert_eq!(made["metadata"], json!({"a": "b"}));

    stack.update(&template(&instance(subnet))).ok();
    let updated = server(&site, &stack);
    assert_eq!((&updated["id"], &updated["metadata"]), (&made["id"], &json!({})));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_replaced_instance_hands_its_volume_over_and_takes_it_back_in_a_rollback() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("handover"));
    let version = |script: &str, fail: bool| {
        let volumes = "Volumes: [{VolumeId: {get_resource: data}, Device: /dev/vdb}]";
        let web = instance(&format!("SubnetId: private-subnet, UserData: {script}, {volumes}"));
        let data = "data: {type: OS::Cinder::Volume, properties: {size: 1}}\n";
        template(&(web + data + &smoke_test(fail)))
    };
    let holder = || {
        let volume =
            site.cloud().get("block-storage", &format!("/volumes/{}", stack.physical_id("data")));
        volume["volume"]["attachments"][0]["server_id"].clone()
    };
    stack.create(&version("one", false)).ok();
    let original = stack.physical_id("web");

    stack.update_with(&version("two", true), "--enable-rollback").exits(1);
    assert_eq!((stack.physical_id("web"), holder()), (original.clone(), json!(original)));
    stack.update(&version("two", false)).ok();
    assert_ne!(stack.physical_id("web"), original);
    assert_eq!(holder(), stack.physical_id("web"));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_rollback_returns_to_the_original_server_with_its_ports_and_addresses() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("rollback"));
    let version = |script: &str, fail: bool| {
        let networks = json!([
            {"port": {"get_resource": "port"}},
            {"network": "private"},
            {"subnet": "private-subnet", "floating_ip": {"get_resource": "address"}},
            {"network": "private", "fixed_ip": "10.0.0.222"},
        ]);
        let others = "port: {type: OS::Neutron::Port, properties: {network: private}}\n\
                      address: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}\n";
        template(
            &(web(json!({"networks": networks, "user_data": script})) + others + &smoke_test(fail)),
        )
    };
    let state = || {
        let id = stack.physical_id("web");
        let mut addresses =
            Vec::from_iter(ports(&site, &id).iter().map(|it| it["fixed_ips"].to_string()));
        addresses.sort();
        let floating =
            site.cloud().get("network", &format!("/floatingips/{}", stack.physical_id("address")));
        (id, addresses, floating["floatingip"]["port_id"].clone())
    };
    stack.create(&version("one", false)).ok();
    let (original, made) = (state(), site.inventory());

    stack.update_with(&version("two", true), "--enable-rollback").exits(1);
    assert_eq!(stack.status(), "ROLLBACK_COMPLETE");
    assert_eq!(state(), original);
    assert!(port_ids(&site, &original.0).contains(&stack.physical_id("port")));
    assert_eq!(site.inventory().0.len(), made.0.len());
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn new_user_data_rebuilds_the_server_if_the_policy_says_so() {
    let site = Site::any_cloud();
    let stack = site.stack("rebuilt");
    let version = |script: &str| {
        lone(
            json!({"user_data": script, "user_data_format": "RAW", "user_data_update_policy": "REBUILD"}),
        )
    };
    stack.create(&version("one")).ok();
    let made = server(&site, &stack);
    stack.update(&version("two")).ok();
    assert_eq!(server(&site, &stack)["id"], made["id"]);

    // Nova shows an owner the user data only in its answer to a rebuild.
    let action = format!("/servers/{}/action", stack.physical_id("web"));
    let answer = site.cloud().post(
        "compute",
        &action,
        &json!({"rebuild": {"imageRef": made["image"]["id"]}}),
    );
    assert_eq!(answer["server"]["user_data"], "dHdv", "\"two\" in base64");
    wait_until("the rebuild", || server(&site, &stack)["status"] == "ACTIVE");
    stack.delete().ok();
}

#[test]
fn a_key_pair_without_a_public_key_is_generated() {
    let site = Site::any_cloud();
    let stack = site.stack("keys");
    let key = format!(
        "key: {{type: OS::Nova::KeyPair, properties: {{name: {}, save_private_key: true}}}}",
        stack.name
    );
    let outputs = "outputs:\n  private: {value: {get_attr: [key, private_key]}}\n  \
                   public: {value: {get_attr: [key, public_key]}}\n";
    stack.create(&(template(&key) + outputs)).ok();
    let path = format!("/os-keypairs/{}", stack.name);
    assert_eq!(stack.output("public"), site.cloud().get("compute", &path)["keypair"]["public_key"]);
    assert!(stack.output("private").as_str().unwrap().contains("PRIVATE KEY"));
    stack.delete().ok();
    assert!(!site.cloud().exists("compute", &path));
}

#[test]
fn a_key_pair_can_get_a_new_key_under_the_same_name() {
    let site = Site::any_cloud();
    let stack = site.stack("rotated");
    let key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIO0pMSfleFRx/KkC0vCmpiH+51ehsAizohduE0f4t6tu";
    let version = |comment: &str| {
        let properties = json!({"name": stack.name, "public_key": format!("{key} {comment}")});
        template(&format!("key: {{type: OS::Nova::KeyPair, properties: {properties}}}"))
    };
    stack.create(&version("first")).ok();
    stack.update(&version("second")).ok();
    let pair = site.cloud().get("compute", &format!("/os-keypairs/{}", stack.name));
    assert_eq!(pair["keypair"]["public_key"], format!("{key} second"));
    stack.delete().ok();
}

#[test]
fn drift_is_shown_by_property_and_converge_puts_it_back() {
    let site = Site::any_cloud();
    let stack = site.stack("drifting");
    let wanted = lone(json!({"name": "web", "metadata": {"size": 1}, "tags": ["blue"]}));
    stack.create(&wanted).ok();
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    let id = stack.physical_id("web");
    let (path, original) = (format!("/servers/{id}"), port_ids(&site, &id));
    site.cloud().put("compute", &path, &json!({"server": {"name": "meddled"}}));
    site.cloud().put("compute", &format!("{path}/metadata"), &json!({"metadata": {"size": "2"}}));
    site.cloud().put("compute", &format!("{path}/tags"), &json!({"tags": ["red"]}));
    let attachment =
        json!({"interfaceAttachment": {"net_id": id_of(&site, "network", "networks", "private")}});
    site.cloud().post("compute", &format!("{path}/os-interface"), &attachment);

    let drift = stack.run("check", "-f value -c property").ok().stdout;
    assert_eq!(Vec::from_iter(drift.lines()), ["networks", "name", "metadata", "tags"]);
    stack.update_with(&wanted, "--converge").ok();
    let mended = server(&site, &stack);
    assert_eq!((&mended["name"], &mended["metadata"]), (&json!("web"), &json!({"size": "1"})));
    assert_eq!(port_ids(&site, &id), original);
    assert_eq!(stack.run("check", "-f json").json(), json!([]));
    stack.delete().ok();
}

#[test]
fn a_root_volume_goes_to_the_replacement() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("rooted"));
    let version = |script: &str| {
        let disks = json!([{"volume_id": {"get_resource": "root"}}]);
        let web =
            web(json!({"image": null, "block_device_mapping_v2": disks, "user_data": script}));
        template(&(web + "root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}"))
    };
    stack.create(&version("one")).ok();
    let (original, root) = (stack.physical_id("web"), stack.physical_id("root"));
    stack.update(&version("two")).ok();
    let replacement = server(&site, &stack);
    assert_ne!(replacement["id"], original);
    assert_eq!(replacement["os-extended-volumes:volumes_attached"][0]["id"], root);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn the_volume_snapshots_behind_an_image_go_with_the_stack() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("snapped"));
    let disks = json!([{"image": "cirros", "volume_size": 1, "delete_on_termination": true}]);
    stack.create(&lone(json!({"image": null, "block_device_mapping_v2": disks}))).ok();
    let made = site.inventory();
    stack.run("snapshot create", "").ok();
    assert_eq!(site.inventory().added_since(&made), ["images", "snapshots"]);
    stack.delete().ok();
    wait_until("Nova has deleted the root volume", || {
        site.inventory().added_since(&before) != ["volumes"]
    });
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_external_server_is_read_and_never_changed() {
    let site = Site::any_cloud();
    let (owner, borrower) = (site.stack("owner"), site.stack("borrower"));
    owner.create(&lone(json!({"tags": ["blue"]}))).ok();
    let made = server(&site, &owner);
    let borrowed = format!("web: {{type: OS::Nova::Server, external_id: {}}}", made["id"]);
    let outputs =
        "outputs:\n  seen: {value: [get_attr: [web, first_address], get_attr: [web, tags]]}\n";
    borrower.create(&(template(&borrowed) + outputs)).ok();
    assert_eq!(borrower.output("seen"), json!([made["addresses"]["private"][0]["addr"], ["blue"]]));
    borrower.run("check", "").ok();
    borrower.delete().ok();
    assert_eq!(server(&site, &owner)["status"], "ACTIVE");
    owner.delete().ok();
}

#[test]
fn an_abandoned_server_is_adopted_with_its_own_port() {
    let site = Site::any_cloud();
    let (before, first, second) = (site.inventory(), site.stack("first"), site.stack("second"));
    first.create(&lone(json!({"networks": [{"subnet": "private-subnet"}]}))).ok();
    let (id, made) = (first.physical_id("web"), site.inventory());
    first.run("abandon", "--output-file export.json").ok();
    second.run("adopt", "--adopt-file export.json").ok();
    assert_eq!((second.physical_id("web"), site.inventory()), (id, made));
    assert_eq!(second.run("check", "-f json").json(), json!([]));
    second.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_console_url_is_what_nova_gives_or_says_why_not() {
    let site = Site::any_cloud();
    let stack = site.stack("console");
    let outputs = "outputs:\n  console: {value: {get_attr: [web, console_urls, novnc]}}\n";
    stack.create(&(lone(json!({})) + outputs)).ok();
    let path = format!("/servers/{}/remote-consoles", stack.physical_id("web"));
    let request = json!({"remote_console": {"protocol": "vnc", "type": "novnc"}});
    let direct = site.cloud().send(Method::POST, "compute", &path, &request);
    let Value::String(console) = stack.output("console") else { panic!("not a text") };
    match direct.json["remote_console"]["url"].as_str() {
        Some(url) => assert_eq!(console.split('?').next(), url.split('?').next()),
        None => assert!(console.contains(&format!("answered {}", direct.status)), "{console}"),
    }
    stack.delete().ok();
}

#[test]
fn nova_takes_each_kind_of_disk_and_option() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("options"));
    let tags = Vec::from_iter((10..60).map(|tag| tag.to_string()));
    let options = json!({
        "personality": {"/etc/motd": "héllo"},
        "diskConfig": "AUTO",
        "config_drive": true,
        "availability_zone": "nova",
        "tags": tags,
        "networks": [{"network": "private", "tag": "front"}, {"network": "private", "port_extra_properties": {"admin_state_up": false}}],
        "block_device_mapping_v2": [{"image_id": "fedora", "volume_size": 1, "boot_index": -1, "device_type": "cdrom", "disk_bus": "sata", "delete_on_termination": true}],
    });
    stack.create(&lone(options.clone())).ok();
    let made = server(&site, &stack);
    assert_eq!((&made["OS-DCF:diskConfig"], &made["tags"]), (&json!("AUTO"), &json!(tags)));
    assert_eq!(made["os-extended-volumes:volumes_attached"].as_array().unwrap().len(), 1);
    let ports = ports(&site, &stack.physical_id("web"));
    assert_eq!(ports.iter().filter(|port| port["admin_state_up"] == false).count(), 1);
    assert_eq!(stack.run("check", "-f json").json(), json!([]));

    let mut changed = options;
    changed["image"] = "fedora".into();
    changed["networks"] = json!([{"network": "private", "tag": "back"}]);
    stack.update(&lone(changed)).ok();
    assert_eq!(server(&site, &stack)["id"], made["id"]);
    stack.delete().ok();
    wait_until("Nova has deleted the volume", || {
        site.inventory().added_since(&before) != ["volumes"]
    });
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_server_gives_up_its_network_for_one_of_novas_choice() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("chosen"));
    let version = |network: Value| {
        let web =
            web(json!({"networks": [network], "security_groups": [{"get_resource": "group"}]}));
        template(&(web + "group: {type: OS::Neutron::SecurityGroup}"))
    };
    stack.create(&version(json!({"subnet": "private-subnet"}))).ok();
    let id = stack.physical_id("web");
    let original = port_ids(&site, &id);
    stack.update(&version(json!({"allocate_network": "auto"}))).ok();
    let [port] = &ports(&site, &id)[..] else { panic!("not one port") };
    assert_ne!(port["id"], original[0]);
    assert_eq!(port["security_groups"], json!([stack.physical_id("group")]));
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn an_instance_boots_with_a_volume_from_a_snapshot() {
    let site = Site::any_cloud();
    let (source, stack) = (site.stack("source"), site.stack("copy"));
    source.create(&template("data: {type: OS::Cinder::Volume, properties: {size: 1}}")).ok();
    let request = json!({"snapshot": {"volume_id": source.physical_id("data")}});
    let snapshot =
        site.cloud().post("block-storage", "/snapshots", &request)["snapshot"]["id"].take();
    let path = format!("/snapshots/{}", snapshot.as_str().unwrap());
    wait_until("the snapshot", || {
        site.cloud().get("block-storage", &path)["snapshot"]["status"] == "available"
    });
    let before = site.inventory();

    let mapping = format!("{{DeviceName: vdb, Ebs: {{SnapshotId: {snapshot}, VolumeSize: '2'}}}}");
    stack
        .create(&template(&instance(&format!(
            "SubnetId: private-subnet, BlockDeviceMappings: [{mapping}]"
        ))))
        .ok();
    let made = server(&site, &stack);
    let id = made["os-extended-volumes:volumes_attached"][0]["id"].as_str().unwrap();
    let volume = site.cloud().get("block-storage", &format!("/volumes/{id}"))["volume"].take();
    assert_eq!((&volume["snapshot_id"], &volume["size"]), (&snapshot, &json!(2)));
    stack.delete().ok();
    wait_until("Nova has deleted the volume", || site.inventory() == before);
    site.cloud().delete("block-storage", &path);
    source.delete().ok();
}
