//! Lists the committed components with their digests, so that start-up hashes nothing.

use std::error::Error;
use std::fmt::Write as _;
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=components");
    let folder = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("components");
    let out = PathBuf::from(env::var("OUT_DIR")?);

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
        // Embed the very bytes that were hashed, even if the file is being rebuilt.
        let copy = out.join(format!("{name}.wasm"));
        fs::write(&copy, bytes)?;
        writeln!(
            list,
            "Component {{ name: {name:?}, digest: {digest:?}, bytes: include_bytes!({copy:?}) }},"
        )?;
    }
    fs::write(out.join("components.rs"), list + "]")?;
    Ok(())
}
