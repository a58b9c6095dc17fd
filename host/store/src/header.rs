//! The one record that is not encrypted: it says how to read the others.

use serde::{Deserialize, Serialize};

use crate::keyring::{KeyId, Keyring};
use crate::{Error, FORMAT};

pub(crate) const HEADER_KEY: &str = "store/header";

/// The first format whose values may be compressed.
const COMPRESSING_FORMAT: u32 = 3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub format: u32,
    /// The key with which values are encrypted from now on.
    pub key: KeyId,
    /// A known text under that key, to tell a wrong key from a damaged record.
    proof: String,
    /// Set until the last record of a backup has been loaded.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub restoring: bool,
    /// The format that some records still have, until a migration has ended.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub migrating_from: Option<u32>,
}

pub(crate) fn check_format(found: u32) -> Result<(), Error> {
    if found > FORMAT { Err(Error::NewerFormat { found, supported: FORMAT }) } else { Ok(()) }
}

/// Refuses JSON whose `format` is a later one, whatever else has changed in it.
pub(crate) fn check_format_of(json: &[u8]) -> Result<(), Error> {
    #[derive(Deserialize)]
    struct Versioned {
        format: u32,
    }
    serde_json::from_slice(json).map_or(Ok(()), |Versioned { format }| check_format(format))
}

impl Header {
    pub(crate) fn new(keyring: &Keyring, key: KeyId) -> Result<Self, Error> {
        let proof = hex::encode(keyring.get(key)?.seal(HEADER_KEY, b"cresset", false)?);
        Ok(Self { format: FORMAT, key, proof, restoring: false, migrating_from: None })
    }

    /// Until a migration begins, the release that wrote the store must be able to read it.
    pub(crate) fn allows_compression(&self) -> bool {
        self.format >= COMPRESSING_FORMAT
    }

    pub(crate) fn format_of_records(&self) -> u32 {
        self.migrating_from.unwrap_or(self.format)
    }

    pub(crate) fn while_restoring(&self) -> Self {
        Self { restoring: true, ..self.clone() }
    }

    pub(crate) fn parse(bytes: &[u8]) -> Result<Self, Error> {
        check_format_of(bytes)?;
        serde_json::from_slice(bytes).map_err(|_| Error::Damaged("its header is unreadable".into()))
    }

    pub(crate) fn to_bytes(&self) -> Result<Vec<u8>, Error> {
        serde_json::to_vec(self).map_err(|error| Error::Failed(error.to_string()))
    }

    /// Checks that the keyring has the very key that the header names.
    pub(crate) fn check_key(&self, keyring: &Keyring) -> Result<(), Error> {
        keyring.get(self.key)?;
        match keyring.open(HEADER_KEY, &hex::decode(&self.proof).unwrap_or_default()) {
            Ok(_) => Ok(()),
            Err(_) => Err(keyring
                .problem(format!("its key {} is not the one that encrypted the data", self.key))),
        }
    }
}
