//! Picks a request's microversion from what it needs and what the cloud has.

use cresset_sdk::prelude::*;

/// A service that has microversions.
#[derive(Debug, Clone, Copy)]
pub struct Api {
    service: &'static str,
    name: &'static str,
}

/// The compute service.
pub const NOVA: Api = Api { service: "compute", name: "Nova" };
/// The block storage service.
pub const CINDER: Api = Api { service: "block-storage", name: "Cinder" };

impl Api {
    /// Why the cloud cannot do `what`, if it is known to lack this microversion. Nothing is known
    /// without a cloud, or where a proxy hides the service's version document.
    pub fn lack(self, version: &str, what: &str) -> Result<Option<String>> {
        let offered = cloud::service(self.service).unless(ErrorKind::Unavailable)?.flatten();
        let Some(offered) = offered.filter(|it| !it.supports(version)) else { return Ok(None) };
        let need = format!("{what} needs {}'s microversion {version}", self.name);
        Ok(match (offered.max_version, offered.url) {
            (Some(newest), _) => Some(format!("{need}, and this cloud's newest is {newest}")),
            (None, Some(url)) if url.split('/').any(|segment| segment == "v2") => Some(format!(
                "{need}, and the endpoint {url} is the old API that has none; name the current \
                 one with the setting {}_endpoint_override",
                self.service.replace('-', "_")
            )),
            _ => None,
        })
    }

    /// Refuses `what` if the cloud [lacks](Self::lack) this microversion.
    pub fn require(self, version: &str, what: &str) -> Result<()> {
        self.lack(version, what)?.map_or(Ok(()), |reason| Err(Error::invalid(reason)))
    }

    /// The first of these microversions that the cloud has, or else `least`.
    pub fn best<'a>(self, preferred: &[&'a str], least: &'a str) -> Result<&'a str> {
        let offered = cloud::service(self.service)?;
        let has = |version: &&str| offered.as_ref().is_some_and(|it| it.supports(version));
        Ok(preferred.iter().copied().find(has).unwrap_or(least))
    }
}
