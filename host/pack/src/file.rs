//! A plugin file: a component, a manifest section, and perhaps a signature section.
//! Reading one runs and compiles nothing.

use std::io::Read;
use std::ops::Range;
use std::path::Path;

use cresset_contract::{MANIFEST_FORMAT, MANIFEST_SECTION, Manifest};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use wasm_encoder::{ComponentSection, CustomSection};
use wasmparser::{BinaryReader, BinaryReaderError, Parser, Payload};

/// The name of the custom section that holds the signature. It comes last.
pub const SIGNATURE_SECTION: &str = "cresset-signature";

/// The largest plugin file. One that embeds Python takes 20 to 40 MiB.
pub const MAX_BYTES: usize = 64 << 20;

/// The largest manifest. Every host keeps each installed one in memory.
pub const MAX_MANIFEST_BYTES: usize = 1 << 20;

const HEADER_BYTES: usize = 8;

/// Why a file is not a plugin.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum Error {
    #[error("{0}")]
    Io(#[from] std::io::Error),
    #[error("the file is larger than the limit of {} MiB for a plugin", MAX_BYTES >> 20)]
    TooLarge,
    #[error("the file is a core WebAssembly module, not a component; use `cresset plugin build`")]
    CoreModule,
    #[error("the file is not a WebAssembly component")]
    NotComponent,
    #[error("the component is malformed: {0}")]
    Malformed(#[from] BinaryReaderError),
    #[error("the component has no manifest; `cresset plugin build` adds one")]
    NoManifest,
    #[error("the component has more than one manifest")]
    SeveralManifests,
    #[error("the manifest is larger than the limit of {} MiB", MAX_MANIFEST_BYTES >> 20)]
    ManifestTooLarge,
    #[error("the manifest has format {0}, and this host reads format {MANIFEST_FORMAT}")]
    Format(u32),
    #[error("the manifest is malformed: {0}")]
    Manifest(#[from] serde_json::Error),
    #[error("the file was altered after it was signed: something follows the signature")]
    AfterSignature,
}

/// The parts of a plugin file.
#[derive(Debug, Clone)]
pub struct PluginFile<'a> {
    /// The code and the manifest: all that the digest and the signature cover.
    pub content: &'a [u8],
    /// The manifest.
    pub manifest: Manifest,
    /// The signature section, not yet verified.
    pub signature: Option<&'a [u8]>,
}

impl<'a> PluginFile<'a> {
    /// Splits a file into its parts.
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let (mut manifest, mut signature, mut end) = (None, None, HEADER_BYTES);
        for section in sections(bytes)? {
            let section = section?;
            if signature.is_some() {
                return Err(Error::AfterSignature);
            }
            match section.custom {
                Some((SIGNATURE_SECTION, data)) => {
                    signature = Some(data);
                    continue;
                }
                Some((MANIFEST_SECTION, _)) if manifest.is_some() => {
                    return Err(Error::SeveralManifests);
                }
                Some((MANIFEST_SECTION, data)) => manifest = Some(data),
                _ => {}
            }
            end = section.range.end;
        }
        let manifest = parse_manifest(manifest.ok_or(Error::NoManifest)?)?;
        Ok(Self { content: &bytes[..end], manifest, signature })
    }

    /// What identifies the plugin. Signing does not change it.
    pub fn digest(&self) -> String {
        digest(self.content)
    }
}

const SOURCE_SECTION: &str = "cresset-source";

/// Notes in a module or a component what it was built from. A build's bytes vary with the version
/// number, and this does not.
pub fn with_source(mut code: Vec<u8>, sources: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let mut each = Vec::from_iter(sources.into_iter().map(|content| digest(&content)));
    each.sort();
    append_section(&mut code, SOURCE_SECTION, digest(each.concat().as_bytes()).as_bytes());
    code
}

/// What identifies a component's code, whatever its manifest and its names say: its digest, and that
/// of its source if it has noted one.
pub fn code_digests(component: &[u8]) -> Result<Vec<String>, Error> {
    let (mut hasher, mut source) = (Sha256::new(), None);
    for payload in Parser::new(0).parse_all(component) {
        let payload = payload?;
        if let Payload::CustomSection(section) = &payload
            && section.name() == SOURCE_SECTION
        {
            source = Some(digest(section.data()));
        }
        let is_code = !matches!(
            payload,
            Payload::CustomSection(_)
                | Payload::ModuleSection { .. }
                | Payload::ComponentSection { .. }
        );
        if let Some((id, range)) = payload.as_section().filter(|_| is_code) {
            hasher.update([id]);
            hasher.update(component.get(range).unwrap_or_default());
        }
    }
    Ok(source.into_iter().chain([format!("sha256:{}", hex::encode(hasher.finalize()))]).collect())
}

/// Reads a file, but no more of it than a plugin may be.
pub fn read(path: &Path) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES { Err(Error::TooLarge) } else { Ok(bytes) }
}

/// `sha256:` and the hash of the bytes in hex.
pub fn digest(bytes: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(bytes)))
}

/// The manifest of a plugin file.
pub fn manifest(bytes: &[u8]) -> Result<Manifest, Error> {
    Ok(PluginFile::parse(bytes)?.manifest)
}

/// The component with this manifest, in place of any manifest and signature that it had.
pub fn with_manifest(component: &[u8], manifest: &Manifest) -> Result<Vec<u8>, Error> {
    let sections = sections(component)?;
    let mut bytes = component[..HEADER_BYTES].to_vec();
    for section in sections {
        let section = section?;
        if !matches!(section.custom, Some((MANIFEST_SECTION | SIGNATURE_SECTION, _))) {
            bytes.extend_from_slice(&component[section.range]);
        }
    }
    append_section(&mut bytes, MANIFEST_SECTION, &serde_json::to_vec(manifest)?);
    Ok(bytes)
}

pub(crate) fn append_section(component: &mut Vec<u8>, name: &str, data: &[u8]) {
    CustomSection { name: name.into(), data: data.into() }.append_to_component(component);
}

/// A manifest, from its JSON.
pub fn parse_manifest(json: &[u8]) -> Result<Manifest, Error> {
    #[derive(Deserialize)]
    struct AnyFormat {
        format: u32,
    }

    if json.len() > MAX_MANIFEST_BYTES {
        return Err(Error::ManifestTooLarge);
    }
    let parsed = serde_json::from_slice::<Manifest>(json);
    // A newer format may not parse at all, and its number explains that best.
    let format = match &parsed {
        Ok(manifest) => Some(manifest.format),
        Err(_) => serde_json::from_slice::<AnyFormat>(json).ok().map(|any| any.format),
    };
    match format {
        Some(format) if format != MANIFEST_FORMAT => Err(Error::Format(format)),
        _ => Ok(parsed?),
    }
}

struct Section<'a> {
    range: Range<usize>,
    custom: Option<(&'a str, &'a [u8])>,
}

/// The outermost component's sections. Nested modules are stepped over unread.
fn sections(bytes: &[u8]) -> Result<impl Iterator<Item = Result<Section<'_>, Error>>, Error> {
    if bytes.len() > MAX_BYTES {
        return Err(Error::TooLarge);
    }
    if Parser::is_core_wasm(bytes) {
        return Err(Error::CoreModule);
    }
    if !Parser::is_component(bytes) {
        return Err(Error::NotComponent);
    }
    let mut reader = BinaryReader::new(bytes, 0);
    reader.read_bytes(HEADER_BYTES)?;
    Ok(std::iter::from_fn(move || (!reader.eof()).then(|| next_section(&mut reader))))
}

fn next_section<'a>(reader: &mut BinaryReader<'a>) -> Result<Section<'a>, Error> {
    let start = reader.current_position();
    let id = reader.read_u8()?;
    let mut body = reader.read_reader()?;
    let custom = match id {
        0 => Some((body.read_string()?, body.read_bytes(body.bytes_remaining())?)),
        _ => None,
    };
    Ok(Section { range: start..reader.current_position(), custom })
}

#[cfg(test)]
pub(crate) mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const EMPTY: &[u8] = b"\0asm\x0d\0\x01\0";

    fn named(name: &str) -> Manifest {
        let json = format!(r#"{{"format":1,"name":"{name}","version":"1.0.0","types":[]}}"#);
        serde_json::from_str(&json).unwrap()
    }

    pub(crate) fn sample() -> Vec<u8> {
        with_manifest(EMPTY, &named("sample")).unwrap()
    }

    #[test]
    fn a_new_manifest_replaces_the_old() {
        let file = with_manifest(&sample(), &named("other")).unwrap();
        assert_eq!(manifest(&file).unwrap().name, "other");
    }

    #[test]
    fn each_bad_file_is_refused_for_its_own_reason() {
        let with = |base: &[u8], data: &[u8]| {
            let mut bytes = base.to_vec();
            append_section(&mut bytes, MANIFEST_SECTION, data);
            bytes
        };
        let cases = [
            (b"#!/bin/sh".to_vec(), "not a WebAssembly component"),
            (b"\0asm\x01\0\0\0".to_vec(), "core WebAssembly module"),
            (EMPTY.to_vec(), "no manifest"),
            (sample()[..20].to_vec(), "component is malformed"),
            (with(&sample(), b"{}"), "more than one manifest"),
            (with(EMPTY, b"{"), "manifest is malformed"),
            (with(EMPTY, br#"{"format":2,"novel":true}"#), "has format 2"),
            (with(EMPTY, &vec![b' '; MAX_MANIFEST_BYTES + 1]), "limit of 1 MiB"),
        ];
        for (bytes, expected) in cases {
            let message = manifest(&bytes).unwrap_err().to_string();
            assert!(message.contains(expected), "{message}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn whatever_parses_keeps_its_manifest(tail in prop::collection::vec(0u8..6, 0..12)) {
            let bytes = [sample(), tail].concat();
            if let Ok(file) = PluginFile::parse(&bytes) {
                prop_assert_eq!(file.manifest, named("sample"));
                prop_assert_eq!(file.content, &bytes[..]);
            }
        }
    }
}
