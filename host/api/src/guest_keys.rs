//! The URLs, token and password that a resource's key stands for.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine as _};
use cresset_engine::{Gateway, Guest};
use hmac::{Hmac, KeyInit as _, Mac as _};
use parking_lot::RwLock;
use serde_json::{Value, json};
use sha2::Sha256;
use subtle::ConstantTimeEq as _;

use crate::guest_url::GuestUrl;
use crate::links::{Address, segment};
use crate::query;

/// No Keystone token starts like this.
const TOKEN_PREFIX: &str = "guest.";

/// The domain that a guest's log-in names. Nothing depends on it.
pub(crate) const DOMAIN: &str = "guests";

/// What a secret derived from a key is for. One cannot be worked out from another, so a URL that
/// is handed to an alarm service opens no metadata.
#[derive(Clone, Copy)]
pub(crate) enum Purpose {
    Signal,
    WaitCondition,
    Token,
    Password,
}

impl Purpose {
    /// Guests keep what they were issued, so these names never change.
    fn name(self) -> &'static str {
        match self {
            Self::Signal => "signal",
            Self::WaitCondition => "waitcondition",
            Self::Token => "token",
            Self::Password => "password",
        }
    }

    pub fn secret(self, guest: &Guest) -> String {
        BASE64_URL_SAFE_NO_PAD.encode(hmac(guest.secret_key.as_bytes(), self.name()))
    }

    /// The signed URL that Heat issued for it, if any.
    pub fn inherited_url(self, guest: &Guest) -> Option<&str> {
        let heirloom = guest.heirloom.as_ref()?;
        match self {
            Self::Signal => heirloom.signal_url.as_deref(),
            Self::WaitCondition => heirloom.wait_condition_url.as_deref(),
            Self::Token | Self::Password => None,
        }
    }

    /// Heat's stays, or each alarm and server that holds it would differ from its template.
    fn signed_url(self, base: &str, guest: &Guest) -> String {
        if let Some(url) = self.inherited_url(guest) {
            return url.to_owned();
        }
        let arn = Address::from(guest).resource_arn(&guest.resource_name);
        let path = arn.split('/').map(segment).collect::<Vec<_>>().join("/");
        let query = query::encode([
            ("SignatureMethod", "HmacSHA256"),
            ("SignatureVersion", "2"),
            ("AWSAccessKeyId", &guest.access_key),
            ("Signature", &self.secret(guest)),
        ]);
        format!("{base}/v1/{}/{path}?{query}", self.name())
    }
}

pub(crate) fn hmac(key: &[u8], message: &str) -> Vec<u8> {
    let mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    mac.chain_update(message).finalize().into_bytes().to_vec()
}

/// Compares secrets in constant time.
pub(crate) fn same(left: &str, right: &str) -> bool {
    left.as_bytes().ct_eq(right.as_bytes()).into()
}

pub(crate) fn is_access_key(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

pub(crate) fn token(guest: &Guest) -> String {
    format!("{TOKEN_PREFIX}{}.{}", guest.access_key, Purpose::Token.secret(guest))
}

pub(crate) fn is_token(text: &str) -> bool {
    text.starts_with(TOKEN_PREFIX)
}

pub(crate) fn access_key_in(token: &str) -> Option<&str> {
    token.strip_prefix(TOKEN_PREFIX)?.split('.').next()
}

/// Issues credentials for the address at which guests reach this host.
#[derive(Default)]
pub(crate) struct Issuer {
    base: RwLock<Option<GuestUrl>>,
}

impl Issuer {
    pub fn set_base(&self, base: GuestUrl) {
        *self.base.write() = Some(base);
    }
}

impl Gateway for Issuer {
    fn issue(&self, guest: &Guest) -> Result<Value, String> {
        let base = self.base.read().clone().ok_or(
            "guests have no address at which to reach this host: use `cresset serve` or \
             --listen ADDR, and set guests.url if that is not an address that they can call",
        )?;
        let base = base.for_cloud(&guest.tenant.cloud)?;
        let resource = Address::from(guest).resource_url(base, &guest.resource_name);
        let endpoint = guest.heirloom.as_ref().and_then(|it| it.endpoint.clone());
        Ok(json!({
            "access_key": guest.access_key,
            "secret_key": guest.secret_key,
            "signal_url": Purpose::Signal.signed_url(base, guest),
            "wait_condition_url": Purpose::WaitCondition.signed_url(base, guest),
            "metadata_url": format!("{base}/v1/"),
            "server_url": base,
            "token": token(guest),
            "endpoint": endpoint.unwrap_or_else(|| format!("{resource}/signal")),
            "auth_url": format!("{base}/identity/v3"),
            "user_id": guest.access_key,
            "username": guest.access_key,
            "password": Purpose::Password.secret(guest),
            "project_id": guest.tenant.project_id,
            "domain_id": DOMAIN,
            "region_name": guest.tenant.region,
            "stack_name": guest.stack_name,
            "stack_id": format!("{}/{}", guest.stack_name, guest.stack_id),
            "resource_name": guest.resource_name,
        }))
    }
}
