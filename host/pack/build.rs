//! Lists the files of the SDK and the contract, which `scaffold` embeds.

use std::fmt::Write as _;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const SUPPLIED: [&str; 5] =
    ["sdk/Cargo.toml", "sdk/src", "sdk/macros/Cargo.toml", "sdk/macros/src", "wit"];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let root = PathBuf::from(env::var("CARGO_MANIFEST_DIR")?).join("../..");
    let mut names = Vec::new();
    for name in SUPPLIED {
        println!("cargo::rerun-if-changed=../../{name}");
        collect(&root, name, &mut names)?;
    }
    names.sort();

    let mut list = String::from("&[\n");
    for name in names {
        writeln!(list, "({name:?}, include_str!({:?})),", root.join(&name))?;
    }
    Ok(fs::write(PathBuf::from(env::var("OUT_DIR")?).join("supplied.rs"), list + "]")?)
}

fn collect(root: &Path, name: &str, names: &mut Vec<String>) -> io::Result<()> {
    if root.join(name).is_dir() {
        for entry in fs::read_dir(root.join(name))? {
            collect(root, &format!("{name}/{}", entry?.file_name().display()), names)?;
        }
    } else if [".rs", ".toml", ".wit"].iter().any(|ending| name.ends_with(ending)) {
        names.push(name.to_owned());
    }
    Ok(())
}
