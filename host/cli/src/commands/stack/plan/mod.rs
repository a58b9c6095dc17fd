//! What a create or an update would do, and how a command shows that or asks about it.

mod fold;
mod text;

use anyhow::{Result, bail};
use cresset_contract::Change;
use cresset_engine::{Planned, Step, VersionChange};
use serde_json::Value;

use super::target::field;
use crate::context::Context;
use crate::exit::Found;
use crate::{output, prompt};

pub struct Plan {
    steps: Vec<Planned>,
    /// What changes apart from resources, such as an output.
    others: Vec<String>,
    has_new_plugins: bool,
}

/// How a plan is shown. A command that can also act has these need its group `planning`.
#[derive(clap::Args)]
pub struct Review {
    /// Exit with 0 if nothing changes, 3 if something does, and 4 if data is or may be lost
    #[arg(long, requires = "planning")]
    detailed_exitcode: bool,
    /// Print the plan as Markdown, for a review
    #[arg(long, requires = "planning")]
    markdown: bool,
    /// Print each member of a group, and do not fold like ones
    #[arg(long, requires = "planning")]
    unfold: bool,
}

fn name(planned: &Planned) -> String {
    Vec::from_iter(planned.resource.path.iter().chain([&planned.resource.name]).map(String::as_str))
        .join(".")
}

/// The first few names, if there are any.
fn list(resources: &[&Planned]) -> Option<String> {
    const NAMED: usize = 5;
    let names = Vec::from_iter(resources.iter().take(NAMED).copied().map(name)).join(", ");
    match resources.len() {
        0 => None,
        1..=NAMED => Some(names),
        count => Some(format!("{names} and {} more", count - NAMED)),
    }
}

impl Review {
    /// Prints a plan, or for a program the whole `document` if there is one.
    pub fn show(&self, plan: &Plan, document: Option<&Value>, context: &Context) -> Result<()> {
        let printed = match document {
            _ if self.markdown => output::print(plan.markdown(!self.unfold)),
            _ if context.out.is_for_people() => output::print(plan.render(!self.unfold)),
            Some(document) => context.out.document(document),
            None => context.out.document(&plan.steps),
        };
        plan.check().and(self.verdict(plan)).and(printed)
    }

    fn verdict(&self, plan: &Plan) -> Result<()> {
        match self.detailed_exitcode {
            true if plan.losses().is_some() => Err(Found::Loss.into()),
            true if plan.has_changes() || plan.has_new_plugins => Err(Found::Changes.into()),
            _ => Ok(()),
        }
    }
}

impl Plan {
    /// The plan in an answer. It says which plugins change their versions.
    pub fn read(answer: &mut Value) -> Result<Self> {
        let versions: Option<Vec<VersionChange>> = field(answer, "plugin_versions")?;
        for VersionChange { plugin, from, to } in versions.iter().flatten() {
            output::note(format!("The plugin {plugin} goes from version {from} to {to}."));
        }
        let others = field::<Option<_>>(answer, "other_changes")?.unwrap_or_default();
        let has_new_plugins = versions.is_some_and(|all| !all.is_empty());
        Ok(Self { steps: field(answer, "plan")?, others, has_new_plugins })
    }

    /// Fails if the update must not go ahead, or destroys data and nobody agrees to that.
    pub async fn confirm(&self) -> Result<()> {
        self.check_before_harm()?;
        let Some(losses) = self.losses() else { return Ok(()) };
        output::eprint(self.render(true));
        prompt::confirm_loss(&losses).await
    }

    fn all(&self) -> Vec<&Planned> {
        Planned::flatten(&self.steps)
    }

    fn has_changes(&self) -> bool {
        !self.others.is_empty() || !self.all().into_iter().all(Planned::is_idle)
    }

    /// A sentence that names the resources whose disks or volumes are at stake, if there are any.
    fn losses(&self) -> Option<String> {
        let is_cause = |planned: &&Planned| {
            planned.loses_data && !planned.children.iter().any(|child| child.loses_data)
        };
        let (possible, certain): (Vec<_>, Vec<_>) =
            self.all().into_iter().filter(is_cause).partition(|planned| planned.uncertain);
        let clauses = [("destroys", certain), ("may destroy", possible)]
            .map(|(verb, resources)| Some(format!("{verb} the data of {}", list(&resources)?)));
        let clauses = Vec::from_iter(clauses.into_iter().flatten());
        (!clauses.is_empty()).then(|| format!("This update {}.", clauses.join(", and ")))
    }

    /// Fails if the update is certain to.
    fn check(&self) -> Result<()> {
        let is_refused = |it: &&Planned| it.step == Step::Change(Change::Refuse) && !it.uncertain;
        match self.all().into_iter().rfind(is_refused) {
            Some(refused) => {
                let why = refused.reason.as_ref().map(|it| format!(": {it}")).unwrap_or_default();
                bail!("the update would fail: the change to {} is refused{why}", name(refused))
            }
            None => Ok(()),
        }
    }

    /// The same, if it could first do something that a rollback would not undo.
    fn check_before_harm(&self) -> Result<()> {
        let can_harm = self.all().iter().any(|it| it.irreversible || it.looks_like.is_some());
        if can_harm {
            self.check().inspect_err(|_| output::eprint(self.render(true)))
        } else {
            Ok(())
        }
    }
}
