//! The audit log: a JSON line for each mutating or denied call by a plugin, and
//! for each change to the plugins.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::registry::LookupSpan;

/// `$CRESSET_AUDIT_LOG`, or else `audit.jsonl` in the home.
pub fn path(home: &Path) -> PathBuf {
    let chosen = std::env::var_os("CRESSET_AUDIT_LOG").filter(|path| !path.is_empty());
    chosen.map_or_else(|| home.join("audit.jsonl"), PathBuf::from)
}

/// Appends to that file. A line that cannot be written is reported on standard error.
pub fn layer<S>(home: &Path) -> impl Layer<S> + use<S>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
{
    let path = path(home);
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true);
    let lines = lines.with_level(false).with_target(false);
    let lines = lines.with_current_span(false).with_span_list(false).log_internal_errors(true);
    let audit = Targets::new().with_target("audit", Level::INFO);
    lines.with_writer(move || Appender(path.clone())).with_filter(audit)
}

/// Opens the file for each line, so that it can be rotated, and shared by processes.
struct Appender(PathBuf);

impl Write for Appender {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        OpenOptions::new().append(true).create(true).mode(0o600).open(&self.0)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
