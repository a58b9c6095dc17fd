//! One stack on a simulator of its own, and the steps that the stories have in common.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Outcome, Process, Site, Stack, wait_until};

/// A whole template, given the sections that follow its version.
pub fn template(sections: &str) -> String {
    format!("heat_template_version: wallaby\n{sections}")
}

pub struct Story {
    pub site: Site,
}

impl Story {
    /// A site that has no stack yet, and these templates as files.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let site = Site::new();
        for (name, sections) in files {
            site.write(name, template(sections));
        }
        Self { site }
    }

    /// Creates the stack.
    #[track_caller]
    pub fn begin(sections: &str) -> Self {
        Self::with_files(&[]).create(sections, "")
    }

    #[track_caller]
    pub fn create(self, sections: &str, args: &str) -> Self {
        self.stack().create_with(&template(sections), args).ok();
        self
    }

    pub fn stack(&self) -> Stack<'_> {
        self.site.stack("s")
    }

    /// Updates the stack to another template.
    #[track_caller]
    pub fn edit(&self, sections: &str) -> Outcome {
        self.stack().update(&template(sections))
    }

    /// Updates the stack with the template that it has.
    #[track_caller]
    pub fn update(&self, args: &str) -> Outcome {
        self.stack().run("update", format!("--existing {args}"))
    }

    /// Changes parameters, which are given as `a=1;b=2`.
    #[track_caller]
    pub fn set(&self, parameters: &str) -> Outcome {
        self.update(&format!("--parameter {parameters}"))
    }

    /// Makes a change that fails, and has it rolled back.
    #[track_caller]
    pub fn set_and_roll_back(&self, parameters: &str) {
        self.set(&format!("{parameters} --rollback enabled")).fails("is ROLLBACK_COMPLETE");
    }

    #[track_caller]
    pub fn output(&self, key: &str) -> Value {
        self.stack().output(key)
    }

    /// The physical id of the one resource of this name, at any depth.
    #[track_caller]
    pub fn id(&self, name: &str) -> String {
        let found = self.stack().run("resource list", format!("-n 5 --filter name={name} -f json"));
        match found.json().as_array().unwrap().as_slice() {
            [only] => only["physical_resource_id"].as_str().unwrap().to_owned(),
            others => panic!("expected one resource called {name}: {others:?}"),
        }
    }

    /// The ids of the cloud's objects of one kind, such as `servers`, sorted.
    pub fn ids(&self, kind: &str) -> Vec<String> {
        let objects = self.site.inventory().0.into_iter();
        objects.filter(|(its_kind, _)| *its_kind == kind).map(|(_, id)| id).collect()
    }

    /// The id of an object that the cloud came with.
    #[track_caller]
    pub fn id_of(&self, service: &str, kind: &str, name: &str) -> String {
        let listed = self.site.cloud().get(service, &format!("/{kind}?name={name}"));
        listed[kind.replace('-', "_")][0]["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    fn object(&self, service: &str, key: &str, resource: &str) -> Value {
        self.site.cloud().get(service, &format!("/{key}s/{}", self.id(resource)))[key].take()
    }

    #[track_caller]
    pub fn server(&self, resource: &str) -> Value {
        self.object("compute", "server", resource)
    }

    #[track_caller]
    pub fn volume(&self, resource: &str) -> Value {
        self.object("block-storage", "volume", resource)
    }

    #[track_caller]
    pub fn port(&self, resource: &str) -> Value {
        self.object("network", "port", resource)
    }

    #[track_caller]
    pub fn router(&self, resource: &str) -> Value {
        self.object("network", "router", resource)
    }

    #[track_caller]
    pub fn floating_ip(&self, resource: &str) -> Value {
        self.object("network", "floatingip", resource)
    }

    /// The first port of a server.
    #[track_caller]
    pub fn port_of(&self, server: &str) -> Value {
        let path = format!("/ports?device_id={}", self.id(server));
        self.site.cloud().get("network", &path)["ports"][0].take()
    }

    /// The server to which a volume is attached.
    #[track_caller]
    pub fn holder_of(&self, volume: &str) -> Value {
        self.volume(volume)["attachments"][0]["server_id"].take()
    }

    /// Has Nova do something to a server, behind the stack's back, and waits for the status.
    #[track_caller]
    pub fn by_hand(&self, server: &str, action: &str, status: &str) {
        let path = format!("/servers/{}/action", self.id(server));
        self.site.cloud().post("compute", &path, &json!({action: null}));
        wait_until(status, || self.server(server)["status"] == status);
    }

    pub fn inject(&self, fault: Fault) {
        self.site.sim().inject(fault).unwrap();
    }

    pub fn fail_next_boot(&self) {
        let effect = Effect::EndsInError { message: "No valid host was found.".into() };
        self.inject(Fault::new(effect).method("POST").path("/servers$"));
    }

    /// Starts a command, and returns once the cloud has carried out its first POST to `path`.
    /// That request is never answered, so the command stays where it is.
    #[track_caller]
    pub fn hold_at(&self, path: &str, verb: &str, args: &str) -> Process {
        self.inject(Fault::new(Effect::HangAfter).method("POST").path(path));
        let mut command = self.stack().start(verb, args);
        command.until(path, |_| self.site.sim().faults().unwrap().is_empty());
        command
    }

    /// The changes that `step` asks of the cloud, as `METHOD PATH`.
    pub fn writes_of(&self, step: impl FnOnce()) -> Vec<String> {
        self.site.sim().clear_requests();
        step();
        let writes = self.site.sim().requests().into_iter().filter(|request| request.is_write());
        writes.map(|request| format!("{} {}", request.method, request.path)).collect()
    }

    /// Asserts that `step` asks the cloud for no change.
    #[track_caller]
    pub fn assert_no_writes(&self, step: impl FnOnce()) {
        assert_eq!(self.writes_of(step), [""; 0]);
    }
}
