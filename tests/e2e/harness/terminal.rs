//! Does what a page of the manual shows: its commands, and its edits.

use std::process::Command;

use cresset_sim::READER;

use super::{Process, Site};

/// Stands for any text, in an output or between the parts of an edit.
const GAP: char = '…';

pub struct Terminal<'a> {
    site: &'a Site,
    variables: Vec<(String, String)>,
    status: i32,
}

impl<'a> Terminal<'a> {
    pub fn new(site: &'a Site, variables: &[(&str, String)]) -> Self {
        let variables = variables.iter().map(|(name, value)| ((*name).to_owned(), value.clone()));
        Self { site, variables: variables.collect(), status: 0 }
    }

    /// Runs each command of a block. Each line that is shown after one must be in its output.
    pub fn replay(&mut self, block: &str) {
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

    pub fn patch(&self, file: &str, diff: &str) {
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
