//! Bearer tokens from OAuth2's client credentials grant (RFC 6749, section 4.4).

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use cresset_contract::{Method, Response};
use parking_lot::Mutex;
use reqwest::header::{CONTENT_TYPE, HeaderValue};
use tokio::time::Instant;
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use super::sign::basic;
use super::{Credential, NamedEndpoint};
use crate::retry::is_outage;
use crate::transport::Outgoing;
use crate::{Client, Error, Secret, error_message, headers};

/// How long a token is used whose answer does not say, and the longest that any is.
const USUAL_LIFE: Duration = Duration::from_secs(300);
const LONGEST_LIFE: Duration = Duration::from_secs(86_400);

/// Locked while a token is being fetched, so that requests at one time share it.
type Slot = Arc<tokio::sync::Mutex<Option<Token>>>;

/// Where a token is from, its scope, and the client.
type Key = (Url, Option<String>, Credential);

/// The tokens in use.
#[derive(Default)]
pub(crate) struct Tokens(Mutex<HashMap<Key, Slot>>);

struct Token {
    text: Secret,
    renew_at: Instant,
}

impl Tokens {
    fn slot(&self, url: &Url, endpoint: &NamedEndpoint, credential: &Credential) -> Slot {
        let (key, mut all) =
            ((url.clone(), endpoint.scope.clone(), credential.clone()), self.0.lock());
        if !all.contains_key(&key) {
            let is_fresh = |token: &Token| Instant::now() < token.renew_at;
            all.retain(|_, slot| {
                Arc::strong_count(slot) > 1
                    || slot.try_lock().is_ok_and(|token| token.as_ref().is_some_and(is_fresh))
            });
        }
        all.entry(key).or_default().clone()
    }
}

impl Client {
    /// A token to use now, which is not one that the service has `refused`.
    pub(super) async fn bearer_token(
        &self,
        endpoint: &NamedEndpoint,
        credential: &Credential,
        refused: &[Secret],
    ) -> Result<Secret, Error> {
        let url = endpoint.token_url.as_ref();
        let url = url.ok_or_else(|| Error::Config("the endpoint has no token_url".to_owned()))?;
        let slot = self.0.tokens.slot(url, endpoint, credential);
        let mut token = slot.lock().await;
        let is_good = |it: &Token| Instant::now() < it.renew_at && !refused.contains(&it.text);
        let good = match token.take().filter(is_good) {
            Some(good) => good,
            None => read(self.ask_for_token(url, endpoint, credential).await?, credential)?,
        };
        Ok(token.insert(good).text.clone())
    }

    async fn ask_for_token(
        &self,
        url: &Url,
        endpoint: &NamedEndpoint,
        credential: &Credential,
    ) -> Result<Response, Error> {
        let encoded = |text: Option<&str>| {
            String::from_iter(byte_serialize(text.unwrap_or_default().as_bytes()))
        };
        let (id, secret) = (credential.user.as_deref(), credential.secret.as_ref());
        let login = basic(&encoded(id), &encoded(secret.map(Secret::expose)));
        let mut all = headers::json_headers(false);
        all.insert(CONTENT_TYPE, HeaderValue::from_static("application/x-www-form-urlencoded"));
        headers::add_secret(&mut all, "authorization", &login)?;
        let body = Serializer::new(String::new())
            .append_pair("grant_type", "client_credentials")
            .extend_pairs(endpoint.scope.iter().map(|scope| ("scope", scope)))
            .finish();
        let (transport, timeout) = (&self.0.transport, self.options().request_timeout);
        let pool = transport.pool(url, &endpoint.tls, credential.certificate.as_ref())?;
        let (method, body) = (Method::Post, body.as_bytes());
        let outgoing = Outgoing { method, url, headers: all, body, timeout, fence: None };
        let answer = transport.exchange(&pool, outgoing).await;
        answer.map_err(|failure| Error::Unreachable(format!("cannot get a token: {failure}")))
    }
}

fn read(mut response: Response, credential: &Credential) -> Result<Token, Error> {
    if !response.is_success() {
        headers::scrub(&mut response, "", credential.secret.as_slice());
        let (status, words) = (response.status, error_message(&response));
        let message = format!("cannot get a token: the token service answered {status}: {words}");
        let is_passing = is_outage(status) || status == 429;
        return Err(if is_passing { Error::Unreachable(message) } else { Error::Refused(message) });
    }
    let body = response.json().unwrap_or_default();
    let missing = || Error::Protocol("the token service's answer has no access_token".to_owned());
    let text = Secret::new(body["access_token"].as_str().ok_or_else(missing)?);
    let seconds = body["expires_in"].as_u64().or_else(|| body["expires_in"].as_str()?.parse().ok());
    let life = seconds.map_or(USUAL_LIFE, Duration::from_secs).min(LONGEST_LIFE);
    Ok(Token { text, renew_at: Instant::now() + life * 3 / 4 })
}
