//! Who asks, and what the embedding program supplies to act for them later.

use async_trait::async_trait;
use cresset_cloud::{Error, Identity, Session};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ids::{ResourceId, StackId};
use crate::text::digest;

/// The user behind a request.
#[derive(Clone)]
pub struct Caller {
    /// Their session with the cloud.
    pub session: Session,
    /// They may reach the stacks of every project of their cloud, by id.
    pub admin: bool,
    /// The cloud lets them change nothing, so a stack's own work never runs on their session.
    pub reader: bool,
    /// They own the state directory, so an error may say that a stack exists on
    /// another cloud.
    pub local: bool,
    /// A client's id for this request. Sent again with the same id, a request
    /// that has already begun an operation succeeds without beginning another.
    pub request: Option<String>,
    /// The id under which the request is answered and logged.
    pub logged_as: Option<String>,
}

impl Caller {
    /// Whether they must not learn a stack's hidden values, even by a template of their own.
    pub(crate) fn is_kept_from_secrets(&self) -> bool {
        self.reader && !self.local
    }

    /// Where their stacks live.
    pub fn tenant(&self) -> Tenant {
        Tenant::of(&self.session)
    }
}

/// One project in one region of one cloud. A stack never leaves its tenant: on
/// the wrong cloud a delete would see 404s and forget live objects.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Tenant {
    /// The cloud's stable name.
    pub cloud: String,
    /// The region.
    pub region: String,
    /// The project's id.
    pub project_id: String,
}

impl Tenant {
    /// The one that a session is for.
    pub fn of(session: &Session) -> Self {
        let Identity { cloud, region, project_id, .. } = session.identity();
        Self { cloud: cloud.clone(), region: region.clone(), project_id: project_id.clone() }
    }

    /// Its part of a storage key.
    pub(crate) fn key(&self) -> String {
        digest(&[&self.cloud, &self.region, &self.project_id])
    }
}

impl std::fmt::Display for Tenant {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "project {} in region {} of {}", self.project_id, self.region, self.cloud)
    }
}

/// Lets work go on with no caller behind it, on any host and after a restart, without a stored
/// password. A delegation is a value that is stored with a stack: a trust, or a caller's token.
#[async_trait]
pub trait Delegate: Send + Sync {
    /// Says why not, if it is known without asking that the caller can make no trust.
    fn check(&self, caller: &Session) -> Result<(), String>;

    /// Makes a trust with the caller's roles, which lasts until it is revoked. After
    /// [`Error::Unreachable`] it may have been made, or may be yet.
    async fn trust(&self, caller: &Session, marker: &str) -> Result<Value, Error>;

    /// The trust that was made with a marker, if there is one.
    async fn find(&self, marker: &str) -> Result<Option<Value>, Error>;

    /// The caller's token as a delegation, which ends with it and needs no revoking.
    async fn token(&self, caller: &Session) -> Result<Value, Error>;

    /// A session that acts under a delegation. It may be one from a while ago.
    async fn open(&self, delegation: &Value) -> Result<Session, Error>;

    /// The same, once the cloud has confirmed that the delegation still holds.
    async fn confirm(&self, delegation: &Value) -> Result<Session, Error>;

    /// Ends a trust, unless it has ended. A session of its user helps if the trust no longer works.
    async fn revoke(&self, trust: &Value, user: Option<&Session>) -> Result<(), Error>;
}

/// The way in for a guest: a key that opens one resource and nothing else.
#[derive(Clone, Serialize, Deserialize)]
pub struct Guest {
    /// 32 hex digits that name the key.
    pub access_key: String,
    /// Hex digits that prove it.
    pub secret_key: String,
    /// The stack's tenant.
    pub tenant: Tenant,
    /// The stack's id.
    pub stack_id: StackId,
    /// The stack's name.
    pub stack_name: String,
    /// The resource's name.
    pub resource_name: String,
    /// The id of the incarnation that the key opens.
    pub resource_id: ResourceId,
    /// What Heat issued, if the resource came from there.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub heirloom: Option<Box<Heirloom>>,
}

/// The credentials and URLs that Heat gave a resource's guest, which go on working.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Heirloom {
    /// The id of the guest's EC2 key, or else of its Keystone user.
    pub access_key: String,
    /// That EC2 key's secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_key: Option<String>,
    /// The project that its Keystone user logs in to.
    pub project_id: Option<String>,
    /// Its signed URL for a POST.
    pub signal_url: Option<String>,
    /// Its signed URL for a PUT.
    pub wait_condition_url: Option<String>,
    /// Its URL for a POST with a user's token.
    pub endpoint: Option<String>,
}

impl Heirloom {
    /// Its key in an export.
    pub const KEY: &str = "guest";
}

/// Turns a guest's key into URLs and credentials for the address that the host
/// listens on.
pub trait Gateway: Send + Sync {
    /// The answer to `signals.issue`, or what the user must do to get one.
    fn issue(&self, guest: &Guest) -> Result<Value, String>;
}
