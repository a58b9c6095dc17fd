//! What another version of a plugin means for the stacks that use it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use cresset_contract::{Manifest, TypeManifest};
use cresset_sandbox::BrokenStack;
use cresset_store::Scan;
use cresset_template::{Diagnostic, NothingKnown};
use serde::Deserialize;

use super::Engine;
use crate::budget::give_way;
use crate::error::{Error, Result};
use crate::records::{Driver, StackRecord, keys};
use crate::state::{Compiled, Context, Partial, compile};
use crate::views::VersionChange;

const PAGE: usize = 256;

/// A report names no more stacks.
const MOST_BROKEN: usize = 100;

/// The plugins that an update to a definition would take a stack's resources to another version of.
pub(super) async fn changes(
    context: &Context,
    compiled: &Arc<Compiled>,
) -> Result<Vec<VersionChange>> {
    let (catalog, mut found) = (context.surveying(compiled).catalog(), BTreeSet::new());
    if catalog.versions().is_empty() {
        return Ok(Vec::new());
    }
    for below in context.subtree(|_| true).await? {
        for record in below.stack.current_incarnations().iter().map(|it| it.record()) {
            let Some(pin) = record.driver.pin() else { continue };
            let wanted = catalog.get(&pin.type_name).filter(|it| it.version != pin.version);
            found.extend(wanted.map(|wanted| VersionChange {
                plugin: wanted.plugin.clone(),
                from: pin.version.clone(),
                to: wanted.version.clone(),
            }));
        }
    }
    Ok(found.into_iter().collect())
}

impl Engine {
    /// The stacks that use a plugin, and whose templates this version of it would refuse. `project`
    /// is the one whose own the plugin is. It reads every record.
    pub async fn broken_by(
        &self,
        new: &Manifest,
        project: Option<&str>,
    ) -> Result<Vec<BrokenStack>> {
        let listed = self.host.registry.list(project).await;
        let mut versions = listed.map_err(|error| Error::Internal(error.to_string()))?;
        versions.retain(|it| it.name == new.name && it.project.as_deref() == project);
        let digests = HashSet::from_iter(versions.iter().map(|it| &*it.digest));
        let (mut broken, mut roots) = (Vec::new(), HashSet::new());
        for id in self.stacks_pinned_to(&digests).await? {
            let stack = self.stack_by_id(&id).await?.filter(|it| !roots.contains(&it.root_id));
            let is_meant = |it: &StackRecord| project.is_none_or(|id| it.tenant.project_id == id);
            let Some(stack) = stack.filter(is_meant) else { continue };
            if let Some(cause) = self.objection(&stack, new).await? {
                let name = stack.parents.first().map_or(&stack.name, |root| &root.stack_name);
                let project = stack.tenant.project_id.clone();
                broken.push(BrokenStack { project, stack: name.clone(), cause });
                roots.insert(stack.root_id);
            }
            if broken.len() == MOST_BROKEN {
                break;
            }
        }
        Ok(broken)
    }

    /// The live root stacks that keep a component and name one of its types, as one with an empty
    /// group may. It reads every stack.
    pub async fn stacks_naming(
        &self,
        digest: &str,
        types: &[String],
        project: Option<&str>,
    ) -> Result<Vec<String>> {
        let (mut names, mut scan) = (Vec::new(), Scan::prefix("stack/").limit(PAGE));
        loop {
            let page: Vec<(String, StackRecord)> = self.host.store.scan(scan.clone()).await?;
            for (_, stack) in &page {
                let is_meant = project.is_none_or(|id| stack.tenant.project_id == id);
                if is_meant
                    && stack.parent().is_none()
                    && !stack.is_emptied()
                    && stack.versions.contains(digest)
                {
                    let it = self.submission(stack).await?;
                    let environment = serde_json::json!(it.environment).to_string();
                    let mut texts =
                        [&it.template, &environment].into_iter().chain(it.files.values());
                    let is_named = texts.any(|text| types.iter().any(|name| text.contains(name)));
                    names.extend(is_named.then(|| stack.name.clone()));
                }
            }
            let Some((last, _)) = page.last() else { return Ok(names) };
            scan = scan.after(last);
            give_way().await;
        }
    }

    async fn stacks_pinned_to(&self, digests: &HashSet<&str>) -> Result<BTreeSet<String>> {
        #[derive(Deserialize)]
        struct Driven {
            driver: Driver,
        }
        let (mut stacks, mut scan) = (BTreeSet::new(), Scan::prefix(keys::RESOURCES).limit(PAGE));
        while !digests.is_empty() {
            let page: Vec<(String, Driven)> = self.host.store.scan(scan.clone()).await?;
            let uses =
                |it: &Driven| it.driver.pin().is_some_and(|pin| digests.contains(&*pin.digest));
            let keys = page.iter().filter(|(_, record)| uses(record));
            stacks.extend(keys.filter_map(|(key, _)| key.split('/').nth(1).map(str::to_owned)));
            let Some((last, _)) = page.last() else { break };
            scan = scan.after(last);
            give_way().await;
        }
        Ok(stacks)
    }

    /// The first error in a stack's own template, with a plugin's new version.
    async fn objection(&self, stack: &StackRecord, new: &Manifest) -> Result<Option<String>> {
        let context = self.outline(stack).await?;
        let (catalog, mut types) = (context.catalog(), Vec::<Arc<TypeManifest>>::new());
        types.extend(new.types.iter().cloned().map(Arc::new));
        let others = catalog.names().into_iter().filter_map(|name| catalog.get(&name));
        types.extend(others.filter(|it| it.plugin != new.name).map(|it| it.manifest.clone()));
        let (definition, library) = context.sources().await?;
        let partial = Partial { lenient: true, types: Some(types), ..Partial::default() };
        let compiled = compile(definition, library, stack, &context.services, partial).await?;
        let names = HashSet::<String>::from_iter(new.types.iter().map(|of| of.name.clone()));
        let checking = context.services.compute(move || {
            let resources = compiled.blueprint.resources().iter();
            let own = resources.filter(|it| names.contains(&it.schema.name) && !it.external);
            let refusals =
                own.filter_map(|it| compiled.blueprint.properties(it, &NothingKnown).err());
            let mut all =
                compiled.errors.iter().cloned().chain(refusals.flat_map(|errors| errors.0));
            all.find(Diagnostic::is_error).map(|error| compiled.secrets.message(&error.message))
        });
        checking.await
    }
}
