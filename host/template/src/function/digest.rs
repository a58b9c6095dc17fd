//! The `digest` function.

use serde_json::Value;
use sha2::Digest;

use super::{Context, Outcome};
use crate::Diagnostic;

type Hasher = fn(&[u8]) -> String;

const ALGORITHMS: [(&str, Hasher); 16] = [
    ("md5", hash::<md5::Md5>),
    ("sha1", hash::<sha1::Sha1>),
    ("sha224", hash::<sha2::Sha224>),
    ("sha256", hash::<sha2::Sha256>),
    ("sha384", hash::<sha2::Sha384>),
    ("sha512", hash::<sha2::Sha512>),
    ("sha512_224", hash::<sha2::Sha512_224>),
    ("sha512_256", hash::<sha2::Sha512_256>),
    ("sha3_224", hash::<sha3::Sha3_224>),
    ("sha3_256", hash::<sha3::Sha3_256>),
    ("sha3_384", hash::<sha3::Sha3_384>),
    ("sha3_512", hash::<sha3::Sha3_512>),
    ("blake2b", hash::<blake2::Blake2b512>),
    ("blake2s", hash::<blake2::Blake2s256>),
    ("ripemd160", hash::<ripemd::Ripemd160>),
    ("sm3", hash::<sm3::Sm3>),
];

fn hash<D: Digest>(bytes: &[u8]) -> String {
    hex::encode(D::digest(bytes))
}

/// Heat hashes the text's Latin-1 bytes.
pub(super) fn digest(args: &Value, context: &Context<'_>) -> Outcome {
    let Some([Value::String(name), Value::String(text)]) = args.as_array().map(Vec::as_slice)
    else {
        return Err(Diagnostic::error("it takes two strings: [algorithm, text]"));
    };
    let Some((_, hash)) = ALGORITHMS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
    else {
        let error = Diagnostic::error(format!("unknown algorithm {}", context.show(&args[0])));
        return Err(error.offering(name, &ALGORITHMS.map(|(known, _)| known)));
    };
    let bytes: Result<Vec<u8>, _> = text.chars().map(u8::try_from).collect();
    let bytes = bytes.map_err(|_| Diagnostic::error("the text has characters outside Latin-1"))?;
    Ok(hash(&bytes).into())
}
