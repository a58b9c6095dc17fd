//! The region or cloud to which a resource's requests go, if its type may name another.

use cresset_cloud::{Place, Session};
use cresset_contract::{Fault, Invocation, Object};
use serde::{Deserialize, Serialize};

use super::run::Run;
use crate::text::{digest, points_into};

impl Run<'_> {
    /// The session for the plugin's requests, and for those that the host makes on its behalf.
    pub(super) async fn session(&self) -> Result<Session, Fault> {
        let (services, place) = (&self.context.services, self.place()?);
        if !services.session()?.is_at(&place) {
            self.require_leave()?;
        }
        services.session_at(&place).await
    }

    /// The key under which the operation remembers the answer to a question, as asked at this place.
    pub(super) fn key_for(&self, question: &impl Serialize) -> String {
        digest(&(question, self.place().ok()))
    }

    /// A plan looks where the resource is, and all else where the properties that it is given say.
    fn place(&self) -> Result<Place, Fault> {
        let Some(property) = &self.plugin.manifest.capabilities.elsewhere else {
            return Ok(Place::default());
        };
        let record = self.incarnation.record();
        let properties: &Object = match self.invocation {
            Invocation::Plan { .. } | Invocation::Effects { .. } => &record.properties,
            Invocation::Validate { properties }
            | Invocation::Claims { properties, .. }
            | Invocation::Expand { properties }
                if points_into(&properties.unknown, property) =>
            {
                let cause = format!("{property:?} is not known yet");
                return Err(Fault::new(Fault::UNAVAILABLE, cause));
            }
            other => other.properties().pop().unwrap_or(&record.properties),
        };
        let given = properties.get(property).filter(|place| !place.is_null());
        given.map_or(Ok(Place::default()), |place| {
            Place::deserialize(place)
                .map_err(|_| Fault::new(Fault::INVALID, format!("{property:?} names no place")))
        })
    }

    pub(super) fn require_leave(&self) -> Result<(), Fault> {
        if self.plugin.manifest.capabilities.elsewhere.is_some()
            && self.plugin.rights.may_go_elsewhere()
        {
            return Ok(());
        }
        let plugin = &self.plugin.plugin;
        Err(Fault::new(Fault::DENIED, format!("plugin {plugin} is denied the power elsewhere")))
    }
}
