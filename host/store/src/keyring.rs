//! The encryption keys, and the envelope around every stored value.
//!
//! An envelope is a byte for its kind, a 4-byte key id, a 24-byte random nonce, and
//! XChaCha20-Poly1305's ciphertext and tag. The kind, the key id and the record's key are
//! authenticated with it, so a value cannot be moved to another record.

use std::fmt;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use chacha20poly1305::XChaCha20Poly1305;
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::files::Draft;
use crate::{Error, FORMAT, compression};

/// The kinds of envelope: what is encrypted is the value, or the value compressed.
const PLAIN: u8 = 1;
const COMPRESSED: u8 = 2;
const TAG_BYTES: usize = 16;

const PREAMBLE: &str = "# Cresset's storage keys, one a line, newest last. Without them the store and its backups\n\
                        # cannot be read. Keep a copy, apart from the backups.\n";

/// Names an encryption key. It is random, and tells nothing about the key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct KeyId([u8; 4]);

impl fmt::Display for KeyId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl From<KeyId> for String {
    fn from(id: KeyId) -> String {
        id.to_string()
    }
}

impl TryFrom<String> for KeyId {
    type Error = hex::FromHexError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        hex::FromHex::from_hex(text).map(Self)
    }
}

#[derive(Clone)]
pub(crate) struct Key {
    id: KeyId,
    secret: [u8; 32],
}

impl Key {
    fn generate() -> Result<Self, Error> {
        let mut secret = [0; 32];
        getrandom::fill(&mut secret)
            .map_err(|error| Error::Failed(format!("cannot generate a key: {error}")))?;
        Ok(Self { id: KeyId(rand::random()), secret })
    }

    fn parse(line: &str) -> Option<Self> {
        let (id, secret) = line.split_once(' ')?;
        Some(Self {
            id: id.to_owned().try_into().ok()?,
            secret: hex::FromHex::from_hex(secret.trim()).ok()?,
        })
    }

    fn line(&self) -> String {
        format!("{} {}\n", self.id, hex::encode(self.secret))
    }

    fn cipher(&self) -> XChaCha20Poly1305 {
        XChaCha20Poly1305::new(&self.secret.into())
    }

    fn associated_data(&self, kind: u8, record: &str) -> Vec<u8> {
        [&[kind][..], &self.id.0, record.as_bytes()].concat()
    }

    /// The envelope for a record's value.
    pub(crate) fn seal(
        &self,
        record: &str,
        value: &[u8],
        compress: bool,
    ) -> Result<Vec<u8>, Error> {
        let compressed = compress.then(|| compression::compress(value)).flatten();
        let (kind, msg) = compressed.as_deref().map_or((PLAIN, value), |it| (COMPRESSED, it));
        let nonce: [u8; 24] = rand::random();
        let payload = Payload { msg, aad: &self.associated_data(kind, record) };
        let too_long = |_| Error::Record {
            key: record.to_owned(),
            problem: "it is too long to encrypt".into(),
        };
        let ciphertext = self.cipher().encrypt(&nonce.into(), payload).map_err(too_long)?;
        Ok([&[kind][..], &self.id.0, &nonce, &ciphertext].concat())
    }
}

pub(crate) struct Envelope<'a> {
    kind: u8,
    pub key: KeyId,
    nonce: [u8; 24],
    ciphertext: &'a [u8],
}

impl<'a> Envelope<'a> {
    pub(crate) fn parse(record: &str, sealed: &'a [u8]) -> Result<Self, Error> {
        let cut_short = || Error::Damaged(format!("the record {record:?} is cut short"));
        let (&kind, rest) = sealed.split_first().ok_or_else(cut_short)?;
        if !matches!(kind, PLAIN | COMPRESSED) {
            // A later envelope comes with a later store format, which is refused before any record is read.
            return Err(Error::Damaged(format!("the record {record:?} is not in format {FORMAT}")));
        }
        let (key, rest) = rest.split_first_chunk().ok_or_else(cut_short)?;
        let (nonce, ciphertext) = rest.split_first_chunk().ok_or_else(cut_short)?;
        Ok(Self { kind, key: KeyId(*key), nonce: *nonce, ciphertext })
    }

    /// Whether sealing its value again may make it shorter.
    pub(crate) fn may_shrink(&self) -> bool {
        self.kind == PLAIN && self.ciphertext.len() >= compression::MIN_BYTES + TAG_BYTES
    }
}

/// The keys of one store. The file is read again when a key is missing, so that a rotation needs
/// no restart.
pub(crate) struct Keyring {
    /// None for a store in memory.
    file: Option<PathBuf>,
    keys: RwLock<Vec<Key>>,
}

impl Keyring {
    pub(crate) fn in_file(path: &Path) -> Self {
        Self { file: Some(path.to_owned()), keys: RwLock::default() }
    }

    pub(crate) fn in_memory() -> Self {
        Self {
            file: None,
            keys: RwLock::new(vec![Key { id: KeyId(rand::random()), secret: rand::random() }]),
        }
    }

    pub(crate) fn problem(&self, problem: impl ToString) -> Error {
        Error::Key { path: self.file.clone().unwrap_or_default(), problem: problem.to_string() }
    }

    fn reload(&self) -> Result<(), Error> {
        let Some(path) = &self.file else { return Ok(()) };
        let text = std::fs::read_to_string(path).map_err(|error| match error.kind() {
            ErrorKind::NotFound => {
                self.problem("it is missing, and the data cannot be read without it; put it back")
            }
            _ => self.problem(error),
        })?;
        let lines = (1..).zip(text.lines().map(str::trim));
        *self.keys.write() = lines
            .filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
            .map(|(number, line)| {
                Key::parse(line).ok_or_else(|| self.problem(format!("line {number} is not a key")))
            })
            .collect::<Result<_, _>>()?;
        Ok(())
    }

    pub(crate) fn get(&self, id: KeyId) -> Result<Key, Error> {
        let find = || self.keys.read().iter().find(|key| key.id == id).cloned();
        if let Some(key) = find() {
            return Ok(key);
        }
        self.reload()?;
        find().ok_or_else(|| {
            self.problem(format!("it lacks the key {id}, with which the data is encrypted"))
        })
    }

    /// The key for a new store: the newest in the file, which is made if it is missing.
    pub(crate) fn first_key(&self) -> Result<KeyId, Error> {
        if let Some(path) = self.file.as_deref().filter(|path| !path.exists()) {
            let text = format!("{PREAMBLE}{}", Key::generate()?.line());
            match Draft::holding(path, &text).and_then(Draft::create) {
                Err(error) if error.kind() != ErrorKind::AlreadyExists => {
                    return Err(self.problem(error));
                }
                _ => {}
            }
        }
        self.newest()
    }

    pub(crate) fn newest(&self) -> Result<KeyId, Error> {
        self.reload()?;
        self.keys.read().last().map(|key| key.id).ok_or_else(|| self.problem("it holds no key"))
    }

    /// Makes a key, and has it in the file before anything can be encrypted with it.
    pub(crate) fn add(&self) -> Result<KeyId, Error> {
        self.reload()?;
        let key = Key::generate()?;
        let mut keys = self.keys.write();
        if let Some(path) = &self.file {
            let lines: String = keys.iter().chain([&key]).map(Key::line).collect();
            let draft = Draft::holding(path, &format!("{PREAMBLE}{lines}"));
            draft.and_then(Draft::replace).map_err(|error| self.problem(error))?;
        }
        keys.push(key.clone());
        Ok(key.id)
    }

    /// The value in a record's envelope.
    pub(crate) fn open(&self, record: &str, sealed: &[u8]) -> Result<Vec<u8>, Error> {
        let envelope = Envelope::parse(record, sealed)?;
        let key = self.get(envelope.key)?;
        let aad = &key.associated_data(envelope.kind, record);
        let payload = Payload { msg: envelope.ciphertext, aad };
        let damaged = |problem: &str| Error::Damaged(format!("the record {record:?} {problem}"));
        let opened = key.cipher().decrypt(&envelope.nonce.into(), payload);
        let opened = opened.map_err(|_| damaged("fails its integrity check"))?;
        if envelope.kind == PLAIN {
            return Ok(opened);
        }
        compression::decompress(&opened).ok_or_else(|| damaged("cannot be decompressed"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_opens_only_unchanged_and_under_its_own_key() {
        let keyring = Keyring::in_memory();
        let (key, value) = (keyring.get(keyring.newest().unwrap()).unwrap(), b"secret".repeat(20));
        for compress in [false, true] {
            let sealed = key.seal("a", &value, compress).unwrap();
            assert_eq!(sealed.len() < value.len(), compress);
            assert_eq!(keyring.open("a", &sealed).unwrap(), value);
            assert!(matches!(keyring.open("b", &sealed), Err(Error::Damaged(_))));
            for at in 0..sealed.len() {
                let mut altered = sealed.clone();
                // In the first byte, this turns one kind into the other.
                altered[at] ^= PLAIN ^ COMPRESSED;
                assert!(keyring.open("a", &altered).is_err(), "byte {at}");
                assert!(keyring.open("a", &sealed[..at]).is_err(), "length {at}");
            }
        }
    }
}
