//! Runs `docs/changing-a-stack.md`: its commands, and the edits between them.

use std::process::Command;

use cresset_sim::READER;
use serde_json::{Value, json};

use super::world;
use crate::day_two::server_by_hand;
use crate::harness::{Process, Site, repository, wait_until};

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
    stack.delete().fails("database_volume is protected");
    stack.run("unprotect", "database_volume").ok();
    stack.delete().ok();
    let (cloud, path) = (site.cloud(), format!("/servers/{by_hand}"));
    assert_eq!(cloud.get("compute", &path)["server"]["name"], json!("gate"));
    cloud.delete("compute", &path);
    wait_until("the cloud was as before", || site.inventory() == before);
}
