//! Shows an operation's events on standard error. A pipe gets a line for each. A terminal gets a
//! line for each result, and below those a live list of what is under way.

use std::collections::HashMap;
use std::time::Duration;

use console::{Term, style, truncate_str};
use cresset_api::wire::{Watch, WatchEvent};
use cresset_engine::{Action, Status};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;

use crate::output::{self, safe, status_style};

/// The most running resources that the live list names.
const LIVE_ROWS: usize = 12;
const NAME_WIDTH: usize = 28;

/// An event as `openstack stack` logs it.
pub fn log_line(time: &str, name: &str, status: &str, reason: &str) -> String {
    let time = time
        .parse::<Timestamp>()
        .map_or_else(|_| time.to_owned(), |time| time.strftime("%F %TZ").to_string());
    format!("{}\n", safe(format!("{time} [{name}]: {status}  {reason}").trim_end()))
}

/// The stack's name, then the resources down to the event's own.
pub fn full_name(stack: &str, path: &[String]) -> String {
    path.iter().fold(stack.to_owned(), |name, part| format!("{name}.{part}"))
}

pub struct Progress {
    stack: String,
    /// What each running resource last said that it was doing.
    activity: HashMap<Vec<String>, String>,
    live: Option<Live>,
}

impl Progress {
    pub fn new(stack: &str) -> Self {
        let is_live =
            Term::stderr().is_term() && std::env::var("TERM").is_ok_and(|term| term != "dumb");
        Self { stack: stack.to_owned(), activity: HashMap::new(), live: is_live.then(Live::new) }
    }

    pub fn show(&mut self, watch: &Watch) {
        let before = std::mem::take(&mut self.activity);
        self.activity
            .extend(watch.progress.iter().map(|item| (item.path.clone(), item.message.clone())));
        // A nested stack's own events repeat those of the resource that holds it.
        let events = watch.events.iter().filter(|event| !event.is_stack || event.path.is_empty());
        if let Some(live) = &mut self.live {
            live.take(events);
            return live.draw(&self.stack, watch.stack_status, &self.activity);
        }
        let mut lines = String::new();
        for event in events {
            // The reason for the stack's failure is the command's error.
            let is_last_word = event.is_stack && event.resource_status.is_failed();
            let reason = if is_last_word { "" } else { &event.resource_status_reason };
            lines += &log_line(
                &event.event_time,
                &full_name(&self.stack, &event.path),
                &event.resource_status.to_string(),
                reason,
            );
        }
        for item in
            watch.progress.iter().filter(|item| before.get(&item.path) != Some(&item.message))
        {
            lines += &log_line(
                &Timestamp::now().to_string(),
                &full_name(&self.stack, &item.path),
                "...",
                &item.message,
            );
        }
        output::eprint(lines);
    }
}

struct Running {
    since: Timestamp,
    status: Status,
    reason: String,
}

struct Live {
    bar: ProgressBar,
    running: HashMap<Vec<String>, Running>,
    done: usize,
    /// The status in the stack's latest event of its own.
    stack_status: Option<Status>,
}

fn brief(since: Timestamp, until: Timestamp) -> String {
    match until.duration_since(since).as_secs().max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

fn row(mark: &str, path: &[String], status: Status, time: &str, words: &str) -> String {
    let status = status.to_string();
    let colour = status_style(&status).for_stderr();
    let (mark, status) = (colour.apply_to(mark), colour.apply_to(format!("{status:<20}")));
    let name = safe(&path.join(".")).into_owned();
    let name = console::pad_str(&name, NAME_WIDTH, console::Alignment::Left, None);
    format!("{mark} {name} {status} {time:>6}  {}", safe(words))
}

impl Live {
    fn new() -> Self {
        let bar = ProgressBar::new_spinner();
        if let Ok(style) = ProgressStyle::with_template("{spinner} {prefix} {elapsed:.dim}{msg}") {
            bar.set_style(style);
        }
        bar.enable_steady_tick(Duration::from_millis(120));
        Self { bar, running: HashMap::new(), done: 0, stack_status: None }
    }

    fn take<'e>(&mut self, events: impl Iterator<Item = &'e WatchEvent>) {
        let mut lines = String::new();
        for event in events {
            if event.is_stack {
                // One that changes no status is there for what it says.
                if self.stack_status.replace(event.resource_status) == Some(event.resource_status) {
                    lines += &format!("· {}\n", safe(&event.resource_status_reason));
                }
                continue;
            }
            let (status, time) =
                (event.resource_status, event.event_time.parse().unwrap_or_default());
            let reason = Some(event.resource_status_reason.as_str())
                .filter(|reason| *reason != "state changed");
            if status.is_in_progress() {
                let since = self.running.get(&event.path).map_or(time, |running| running.since);
                let running =
                    Running { since, status, reason: reason.unwrap_or_default().to_owned() };
                self.running.insert(event.path.clone(), running);
                continue;
            }
            // A signal or a hook is news about a resource, and not the end of its work.
            let is_result = status.action != Action::Signal
                && !super::hook::is_about_a_hook(&event.resource_status_reason);
            let began = is_result.then(|| self.running.remove(&event.path)).flatten();
            self.done += usize::from(began.is_some());
            let mark = if status.is_failed() {
                "✗"
            } else if is_result {
                "✓"
            } else {
                "·"
            };
            let took = began.map(|running| brief(running.since, time)).unwrap_or_default();
            lines += row(mark, &event.path, status, &took, reason.unwrap_or_default()).trim_end();
            lines.push('\n');
        }
        if !lines.is_empty() {
            self.bar.suspend(|| output::eprint(lines));
        }
    }

    fn draw(&self, stack: &str, status: Status, activity: &HashMap<Vec<String>, String>) {
        let (height, width) = Term::stderr().size();
        let mut running = Vec::from_iter(&self.running);
        running.sort_unstable_by_key(|(path, running)| (running.since, *path));
        let rows =
            running.iter().take(LIVE_ROWS.min(usize::from(height / 2))).map(|(path, running)| {
                let words = activity.get(*path).unwrap_or(&running.reason);
                let row =
                    row(" ", path, running.status, &brief(running.since, Timestamp::now()), words);
                format!("\n{}", truncate_str(&row, usize::from(width).saturating_sub(1), "…"))
            });
        self.bar.set_message(rows.collect::<String>());
        let name = style(safe(stack).into_owned()).for_stderr().bold();
        self.bar.set_prefix(format!(
            "{name} {status}: {} done, {} under way",
            self.done,
            running.len()
        ));
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
