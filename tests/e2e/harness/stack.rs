//! The `cresset stack` commands for one stack.

use serde_json::Value;

use super::process::Args;
use super::{Outcome, Process, Site};

/// On the lab, dropping it deletes the stack, so that a failed test leaves nothing behind.
pub struct Stack<'a> {
    site: &'a Site,
    pub name: String,
}

impl<'a> Stack<'a> {
    pub(super) fn new(site: &'a Site, name: &str) -> Self {
        Self { site, name: name.to_owned() }
    }

    /// Starts `cresset stack VERB NAME ARGS`. The verb may be several words. An update is confirmed
    /// in advance, so that no refusal hides a loss.
    pub fn start(&self, verb: &str, args: impl Args) -> Process {
        let mut args = args.words();
        if verb == "update" && !args.iter().any(|word| word == "--yes") {
            args.push("--yes".to_owned());
        }
        self.site
            .start([vec!["stack".to_owned()], verb.words(), vec![self.name.clone()], args].concat())
    }

    /// Runs `cresset stack VERB NAME ARGS`.
    #[track_caller]
    pub fn run(&self, verb: &str, args: impl Args) -> Outcome {
        self.start(verb, args).wait()
    }

    /// Writes a template's text to `NAME.yaml`, and starts `create` or `update` with it.
    pub fn start_with(&self, verb: &str, template: &str, args: impl Args) -> Process {
        let file = format!("{}.yaml", self.name);
        self.site.write(&file, template);
        self.start(verb, [vec!["-t".to_owned(), file], args.words()].concat())
    }

    #[track_caller]
    pub fn create(&self, template: &str) -> Outcome {
        self.create_with(template, "")
    }

    #[track_caller]
    pub fn create_with(&self, template: &str, args: impl Args) -> Outcome {
        self.start_with("create", template, args).wait()
    }

    #[track_caller]
    pub fn update(&self, template: &str) -> Outcome {
        self.update_with(template, "")
    }

    #[track_caller]
    pub fn update_with(&self, template: &str, args: impl Args) -> Outcome {
        self.start_with("update", template, args).wait()
    }

    #[track_caller]
    pub fn delete(&self) -> Outcome {
        self.run("delete", "--yes")
    }

    #[track_caller]
    pub fn show(&self) -> Value {
        self.run("show", "-f json").json()
    }

    #[track_caller]
    pub fn status(&self) -> String {
        self.show()["stack_status"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn output(&self, key: &str) -> Value {
        self.run("output show", [key, "-f", "json"]).json()["output_value"].take()
    }

    /// The resource as Heat's API shows it, with its `attributes`.
    #[track_caller]
    pub fn resource(&self, name: &str) -> Value {
        self.run("resource show", [name, "-f", "json"]).json()
    }

    #[track_caller]
    pub fn physical_id(&self, resource: &str) -> String {
        self.resource(resource)["physical_resource_id"].as_str().unwrap().to_owned()
    }

    /// Its events, oldest first, each as `NAME STATUS`.
    #[track_caller]
    pub fn events(&self) -> Vec<String> {
        let events = self.run("event list", "-f value -c resource_name -c resource_status").ok();
        events.stdout.lines().map(str::to_owned).collect()
    }
}

impl Drop for Stack<'_> {
    fn drop(&mut self) {
        if self.site.is_lab() {
            let _ = self.delete();
        }
    }
}
