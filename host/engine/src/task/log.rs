//! Keeps what a plugin logs, so that its author can read it without the host's own log.

use cresset_store::{Batch, Scan};
use jiff::Timestamp;

use super::run::Run;
use crate::ids::new_id;
use crate::records::{LogLine, PluginLog, keys};

/// The last lines of a call are kept, up to so many bytes.
const MOST_BYTES: usize = 16 << 10;

/// And those of a project's last so many calls.
const MOST_CALLS: usize = 200;

impl Run<'_> {
    pub(in crate::task) fn note_line(&self, level: &str, message: &str) {
        if self.plugin.is_builtin() {
            return;
        }
        let level =
            ["error", "warn", "info"].into_iter().find(|it| *it == level).unwrap_or("debug");
        let lines = &mut *self.lines.lock();
        lines.push(LogLine { level: level.to_owned(), text: self.scrub(message) });
        let mut bytes = 0;
        let fits = |line: &&LogLine| {
            bytes += line.text.len() + size_of::<LogLine>();
            bytes <= MOST_BYTES
        };
        let kept = lines.iter().rev().take_while(fits).count();
        lines.drain(..lines.len() - kept.max(1));
    }

    /// Stores the lines so far. They are no part of the resource's state, so this needs no lease.
    pub(super) fn keep_log(&self) {
        let lines = std::mem::take(&mut *self.lines.lock());
        if lines.is_empty() {
            return;
        }
        let (stack, host) = (self.context.stack.record(), self.context.host());
        let log = PluginLog {
            time: Timestamp::now(),
            plugin: self.plugin.plugin.clone(),
            version: self.plugin.version.clone(),
            is_private: self.plugin.is_private(),
            stack: stack.name.clone(),
            resource: self.incarnation.name.clone(),
            lines,
        };
        let (store, prefix, mut batch) =
            (host.store.clone(), keys::plugin_logs(&stack.tenant), Batch::new());
        batch.put(prefix.clone() + &new_id(), &log);
        host.projects.get(&stack.tenant).note_write(&batch);
        store.submit(batch);
        host.lifetime.tasks.spawn(self.context.services.account.pace(async move {
            // The next call's turn drops what this one has not.
            let all = store.keys(Scan::prefix(prefix).reverse()).await.unwrap_or_default();
            let mut batch = Batch::new();
            all.into_iter().skip(MOST_CALLS).for_each(|key| batch.delete(key));
            store.submit(batch);
        }));
    }
}
