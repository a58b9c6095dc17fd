//! The local command line, which sends its cloud's settings with each request.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_cloud::{Client, CloudConfig, Session};
use http::{HeaderMap, HeaderValue};

use super::memo::{KEPT_SESSIONS, Memo, SESSION_LIFE};
use crate::error::{ApiError, Reply};

/// The header that holds a local command's cloud. No network listener reads it.
pub const CLOUD_HEADER: &str = "x-cresset-cloud";

/// The value of [`CLOUD_HEADER`].
pub fn cloud_header(cloud: &CloudConfig) -> HeaderValue {
    // Only a path that is not UTF-8 has no JSON form, and the router refuses an empty value.
    let json = serde_json::to_vec(cloud).unwrap_or_default();
    let mut value = HeaderValue::try_from(BASE64_STANDARD.encode(json)).expect("base64 is ASCII");
    value.set_sensitive(true);
    value
}

/// Marks a request that came through the local router.
#[derive(Clone, Copy)]
pub(crate) struct LocalCommand;

/// The sessions of local commands. They are never stored.
pub(crate) struct LocalSessions {
    client: Client,
    sessions: Memo<Session>,
}

impl LocalSessions {
    pub fn new(client: Client) -> Self {
        Self { client, sessions: Memo::new(KEPT_SESSIONS) }
    }

    pub async fn session(&self, headers: &HeaderMap) -> Reply<Option<Session>> {
        let Some(header) = headers.get(CLOUD_HEADER) else { return Ok(None) };
        let connect = async {
            let json = BASE64_STANDARD.decode(header).unwrap_or_default();
            let cloud = serde_json::from_slice(&json).map_err(|_| {
                ApiError::bad_request("The cloud's settings could not be passed on.")
            })?;
            Ok((self.client.connect(&cloud).await?, SESSION_LIFE))
        };
        self.sessions.get_or_ask(header.as_bytes(), connect).await.map(Some)
    }
}
