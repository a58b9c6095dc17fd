//! Identifiers and secrets.

use sha2::{Digest, Sha256};
use uuid::Uuid;

pub(crate) fn uuid() -> String {
    Uuid::new_v4().to_string()
}

/// 32 random hexadecimal digits, the form of Keystone's ids.
pub(crate) fn hex() -> String {
    Uuid::new_v4().simple().to_string()
}

/// An id that is the same in every simulated cloud.
pub(crate) fn stable(kind: &str, name: &str) -> Uuid {
    let digest: [u8; 32] = Sha256::digest(format!("{kind}/{name}")).into();
    let mut bytes = [0; 16];
    bytes.copy_from_slice(&digest[..16]);
    uuid::Builder::from_random_bytes(bytes).into_uuid()
}

pub(crate) fn stable_hex(kind: &str, name: &str) -> String {
    stable(kind, name).simple().to_string()
}
