//! Ed25519 keys, and signatures that cover a plugin's code and manifest.

use std::fmt;
use std::str::FromStr;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine as _};
use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use serde::{Deserialize, Serialize};

use crate::file::{PluginFile, SIGNATURE_SECTION, append_section};

const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "ed25519-secret:";

/// Why a key or a signature is no good. It never quotes a key.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("not a public key, which is `{PUBLIC_PREFIX}` and 43 characters")]
    PublicKey,
    #[error("this is a secret key; give the public one, from the `.pub` file")]
    SecretForPublic,
    #[error("not a secret key; `cresset plugin keygen` makes one")]
    SecretKey,
    #[error("the system has no secure randomness: {0}")]
    Randomness(getrandom::Error),
    #[error("the signature section is malformed")]
    Malformed,
    #[error("the file was altered after it was signed: the signature does not match")]
    Altered,
}

/// A publisher's identity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PublicKey([u8; 32]);

/// What a publisher signs with.
pub struct SecretKey {
    key: SigningKey,
    /// The keys that it has succeeded, the latest first.
    lineage: Vec<Endorsement>,
}

/// An earlier key's word that the next one belongs to the same publisher.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Endorsement {
    key: PublicKey,
    signature: String,
}

/// Bounds the work of checking one file.
const LONGEST_LINEAGE: usize = 32;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Section {
    key: PublicKey,
    signature: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    lineage: Vec<Endorsement>,
}

impl SecretKey {
    /// A new random key.
    pub fn generate() -> Result<Self, Error> {
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(Error::Randomness)?;
        Ok(Self { key: SigningKey::from_bytes(&seed), lineage: Vec::new() })
    }

    /// A new random key, which hosts accept in place of this one and of those before it.
    pub fn successor(&self) -> Result<Self, Error> {
        let mut next = Self::generate()?;
        let signature = BASE64.encode(self.key.sign(&succession(next.public())).to_bytes());
        next.lineage.push(Endorsement { key: self.public(), signature });
        next.lineage.extend(self.lineage.iter().take(LONGEST_LINEAGE - 1).cloned());
        Ok(next)
    }

    /// The key that verifies this one's signatures.
    pub fn public(&self) -> PublicKey {
        PublicKey(self.key.verifying_key().to_bytes())
    }

    /// The text of its key file.
    pub fn expose(&self) -> String {
        let lines = self.lineage.iter().map(|it| format!("\nafter {} {}", it.key, it.signature));
        format!("{SECRET_PREFIX}{}{}", BASE64.encode(self.key.to_bytes()), String::from_iter(lines))
    }

    /// The file with this key's signature, in place of any that it had.
    pub fn sign(&self, file: &PluginFile<'_>) -> Vec<u8> {
        let signature = BASE64.encode(self.key.sign(&message(file)).to_bytes());
        let section = serde_json::json!(Section {
            key: self.public(),
            signature,
            lineage: self.lineage.clone()
        });
        let mut bytes = file.content.to_vec();
        append_section(&mut bytes, SIGNATURE_SECTION, section.to_string().as_bytes());
        bytes
    }
}

/// The key whose valid signature the file carries, or none if it is unsigned.
pub fn signer(file: &PluginFile<'_>) -> Result<Option<PublicKey>, Error> {
    Ok(signers(file)?.first().copied())
}

/// That key, and then the keys that it has succeeded, the latest first.
pub fn signers(file: &PluginFile<'_>) -> Result<Vec<PublicKey>, Error> {
    let Some(section) = file.signature else { return Ok(Vec::new()) };
    let section: Section = serde_json::from_slice(section).map_err(|_| Error::Malformed)?;
    let own = Endorsement { key: section.key, signature: section.signature };
    let (mut keys, mut signed) = (Vec::new(), message(file));
    for Endorsement { key, signature } in
        [own].iter().chain(&section.lineage).take(1 + LONGEST_LINEAGE)
    {
        let signature = Signature::from_bytes(&decode(signature).ok_or(Error::Malformed)?);
        let verifying = VerifyingKey::from_bytes(&key.0).map_err(|_| Error::Malformed)?;
        verifying.verify_strict(&signed, &signature).map_err(|_| Error::Altered)?;
        signed = succession(*key);
        keys.push(*key);
    }
    Ok(keys)
}

fn succession(next: PublicKey) -> Vec<u8> {
    format!("cresset key succession 1\n{next}").into_bytes()
}

/// The prefix keeps a signature made for another purpose from passing as one of ours.
fn message(file: &PluginFile<'_>) -> Vec<u8> {
    format!("cresset plugin signature 1\n{}", file.digest()).into_bytes()
}

fn decode<const N: usize>(text: &str) -> Option<[u8; N]> {
    BASE64.decode(text).ok()?.try_into().ok()
}

impl FromStr for SecretKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let words = Vec::from_iter(text.split_whitespace());
        let (seed, rest) = words.split_first().ok_or(Error::SecretKey)?;
        let seed = seed.strip_prefix(SECRET_PREFIX).and_then(decode).ok_or(Error::SecretKey)?;
        let endorsement = |words: &[&str]| match words {
            ["after", key, signature] => {
                Some(Endorsement { key: key.parse().ok()?, signature: (*signature).to_owned() })
            }
            _ => None,
        };
        let lineage = rest.chunks(3).map(endorsement).collect::<Option<_>>();
        Ok(Self { key: SigningKey::from_bytes(&seed), lineage: lineage.ok_or(Error::SecretKey)? })
    }
}

impl FromStr for PublicKey {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let text = text.trim();
        if text.starts_with(SECRET_PREFIX) {
            return Err(Error::SecretForPublic);
        }
        let bytes = text.strip_prefix(PUBLIC_PREFIX).and_then(decode).ok_or(Error::PublicKey)?;
        match VerifyingKey::from_bytes(&bytes) {
            Ok(key) if !key.is_weak() => Ok(Self(bytes)),
            _ => Err(Error::PublicKey),
        }
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PUBLIC_PREFIX}{}", BASE64.encode(self.0))
    }
}

impl TryFrom<String> for PublicKey {
    type Error = Error;

    fn try_from(text: String) -> Result<Self, Error> {
        text.parse()
    }
}

impl From<PublicKey> for String {
    fn from(key: PublicKey) -> Self {
        key.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::tests::sample;

    fn signed(key: &SecretKey, bytes: &[u8]) -> Vec<u8> {
        key.sign(&PluginFile::parse(bytes).unwrap())
    }

    #[test]
    fn a_successor_shows_its_lineage_and_no_other_key_can_borrow_that() {
        let first = SecretKey::generate().unwrap();
        let second = first.successor().unwrap();
        let third: SecretKey = second.successor().unwrap().expose().parse().unwrap();
        let keys_of = |key| signers(&PluginFile::parse(&signed(key, &sample())).unwrap());
        assert_eq!(keys_of(&third).unwrap(), [third.public(), second.public(), first.public()]);
        let thief = SecretKey { lineage: third.lineage.clone(), ..SecretKey::generate().unwrap() };
        assert!(matches!(keys_of(&thief), Err(Error::Altered)));
    }

    #[test]
    fn signing_again_changes_the_signer_but_not_the_digest() {
        let (first, second) = (SecretKey::generate().unwrap(), SecretKey::generate().unwrap());
        let bytes = signed(&second, &signed(&first, &sample()));
        let file = PluginFile::parse(&bytes).unwrap();
        assert_eq!(signer(&file).unwrap(), Some(second.public()));
        assert_eq!(file.digest(), crate::file::digest(&sample()));
    }

    #[test]
    fn no_change_to_the_content_keeps_the_signer() {
        let bytes = signed(&SecretKey::generate().unwrap(), &sample());
        let flipped = (0..sample().len()).map(|at| {
            let mut altered = bytes.clone();
            altered[at] ^= 1;
            altered
        });
        let mut extended = bytes.clone();
        append_section(&mut extended, "extra", b"");
        for altered in flipped.chain([extended]) {
            let found = PluginFile::parse(&altered).ok().and_then(|file| signer(&file).ok()?);
            assert_eq!(found, None);
        }
    }

    #[test]
    fn keys_survive_their_text_form_and_are_not_confused() {
        let key = SecretKey::generate().unwrap();
        assert_eq!(key.expose().parse::<SecretKey>().unwrap().public(), key.public());
        assert_eq!(key.public().to_string().parse::<PublicKey>().unwrap(), key.public());
        assert!(matches!(key.expose().parse::<PublicKey>(), Err(Error::SecretForPublic)));
        assert!(key.public().to_string().parse::<SecretKey>().is_err());
    }
}
