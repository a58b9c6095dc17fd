//! Does for a browser what the command line does with a template's files: follows their names for
//! one another, and makes a request's `files` of them.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use axum::Json;
use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_template::{Address, Bundle, Diagnostic, Limits};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::auth::Reader;
use crate::body::JsonBody;
use crate::budget::Budget;
use crate::error::Answer;

/// Some files of one folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Folder {
    /// The bytes of each in Base64, by its path in the folder.
    files: BTreeMap<String, String>,
    /// The path of the root template.
    template: Option<String>,
    /// The paths of the environments, in order.
    environments: Vec<String>,
}

/// The fields of a create or an update.
#[derive(Serialize, JsonSchema)]
pub(super) struct Gathered {
    /// Null if it cannot be read.
    template: Option<String>,
    files: BTreeMap<String, String>,
    environment_files: Vec<String>,
    /// What is missing or malformed.
    diagnostics: Vec<Diagnostic>,
}

pub(super) async fn gather(
    _: Reader,
    budget: Budget,
    JsonBody(folder): JsonBody<Folder>,
) -> Answer<Gathered> {
    budget.compute(move |limits| Ok(Json(folder.gather(limits)))).await
}

impl Folder {
    fn gather(&self, limits: &Limits) -> Gathered {
        let top = Path::new("/");
        let address = |name: &String| Address::File { path: top.join(name), shown: name.into() };
        let mut read = |address: &Address| {
            let name = match address {
                Address::File { shown, .. } => shown.to_str(),
                Address::Remote(_) => None,
            };
            let missing = || io::Error::other("it is not among the chosen files");
            let encoded = name.and_then(|name| self.files.get(name)).ok_or_else(missing)?;
            BASE64_STANDARD.decode(encoded).map_err(io::Error::other)
        };
        let template = self.template.as_ref().map(address);
        let environments = Vec::from_iter(self.environments.iter().map(address));
        let (bundle, found) = Bundle::gather(template.as_ref(), &environments, limits, &mut read);
        let Bundle { template, files, environment_files, .. } = bundle;
        Gathered { template, files, environment_files, diagnostics: found.tidied().0 }
    }
}
