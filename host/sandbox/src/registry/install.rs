//! Decides whether a plugin may be installed, and installs it.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;

use cresset_contract::Manifest;
use cresset_pack::file::{PluginFile, code_digests};
use cresset_pack::sign::PublicKey;

use super::Registry;
use super::plugin::{Code, Plugin};
use super::records::{self, Address, INSTALLED, Installed};
use super::view::{Entry, View};
use crate::manifest::names;
use crate::report::examine;
use crate::runtime::code::{Bytes, Compiler, Trial, blocking};
use crate::{Error, Report};

/// A plugin file on its way in.
#[derive(Debug, Clone)]
pub struct Upload {
    /// The file.
    pub bytes: Vec<u8>,
    /// The project whose own it is to be. None installs it for all.
    pub project: Option<String>,
    /// Accepts a file that is unsigned, untrusted or altered, as if it were
    /// unsigned, and a new build of a version that is installed already.
    pub development: bool,
}

/// A project's turn to upload, which ends when it is dropped.
pub struct UploadTurn {
    registry: Registry,
    project: String,
}

impl Drop for UploadTurn {
    fn drop(&mut self) {
        self.registry.0.uploading.lock().remove(&self.project);
    }
}

struct Candidate {
    address: Address,
    manifest: Manifest,
    /// The key that signed it, and then those that this has succeeded.
    keys: Vec<PublicKey>,
    /// The digests of its code alone, and of its source.
    code: Vec<String>,
    content: Bytes,
    development: bool,
}

impl Registry {
    /// What installing would grant, or why it would be refused. Nothing is compiled or changed.
    pub async fn review(&self, upload: Upload) -> Result<Report, Error> {
        self.allow_upload(upload.project.as_deref())?;
        let candidate = blocking(move || Candidate::read(upload)).await?;
        self.admit(&candidate, &*self.refresh().await?)
    }

    /// Installs a plugin beside its other versions, once it has compiled and linked.
    pub async fn install(&self, upload: Upload) -> Result<Report, Error> {
        self.allow_upload(upload.project.as_deref())?;
        let candidate = blocking(move || Candidate::read(upload)).await?;
        self.admit(&candidate, &*self.refresh().await?)?;
        let Candidate { address, manifest, keys, content, .. } = &candidate;
        let (code, trial) = (Code::Uploaded(Arc::clone(content)), Arc::new(Trial::default()));
        let compiler = Compiler { trial: Some(trial.clone()), ..self.0.compiler.clone() };
        Plugin::new(address.clone(), manifest.clone(), code, compiler).linked().await?;

        let (digest, content) = (address.digest.clone(), Arc::clone(content));
        let component = blocking(move || {
            let mut batch = cresset_store::Batch::new();
            records::put_component(&mut batch, &digest, &content);
            Ok(batch)
        });
        let batch = component.await?;
        // Compiling takes long enough for another change to have come between.
        let mut change = self.begin().await?;
        let report = self.admit(&candidate, &change.view)?;
        let record = Installed {
            address: address.clone(),
            manifest: manifest.clone(),
            signer: keys.first().copied(),
            former_keys: keys.iter().skip(1).copied().collect(),
            revision: change.view.revision + 1,
        };
        change.batch = batch;
        change.batch.put(address.key(INSTALLED), &record);
        trial.keep();
        change.commit().await?;
        Ok(report)
    }

    /// Lets a project begin an upload, if it may and has no other under way. Held
    /// from before the file is read, it bounds the memory and the compilers that one project takes.
    pub fn upload_turn(&self, project: &str) -> Result<UploadTurn, Error> {
        self.allow_upload(Some(project))?;
        if !self.0.uploading.lock().insert(project.to_owned()) {
            return Err(Error::Conflict(
                "the project is installing another plugin, and may install one at a time".into(),
            ));
        }
        Ok(UploadTurn { registry: self.clone(), project: project.to_owned() })
    }

    fn allow_upload(&self, project: Option<&str>) -> Result<(), Error> {
        if project.is_some() && self.0.policy.tenants.max_plugins == 0 {
            let message = "the operator does not let projects install plugins";
            return Err(Error::Forbidden(message.into()));
        }
        if project.is_some_and(|project| self.view().barred.contains(project)) {
            return Err(Error::Forbidden(
                "the operator has barred this project from uploading".into(),
            ));
        }
        Ok(())
    }

    fn admit(&self, candidate: &Candidate, view: &View) -> Result<Report, Error> {
        let Candidate { address, manifest, keys, code, .. } = candidate;
        let project = address.project.as_deref();
        self.allow_upload(project)?;
        if view.is_revoked(address) {
            return Err(Error::Revoked(format!("{} {}", manifest.name, manifest.version)));
        }
        if view.is_code_revoked(code, project) {
            let (name, version) = (&manifest.name, &manifest.version);
            return Err(Error::Conflict(format!(
                "{name} {version} has the code of a revoked plugin"
            )));
        }
        candidate.check_signer(view)?;
        let peers = view.scope(project);
        let claim = Claim { manifest, keys, is_installed: false };
        let standing = |entry: &&Entry| !entry.loaded.plugin.is_revoked();
        for builtin in &self.0.builtins {
            claim.keep_off(&builtin.plugin, "the built-in plugin")?;
        }
        for shared in project.into_iter().flat_map(|_| view.scope(None)).filter(standing) {
            claim.keep_off(&shared.loaded.plugin, "the shared plugin")?;
        }
        claim.check_among(&peers)?;
        peers.iter().try_for_each(|peer| candidate.check_version(&peer.loaded.plugin))?;

        let grants = self.0.policy.terms(&manifest.name, project.is_some()).grants;
        let mut report = Report::new(manifest, &address.digest, keys.first().copied(), &grants);
        if project.is_none() {
            report.warnings = self.0.policy.idle_rules(manifest);
        }
        for peer in peers
            .iter()
            .map(|it| &it.loaded.plugin)
            .filter(|it| it.name == manifest.name && it.is_revoked())
        {
            report
                .warnings
                .push(format!("{peer} is revoked: make sure that this version mends the cause"));
        }
        let earlier = peers.iter().rfind(|peer| peer.loaded.plugin.name == manifest.name);
        if let Some(earlier) = earlier {
            report.compare_with(&earlier.loaded.plugin.manifest());
        }
        if project.is_some() {
            let others = peers.iter().filter(|peer| peer.loaded.plugin.address != *address);
            self.check_ceiling(&report, others.count())?;
        }
        Ok(report)
    }

    fn check_ceiling(&self, report: &Report, others: usize) -> Result<(), Error> {
        let most = self.0.policy.tenants.max_plugins;
        if others >= most {
            let message = format!(
                "a project may keep {most} plugin versions (tenants.max_plugins); remove one first"
            );
            return Err(Error::Forbidden(message));
        }
        match report.rights().find(|right| right.withheld) {
            Some(right) => Err(Error::Forbidden(format!(
                "the plugin asks for more than the operator allows a project's own: {}",
                right.text
            ))),
            None => Ok(()),
        }
    }
}

impl Candidate {
    fn read(upload: Upload) -> Result<Self, Error> {
        let Upload { mut bytes, project, development } = upload;
        let file = PluginFile::parse(&bytes)?;
        let keys = match examine(&file)? {
            Err(_) if development => Vec::new(),
            verified => verified.map_err(|error| Error::Forbidden(error.to_string()))?,
        };
        let code = code_digests(file.content)?;
        let (digest, length, manifest) = (file.digest(), file.content.len(), file.manifest);
        bytes.truncate(length);
        let content = Arc::new(Cow::Owned(bytes));
        Ok(Self {
            address: Address { digest, project },
            manifest,
            keys,
            code,
            content,
            development,
        })
    }

    fn check_version(&self, other: &Plugin) -> Result<(), Error> {
        let same = other.name == self.manifest.name && other.version == self.manifest.version;
        if same && other.address != self.address && !self.development {
            let message = format!("{other} is installed with other code; give this a new version");
            return Err(Error::Conflict(message));
        }
        Ok(())
    }

    /// A project answers for its own plugins, so any key will do for them.
    fn check_signer(&self, view: &View) -> Result<(), Error> {
        let is_trusted = view.trusted.iter().any(|trusted| self.keys.contains(&trusted.key));
        match self.keys.first() {
            _ if self.development => Ok(()),
            None => Err(Error::Forbidden(
                "the plugin is not signed; sign it, or pass --dev while you develop it".into(),
            )),
            Some(key) if self.address.project.is_none() && !is_trusted => {
                Err(Error::Forbidden(format!(
                    "the plugin's signer {key} is not trusted; `cresset plugin trust` adds a key"
                )))
            }
            Some(_) => Ok(()),
        }
    }
}

/// The names that a plugin would take, and the key that it would take them with.
pub(super) struct Claim<'a> {
    pub manifest: &'a Manifest,
    pub keys: &'a [PublicKey],
    /// It was installed once, so a later key of its publisher's is no obstacle.
    pub is_installed: bool,
}

/// Whether one of two signers is the other, or has succeeded it.
pub(super) fn are_one_publishers(one: &[PublicKey], other: &[PublicKey]) -> bool {
    let follows =
        |new: &[PublicKey], old: &[PublicKey]| old.first().is_some_and(|it| new.contains(it));
    follows(one, other) || follows(other, one)
}

impl Claim<'_> {
    /// Checks against the plugins that are installed for the same users. A revoked
    /// one gives up its names, which is how a lost key is replaced.
    pub fn check_among(&self, peers: &[&Entry]) -> Result<(), Error> {
        for peer in peers.iter().filter(|peer| !peer.loaded.plugin.is_revoked()) {
            let other = &peer.loaded.plugin;
            if other.name != self.manifest.name {
                self.keep_off(other, "the plugin")?;
            } else if let Some(key) = peer.keys.first().filter(|key| !self.keys.contains(key))
                && !(self.is_installed && are_one_publishers(self.keys, &peer.keys))
            {
                return Err(Error::Conflict(format!(
                    "the plugin {} and its type names belong to the key {key}; sign with that or \
                     its successor, or revoke or remove the plugin's versions first",
                    other.name
                )));
            }
        }
        Ok(())
    }

    /// Refuses to take another plugin's name, or any of its types' names in any case.
    fn keep_off(&self, other: &Plugin, described: &str) -> Result<(), Error> {
        let theirs = other.types.iter().flat_map(|of| names(of));
        let theirs: HashSet<_> = theirs.map(|name| name.to_ascii_lowercase()).collect();
        let mut ours = self.manifest.types.iter().flat_map(names);
        let taken = match ours.find(|name| theirs.contains(&name.to_ascii_lowercase())) {
            Some(name) => format!("the type name {name}"),
            None if other.name == self.manifest.name => format!("the name {}", other.name),
            None => return Ok(()),
        };
        Err(Error::Conflict(format!("{taken} belongs to {described} {}", other.name)))
    }
}
