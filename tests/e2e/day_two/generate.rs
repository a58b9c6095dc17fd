//! `stack template generate`.

mod any_cloud {
    use serde_json::{Value, json};

    use crate::day_two::{by_hand, server_by_hand, volume_by_hand};
    use crate::harness::{Site, wait_until};

    #[test]
    fn a_generated_template_has_references_and_imports_with_no_change() {
        let site = Site::any_cloud();
        let before = site.inventory();
        let make = |body: Value| by_hand(&site, "network", &body, "");
        let net = make(json!({"network": {"name": "Shop Net"}}));
        let subnet = make(json!({"subnet": {
            "network_id": net, "cidr": "10.9.0.0/24", "ip_version": 4, "dns_nameservers": ["10.9.0.53"],
        }}));
        let rules = make(json!({"security_group": {"name": "shop", "description": "by hand"}}));
        make(json!({"security_group_rule": {
            "security_group_id": rules, "direction": "ingress", "protocol": "tcp",
            "port_range_min": 22, "port_range_max": 22,
        }}));
        let router = make(json!({"router": {"name": "shop"}}));
        let port = make(json!({"port": {"network_id": net, "security_groups": [rules]}}));
        let server = server_by_hand(&site, "till", &json!({"port": port}));
        let (cloud, volume) = (site.cloud(), volume_by_hand(&site, "books"));
        let attachment = json!({"volumeAttachment": {"volumeId": volume}});
        cloud.post("compute", &format!("/servers/{server}/os-volume_attachments"), &attachment);
        let status =
            || cloud.get("block-storage", &format!("/volumes/{volume}"))["volume"]["status"].take();
        wait_until("it was attached", || status() == "in-use");
        cloud.put(
            "network",
            &format!("/routers/{router}/add_router_interface"),
            &json!({"subnet_id": subnet}),
        );
        let objects = [
            format!("uplink=OS::Neutron::RouterInterface={router}:subnet_id={subnet}"),
            format!("mount=OS::Cinder::VolumeAttachment={volume}"),
            format!("OS::Nova::Server={server}"),
            format!("OS::Neutron::Net={net}"),
            format!("OS::Neutron::Subnet={subnet}"),
            format!("OS::Neutron::SecurityGroup={rules}"),
            format!("OS::Neutron::Router={router}"),
            format!("nic=OS::Neutron::Port={port}"),
            format!("OS::Cinder::Volume={volume}"),
        ];
        let generate = format!("stack template generate {}", objects.join(" "));
        let generated = site.run(format!("{generate} -f json")).json();
        assert_eq!(generated["warnings"], json!([]), "{generated:#}");
        let properties = |name: &str| &generated["template"]["resources"][name]["properties"];
        assert_eq!(properties("till")["networks"], json!([{"port": {"get_resource": "nic"}}]));
        assert_eq!(properties("subnet")["network"], json!({"get_resource": "shop_net"}));
        assert_eq!(properties("nic")["security_groups"], json!([{"get_resource": "shop"}]));
        assert_eq!(properties("mount")["volume_id"], json!({"get_resource": "books"}));
        assert_eq!(properties("uplink")["subnet"], json!({"get_resource": "subnet"}));
        let key = site.run("stack template generate OS::Nova::KeyPair=key -f json").json();
        assert_eq!(key["warnings"], json!([]), "{key:#}");
        assert_eq!(properties("shop")["rules"][0]["port_range_min"], 22, "{generated:#}");

        let (text, stack) = (site.run(&generate).ok().stdout, site.stack("shop"));
        let imports = generated["imports"].as_object().unwrap().iter();
        let flags: String = imports
            .map(|(name, id)| format!(" --import {name}={}", id.as_str().unwrap()))
            .collect();
        let plan = stack.create_with(&text, format!("{flags} --dry-run")).ok().stdout;
        assert!(plan.ends_with("Plan: 9 to import.\n"), "{plan}");
        stack.create_with(&text, flags).ok();
        stack.run("check", "--detailed-exitcode").ok();
        site.run(&generate).fails("Cannot read");

        let copy = site.stack("copy");
        copy.create(&text).ok();
        copy.delete().ok();
        stack.delete().ok();
        assert_eq!(site.inventory(), before);
    }
}
