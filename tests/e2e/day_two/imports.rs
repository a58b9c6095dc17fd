//! `--import`, and `external_id` coming and going.

use serde_json::{Value, json};

use super::{begin, by_hand, edit, failing_after, resources, server_by_hand, volume_by_hand};
use crate::updates::story::{Story, template};

fn server(properties: &str) -> String {
    format!(
        "vm: {{type: OS::Nova::Server, properties: \
         {{flavor: m1.tiny, networks: [network: private], {properties}}}}}"
    )
}

#[test]
fn the_plan_shows_how_an_object_differs_and_the_import_brings_it_in_line() {
    let story = begin(&["a: VOLUME"]);
    let id = server_by_hand(&story.site, "old", &Value::Null);
    let (lines, flag) =
        (["a: VOLUME", &server("image: cirros, name: new")], format!("--import vm={id}"));
    story.assert_no_writes(|| {
        let plan = edit(&story, &lines, &format!("{flag} --dry-run")).ok().stdout;
        assert!(plan.contains(&format!("import {id}; update in place")), "{plan}");
        assert!(plan.contains(r#"name: "old" -> "new""#), "{plan}");
    });
    edit(&story, &lines, &flag).ok();
    assert_eq!((story.id("vm"), &story.server("vm")["name"]), (id, &json!("new")));
    story.assert_no_writes(|| drop(edit(&story, &lines, &flag).ok()));
    story.stack().delete().ok();
    assert_eq!(story.ids("servers"), [""; 0]);
}

#[test]
fn an_import_that_would_replace_rebuild_or_steal_is_refused_first() {
    let story = begin(&["a: VOLUME"]);
    let (vm, disk) =
        (server_by_hand(&story.site, "vm", &Value::Null), volume_by_hand(&story.site, "d"));
    let network = by_hand(&story.site, "network", &json!({"network": {"name": "n"}}), "");
    let subnet = json!({"subnet": {"network_id": network, "cidr": "10.1.0.0/24", "ip_version": 4}});
    let subnet = by_hand(&story.site, "network", &subnet, "");
    let other = story.site.stack("other");
    other.create(&template(&resources(&["v: VOLUME"]))).ok();
    let (theirs, own) = (other.physical_id("v"), story.id("a"));
    let wider = "sub: {type: OS::Neutron::Subnet, properties: {network: n, cidr: 10.1.0.0/16}}";
    story.assert_no_writes(|| {
        for (line, flag, cause) in [
            (&*server("image: fedora, name: vm"), format!("vm={vm}"), "an import never wipes"),
            (wider, format!("sub={subnet}"), "give cidr the value that the object has"),
            ("b: VOLUME", format!("b={theirs}"), "cannot be imported"),
            ("b: VOLUME", format!("b={own}"), "cannot be imported"),
            ("b: VOLUME", format!("b={vm}"), "cannot be imported"),
            ("b: VOLUME", format!("a={disk}"), "it has an object already"),
            ("b: VOLUME", format!("c={disk}"), "has no resource c"),
            ("b: {type: store.yaml}", format!("b={disk}"), "no cloud object"),
        ] {
            edit(&story, &["a: VOLUME", line], &format!("--import {flag}")).fails(cause);
        }
    });
    assert_eq!(story.stack().status(), "CREATE_COMPLETE");
}

#[test]
fn whatever_undoes_an_import_leaves_the_object() {
    let story = Story::with_files(&[("store.yaml", super::STORE)]);
    let id = volume_by_hand(&story.site, "mine");
    let (stack, flag) = (story.stack(), format!("--import n/data={id}"));
    let failing = template(&resources(&["n: {type: store.yaml}", &failing_after("n")]));
    let is_there = || assert_eq!(story.ids("volumes"), [&*id]);

    stack.create_with(&failing, &flag).fails("CREATE_FAILED");
    stack.delete().ok();
    is_there();
    stack.create(&template("")).ok();
    stack.update_with(&failing, format!("{flag} --rollback enabled")).fails("ROLLBACK_COMPLETE");
    is_there();
    stack.update_with(&failing, format!("{flag} --rollback disabled")).fails("UPDATE_FAILED");
    edit(&story, &["n: {type: store.yaml}"], "").ok();
    assert_eq!(story.id("data"), id);
    let plan = stack.run("rollback", "--dry-run --detailed-exitcode").exits(3).stdout;
    assert!(plan.contains("/ n.data (OS::Cinder::Volume): forget"), "{plan}");
    stack.run("rollback", "").ok();
    stack.run("rollback", "").ok();
    assert_eq!(story.id("data"), id);
    stack.run("rollback", "").ok();
    stack.delete().ok();
    is_there();
}

#[test]
fn adding_external_id_lets_go_and_dropping_it_imports() {
    let story = Story::with_files(&[]);
    let (empty, owned) = (story.site.inventory(), server("image: cirros"));
    let story = story.create(&resources(&[&owned]), "");
    let (id, before) = (story.id("vm"), story.site.inventory());
    let external = format!("vm: {{type: OS::Nova::Server, external_id: {id}}}");
    let plan = edit(&story, &[&external], "--dry-run --detailed-exitcode").exits(3).stdout;
    assert!(plan.contains("forget, and keep in the cloud"), "{plan}");
    story.assert_no_writes(|| drop(edit(&story, &[&external], "").ok()));

    edit(&story, &[&owned, &failing_after("vm")], "--rollback enabled").fails("ROLLBACK_COMPLETE");
    assert!(edit(&story, &[&owned], "--dry-run").ok().stdout.contains("1 to import"));
    edit(&story, &[&owned], "").ok();
    assert_eq!((story.id("vm"), story.site.inventory()), (id, before));
    story.stack().delete().ok();
    assert_eq!(story.site.inventory(), empty);
}

#[test]
fn a_stack_that_has_let_go_of_an_object_leaves_it_when_deleted() {
    let story = begin(&["a: VOLUME"]);
    let id = story.id("a");
    edit(&story, &[&format!("a: {{type: OS::Cinder::Volume, external_id: {id}}}")], "").ok();
    story.stack().delete().ok();
    assert_eq!(story.ids("volumes"), [id]);
}

#[test]
fn a_part_of_another_stacks_resource_cannot_be_imported() {
    let rules = "sg: {type: OS::Neutron::SecurityGroup, properties: {rules: [protocol: icmp]}}";
    let story = begin(&[&server("image: cirros"), rules]);
    let (port, group) = (story.port_of("vm"), story.id("sg"));
    let listed = format!("/security-group-rules?security_group_id={group}&protocol=icmp");
    let rule = story.site.cloud().get("network", &listed)["security_group_rules"][0].take();
    for (object, type_name, properties) in [
        (port, "Port", json!({"network": "private"})),
        (rule, "SecurityGroupRule", json!({"security_group": group, "protocol": "icmp"})),
    ] {
        let line = format!("it: {{type: OS::Neutron::{type_name}, properties: {properties}}}");
        let flag = format!("--import it={}", object["id"].as_str().unwrap());
        story
            .site
            .stack("other")
            .create_with(&template(&resources(&[&line])), flag)
            .fails("it is a part of");
    }
}

#[test]
fn an_imported_server_takes_no_volume_with_it_that_its_template_does_not_say() {
    let story = Story::with_files(&[]);
    let (image, network) =
        (story.id_of("image", "images", "cirros"), story.id_of("network", "networks", "private"));
    let root = json!({"volume": {"size": 1, "name": "root", "imageRef": image}});
    let root = by_hand(&story.site, "block-storage", &root, "available");
    let disk = json!({
        "uuid": root, "source_type": "volume", "destination_type": "volume", "boot_index": 0,
        "delete_on_termination": true,
    });
    let body = json!({"server": {
        "name": "vm", "flavorRef": "1", "networks": [{"uuid": network}], "block_device_mapping_v2": [disk],
    }});
    let vm = by_hand(&story.site, "compute", &body, "ACTIVE");
    let volume = "root: {type: OS::Cinder::Volume, properties: {size: 1, name: root}}";
    let booted = server(
        "name: vm, block_device_mapping_v2: [{volume_id: {get_resource: root}, boot_index: 0}]",
    );
    let story = story
        .create(&resources(&[volume, &booted]), &format!("--import vm={vm} --import root={root}"));
    edit(&story, &[volume], "").ok();
    assert_eq!((story.ids("servers").len(), story.ids("volumes")), (0, vec![root]));
}

#[test]
fn a_server_with_an_agent_is_imported_only_where_its_guest_can_poll() {
    let story = begin(&["a: VOLUME"]);
    let id = server_by_hand(&story.site, "vm", &Value::Null);
    let import = |more: &str| {
        let agent = "image: cirros, name: vm, user_data_format: SOFTWARE_CONFIG";
        let line = server(&format!("{agent}, software_config_transport: {more}"));
        edit(&story, &["a: VOLUME", &line], &format!("--import vm={id}"))
    };
    story.assert_no_writes(|| {
        import("POLL_TEMP_URL").fails("deployment_swift_data");
        import("ZAQAR_MESSAGE").fails("another software_config_transport");
    });
    import("POLL_TEMP_URL, deployment_swift_data: {container: box, object: vm}").ok();
    assert_eq!(story.id("vm"), id);
}

#[test]
fn what_rests_on_an_object_is_not_disturbed_when_a_batch_lets_go_of_that() {
    let member = |network: &str| {
        let rest = "
  sub: {type: OS::Neutron::Subnet, properties: {network: {get_attr: [n, id]}, cidr: 10.7.0.0/24}}
  router: {type: OS::Neutron::Router}
  link:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_resource: router}, subnet: {get_resource: sub}}";
        let outputs = "outputs: {id: {value: {get_resource: net}}}";
        let inner = format!("resources: {{net: {{type: OS::Neutron::Net{network}}}}}\n{outputs}");
        [("member.yaml", format!("resources:\n  n: {{type: net.yaml}}{rest}")), ("net.yaml", inner)]
    };
    let group = "g: {type: OS::Heat::AutoScalingGroup, properties: \
                 {min_size: 1, max_size: 1, resource: {type: member.yaml}}}";
    let files = member("");
    let story = Story::with_files(&files.each_ref().map(|(name, text)| (*name, text.as_str())));
    let story = story.create(&resources(&[group]), "");
    for (name, text) in member(&format!(", external_id: {}", story.id("net"))) {
        story.site.write(name, template(&text));
    }
    story.assert_no_writes(|| drop(edit(&story, &[group], "").ok()));
}
