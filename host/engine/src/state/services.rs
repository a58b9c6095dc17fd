//! The cloud, the types and the caches that one request's work runs with.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_cloud::Session;
use cresset_contract::{Answer, Fault, TypeManifest};
use cresset_sandbox::Catalog;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::sync::OnceCell;

use super::Host;
use crate::allowance::Allowance;
use crate::caller::Tenant;

/// A session, the types as they were when the request came, and its look-ups.
pub(crate) struct Services {
    session: Option<Session>,
    pub catalog: Arc<Catalog>,
    pub allowance: Arc<Allowance>,
    answers: Mutex<HashMap<String, Arc<OnceCell<Value>>>>,
}

impl Services {
    pub fn new(host: &Host, tenant: &Tenant, session: Option<Session>) -> Arc<Self> {
        Arc::new(Self {
            session,
            catalog: host.registry.catalog(&tenant.project_id),
            allowance: host.allowance_of(tenant),
            answers: Mutex::default(),
        })
    }

    pub fn session(&self) -> Result<&Session, Fault> {
        let none = || Fault::new(Fault::UNAVAILABLE, "no cloud is available here");
        self.session.as_ref().ok_or_else(none)
    }

    /// Asks once for the whole operation, so that a hundred servers look their
    /// image up once. Only a success is kept: what is missing may yet be made.
    pub async fn remember(&self, key: String, ask: impl Future<Output = Answer>) -> Answer {
        let answer = self.answers.lock().entry(key).or_default().clone();
        answer.get_or_try_init(|| ask).await.cloned()
    }
}

impl cresset_template::Catalog for Services {
    fn lookup(&self, type_name: &str) -> Option<Arc<TypeManifest>> {
        self.catalog.get(type_name).map(|plugin| plugin.manifest.clone())
    }

    fn names(&self) -> Vec<String> {
        self.catalog.names()
    }
}
