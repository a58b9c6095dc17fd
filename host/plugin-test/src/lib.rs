//! The contract tests that every plugin should pass.
//!
//! The real component runs in the real engine. Each case of a [`Fixture`] takes one
//! resource through its life undisturbed, then with failures and rollbacks, then with a crash at
//! each call and with each reply lost. Every run must end each step with the same objects.

mod bench;
mod case;
mod cloud;
mod fixture;
mod laws;
mod mock;
mod saboteur;
mod step;
mod upgrade;
mod usage;

use std::collections::BTreeMap;
use std::fmt;

use anyhow::{Result, bail, ensure};
use cresset_cloud::{CloudConfig, NamedEndpoint};
use cresset_contract::TypeManifest;
use cresset_sandbox::{Registry, Report, Upload};
use cresset_store::Store;
use serde::Serialize;

pub use self::bench::Nowhere;
use self::case::Trial;
use self::cloud::Cloud;
pub use self::fixture::{Case, Fixture, SUBJECT};
use self::usage::Usage;

/// A plugin, and what to test it with.
pub struct Subject {
    /// The plugin's file. It need not be signed.
    pub plugin: Vec<u8>,
    /// The file of its previous version, whose resources it must take over.
    pub previous: Option<Vec<u8>>,
    /// The cases.
    pub fixture: Fixture,
    /// The built-in plugins, which the cases may use, and how to compile.
    pub sandbox: cresset_sandbox::Options,
    /// A real cloud and the client's options. None: a fresh simulator.
    pub cloud: Option<(CloudConfig, cresset_cloud::Options)>,
    /// Real services outside the catalog. Each takes the place of the mock of its name.
    pub services: BTreeMap<String, NamedEndpoint>,
    /// Leaves out the crashes, which take most of the time.
    pub quick: bool,
}

/// The result of one check.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    /// How it went.
    pub verdict: Verdict,
    /// The case, or for a check of all cases together the type.
    pub case: String,
    /// What was checked.
    pub name: String,
    /// What went wrong, or how much was tried.
    pub detail: Option<String>,
}

/// How a check went.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// As it should.
    Passed,
    /// The plugin breaks the contract.
    Failed,
    /// It cannot be checked, and the detail says why.
    Untested,
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verdict = match self.verdict {
            Verdict::Passed => "ok",
            Verdict::Failed => "FAILED",
            Verdict::Untested => "untested",
        };
        write!(f, "{verdict:<8} {}: {}", self.case, self.name)?;
        self.detail.iter().try_for_each(|detail| write!(f, ": {detail}"))
    }
}

/// Collects the checks, and shows each as it ends.
struct Log<'a> {
    checks: Vec<Check>,
    show: &'a mut (dyn FnMut(&Check) + Send),
}

impl Log<'_> {
    fn add(&mut self, verdict: Verdict, case: &str, name: &str, detail: Option<String>) {
        let check = Check { verdict, case: case.to_owned(), name: name.to_owned(), detail };
        (self.show)(&check);
        self.checks.push(check);
    }

    /// Gives the value of a check that passed.
    fn judge<T>(&mut self, case: &str, name: &str, result: Result<T>) -> Option<T> {
        match &result {
            Ok(_) => self.add(Verdict::Passed, case, name, None),
            Err(error) => self.add(Verdict::Failed, case, name, Some(format!("{error:#}"))),
        }
        result.ok()
    }
}

/// Runs the tests. An error means that they could not be run.
pub async fn run(subject: Subject, show: &mut (dyn FnMut(&Check) + Send)) -> Result<Vec<Check>> {
    let Subject { plugin, previous, fixture, sandbox, cloud, services, quick } = subject;
    let (registry, report) = install(plugin.clone(), &fixture, sandbox.clone()).await?;
    if let Some(old) = previous.as_deref().map(Report::of_file).transpose()? {
        ensure!(
            old.name == report.name,
            "the previous file is of the plugin {}, and not of {}",
            old.name,
            report.name
        );
        ensure!(
            old.version < report.version,
            "the previous file has version {}, which is not before {}",
            old.version,
            report.version
        );
    }
    let types: Vec<_> = report.types.into_iter().map(|of| of.manifest).collect();
    let cases = fixture.cases_for(&types)?;
    let usual = Cloud::open(cloud, services.clone(), &fixture, &types, fixture.admin).await?;
    let admins = match !usual.is_real() && fixture.cases.iter().any(|case| case.admin) {
        true => Some(Cloud::open(None, services, &fixture, &types, true).await?),
        false => None,
    };
    let cloud = |case: &Case| admins.as_ref().filter(|_| case.admin).unwrap_or(&usual);

    let mut log = Log { checks: Vec::new(), show };
    for of in &types {
        let (mut usage, before) = (Usage::default(), log.checks.len());
        for (name, case, _) in cases.iter().filter(|(.., its)| its.name == of.name) {
            let trial = Trial::new(name, case, of, cloud(case), &registry, fixture.timeout_mins);
            usage.extend(trial.run(quick, &mut log).await);
        }
        let own = &log.checks[before..];
        if own.is_empty() {
            let detail = "the fixture has no case for this type".to_owned();
            log.add(Verdict::Failed, &of.name, "tested", Some(detail));
        } else if own.iter().all(|check| check.verdict != Verdict::Failed) {
            usage.judge(of, &fixture.untested, &mut log);
        }
    }
    for (name, case, of) in &cases {
        let Some(previous) = previous.clone() else { break };
        let (registry, old) = install(previous, &fixture, sandbox.clone()).await?;
        let check = format!("an upgrade from {}", old.version);
        let Some(earlier) = old.types.iter().map(|it| &it.manifest).find(|it| it.name == of.name)
        else {
            log.add(Verdict::Untested, name, &check, Some("the type is new".to_owned()));
            continue;
        };
        if let Some(new) = case
            .properties
            .keys()
            .find(|it| !earlier.open_properties && !earlier.properties.contains_key(*it))
        {
            log.add(Verdict::Untested, name, &check, Some(format!("the property {new:?} is new")));
            continue;
        }
        // The template has outputs only for what both versions give.
        let mut both = TypeManifest::clone(of);
        both.attributes.retain(|name, _| earlier.attributes.contains_key(name));
        let mut trial = Trial::new(name, case, &both, cloud(case), &registry, fixture.timeout_mins);
        log.judge(name, &check, trial.upgrade(&registry, &plugin).await);
        trial.close(&mut log).await;
    }
    Ok(log.checks)
}

async fn install(
    bytes: Vec<u8>,
    fixture: &Fixture,
    mut options: cresset_sandbox::Options,
) -> Result<(Registry, Report)> {
    let name = Report::of_file(&bytes)?.name;
    if fixture.cases.is_empty() {
        bail!("the fixture has no cases");
    }
    // A built-in plugin is tested as anyone else's would be.
    options.builtins.retain(|builtin| builtin.name() != name);
    options.policy.plugins.entry(name).or_default().settings = fixture.settings.clone();
    let registry = Registry::open(Store::in_memory(), options).await?;
    let report = registry.install(Upload { bytes, project: None, development: true }).await?;
    Ok((registry, report))
}
