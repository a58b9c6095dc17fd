//! Lists the committed components with their digests and manifests, so that start-up hashes and
//! unpacks nothing.

use std::error::Error;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

/// The name of the section that ends each component.
const MANIFEST_SECTION: &[u8] = b"cresset-manifest";

const ZSTD_LEVEL: i32 = 9;

/// The components share most of their code, so each is packed against this typical one.
const REFERENCE: &str = "neutron-subnet.wasm";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=components");
    let folder = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("components");
    let out = PathBuf::from(env::var("OUT_DIR")?);

    let reference = fs::read(folder.join(REFERENCE))?;
    fs::write(out.join("reference"), &reference)?;
    let mut packer = zstd::bulk::Compressor::with_dictionary(ZSTD_LEVEL, &reference)?;

    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "wasm"));
    paths.sort();

    let mut list = String::from("&[\n");
    for path in paths {
        let name = path.file_stem().and_then(|stem| stem.to_str()).ok_or("a name is not UTF-8")?;
        let bytes = fs::read(&path)?;
        let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
        let mut windows = bytes.windows(MANIFEST_SECTION.len());
        let at =
            windows.rposition(|it| it == MANIFEST_SECTION).ok_or("a component has no manifest")?;
        let (manifest, packed) =
            (out.join(format!("{name}.json")), out.join(format!("{name}.zst")));
        fs::write(&manifest, &bytes[at + MANIFEST_SECTION.len()..])?;
        fs::write(&packed, packer.compress(&bytes)?)?;
        write!(list, "Component {{ name: {name:?}, digest: {digest:?}, ")?;
        writeln!(
            list,
            "manifest: include_str!({manifest:?}), packed: include_bytes!({packed:?}) }},"
        )?;
    }
    fs::write(out.join("components.rs"), list + "]")?;
    Ok(())
}
