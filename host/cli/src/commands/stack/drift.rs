//! Where the cloud differs, or may differ, from the records: drift, and requests in doubt.

use anyhow::Result;
use console::style;
use cresset_engine::ResourceView;
use serde_json::{Value, json};

use super::Stack;
use super::follow::Ending;
use super::target::field;
use crate::context::Context;
use crate::output::{self, diff, safe, shell_word};

fn name(resource: &ResourceView) -> String {
    Vec::from_iter(resource.path.iter().chain([&resource.name]).map(String::as_str)).join(".")
}

/// Prints what the last check found. Says whether that is drift, and no failure to read the cloud.
pub async fn report(stack: &Stack<'_>, check_passed: bool, context: &Context) -> Result<bool> {
    let mut answer = stack.api.get(stack.route().push("drift")).await?;
    let drifted: Vec<ResourceView> = field(&mut answer, "drift")?;
    let failed = field::<Option<Vec<ResourceView>>>(&mut answer, "failed")?.unwrap_or_default();
    print(stack, &drifted, check_passed, context)?;
    let is_only_unfit = !failed.is_empty() && failed.iter().all(|resource| resource.is_unfit);
    Ok(if check_passed { !drifted.is_empty() } else { is_only_unfit })
}

fn print(
    stack: &Stack<'_>,
    resources: &[ResourceView],
    check_passed: bool,
    context: &Context,
) -> Result<()> {
    if !context.out.is_for_people() {
        let rows = resources.iter().flat_map(|resource| {
            resource.drift.iter().map(|drift| {
                let (expected, actual) = (&drift.expected, &drift.actual);
                json!({"resource": name(resource), "property": drift.property, "expected": expected, "actual": actual})
            })
        });
        return context.out.list(
            &["resource", "property", "expected", "actual"].map(|key| (key, key)),
            &Vec::from_iter(rows),
        );
    }
    let mut text = String::new();
    for resource in resources {
        let heading = format!("~ {} ({}): template -> cloud", name(resource), resource.type_name);
        text += &format!("{}\n", style(safe(&heading)).yellow().bold());
        for drift in &resource.drift {
            let (name, old, new) = (&drift.property, Some(&drift.expected), &drift.actual);
            text += &diff::Change { name, old, new, is_partly_unknown: false }.render("");
        }
        text.push('\n');
    }
    let name = safe(&shell_word(&stack.name)).into_owned();
    if !resources.is_empty() {
        text += &format!("To put it back: cresset stack update {name} --existing --converge\n");
    } else if check_passed {
        text += &format!("Stack {name} has not drifted.\n");
    }
    output::print(text)
}

pub const DOUBT_COLUMNS: [output::Column<'_>; 6] = [
    ("Stack", "stack_name"),
    ("Resource", "resource_name"),
    ("ID", "id"),
    ("Request", "request"),
    ("Sent", "sent_at"),
    ("Marker", "marker"),
];

/// A row for each request whose outcome is unknown, at any depth.
pub async fn doubts(stack: &Stack<'_>) -> Result<Vec<Value>> {
    let resources: Vec<ResourceView> = stack.read(stack.route().push("doubts"), "doubts").await?;
    let rows = resources.iter().flat_map(|resource| {
        resource.doubts.iter().map(|doubt| {
            json!({
                "stack_name": resource.stack_name,
                "resource_name": resource.name,
                "id": doubt.id,
                "request": format!("{} {} {}", doubt.service, doubt.method, doubt.path),
                "sent_at": doubt.sent_at.strftime("%FT%TZ").to_string(),
                "marker": doubt.marker,
            })
        })
    });
    Ok(rows.collect())
}

/// After a failure, names what the user must look at in the cloud.
pub async fn warn_of_doubts(stack: &Stack<'_>, ending: &Ending) {
    if !ending.status.is_failed() {
        return;
    }
    // The failure itself matters more than an error in this look-up.
    for doubt in doubts(stack).await.unwrap_or_default() {
        let [stack, resource, request] =
            ["stack_name", "resource_name", "request"].map(|key| output::plain(&doubt[key]));
        output::warning(format_args!(
            "the request `{request}` got no answer, and may have taken effect. Look in the cloud, then run: \
             cresset stack resource settle {} {}",
            shell_word(&stack),
            shell_word(&resource),
        ));
    }
}
