//! Reads this host's audit log, from its end.

use std::fs::File;
use std::io::{self, Read as _, Seek as _, SeekFrom};
use std::path::Path;

use axum::Json;
use axum::extract::State;
use cresset_contract::Object;
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::auth::Admin;
use crate::error::{Answer, ApiError};
use crate::observe::host_name;
use crate::query::Query;

/// The most that one request reads, and the most lines that it gives.
const MOST_BYTES: u64 = 4 << 20;
const MOST_LINES: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct AuditPage {
    /// The host whose log it is.
    host: String,
    /// Newest first.
    entries: Vec<Object>,
    /// Pass it as `before` for the next page. Null at the start of the log.
    earlier: Option<u64>,
}

pub(super) async fn read(State(app): State<App>, _: Admin, query: Query) -> Answer<AuditPage> {
    let before = query.count("before")?.map_or(u64::MAX, |offset| offset as u64);
    let search = query.get("search").unwrap_or_default().to_lowercase();
    let read = move || match page(app.audit_log(), before, &search) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok((Vec::new(), 0)),
        other => other.map_err(ApiError::internal),
    };
    let (entries, start) =
        tokio::task::spawn_blocking(read).await.map_err(ApiError::internal)??;
    Ok(Json(AuditPage { host: host_name(), entries, earlier: (start > 0).then_some(start) }))
}

/// The last lines before an offset that hold a text, and the offset up to which all have been read.
fn page(path: &Path, before: u64, search: &str) -> io::Result<(Vec<Object>, u64)> {
    // The log may go to a pipe or a terminal.
    if !path.metadata()?.is_file() {
        return Ok((Vec::new(), 0));
    }
    let mut file = File::open(path)?;
    let end = before.min(file.metadata()?.len());
    let start = file.seek(SeekFrom::Start(end.saturating_sub(MOST_BYTES)))?;
    let mut bytes = Vec::new();
    file.take(end - start).read_to_end(&mut bytes)?;
    let (mut entries, mut offset) = (Vec::new(), start + bytes.len() as u64);
    for line in bytes.split_inclusive(|byte| *byte == b'\n').rev() {
        let may_be_cut =
            start > 0 && offset - line.len() as u64 == start && line.len() < bytes.len();
        if may_be_cut || entries.len() == MOST_LINES {
            break;
        }
        offset -= line.len() as u64;
        if String::from_utf8_lossy(line).to_lowercase().contains(search) {
            entries.extend(serde_json::from_slice::<Object>(line));
        }
    }
    Ok((entries, offset))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pages_give_each_line_that_matches_once_and_newest_first() {
        let (file, filler) = (tempfile::NamedTempFile::new().unwrap(), "x".repeat(9_973));
        let line = |n| format!("{{\"n\":{n},\"even\":\"{}\",\"f\":\"{filler}\"}}\n", n % 2 == 0);
        std::fs::write(&file, String::from_iter((0..1_000).map(line))).unwrap();
        let (mut found, mut before) = (Vec::new(), u64::MAX);
        while before > 0 {
            let (entries, earlier) = page(file.path(), before, "true").unwrap();
            found.extend(entries.iter().map(|entry| entry["n"].as_u64().unwrap()));
            before = earlier;
        }
        assert_eq!(found, Vec::from_iter((0..500).rev().map(|half| half * 2)));
    }
}
