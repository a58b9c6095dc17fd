//! Runs `docs/changing-a-stack.md`: its commands, and the edits between them.

use cresset_sim::DEMO;
use serde_json::{Value, json};

use super::world;
use crate::day_two::server_by_hand;
use crate::harness::{Outcome, Server, Site, Terminal, repository, wait_until};

/// Goes on from the guide's end, where the volume is protected and back under its first name.
fn survives_every_way_to_its_end(site: &Site, server: &Server, volume: &str) {
    let stack = site.stack("site");
    let original = std::fs::read_to_string(repository("templates/production/stack.yaml")).unwrap();
    let update = |edits: &[(&str, &str)], flags: &str| {
        let edited = edits.iter().fold(original.clone(), |text, (from, to)| {
            assert!(text.contains(from), "{from}");
            text.replace(from, to)
        });
        site.write("edited.yaml", edited);
        stack.run("update", format!("--existing -t edited.yaml --yes {flags}"))
    };
    let refuses = |ways: &[&dyn Fn() -> Outcome]| {
        let before = (site.inventory(), stack.events().len());
        ways.iter().for_each(|way| drop(way().fails("is protected")));
        assert_eq!((site.inventory(), stack.events().len()), before);
    };
    let body = "type: OS::Cinder::Volume\n    properties: {size: {get_param: database_size}}";
    let (named, by_id) =
        ("volume_id: {get_resource: database_volume}", format!("volume_id: {volume}"));

    // Revision 7 only reads the volume, so a rollback to it would let go of that.
    stack.run("unprotect", "database_volume").ok();
    update(&[(body, &format!("type: OS::Cinder::Volume\n    external_id: {volume}"))], "").ok();
    update(&[], "").ok();
    stack.run("protect", "database_volume").ok();
    stack.run("snapshot create", "--name then").ok();
    refuses(&[
        &|| update(&[("database_volume", "renamed")], ""),
        &|| update(&[(body, "type: OS::Heat::None"), (named, &by_id)], ""),
        &|| update(&[("database_size}}", "database_size}, image: cirros}")], ""),
        &|| stack.run("rollback", "--to 7 --yes"),
        &|| stack.run("snapshot restore", "then --yes"),
        &|| stack.run("abandon", "--yes"),
        &|| stack.delete(),
    ]);
    stack.run("snapshot delete", "then --yes").ok();

    let group = |count: u8| {
        let member = "{type: OS::Cinder::Volume, properties: {size: {get_param: database_size}}}";
        let properties = format!("{{count: {count}, resource_def: {member}}}");
        format!("disks:\n    type: OS::Heat::ResourceGroup\n    properties: {properties}")
    };
    let whole = format!("database_volume:\n    {body}");
    let member = "volume_id: {get_attr: [disks, refs, 0]}";
    update(&[(&whole, &group(1)), (named, member)], "--move database_volume=disks/0").ok();
    refuses(&[&|| update(&[(&whole, &group(0)), (named, &by_id)], ""), &|| {
        update(&[(&whole, ""), (named, &by_id)], "")
    }]);
    let path = format!("/stacks/site/{}", stack.show()["id"].as_str().unwrap());
    let (client, bare) =
        (server.client(&DEMO), json!({"template": "heat_template_version: wallaby"}));
    for reply in [client.delete(&path), client.put(&path, &bare)] {
        assert_eq!((reply.status, &reply.json["error"]["type"]), (409, &json!("Protected")));
    }
    update(&[], "--move disks/0=database_volume").ok();
}

#[test]
fn its_commands_do_what_it_says() {
    let site = Site::any_cloud();
    let read = |path: &str| std::fs::read_to_string(repository(path)).unwrap();
    for name in ["stack.yaml", "web.yaml"] {
        site.write(name, read(&format!("templates/production/{name}")));
    }
    let (before, server, stack) = (site.inventory(), site.serve(), site.stack("site"));
    let by_hand = server_by_hand(&site, "bastion", &Value::Null);
    let variables = [
        ("CRESSET_ENDPOINT", server.url.clone()),
        ("CERTIFICATE", world::certificate(&site)),
        ("SERVER", by_hand.clone()),
    ];
    let (mut terminal, mut volume) = (Terminal::new(&site, &variables), None);
    for block in read("docs/changing-a-stack.md").split("```").skip(1).step_by(2) {
        match block.split_once('\n').unwrap() {
            ("console", commands) => terminal.replay(commands),
            ("diff", diff) => terminal.patch("stack.yaml", diff),
            (_, text) => drop(site.write("storage.yaml", text)),
        }
        volume.get_or_insert_with(|| stack.physical_id("database_volume"));
    }

    assert_eq!(Some(stack.physical_id("database_volume")), volume);
    assert_eq!(stack.run("history", "-f json").json()[5]["changes"][0], "back to revision 2");
    survives_every_way_to_its_end(&site, &server, volume.as_deref().unwrap());
    assert_eq!(Some(stack.physical_id("database_volume")), volume);
    stack.run("unprotect", "database_volume").ok();
    stack.delete().ok();
    let (cloud, path) = (site.cloud(), format!("/servers/{by_hand}"));
    assert_eq!(cloud.get("compute", &path)["server"]["name"], json!("gate"));
    cloud.delete("compute", &path);
    wait_until("the cloud was as before", || site.inventory() == before);
}
