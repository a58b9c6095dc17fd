//! Everything that is printed. Results go to standard output, all else to standard error.
//!
//! `println!` panics on a closed pipe and trusts its text, so commands use these functions instead.

pub mod diff;
mod layout;
mod table;
mod text;

use std::fmt::Display;
use std::io::{self, ErrorKind, IsTerminal, Write};
use std::sync::OnceLock;

use anyhow::{Context as _, Result};
use console::style;
pub use layout::Layout;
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
    /// A list as comma-separated values
    Csv,
    /// One object as a shell's assignments
    Shell,
    /// `stack event list` as lines of a log
    #[value(hide = true)]
    Log,
    /// `stack resource list` as a graph
    #[value(hide = true)]
    Dot,
}

impl Format {
    fn unfit(self, result: &str) -> anyhow::Error {
        let name = format!("{self:?}").to_lowercase();
        Usage(format!("-f {name} cannot show {result}: try table, json, yaml or value")).into()
    }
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
    layout: OnceLock<Layout>,
}

impl Output {
    pub fn new(format: Format, columns: Vec<String>) -> Self {
        Self { format, columns, layout: OnceLock::new() }
    }

    /// It has no effect once something has been printed.
    pub fn lay_out(&self, layout: Layout) {
        self.layout.get_or_init(|| layout);
    }

    fn layout(&self) -> &Layout {
        self.layout.get_or_init(Layout::default)
    }

    /// A document as JSON, with the end of its line.
    pub fn json<T: Serialize + ?Sized>(&self, document: &T) -> Result<String> {
        let text = match self.layout().noindent {
            true => serde_json::to_string(document)?,
            false => serde_json::to_string_pretty(document)?,
        };
        Ok(safe_json(&text) + "\n")
    }

    /// Whether the result is for people, so that a command may lay it out in its own way.
    pub fn is_for_people(&self) -> bool {
        self.format == Format::Table && self.columns.is_empty()
    }

    /// A whole document: JSON if that was asked for, or else YAML.
    pub fn document<T: Serialize + ?Sized>(&self, document: &T) -> Result<()> {
        match self.format {
            Format::Json => print(self.json(document)?),
            Format::Shell => self.record(&serde_json::to_value(document)?),
            Format::Csv | Format::Log | Format::Dot => Err(self.format.unfit("a document")),
            Format::Table | Format::Yaml | Format::Value => {
                print_data(&serde_norway::to_string(document)?)
            }
        }
    }

    /// A list of objects. JSON and YAML give all their fields; `columns` are what a table shows.
    pub fn list(&self, columns: &[Column<'_>], rows: &[Value]) -> Result<()> {
        let (chosen, layout) = (self.choose(columns, rows)?, self.layout());
        let sort_keys = find(&layout.sort_columns, columns, rows)?;
        let rows = &*layout.sorted(rows, &sort_keys);
        match self.format {
            Format::Csv => print_data(&layout.csv(&chosen, rows)?),
            Format::Shell | Format::Log | Format::Dot => Err(self.format.unfit("this list")),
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
            Format::Table if rows.is_empty() && !layout.print_empty => Ok(()),
            Format::Table => {
                let heading = chosen.iter().map(|(heading, _)| heading.to_string()).collect();
                let cells =
                    rows.iter().map(|row| chosen.iter().map(|(_, key)| cell(&row[key])).collect());
                print(table::render(
                    &layout.fitted([heading].into_iter().chain(cells).collect()),
                    true,
                ))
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
            Format::Shell if record.is_object() => {
                print_data(&self.layout().shell(&pick(record, &chosen)))
            }
            Format::Shell | Format::Csv | Format::Log | Format::Dot => {
                Err(self.format.unfit("this result"))
            }
            Format::Value => print_data(
                &chosen.iter().map(|(_, key)| plain(&record[key]) + "\n").collect::<String>(),
            ),
            Format::Table => {
                let shown =
                    chosen.iter().filter(|(_, key)| *key != "links" || !self.columns.is_empty());
                let rows: Vec<_> =
                    shown.map(|(_, key)| vec![key.to_string(), cell(&record[key])]).collect();
                print(table::render(&self.layout().fitted(rows), false))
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
            Ok(columns.to_vec())
        } else {
            find(&self.columns, columns, rows)
        }
    }
}

fn find<'a>(
    names: &'a [String],
    columns: &[Column<'a>],
    rows: &[Value],
) -> Result<Vec<Column<'a>>, Usage> {
    let find = |name: &'a String| {
        let known =
            columns.iter().find(|(heading, key)| heading.eq_ignore_ascii_case(name) || key == name);
        let is_field = rows.is_empty() || rows.iter().any(|row| row.get(name).is_some());
        known.copied().or(is_field.then_some((name, name))).ok_or_else(|| {
            let headings = Vec::from_iter(columns.iter().map(|(heading, _)| *heading)).join(", ");
            Usage(format!("there is no column {name:?}; choose from: {headings}"))
        })
    };
    names.iter().map(find).collect()
}

fn pick(row: &Value, columns: &[Column<'_>]) -> Map<String, Value> {
    columns.iter().map(|(_, key)| (key.to_string(), row[key].clone())).collect()
}
