//! Follows an operation to its end, and says how it went.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};
use cresset_api::wire::Watch;
use cresset_engine::{Action, State, Status};
use http::StatusCode;
use serde_json::{Value, json};

use super::progress::Progress;
use super::{Stack, drift};
use crate::client::{Api, Refusal};
use crate::context::Context;
use crate::exit::Usage;
use crate::output::{self, Format, shell_word};

/// How often an operation may stop, with nothing new to show for it, before the command gives up.
const MAX_FRUITLESS_RESTARTS: u32 = 20;
/// Lets events gather, so that a busy stack is not asked about each one.
const PACE: Duration = Duration::from_millis(15);
/// How long a command whose operation has ended stays for a twin that may never come.
const LINGER: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Waiting {
    /// Accepted for the habits of `openstack stack`: waiting is the default
    #[arg(long, hide = true)]
    wait: bool,
    /// Return once the server has begun. Only with an endpoint
    #[arg(long, conflicts_with = "wait")]
    no_wait: bool,
}

impl Waiting {
    /// Whether to wait. To be asked before anything is begun.
    pub fn decide(&self, context: &Context) -> Result<bool> {
        if self.no_wait && context.endpoint()?.is_none() {
            bail!(Usage(
                "--no-wait needs --endpoint: on local state, the command itself does the work"
                    .into()
            ));
        }
        Ok(!self.no_wait)
    }
}

/// Where an operation ended.
pub struct Ending {
    pub status: Status,
    reason: String,
    /// The status and reason of the first failure, which a rollback overwrites.
    first_failure: Option<(Status, String)>,
    /// The stack's own statuses on the way. Another command may have begun something since ours ended.
    passed: Vec<Status>,
}

impl Ending {
    /// Succeeds if the stack completed `action`.
    fn completed(&self, action: Action, stack: &Stack<'_>) -> Result<()> {
        let goal = action.complete();
        if self.status == goal || self.passed.contains(&goal) {
            Ok(())
        } else {
            Err(self.error(stack))
        }
    }

    fn error(&self, stack: &Stack<'_>) -> anyhow::Error {
        let Self { status, reason, .. } = self;
        let name = &stack.name;
        match &self.first_failure {
            Some(first) if first.0 == *status => anyhow!("stack {name} is {status}: {}", first.1),
            Some((_, cause)) if status.is_failed() => {
                anyhow!("stack {name} is {status}: {reason} (after: {cause})")
            }
            Some((failed, cause)) => anyhow!("stack {name} is {status} after {failed}: {cause}"),
            None => anyhow!("stack {name} is {status}: {reason}"),
        }
    }

    /// Succeeds if the stack is at rest where somebody wanted it to be, which a rollback is not.
    pub fn is_good(&self, stack: &Stack<'_>) -> Result<()> {
        let is_good =
            self.status.state == State::Complete && self.status.action != Action::Rollback;
        if is_good { Ok(()) } else { Err(self.error(stack)) }
    }
}

/// Shows the events after `cursor` until nothing more will happen, and keeps the work going.
pub async fn follow(stack: &Stack<'_>, cursor: Option<u64>, context: &Context) -> Result<Ending> {
    let (mut first_failure, mut passed) = (None, Vec::new());
    let (mut was_at_rest, mut leave_at) = (true, None);
    let note_statuses = |watch: &Watch| {
        for event in watch.events.iter().filter(|event| event.is_stack && event.path.is_empty()) {
            let status = event.resource_status;
            if status.is_failed() && !passed.is_empty() && first_failure.is_none() {
                first_failure = Some((status, event.resource_status_reason.clone()));
            }
            passed.push(status);
        }
        // Whoever follows a stack that was at rest already has come for its twins.
        was_at_rest &= passed.is_empty();
        if watch.cancelled && cursor.is_some() && !was_at_rest {
            return ControlFlow::Break(());
        }
        let may_leave = watch.only_awaits_twins && !was_at_rest;
        if may_leave && Instant::now() >= *leave_at.get_or_insert_with(|| Instant::now() + LINGER) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    };
    let last = show_news(stack, cursor, context, note_statuses).await?;
    if last.cancelled && !last.finished {
        let name = shell_word(&stack.name);
        output::note(format_args!(
            "To see the actions that had begun to their end: cresset stack wait {name}"
        ));
    }
    if last.only_awaits_twins && stack.api.is_in_process().await {
        output::warning(format_args!(
            "a request that got no answer may still land, and make a twin. The stack's next \
             operation deletes that. To wait for it now: cresset stack wait {}",
            shell_word(&stack.name)
        ));
    }
    Ok(Ending {
        status: last.stack_status,
        reason: last.stack_status_reason,
        first_failure,
        passed,
    })
}

/// Shows the events after `cursor` and keeps the work going, until nothing more will happen or
/// `inspect` breaks off. Returns the last news.
pub async fn show_news(
    stack: &Stack<'_>,
    mut cursor: Option<u64>,
    context: &Context,
    mut inspect: impl FnMut(&Watch) -> ControlFlow<()>,
) -> Result<Watch> {
    context.set_parting_words(Some(parting_words(stack)));
    let (mut progress, mut restarts, mut seconds) = (Progress::new(&stack.name), 0, 0);
    loop {
        let watch = stack.watch(cursor, seconds).await?;
        progress.show(&watch);
        if (inspect(&watch).is_break() || watch.finished) && !watch.more {
            context.set_parting_words(None);
            return Ok(watch);
        }
        restarts = if watch.events.is_empty() { restarts } else { 0 }
            + u32::from(carry_on(stack, &watch).await?);
        if restarts > MAX_FRUITLESS_RESTARTS {
            bail!(
                "the work on stack {} keeps stopping; run `cresset stack wait` with -v to see why",
                stack.name
            );
        }
        if !watch.more {
            tokio::time::sleep(PACE).await;
        }
        (cursor, seconds) = (Some(watch.cursor), 1);
    }
}

/// Whether the operation had stopped, and has now been started again.
async fn carry_on(stack: &Stack<'_>, watch: &Watch) -> Result<bool> {
    // A server resumes its stacks itself, and may have left this one to another host.
    if watch.running
        || watch.finished
        || matches!(stack.api, Api::Remote(_)) && !watch.events.is_empty()
    {
        return Ok(false);
    }
    match stack.api.post(stack.route().push("carry_on"), &json!({})).await {
        // A reader may watch all the same.
        Err(error) if Refusal::is(&error, StatusCode::FORBIDDEN) => Ok(false),
        answer => Ok(answer?["carried_on"] == true && matches!(stack.api, Api::Local(_))),
    }
}

fn parting_words(stack: &Stack<'_>) -> String {
    let name = shell_word(&stack.name);
    match stack.api {
        Api::Local(_) => {
            format!("\nInterrupted. Nothing is lost. To carry on: cresset stack wait {name}")
        }
        Api::Remote(_) => format!(
            "\nInterrupted, but the server goes on. To follow it: cresset stack wait {name}"
        ),
    }
}

pub fn say_interrupted(stack: &Stack<'_>) {
    let name = shell_word(&stack.name);
    output::note(format_args!(
        "Stack {name} was interrupted. To carry on: cresset stack wait {name}"
    ));
}

/// A request that changes an interrupted stack also starts its work again, in the process that
/// takes the request. If that is this one, the work stops once more when the command ends, and the
/// user is told so.
pub async fn mention_unfinished(stack: &Stack<'_>) -> Result<()> {
    if stack.api.is_in_process().await {
        let root = stack.root().await?;
        let now = root.glance().await?;
        if now.running && !now.finished {
            say_interrupted(&root);
        }
    }
    Ok(())
}

/// Follows an operation, points out anything left in doubt, and fails unless `action` is completed.
pub async fn until(
    stack: &Stack<'_>,
    cursor: u64,
    action: Action,
    context: &Context,
) -> Result<()> {
    let ending = follow(stack, Some(cursor), context).await?;
    drift::warn_of_doubts(stack, &ending).await;
    ending.completed(action, stack)
}

/// Sends a request that begins an update, and follows that if the command `waits`.
pub async fn update(
    stack: &Stack<'_>,
    request: impl Future<Output = Result<Value>>,
    waits: bool,
    context: &Context,
) -> Result<()> {
    let cursor = stack.now().await?;
    request.await?;
    let outcome = if waits { until(stack, cursor, Action::Update, context).await } else { Ok(()) };
    conclude(stack, outcome, context).await
}

/// Prints the stack after an operation, and gives that operation's outcome back.
pub async fn conclude(stack: &Stack<'_>, outcome: Result<()>, context: &Context) -> Result<()> {
    if context.out.is_for_people() {
        outcome?;
        return summarise(&stack.show(true).await?);
    }
    outcome.and(stack.show(true).await.and_then(|shown| match context.out.format {
        Format::Csv => {
            context.out.list(&["id", "stack_name", "stack_status"].map(|it| (it, it)), &[shown])
        }
        _ => context.out.record(&shown),
    }))
}

fn summarise(stack: &Value) -> Result<()> {
    let row = |label: &str, value: &Value| vec![label.to_owned(), output::cell(value)];
    let mut text = output::render_table(
        &["id", "stack_name", "stack_status"].map(|key| row(key, &stack[key])),
        false,
    );
    let outputs = stack["outputs"].as_array().into_iter().flatten().map(|item| {
        let error =
            item["output_error"].as_str().map(|error| json!(format!("(no value: {error})")));
        row(&output::plain(&item["output_key"]), error.as_ref().unwrap_or(&item["output_value"]))
    });
    let table =
        Vec::from_iter([vec!["Output".to_owned(), "Value".to_owned()]].into_iter().chain(outputs));
    if table.len() > 1 {
        text = format!("{text}\n{}", output::render_table(&table, true));
    }
    output::print(text)
}
