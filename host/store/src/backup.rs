//! Backups: the records of a store at one instant, in a form that any back end can load.
//!
//! A backup is JSON, one object a line: a title, each record in key order with its value in Base64,
//! and last the SHA-256 of all the lines before. Values stay encrypted.

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::backend::{Row, Writer};
use crate::group::Changes;
use crate::header::{HEADER_KEY, Header, check_format};
use crate::keyring::Keyring;
use crate::store::{blocking, open_backend};
use crate::upkeep::Examiner;
use crate::{Check, Config, Draft, Error, FORMAT, Report, Scan, Store};

/// A file that is no backup is refused without being read whole.
const MAX_TITLE_BYTES: u64 = 4096;
/// About how much a restore loads in one commit.
const LOAD_BYTES: usize = 4 << 20;

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
enum Line {
    Record { key: String, value: String },
    Title { cresset_backup: u32 },
    End { sha256: String },
}

fn write(writer: &mut dyn Writer, path: &Path) -> Result<(), Error> {
    let failed = Error::io("write", path);
    let mut file = BufWriter::new(Draft::new(path).map_err(&failed)?);
    let mut hash = Sha256::new();
    let mut put = |line: &Line, hash: &mut Sha256| -> io::Result<()> {
        let text = serde_json::to_string(line)? + "\n";
        hash.update(&text);
        file.write_all(text.as_bytes())
    };
    put(&Line::Title { cresset_backup: FORMAT }, &mut hash).map_err(&failed)?;
    writer.visit(&Scan::prefix(""), &mut |(key, value)| {
        put(&Line::Record { key, value: BASE64_STANDARD.encode(value) }, &mut hash).map_err(&failed)
    })?;
    put(&Line::End { sha256: hex::encode(hash.clone().finalize()) }, &mut hash).map_err(&failed)?;
    file.into_inner().map_err(io::Error::from).and_then(Draft::replace).map_err(&failed)
}

/// Visits the records of a backup, and returns its header. The file is known to be whole only on return.
fn read(path: &Path, mut visitor: impl FnMut(Row) -> Result<(), Error>) -> Result<Header, Error> {
    let refuse = |problem: &str| Error::Refused(format!("{} {problem}", path.display()));
    let unreadable = |error: io::Error| refuse(&format!("cannot be read: {error}"));
    let mut file = BufReader::new(File::open(path).map_err(unreadable)?);
    let (mut line, mut hash, mut header) = (Vec::new(), Sha256::new(), None);
    file.by_ref().take(MAX_TITLE_BYTES).read_until(b'\n', &mut line).map_err(unreadable)?;
    match serde_json::from_slice(&line) {
        Ok(Line::Title { cresset_backup }) => check_format(cresset_backup)?,
        _ => return Err(refuse("is not a Cresset backup")),
    }
    for number in 2u64.. {
        hash.update(&line);
        line.clear();
        file.read_until(b'\n', &mut line).map_err(unreadable)?;
        let damaged = || refuse(&format!("is damaged or cut short at line {number}"));
        match serde_json::from_slice(&line).map_err(|_| damaged())? {
            Line::Record { key, value } => {
                match BASE64_STANDARD.decode(value).map_err(|_| damaged())? {
                    value if key == HEADER_KEY => {
                        header = Some(Header::parse(&value).map_err(|_| damaged())?)
                    }
                    value => visitor((key, value))?,
                }
            }
            Line::End { sha256 } if sha256 == hex::encode(hash.clone().finalize()) => break,
            Line::End { .. } => return Err(refuse("is damaged: its checksum does not match")),
            Line::Title { .. } => return Err(damaged()),
        }
    }
    header.ok_or_else(|| refuse("is damaged: it has no header"))
}

fn examine(path: &Path, keyring: Keyring, check: Check) -> Result<(Header, Report), Error> {
    // The checksum first, so that a damaged file is not blamed on the key.
    let header = read(path, |_| Ok(()))?;
    header.check_key(&keyring)?;
    let examiner =
        Examiner { keyring: Arc::new(keyring), format: header.format_of_records(), check };
    let mut report = Report::new(header.key);
    read(path, |(key, value)| {
        report.examine(&examiner, &key, &value);
        Ok(())
    })?;
    Ok((header, report))
}

/// Checks that a backup is whole, that the configured key file opens each of its records, and that
/// each passes `check`.
pub async fn verify_backup(
    config: &Config,
    home: &Path,
    backup: &Path,
    check: Check,
) -> Result<Report, Error> {
    let (keyring, backup) = (config.keyring(home), backup.to_owned());
    blocking(move || Ok(examine(&backup, keyring, check)?.1)).await
}

/// Loads a backup into the configured store, which must be new or empty, and in use by no process.
/// Nothing is written unless the backup is sound. A store whose restore was cut off does not open
/// until it is restored again.
pub async fn restore(config: &Config, home: &Path, backup: &Path) -> Result<Report, Error> {
    let (config, home, backup) = (config.clone(), home.to_owned(), backup.to_owned());
    blocking(move || {
        // A record that does not decode must not keep all the others from being restored.
        let (header, report) = examine(&backup, config.keyring(&home), |_| Ok(()))?;
        if let Some(problem) = report.problems.first() {
            return Err(Error::Refused(format!(
                "{} cannot be restored: {problem}",
                backup.display()
            )));
        }
        let in_the_way = |cause: &str| {
            let advice = match config.directory(&home) {
                Some(dir) => format!("move {} aside", dir.display()),
                None => "name an empty database".to_owned(),
            };
            Error::Refused(format!(
                "the store {cause}, and a restore replaces nothing; {advice} first"
            ))
        };
        let restoring =
            open_backend(&config, &home, &Default::default()).and_then(|mut backend| {
                if !is_vacant(backend.writer.as_mut(), &header)? {
                    return Err(in_the_way("holds data"));
                }
                load(backend.writer.as_mut(), &backup, &header)
            });
        match restoring {
            Err(Error::Damaged(_)) => Err(in_the_way("is damaged")),
            other => other.map(|()| report),
        }
    })
    .await
}

fn is_vacant(writer: &mut dyn Writer, header: &Header) -> Result<bool, Error> {
    if Header::parse(&writer.initialise(&|| header.while_restoring().to_bytes())?)?.restoring {
        return Ok(true);
    }
    let stop_at_a_record =
        &mut |(key, _): Row| if key == HEADER_KEY { Ok(()) } else { Err(Error::Conflict) };
    match writer.visit(&Scan::prefix(""), stop_at_a_record) {
        Err(Error::Conflict) => Ok(false),
        other => other.map(|()| true),
    }
}

fn load(writer: &mut dyn Writer, backup: &Path, header: &Header) -> Result<(), Error> {
    writer.load(Changes {
        cleared: vec![""],
        ..Changes::header(header.while_restoring().to_bytes()?)
    })?;
    let mut flush = |rows: Vec<Row>| {
        let (keys, values): (Vec<_>, Vec<_>) =
            rows.into_iter().map(|(key, value)| (key, Some(value))).unzip();
        writer.load(Changes {
            cleared: Vec::new(),
            rows: keys.iter().map(String::as_str).zip(values).collect(),
        })
    };
    let (mut rows, mut bytes) = (Vec::new(), 0);
    read(backup, |row| {
        bytes += row.0.len() + row.1.len();
        rows.push(row);
        if bytes >= LOAD_BYTES {
            bytes = 0;
            flush(std::mem::take(&mut rows))?;
        }
        Ok(())
    })?;
    flush(rows)?;
    writer.load(Changes::header(header.to_bytes()?))?;
    writer.sync()
}

impl Store {
    /// Writes a backup, which appears at `path` whole or not at all. This process's writes wait while
    /// the records are copied; other hosts' do not.
    pub async fn back_up(&self, path: &Path) -> Result<(), Error> {
        let path = path.to_owned();
        self.inner.queue.run(move |writer| write(writer, &path)).await
    }
}
