//! One invocation of a plugin: what it may do, and what outlives its instances.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use cresset_contract::{Fault, Invocation, Request};
use cresset_sandbox::ResourceType;
use parking_lot::Mutex;

use super::bindings::{Bound, Learnt};
use crate::error::{Error, Stop, Work};
use crate::locks::HeldEverywhere;
use crate::observer::{Interference, Observer};
use crate::plan::Health;
use crate::records::{LogLine, Running};
use crate::secrets::Secrets;
use crate::state::{Context, Incarnation};

/// One invocation, with what must outlive its instances.
pub(super) struct Run<'a> {
    pub context: &'a Context,
    pub incarnation: &'a Incarnation,
    pub plugin: &'a ResourceType,
    pub invocation: &'a Invocation,
    /// None in a query.
    pub running: Option<&'a Running>,
    learnt: Mutex<Learnt>,
    /// The locks that the plugin has taken. After a crash they are replayed
    /// first, and taken for real before the next new call.
    pub locks: Mutex<HashMap<String, Option<HeldEverywhere>>>,
    /// The secrets that it has been shown or has named.
    pub secrets: Mutex<Secrets>,
    /// The last lines of its log.
    pub lines: Mutex<Vec<LogLine>>,
    /// For a plan.
    pub health: Health,
    /// It is a query that may change its copy of the record.
    pub is_rehearsal: bool,
    /// When a template is being written from objects: the ids of them all.
    pub described: Option<&'a [String]>,
    pub has_called: AtomicBool,
    /// It has been denied a call because it may only read.
    pub has_tried_to_change: AtomicBool,
    /// In a preview, it has asked for a value that is not known yet.
    pub has_met_unknown: AtomicBool,
    /// The last error that it was given is its child stack's failure.
    pub has_failed_child: AtomicBool,
    /// The cloud gave no proper answer to its last request.
    pub is_cut_off: AtomicBool,
    /// How many of its writes a service has answered with 503.
    pub times_unavailable: AtomicUsize,
}

impl<'a> Run<'a> {
    pub fn new(
        context: &'a Context,
        incarnation: &'a Incarnation,
        plugin: &'a ResourceType,
        invocation: &'a Invocation,
        running: Option<&'a Running>,
    ) -> Self {
        let (learnt, locks, secrets, health) = Default::default();
        let (has_called, has_met_unknown, has_failed_child, is_cut_off) = Default::default();
        Self {
            context,
            incarnation,
            plugin,
            invocation,
            running,
            learnt,
            locks,
            secrets,
            lines: Mutex::default(),
            health,
            is_rehearsal: false,
            described: None,
            has_called,
            has_tried_to_change: AtomicBool::new(false),
            has_met_unknown,
            has_failed_child,
            is_cut_off,
            times_unavailable: AtomicUsize::new(0),
        }
    }

    pub fn check_limit(&self, used: u64, limit: u64, what: &str) -> Work {
        if used <= limit {
            return Ok(());
        }
        let plugin = &self.plugin.plugin;
        Err(Stop::failed(format!("plugin {plugin} exceeded its limit of {limit} {what}")))
    }

    /// Looks at the ids that the plugin's grants are bound to just now.
    pub fn bound<T>(&self, look: impl FnOnce(&mut Bound<'_>) -> T) -> T {
        let stack = self.context.stack.record();
        look(&mut Bound {
            record: self.incarnation.record(),
            invocation: self.invocation,
            project_id: &stack.tenant.project_id,
            learnt: &mut self.learnt.lock(),
            is_read: false,
        })
    }

    /// The same, for one request.
    fn bound_for<T>(&self, request: &Request, look: impl FnOnce(&Bound<'_>) -> T) -> T {
        self.bound(|bound| {
            bound.is_read = !request.method.mutates();
            look(bound)
        })
    }

    /// Whether a request may change anything. A grant can say that a POST does not,
    /// as when it only fetches a console's URL.
    pub fn changes_cloud(&self, request: &Request) -> bool {
        let is_open = || self.running.is_none() && self.plugin.rights.is_open_to_queries(request);
        request.method.mutates() && !is_open()
    }

    /// The grant check, which every request made for a plugin passes.
    pub fn permit(&self, request: &Request) -> Result<(), Fault> {
        let is_read_only =
            self.running.is_none() || self.incarnation.record().spec.external_id.is_some();
        let checked = if self.changes_cloud(request) && is_read_only {
            self.has_tried_to_change.store(true, Ordering::Relaxed);
            let what = format!("{} {}", request.method, request.path);
            let why = "a query, or an action on an external resource, may only read";
            Err(Fault::new(Fault::DENIED, format!("{what} is denied: {why}")))
        } else {
            self.bound_for(request, |bound| self.plugin.rights.check(request, bound))
        };
        match checked {
            Ok(()) => self.note_need(request),
            Err(_) => self.audit(request, Fault::DENIED),
        }
        checked
    }

    /// Tells a test harness which rights a request needs.
    pub fn note_need(&self, request: &Request) {
        if let Some(observer) = &self.context.host().observer {
            let rights =
                self.bound_for(request, |bound| self.plugin.rights.needed_by(request, bound));
            observer.needed(&self.plugin.manifest.name, &rights);
        }
    }

    /// Adds a mutating or denied request to the audit log.
    pub fn audit(&self, request: &Request, result: &str) {
        let action = request.wired.as_ref().and_then(|wired| wired.action());
        let (method, request) = (action.map(str::to_owned), request.as_sent());
        let method = method.or_else(|| self.plugin.rights.action_of(request));
        let method =
            method.map_or(request.method.to_string(), |it| format!("{} {it}", request.method));
        // A secret is looked for by its own text, which a path holds in another spelling.
        let path = percent_encoding::percent_decode_str(&request.path).decode_utf8_lossy();
        let path = if self.scrub(&path) == path { &*request.path } else { &*path };
        self.audit_call(&request.service, &self.scrub(&method), path, result);
    }

    /// Adds a call to the audit log. For one that is no request, the service is `host`.
    pub fn audit_call(&self, service: &str, method: &str, path: &str, result: &str) {
        let stack = self.context.stack.record();
        let user = self.context.services.session().ok().map(|session| session.identity());
        tracing::info!(
            target: "audit",
            tenant = stack.tenant.project_id,
            user_id = user.map(|user| &*user.user_id),
            stack = stack.name,
            stack_id = &*stack.id,
            resource = self.incarnation.name,
            plugin = self.plugin.plugin,
            digest = self.plugin.digest,
            service = self.scrub(service),
            method,
            path = self.scrub(path),
            result,
        );
    }

    /// A plugin's text, fit to store and to show.
    pub fn scrub(&self, text: &str) -> String {
        let mut secrets = self.context.secrets(&self.incarnation.record());
        secrets.extend(&self.secrets.lock());
        secrets.message(text)
    }

    /// Tells those who watch the stack what the resource is doing.
    pub fn show(&self, activity: String) {
        self.context.tree.show(|| self.context.path_to(&self.incarnation.name), Some(activity));
    }

    pub fn stop_showing(&self) {
        self.context.tree.show(|| self.context.path_to(&self.incarnation.name), None);
    }

    /// Notes that a delete is about to fail for a cause that waiting would not remove.
    pub fn note_refusal(&self) {
        self.incarnation.amend(|record, _| record.ledger.was_refused = true);
    }

    /// Lets a test harness interfere.
    pub fn observe(
        &self,
        ask: impl FnOnce(&dyn Observer, &str) -> Interference,
    ) -> Work<Interference> {
        let host = self.context.host();
        let Some(observer) = &host.observer else { return Ok(Interference::None) };
        match ask(observer.as_ref(), &self.plugin.manifest.name) {
            Interference::Crash => {
                host.crash();
                Err(Stop::Interrupted(Error::ShuttingDown))
            }
            other => Ok(other),
        }
    }
}
