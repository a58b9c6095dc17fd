//! Draws diagnostics as a compiler does.

use console::{Style, measure_text_width};
use cresset_template::{Diagnostic, Excerpt, Location};

use crate::output::{eprint, safe, safe_lines};

/// Prints diagnostics on standard error.
pub fn report(diagnostics: &[Diagnostic]) {
    eprint(diagnostics.iter().map(render).collect::<String>());
}

fn render(diagnostic: &Diagnostic) -> String {
    let bold = Style::new().for_stderr().bold();
    let (label, colour) = match diagnostic.is_error() {
        true => ("error:", bold.clone().red()),
        false => ("warning:", bold.clone().yellow()),
    };
    let frame = bold.clone().blue();
    let mut lines = vec![format!(
        "{} {}",
        colour.apply_to(label),
        bold.apply_to(safe_lines(&diagnostic.message))
    )];
    let number = diagnostic.location.as_ref().map(|at| at.line.to_string()).unwrap_or_default();
    let margin = " ".repeat(number.len());
    if let Some(at) = diagnostic.location.as_deref() {
        lines.push(format!(
            "{margin}{} {}:{number}:{}",
            frame.apply_to("-->"),
            safe(&at.file),
            at.column
        ));
        if let Some(excerpt) = &at.source {
            let (text, indent, width) = underline(at, excerpt);
            let bar = frame.apply_to("|");
            lines.push(format!("{} {bar} {text}", frame.apply_to(&number)));
            lines.push(format!(
                "{margin} {bar} {:indent$}{}",
                "",
                colour.apply_to("^".repeat(width))
            ));
        }
    }
    if let Some(help) = &diagnostic.help {
        lines.push(format!("{margin} {} help: {}", frame.apply_to("="), safe_lines(help)));
    }
    lines.join("\n") + "\n\n"
}

/// The line as it is shown, and where on the screen its marked part starts and how wide that is.
fn underline(at: &Location, excerpt: &Excerpt) -> (String, usize, usize) {
    let cut = if excerpt.column > 1 { "..." } else { "" };
    let shown = |count: usize| {
        let part: String = excerpt.text.chars().take(count).collect();
        format!("{cut}{}", safe(&part.replace('\t', "    ")))
    };
    let start = at.column.saturating_sub(excerpt.column);
    let indent = measure_text_width(&shown(start));
    let end = measure_text_width(&shown(start.saturating_add(at.length)));
    (shown(usize::MAX), indent, end.saturating_sub(indent).max(1))
}
