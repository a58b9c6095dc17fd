//! Picks a service's endpoint from Keystone's catalog.

use serde::Deserialize;
use url::Url;

use crate::{CloudConfig, Error, services};

/// The services that came with a token.
#[derive(Debug, Clone, Default, Deserialize)]
pub struct Catalog(Vec<Service>);

#[derive(Debug, Clone, Deserialize)]
struct Service {
    #[serde(rename = "type")]
    service_type: String,
    #[serde(default)]
    endpoints: Vec<Endpoint>,
}

#[derive(Debug, Clone, Deserialize)]
struct Endpoint {
    interface: String,
    url: String,
    region_id: Option<String>,
    region: Option<String>,
}

impl Endpoint {
    fn region(&self) -> Option<&str> {
        self.region_id.as_deref().or(self.region.as_deref())
    }
}

impl Catalog {
    fn endpoints_of(&self, service_type: &str) -> impl Iterator<Item = &Endpoint> {
        let services = self.0.iter().filter(move |service| service.service_type == service_type);
        services.flat_map(|service| &service.endpoints)
    }

    /// The regions that have an endpoint, those with a compute service first.
    pub fn regions(&self) -> Vec<&str> {
        let all = self.0.iter().flat_map(|service| &service.endpoints);
        let regions = self.endpoints_of("compute").chain(all).filter_map(Endpoint::region);
        regions.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The versioned root of a service, or none if the cloud lacks it.
    pub fn root(
        &self,
        service: &str,
        config: &CloudConfig,
        region: &str,
        project_id: &str,
    ) -> Result<Option<Url>, Error> {
        let own = config.services.get(services::canonical(service)).cloned().unwrap_or_default();
        let interface = own.interface.as_deref().or(config.interface.as_deref());
        let interface = interface.unwrap_or("public").trim_end_matches("URL");
        let region = own.region.as_deref().unwrap_or(region);
        let listed = || {
            services::catalog_types(service)
                .into_iter()
                .flat_map(|service_type| self.endpoints_of(service_type))
                .find(|at| at.interface == interface && at.region().is_none_or(|r| r == region))
                .map(|endpoint| endpoint.url.as_str())
        };
        let Some(text) = own.endpoint_override.as_deref().or_else(listed) else { return Ok(None) };
        let text = text.replace("%(project_id)s", project_id).replace("%(tenant_id)s", project_id);
        let url = http_url(&text, &format!("the endpoint of {service}"))?;
        Ok(Some(services::versioned_root(service, url)))
    }
}

/// Parses the URL of an endpoint, which `what` names in errors.
pub fn http_url(text: &str, what: &str) -> Result<Url, Error> {
    let problem = match Url::parse(text) {
        Ok(url) if !url.username().is_empty() || url.password().is_some() => {
            "must not hold a user or password".to_owned()
        }
        Ok(url) if matches!(url.scheme(), "http" | "https") => return Ok(url),
        Ok(_) | Err(url::ParseError::RelativeUrlWithoutBase) => {
            "must start with http:// or https://".to_owned()
        }
        Err(error) => format!("is not a URL: {error}"),
    };
    Err(Error::Config(format!("{what} {problem}")))
}
