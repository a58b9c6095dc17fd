//! Runs `docs/changing-a-stack.md`: its commands, and the edits between them.

use std::process::Command;

use cresset_sim::{DEMO, READER};
use serde_json::{Value, json};

use super::world;
use crate::day_two::server_by_hand;
use crate::harness::{Outcome, Process, Server, Site, repository, wait_until};

/// Stands for any text, in an output or between the parts of an edit.
const GAP: char = '…';

struct Terminal<'a> {
    site: &'a Site,
    variables: Vec<(String, String)>,
    status: i32,
}

impl Terminal<'_> {
    /// Runs each command of a block. Each line that is shown after one must be in its output.
    fn replay(&mut self, block: &str) {
        let mut lines = block.lines().peekable();
        while let Some((user, command)) = lines.next().map(|it| it.split_once("$ ").unwrap()) {
            let is_output = |line: &&str| !line.starts_with("$ ") && !line.starts_with("reader$ ");
            let shown = Vec::from_iter(std::iter::from_fn(|| lines.next_if(is_output)));
            let printed = self.run(command, user == "reader");
            for line in &shown {
                let pattern = format!("(?m)^{}$", regex::escape(line).replace(GAP, ".*"));
                assert!(
                    regex::Regex::new(&pattern).unwrap().is_match(&printed),
                    "{line}\n{printed}"
                );
            }
            let fails = shown.iter().any(|line| line.starts_with("error: "));
            let is_asked = lines.peek().is_some_and(|next| next.ends_with("echo $?"));
            assert!(is_asked || self.status == i32::from(fails), "{command}\n{printed}");
        }
    }

    fn run(&mut self, command: &str, is_reader: bool) -> String {
        let binary = self.site.command("");
        let script =
            format!("cresset() {{ \"$0\" \"$@\"; }}; (exit {}); {command} 2>&1", self.status);
        let mut shell = Command::new("sh");
        shell
            .args(["-c", &script])
            .arg(binary.get_program())
            .current_dir(self.site.path(""))
            .env_clear();
        shell.envs(binary.get_envs().filter_map(|(name, value)| Some((name, value?))));
        shell.envs(self.variables.clone()).envs(is_reader.then_some(("OS_USERNAME", READER.user)));
        let outcome = Process::start(&mut shell).wait();
        self.status = outcome.status.unwrap();
        outcome.stdout
    }

    fn patch(&self, file: &str, diff: &str) {
        let mut text = std::fs::read_to_string(self.site.path(file)).unwrap();
        for part in diff.split(&format!("{GAP}\n")) {
            let side = |other| -> String {
                let own = part.lines().filter(|line| !line.starts_with(other));
                own.map(|line| format!("{}\n", &line[1..])).collect()
            };
            assert_eq!(text.matches(&side('+')).count(), 1, "{part}");
            text = text.replace(&side('+'), &side('-'));
        }
        self.site.write(file, text);
    }
}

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
    let variables = variables.map(|(name, value)| (name.to_owned(), value)).into();
    let (mut terminal, mut volume) = (Terminal { site: &site, variables, status: 0 }, None);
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
