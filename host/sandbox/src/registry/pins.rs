//! Pinning a plugin's version, and barring a project from uploading.

use super::Registry;
use super::manage::{Listed, Selector, listed};
use super::records::{BARRED, Pin};
use crate::Error;
use crate::error::excerpt;

impl Registry {
    /// Has creates and updates use one installed version, in one project or in all that have not
    /// pinned their own.
    pub async fn pin(&self, project: Option<&str>, which: &Selector) -> Result<Listed, Error> {
        if matches!(which, Selector::Name(_, None)) {
            return Err(Error::Invalid("name the version to pin, as NAME@VERSION".into()));
        }
        let mut change = self.begin().await?;
        let plugin = self.visible(&change.view, project).into_iter().rfind(|it| which.selects(it));
        let plugin = plugin.ok_or_else(|| which.missing())?;
        if !change.view.installed.contains_key(&plugin.address) {
            return Err(Error::Conflict(format!(
                "{} is built in, and has one version",
                plugin.name
            )));
        }
        plugin.check_standing()?;
        let (name, version) = (plugin.name.clone(), plugin.version.clone());
        let pin = Pin { name, version, project: project.map(str::to_owned) };
        change.batch.put(Pin::key(&pin.name, project), &pin);
        change.commit().await?;
        Ok(listed(&self.view(), &plugin, project))
    }

    /// Takes a pin away.
    pub async fn unpin(&self, project: Option<&str>, name: &str) -> Result<(), Error> {
        let mut change = self.begin().await?;
        if !change.view.pins.iter().any(|pin| pin.name == name && pin.project.as_deref() == project)
        {
            return Err(Error::NotFound(format!("{} is not pinned there", excerpt(name))));
        }
        change.batch.delete(Pin::key(name, project));
        change.commit().await
    }

    /// Refuses a project's uploads from now on, or takes them again. What it has installed stays.
    pub async fn set_barred(&self, project: &str, is_barred: bool) -> Result<(), Error> {
        let (mut change, key) = (self.begin().await?, format!("{BARRED}{project}"));
        if is_barred {
            change.batch.put(key, project);
        } else {
            change.batch.delete(key);
        }
        change.commit().await
    }

    /// The projects that are barred, in order.
    pub async fn barred(&self) -> Result<Vec<String>, Error> {
        let mut projects = Vec::from_iter(self.refresh().await?.barred.iter().cloned());
        projects.sort();
        Ok(projects)
    }
}
