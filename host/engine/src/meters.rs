//! Logs and counts operations, and counts plugins' actions.

use std::collections::HashSet;

use cresset_sandbox::ResourceType;
use parking_lot::Mutex;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

use crate::records::Notice;

/// The upper bounds of the buckets, in seconds.
const BOUNDS: [f64; 10] = [0.1, 1.0, 5.0, 15.0, 60.0, 120.0, 300.0, 900.0, 1800.0, 3600.0];

/// So many projects have a count of their own. Further ones count together.
const MOST_PROJECTS: usize = 5_000;

type Labels<const N: usize> = [(&'static str, String); N];

pub(crate) struct Meters {
    operations: Family<Labels<2>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    by_project: Family<Labels<2>, Counter>,
    projects: Mutex<HashSet<String>>,
    actions: Family<Labels<2>, Counter>,
    looks: Counter,
}

impl Default for Meters {
    fn default() -> Self {
        let seconds = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BOUNDS));
        let (operations, by_project, projects, actions, looks) = Default::default();
        Self { operations, seconds, by_project, projects, actions, looks }
    }
}

fn result(has_failed: bool) -> (&'static str, String) {
    ("result", if has_failed { "failed" } else { "complete" }.to_owned())
}

impl Meters {
    /// A nested stack's part in an operation is left out, since a group can have thousands.
    pub fn note(&self, notice: &Notice) {
        if notice.is_part || notice.resizing.is_some() {
            return;
        }
        let (seconds, author) = (notice.seconds(), notice.author.as_ref());
        tracing::info!(
            target: "cresset::operation",
            stack = notice.stack_name,
            stack_id = &*notice.stack_id,
            project = notice.tenant.project_id,
            user = author.map(|it| &*it.name),
            user_id = author.map(|it| &*it.id),
            request_id = notice.request_id,
            status = %notice.status,
            reason = notice.reason,
            seconds,
            "an operation {}",
            if seconds.is_some() { "ended" } else { "began" }
        );
        let Some(seconds) = seconds else { return };
        let action = ("action", notice.status.action.as_str().to_lowercase());
        let result = result(notice.status.is_failed());
        self.operations.get_or_create(&[action.clone(), result.clone()]).inc();
        self.seconds.get_or_create(&[action]).observe(seconds);
        let project = ("project", self.label_of(&notice.tenant.project_id).to_owned());
        self.by_project.get_or_create(&[project, result]).inc();
    }

    fn label_of<'a>(&self, project_id: &'a str) -> &'a str {
        let mut counted = self.projects.lock();
        if counted.len() < MOST_PROJECTS {
            counted.insert(project_id.to_owned());
        }
        if counted.contains(project_id) { project_id } else { "other" }
    }

    /// Users name their private plugins, so those count together.
    pub fn note_action(&self, plugin: &ResourceType, has_failed: bool) {
        let name = if plugin.is_private() { "(private)" } else { &plugin.plugin };
        self.actions.get_or_create(&[("plugin", name.to_owned()), result(has_failed)]).inc();
    }

    pub fn note_look(&self) {
        self.looks.inc();
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("operations", "Operations that have ended", self.operations.clone());
        registry.register("operation_duration_seconds", "Their times", self.seconds.clone());
        registry.register("project_operations", "The same by project", self.by_project.clone());
        registry.register("actions", "Plugins' actions that have ended", self.actions.clone());
        registry.register("watch_reads", "Reads of a stack for its watchers", self.looks.clone());
    }
}
