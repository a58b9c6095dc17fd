//! Listing, revoking and removing plugins, and trusting their publishers.

use std::str::FromStr;
use std::sync::Arc;

use cresset_pack::file;
use cresset_pack::sign::PublicKey;
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};

use super::Registry;
use super::install::{Claim, are_one_publishers};
use super::plugin::Plugin;
use super::records::{Address, INSTALLED, REVOKED, Revocation, TRUSTED, TrustedKey, component_key};
use super::retention::is_retained;
use super::view::View;
use crate::error::{excerpt, is_invisible};
use crate::limits::{NAME_BYTES, REVOCATIONS};
use crate::{Error, Report};

/// Some versions of one plugin: `NAME`, `NAME@VERSION` or `sha256:HEX`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Selector {
    /// Every version, or one.
    Name(String, Option<Version>),
    /// One exact component.
    Digest(String),
}

/// One line of the list of plugins.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Listed {
    /// The plugin's name.
    pub name: String,
    /// Its version.
    pub version: Version,
    /// Its digest.
    pub digest: String,
    /// Whether it came with a release of the host.
    pub builtin: bool,
    /// The project whose own it is.
    pub project: Option<String>,
    /// The key that signed it.
    #[schemars(with = "Option<String>")]
    pub signer: Option<PublicKey>,
    /// The operator's name for that key, while it is trusted.
    pub publisher: Option<String>,
    /// Whether new resources of its types use it.
    pub current: bool,
    /// Whether a pin makes it the current one.
    #[serde(default)]
    pub pinned: bool,
    /// Whether it has been revoked.
    pub revoked: bool,
    /// The names of its types.
    pub types: Vec<String>,
}

impl FromStr for Selector {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        match text.split_once('@') {
            _ if text.starts_with("sha256:") => Ok(Self::Digest(text.to_owned())),
            None => Ok(Self::Name(text.to_owned(), None)),
            Some((name, version)) => match version.parse() {
                Ok(version) => Ok(Self::Name(name.to_owned(), Some(version))),
                Err(_) => {
                    Err(Error::Invalid(format!("{version:?} is not a version such as 1.2.0")))
                }
            },
        }
    }
}

impl Selector {
    pub(super) fn selects(&self, plugin: &Plugin) -> bool {
        match self {
            Self::Name(name, version) => {
                *name == plugin.name && version.as_ref().is_none_or(|v| *v == plugin.version)
            }
            Self::Digest(digest) => *digest == plugin.address.digest,
        }
    }

    pub(super) fn missing(&self) -> Error {
        Error::NotFound(excerpt(&match self {
            Self::Name(name, None) | Self::Digest(name) => format!("there is no plugin {name}"),
            Self::Name(name, Some(version)) => format!("there is no plugin {name} {version}"),
        }))
    }
}

impl Registry {
    /// The plugins that a project can use, or with none those that all can, by name and version.
    pub async fn list(&self, project: Option<&str>) -> Result<Vec<Listed>, Error> {
        let view = self.refresh().await?;
        let plugins = self.visible(&view, project);
        let mut list: Vec<_> =
            plugins.iter().map(|plugin| listed(&view, plugin, project)).collect();
        list.sort_by(|a, b| (&a.name, &a.version).cmp(&(&b.name, &b.version)));
        Ok(list)
    }

    /// What the newest selected version may do, under the policy.
    pub async fn report(&self, project: Option<&str>, which: &Selector) -> Result<Report, Error> {
        let view = self.refresh().await?;
        let plugin = self.visible(&view, project).into_iter().rfind(|one| which.selects(one));
        let plugin = plugin.ok_or_else(|| which.missing())?;
        let grants = self.0.policy.terms(&plugin.name, plugin.address.project.is_some()).grants;
        let signer = listed(&view, &plugin, project).signer;
        Ok(Report::new(&plugin.manifest(), &plugin.address.digest, signer, &grants))
    }

    /// Stops the selected plugins on every host, running instances too, or lets them run again.
    /// `project` is the one whose own they are. Resources and their ledgers stay as they are.
    pub async fn set_revoked(
        &self,
        project: Option<&str>,
        which: &Selector,
        revoked: bool,
    ) -> Result<Vec<Listed>, Error> {
        let retained = self.store()?.keys(cresset_store::Scan::prefix(super::RETAINED)).await?;
        for digest in retained.iter().filter_map(|key| key.strip_prefix(super::RETAINED)) {
            self.load_retained(digest).await?;
        }
        let mut change = self.begin().await?;
        let mut plugins = installed(&change.view, project);
        if project.is_none() {
            plugins.extend(self.0.by_digest.read().values().map(|one| Arc::clone(&one.plugin)));
        }
        // The operator can revoke any project's plugin by its digest.
        if project.is_none() && matches!(which, Selector::Digest(_)) {
            let private = change.view.installed.iter().filter(|(at, _)| at.project.is_some());
            plugins.extend(private.map(|(_, entry)| Arc::clone(&entry.loaded.plugin)));
        }
        let (plugins, codes) = with_copies(plugins, which).await?;
        for (plugin, code) in plugins.iter().zip(codes) {
            let address = Address::new(&plugin.address.digest, project);
            if revoked {
                change
                    .batch
                    .put(address.key(REVOKED), &Revocation { address: address.clone(), code });
            } else {
                check_names_are_free(&change.view, plugin, &plugins)?;
                change.batch.delete(address.key(REVOKED));
            }
        }
        change.commit().await?;
        let view = self.view();
        Ok(plugins.iter().map(|plugin| listed(&view, plugin, project)).collect())
    }

    /// Removes the selected plugins, unless `users` names a resource that uses one
    /// of their digests. A revocation outlasts the removal, up to a limit for each project.
    pub async fn remove<E: From<Error>, F: Future<Output = Result<Vec<String>, E>>>(
        &self,
        project: Option<&str>,
        which: &Selector,
        users: impl Fn(String) -> F,
    ) -> Result<Vec<Listed>, E> {
        if let Some(builtin) = self.0.builtins.iter().find(|one| which.selects(&one.plugin)) {
            let name = &builtin.plugin.name;
            return Err(
                Error::Conflict(format!("{name} is built in; it can only be revoked")).into()
            );
        }
        let mut change = self.begin().await?;
        let plugins = select(installed(&change.view, project), which)?;
        let revocations = project.map_or(0, |project| change.view.revocations_by(project));
        for plugin in &plugins {
            if revocations > REVOCATIONS {
                change.batch.delete(plugin.address.key(REVOKED));
            }
            let digest = &plugin.address.digest;
            let is_pinned = |pin: &&super::records::Pin| {
                pin.name == plugin.name
                    && pin.version == plugin.version
                    && (project.is_none() || pin.project.as_deref() == project)
            };
            if let Some(pin) =
                change.view.pins.iter().find(is_pinned).filter(|_| !plugin.is_revoked())
            {
                let by = pin
                    .project
                    .as_ref()
                    .map_or("for all".to_owned(), |id| format!("by the project {id}"));
                return Err(
                    Error::Conflict(format!("{plugin} is pinned {by}; unpin it first")).into()
                );
            }
            refuse_if_used(plugin, &users(digest.clone()).await?)?;
            change.batch.delete(plugin.address.key(INSTALLED));
            let copies = change.view.installed.keys().filter(|at| at.digest == *digest).count();
            if copies == 1 && !is_retained(self.store()?, digest).await.map_err(Error::from)? {
                change.batch.delete(component_key(digest));
            }
        }
        let removed = plugins.iter().map(|plugin| listed(&change.view, plugin, project)).collect();
        change.commit().await?;
        Ok(removed)
    }

    /// The publishers whose plugins may be installed for all.
    pub async fn trusted(&self) -> Result<Vec<TrustedKey>, Error> {
        Ok(self.refresh().await?.trusted.clone())
    }

    /// Trusts a publisher, or renames one.
    pub async fn trust(&self, trusted: TrustedKey) -> Result<(), Error> {
        let TrustedKey { name, key } = &trusted;
        if !(1..=NAME_BYTES).contains(&name.len()) || name.contains(is_invisible) {
            let message = format!("a publisher's name is plain text of 1 to {NAME_BYTES} bytes");
            return Err(Error::Invalid(message));
        }
        let mut change = self.begin().await?;
        if change.view.trusted.iter().any(|other| other.name == *name && other.key != *key) {
            return Err(Error::Conflict(format!("another key is trusted as {name:?}")));
        }
        change.batch.put(format!("{TRUSTED}{key}"), &trusted);
        change.commit().await
    }

    /// Stops trusting a publisher, given by name or key. What is installed stays.
    pub async fn distrust(&self, name_or_key: &str) -> Result<TrustedKey, Error> {
        let mut change = self.begin().await?;
        let is_it =
            |one: &&TrustedKey| one.name == name_or_key || one.key.to_string() == name_or_key;
        let Some(trusted) = change.view.trusted.iter().find(is_it).cloned() else {
            return Err(Error::NotFound("no trusted publisher has that name or key".into()));
        };
        change.batch.delete(format!("{TRUSTED}{}", trusted.key));
        change.commit().await?;
        Ok(trusted)
    }

    pub(super) fn visible(&self, view: &View, project: Option<&str>) -> Vec<Arc<Plugin>> {
        let builtins = self.0.builtins.iter().map(|one| Arc::clone(&one.plugin));
        let private = project.into_iter().flat_map(|id| installed(view, Some(id)));
        builtins.chain(installed(view, None)).chain(private).collect()
    }
}

fn installed(view: &View, project: Option<&str>) -> Vec<Arc<Plugin>> {
    view.scope(project).iter().map(|entry| Arc::clone(&entry.loaded.plugin)).collect()
}

fn select(mut plugins: Vec<Arc<Plugin>>, which: &Selector) -> Result<Vec<Arc<Plugin>>, Error> {
    plugins.retain(|plugin| which.selects(plugin));
    if plugins.is_empty() { Err(which.missing()) } else { Ok(plugins) }
}

/// The selected plugins, and their other versions that have the same code, with the digests of that code.
async fn with_copies(
    mut plugins: Vec<Arc<Plugin>>,
    which: &Selector,
) -> Result<(Vec<Arc<Plugin>>, Vec<Vec<String>>), Error> {
    let selected = select(plugins.clone(), which)?;
    plugins.retain(|plugin| selected.iter().any(|it| it.name == plugin.name));
    let mut coded = Vec::new();
    for plugin in plugins {
        // One that cannot be read must be revoked all the same.
        let code = plugin.bytes().await.ok().and_then(|bytes| file::code_digests(&bytes).ok());
        coded.push((plugin, code.unwrap_or_default()));
    }
    let meant = coded.iter().filter(|(plugin, _)| which.selects(plugin));
    let codes = Vec::from_iter(meant.flat_map(|(_, code)| code.clone()));
    coded.retain(|(it, code)| which.selects(it) || code.iter().any(|it| codes.contains(it)));
    Ok(coded.into_iter().unzip())
}

/// Another publisher may have taken a plugin's names while it was revoked.
fn check_names_are_free(view: &View, plugin: &Plugin, along: &[Arc<Plugin>]) -> Result<(), Error> {
    let Some(entry) = view.installed.get(&plugin.address) else { return Ok(()) };
    let mut others = along.iter().filter_map(|other| view.installed.get(&other.address));
    let has_rival =
        others.any(|it| !it.keys.is_empty() && !are_one_publishers(&it.keys, &entry.keys));
    if has_rival && !entry.keys.is_empty() {
        return Err(Error::Conflict("those versions have different keys; name one version".into()));
    }
    let claim = Claim { manifest: &plugin.manifest(), keys: &entry.keys, is_installed: true };
    claim.check_among(&view.scope(plugin.address.project.as_deref()))
}

fn refuse_if_used(plugin: &Plugin, users: &[String]) -> Result<(), Error> {
    const SHOWN: usize = 5;
    if users.is_empty() {
        return Ok(());
    }
    let some: Vec<_> = users.iter().take(SHOWN).map(|user| excerpt(user)).collect();
    let more = if users.len() > SHOWN { " and others" } else { "" };
    Err(Error::Conflict(format!(
        "{plugin} is still used by {}{more}; update or delete those stacks, or revoke it",
        some.join(", ")
    )))
}

/// `project` is the one that it is listed for.
pub(super) fn listed(view: &View, plugin: &Arc<Plugin>, project: Option<&str>) -> Listed {
    let address = &plugin.address;
    let entry = view.installed.get(address);
    let keys = entry.map_or(&[][..], |entry| &entry.keys);
    let publisher = keys.iter().find_map(|key| view.trusted.iter().find(|it| it.key == *key));
    let project = address.project.as_deref().or(project);
    let (signer, catalog) = (keys.first().copied(), view.catalog(project.unwrap_or_default()));
    let serves = |name: &String| catalog.get(name).is_some_and(|of| of.source.address == *address);
    let types: Vec<_> = plugin.types.iter().map(|of| of.name.clone()).collect();
    Listed {
        name: plugin.name.clone(),
        version: plugin.version.clone(),
        digest: address.digest.clone(),
        builtin: entry.is_none(),
        project: address.project.clone(),
        signer,
        publisher: publisher.map(|trusted| trusted.name.clone()),
        current: !plugin.is_revoked() && types.iter().any(serves),
        pinned: entry.is_some() && view.is_pinned(plugin, project),
        revoked: plugin.is_revoked(),
        types,
    }
}
