//! Everything that is printed. Results go to standard output, all else to standard error.
//!
//! `println!` panics on a closed pipe and trusts its text, so commands use these functions instead.

pub mod diff;
mod table;
mod text;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};

use anyhow::{Context as _, Result};
use console::style;
use serde::Serialize;
use serde_json::{Map, Value};
pub use table::{render as render_table, status_style};
pub use text::{safe, safe_json, safe_lines, shell_word};

use crate::exit::{OutputClosed, Usage};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    /// Aligned columns
    Table,
    /// The API's objects, whole
    Json,
    /// The same as YAML
    Yaml,
    /// Bare values, for scripts
    Value,
}

/// A column's heading, and the key of its value in each row.
pub type Column<'a> = (&'a str, &'a str);

/// Writes text to standard output as it is.
pub fn print(text: impl AsRef<str>) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_ref().as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(OutputClosed.into()),
        other => other.context("cannot write the output"),
    }
}

/// Writes other people's text to standard output: exactly in a pipe, made safe on a terminal.
pub fn print_data(text: &str) -> Result<()> {
    if io::stdout().is_terminal() { print(safe_lines(text)) } else { print(text) }
}

/// Writes text to standard error as it is. Work goes on even if nobody is listening.
pub fn eprint(text: impl AsRef<str>) {
    let _ = io::stderr().write_all(text.as_ref().as_bytes());
}

/// A line on standard error, made safe.
pub fn note(message: impl Display) {
    eprint(format!("{}\n", safe_lines(&message.to_string())));
}

/// A line on standard error, made safe and marked as a warning.
pub fn warning(message: impl Display) {
    eprint(format!(
        "{} {}\n",
        style("warning:").for_stderr().yellow().bold(),
        safe_lines(&message.to_string())
    ));
}

/// A line on standard error, made safe and marked as an error. Commands return their errors instead.
pub fn error(message: impl Display) {
    eprint(format!(
        "{} {}\n",
        style("error:").for_stderr().red().bold(),
        safe_lines(&message.to_string())
    ));
}

/// A value for people: a string without quotes, null as nothing, the rest as JSON on one line.
pub fn plain(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A value for a table's cell, in which lists and maps take a line for each item.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Array(items) if items.is_empty() => String::new(),
        Value::Object(fields) if fields.is_empty() => String::new(),
        Value::Array(_) | Value::Object(_) => {
            serde_norway::to_string(value).unwrap_or_else(|_| plain(value))
        }
        _ => plain(value),
    }
}

/// Prints results as `--format` and `--column` ask.
pub struct Output {
    pub format: Format,
    columns: Vec<String>,
}

impl Output {
    pub fn new(format: Format, columns: Vec<String>) -> Self {
        Self { format, columns }
    }

    /// Whether the result is for people, so that a command may lay it out in its own way.
    pub fn is_for_people(&self) -> bool {
        self.format == Format::Table && self.columns.is_empty()
    }

    /// A whole document: JSON if that was asked for, or else YAML.
    pub fn document<T: Serialize + ?Sized>(&self, document: &T) -> Result<()> {
        match self.format {
            Format::Json => print(safe_json(&serde_json::to_string_pretty(document)?) + "\n"),
            _ => print_data(&serde_norway::to_string(document)?),
        }
    }

    /// A list of objects. JSON and YAML give all their fields; `columns` are what a table shows.
    pub fn list(&self, columns: &[Column<'_>], rows: &[Value]) -> Result<()> {
        let chosen = self.choose(columns, rows)?;
        match self.format {
            Format::Json | Format::Yaml if self.columns.is_empty() => self.document(rows),
            Format::Json | Format::Yaml => {
                self.document(&Vec::from_iter(rows.iter().map(|row| pick(row, &chosen))))
            }
            Format::Value => {
                let line = |row: &Value| {
                    Vec::from_iter(chosen.iter().map(|(_, key)| plain(&row[key]))).join(" ")
                };
                print_data(&rows.iter().map(|row| line(row) + "\n").collect::<String>())
            }
            Format::Table if rows.is_empty() => Ok(()),
            Format::Table => {
                let heading = chosen.iter().map(|(heading, _)| heading.to_string()).collect();
                let cells =
                    rows.iter().map(|row| chosen.iter().map(|(_, key)| cell(&row[key])).collect());
                print(table::render(&Vec::from_iter([heading].into_iter().chain(cells)), true))
            }
        }
    }

    /// One object, a field a line.
    pub fn record(&self, record: &Value) -> Result<()> {
        let fields =
            record.as_object().into_iter().flatten().map(|(key, _)| (key.as_str(), key.as_str()));
        let chosen = self.choose(&Vec::from_iter(fields), std::slice::from_ref(record))?;
        match self.format {
            Format::Json | Format::Yaml => self.document(&pick(record, &chosen)),
            Format::Value => print_data(
                &chosen.iter().map(|(_, key)| plain(&record[key]) + "\n").collect::<String>(),
            ),
            Format::Table => {
                let shown =
                    chosen.iter().filter(|(_, key)| *key != "links" || !self.columns.is_empty());
                let rows: Vec<_> =
                    shown.map(|(_, key)| vec![key.to_string(), cell(&record[key])]).collect();
                print(table::render(&rows, false))
            }
        }
    }

    /// Like [`Output::record`], but with `-f value` and no `--column`, only the field `main` is printed.
    pub fn record_of(&self, record: &Value, main: &str) -> Result<()> {
        match self.format {
            Format::Value if self.columns.is_empty() => print_data(&(plain(&record[main]) + "\n")),
            _ => self.record(record),
        }
    }

    /// The columns that `--column` names, by heading or by key, or else all of `columns`.
    fn choose<'a>(
        &'a self,
        columns: &[Column<'a>],
        rows: &[Value],
    ) -> Result<Vec<Column<'a>>, Usage> {
        if self.columns.is_empty() {
            return Ok(columns.to_vec());
        }
        let find = |name: &'a String| {
            let known = columns
                .iter()
                .find(|(heading, key)| heading.eq_ignore_ascii_case(name) || key == name);
            let is_field = rows.is_empty() || rows.iter().any(|row| row.get(name).is_some());
            known.copied().or(is_field.then_some((name, name))).ok_or_else(|| {
                let headings =
                    Vec::from_iter(columns.iter().map(|(heading, _)| *heading)).join(", ");
                Usage(format!("there is no column {name:?}; choose from: {headings}"))
            })
        };
        self.columns.iter().map(find).collect()
    }
}

fn pick(row: &Value, columns: &[Column<'_>]) -> Map<String, Value> {
    columns.iter().map(|(_, key)| (key.to_string(), row[key].clone())).collect()
}
