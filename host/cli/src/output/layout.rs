//! The flags with which `openstack` users sort a list, fit a table, and feed a script.

use std::borrow::Cow;
use std::cmp::Ordering;

use anyhow::Result;
use console::{Term, measure_text_width};
use serde_json::{Map, Value};

use super::{Column, plain};

/// What stands between two columns.
const GAP: usize = 2;

/// No column is made narrower.
const NARROWEST: usize = 8;

#[derive(clap::Args, Clone, Default)]
#[command(next_help_heading = "Layout options")]
pub struct Layout {
    /// Order a list by this column; repeat for more
    #[arg(long = "sort-column", global = true, hide_short_help = true, value_name = "NAME")]
    pub(super) sort_columns: Vec<String>,
    /// With --sort-column: the least first, which is the default
    #[arg(long, global = true, hide_short_help = true, conflicts_with = "sort_descending")]
    sort_ascending: bool,
    /// With --sort-column: the greatest first
    #[arg(long, global = true, hide_short_help = true)]
    sort_descending: bool,
    /// Wrap a table's cells to fit this many characters
    #[arg(long, global = true, hide_short_help = true, value_name = "WIDTH")]
    max_width: Option<usize>,
    /// Wrap a table's cells to fit the terminal
    #[arg(long, global = true, hide_short_help = true)]
    fit_width: bool,
    /// Print a table's heading even if it has no rows
    #[arg(long, global = true, hide_short_help = true)]
    pub(super) print_empty: bool,
    /// With -f json: all on one line
    #[arg(long, global = true, hide_short_help = true)]
    pub(super) noindent: bool,
    /// With -f csv: which values to quote
    #[arg(long, global = true, hide_short_help = true, value_enum, default_value_t)]
    quote: Quote,
    /// With -f shell: only this field; repeat for more
    #[arg(long = "variable", global = true, hide_short_help = true, value_name = "NAME")]
    variables: Vec<String>,
    /// With -f shell: begin each variable's name with this
    #[arg(long, global = true, hide_short_help = true, value_name = "TEXT")]
    prefix: Option<String>,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Quote {
    All,
    Minimal,
    None,
    #[default]
    Nonnumeric,
}

impl Layout {
    pub(super) fn sorted<'a>(&self, rows: &'a [Value], by: &[Column<'_>]) -> Cow<'a, [Value]> {
        let mut rows = Cow::Borrowed(rows);
        if !by.is_empty() {
            rows.to_mut().sort_by(|a, b| {
                let order =
                    by.iter().map(|(_, key)| compare(&a[key], &b[key])).find(|it| it.is_ne());
                let order = order.unwrap_or(Ordering::Equal);
                if self.sort_descending { order.reverse() } else { order }
            });
        }
        rows
    }

    pub(super) fn csv(&self, columns: &[Column<'_>], rows: &[Value]) -> Result<String> {
        let style = match self.quote {
            Quote::All => csv::QuoteStyle::Always,
            Quote::Minimal => csv::QuoteStyle::Necessary,
            Quote::None => csv::QuoteStyle::Never,
            Quote::Nonnumeric => csv::QuoteStyle::NonNumeric,
        };
        let mut writer = csv::WriterBuilder::new().quote_style(style).from_writer(Vec::new());
        writer.write_record(columns.iter().map(|(heading, _)| heading))?;
        for row in rows {
            writer.write_record(columns.iter().map(|(_, key)| plain(&row[key])))?;
        }
        Ok(String::from_utf8(writer.into_inner()?)?)
    }

    /// Assignments that are safe to `eval`, whatever the names and the values hold.
    pub(super) fn shell(&self, fields: &Map<String, Value>) -> String {
        let is_wanted = |key: &String| self.variables.is_empty() || self.variables.contains(key);
        let line = |(key, value): (&String, &Value)| {
            let name = format!("{}{key}", self.prefix.as_deref().unwrap_or_default());
            let name = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
            let start = if name.starts_with(|c: char| !c.is_ascii_digit()) { "" } else { "_" };
            let escape = |text: String, c: &str| text.replace(c, &format!("\\{c}"));
            let value = ["\\", "\"", "$", "`"].into_iter().fold(plain(value), escape);
            format!("{start}{name}=\"{value}\"\n")
        };
        fields.iter().filter(|(key, _)| is_wanted(key)).map(line).collect()
    }

    /// A table's cells, with the widest columns wrapped until the whole fits.
    pub(super) fn fitted(&self, mut rows: Vec<Vec<String>>) -> Vec<Vec<String>> {
        let terminal = || Term::stdout().size_checked().map(|(_, width)| usize::from(width));
        let room =
            self.max_width.filter(|it| *it > 0).or_else(|| terminal().filter(|_| self.fit_width));
        let Some(room) = room else { return rows };
        let width_of = |column: usize| {
            let lines = rows.iter().filter_map(|row| row.get(column)).flat_map(|it| it.lines());
            lines.map(measure_text_width).max().unwrap_or(0)
        };
        let widths = Vec::from_iter((0..rows.first().map_or(0, Vec::len)).map(width_of));
        let total = |most: usize| widths.iter().map(|it| most.min(*it) + GAP).sum::<usize>();
        let mut caps = NARROWEST..=room.min(widths.iter().copied().max().unwrap_or(0));
        let most = caps.rfind(|most| total(*most) <= room + GAP).unwrap_or(NARROWEST);
        rows.iter_mut().flatten().for_each(|cell| *cell = wrapped(cell, most));
        rows
    }
}

/// Numbers come before texts, so that the order is total.
fn compare(a: &Value, b: &Value) -> Ordering {
    match (a.as_f64(), b.as_f64()) {
        (Some(a), Some(b)) => a.total_cmp(&b),
        (None, None) => plain(a).cmp(&plain(b)),
        (a, b) => a.is_none().cmp(&b.is_none()),
    }
}

fn wrapped(text: &str, most: usize) -> String {
    let (mut all, mut width) = (String::new(), 0);
    for c in text.chars() {
        let more = measure_text_width(c.encode_utf8(&mut [0; 4]));
        if c != '\n' && width + more > most {
            all.push('\n');
            width = 0;
        }
        all.push(c);
        width = if c == '\n' { 0 } else { width + more };
    }
    all
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_shell_takes_every_name_and_value_as_text() {
        let fields = json!({"a b;c": "$(x) `y` \"z\" \\", "1": null});
        let text = Layout::default().shell(fields.as_object().unwrap());
        assert_eq!(text, "a_b_c=\"\\$(x) \\`y\\` \\\"z\\\" \\\\\"\n_1=\"\"\n");
    }

    #[test]
    fn only_the_columns_that_are_too_wide_are_wrapped() {
        let layout = Layout { max_width: Some(16), ..Layout::default() };
        let rows = layout.fitted(vec![vec!["name".into(), "0123456789abcde".into()]]);
        assert_eq!(rows, [["name", "0123456789\nabcde"]]);
    }
}
