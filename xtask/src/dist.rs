//! `cargo xtask dist`: the release archive.

use std::env::consts::{ARCH, OS};
use std::ffi::OsStr;
use std::fs;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};

use crate::sources::{root, target};

/// The committed files that go in, by path.
const CONTENTS: [&str; 7] =
    ["README.md", "CHANGELOG.md", "LICENSE", "docs", "templates", "examples", "wit"];
/// Each shell, and the name under which it looks for a script.
const COMPLETIONS: [(&str, &str); 3] =
    [("bash", "cresset.bash"), ("zsh", "_cresset"), ("fish", "cresset.fish")];

/// Builds the release binary, and gives its path.
pub fn build() -> Result<PathBuf> {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    output(cargo, ["build", "--release", "--locked", "--package", "cresset"])?;
    Ok(target().join("release/cresset"))
}

pub fn run() -> Result<()> {
    let built = build()?;
    let name = format!("cresset-{}-{ARCH}-{OS}", env!("CARGO_PKG_VERSION"));
    let dist = target().join("dist");
    let folder = dist.join(&name);
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let listed = output("git", [&["ls-files", "-z"][..], &CONTENTS].concat())?;
    for path in String::from_utf8(listed)?.split_terminator('\0') {
        let copy = folder.join(path);
        fs::create_dir_all(copy.parent().unwrap_or(&folder))?;
        fs::copy(root().join(path), copy).with_context(|| format!("copying {path}"))?;
    }

    let binary = folder.join("cresset");
    fs::copy(built, &binary)?;
    output(&binary, ["man-pages".as_ref(), folder.join("man/man1").as_os_str()])?;
    fs::create_dir(folder.join("completions"))?;
    for (shell, file) in COMPLETIONS {
        fs::write(folder.join("completions").join(file), output(&binary, ["completions", shell])?)?;
    }

    let archive = dist.join(format!("{name}.tar.gz"));
    let options = ["--owner=0", "--group=0", "--sort=name", "-czf"].map(OsStr::new);
    let places = [archive.as_os_str(), "-C".as_ref(), dist.as_os_str(), name.as_ref()];
    output("tar", options.into_iter().chain(places))?;
    println!("{}  {}", hex::encode(Sha256::digest(fs::read(&archive)?)), archive.display());
    Ok(())
}

/// Runs a program in the repository's root, and gives what it prints.
pub fn output(
    program: impl AsRef<OsStr>,
    arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
) -> Result<Vec<u8>> {
    let mut command = Command::new(program);
    command.args(arguments).current_dir(root()).stderr(Stdio::inherit());
    let ended = command.output().with_context(|| format!("running {command:?}"))?;
    ensure!(ended.status.success(), "{command:?} failed");
    Ok(ended.stdout)
}
