//! Lays out text in aligned columns, without borders, so that it can be read, copied and cut.

use console::{Style, measure_text_width, style};
use cresset_api::wire::{parse_state, parse_status};
use cresset_engine::State;

use super::safe_lines;

/// Beyond this, a long cell pushes the rest of its own row aside and no longer widens its column.
const WIDEST_COLUMN: usize = 64;

/// The colour of a status such as `CREATE_FAILED`. Other text gets none.
pub fn status_style(text: &str) -> Style {
    match parse_status(text).map(|status| status.state).or_else(|| parse_state(text)) {
        Some(State::Failed) => Style::new().red(),
        Some(State::InProgress) => Style::new().yellow(),
        Some(State::Complete) => Style::new().green(),
        None => Style::new(),
    }
}

/// A cell may have several lines. With `headed`, the first row is the heading.
pub fn render(rows: &[Vec<String>], headed: bool) -> String {
    let split =
        |cell: &String| safe_lines(cell).replace('\t', "    ").lines().map(str::to_owned).collect();
    let rows: Vec<Vec<Vec<String>>> =
        rows.iter().map(|row| row.iter().map(split).collect()).collect();
    let width_of = |column: usize| {
        let lines = rows.iter().filter_map(|row| row.get(column)).flatten();
        lines
            .map(|line| measure_text_width(line))
            .filter(|width| *width <= WIDEST_COLUMN)
            .max()
            .unwrap_or(0)
    };
    let widths: Vec<usize> = (0..rows.first().map_or(0, Vec::len)).map(width_of).collect();
    let mut text = String::new();
    for (number, row) in rows.iter().enumerate() {
        for depth in 0..row.iter().map(Vec::len).max().unwrap_or(0) {
            let cells = row.iter().map(|cell| cell.get(depth).map_or("", String::as_str));
            text.push_str(line(cells, &widths, headed && number == 0).trim_end());
            text.push('\n');
        }
    }
    text
}

fn line<'a>(cells: impl Iterator<Item = &'a str>, widths: &[usize], heading: bool) -> String {
    let padded = cells.zip(widths).map(|(cell, width)| {
        let styled = if heading { style(cell).bold() } else { status_style(cell).apply_to(cell) };
        format!("{styled}{}", " ".repeat(width.saturating_sub(measure_text_width(cell)) + 2))
    });
    padded.collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn columns_align_by_display_width_and_cells_may_span_lines() {
        let rows = [["Name", "Note"], ["数据库", "one\ntwo"], ["\u{1b}", ""]]
            .map(|row| row.map(String::from).to_vec());
        let table = super::render(&rows, true);
        assert_eq!(
            console::strip_ansi_codes(&table),
            "Name    Note\n数据库  one\n        two\n\\u{1b}\n"
        );
    }
}
