//! `cargo xtask deb`: the Debian package. It needs `dpkg-dev`.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt as _;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::dist::{build, output};
use crate::sources::{root, target};

const DATA: u32 = 0o644;
const PROGRAM: u32 = 0o755;

/// Each committed file, its place in the package, and its mode.
const FILES: [(&str, &str, u32); 10] = [
    ("packaging/debian/conffiles", "DEBIAN/conffiles", DATA),
    ("packaging/debian/postinst", "DEBIAN/postinst", PROGRAM),
    ("packaging/debian/prerm", "DEBIAN/prerm", PROGRAM),
    ("packaging/debian/postrm", "DEBIAN/postrm", PROGRAM),
    ("packaging/debian/config.toml", "etc/cresset/config.toml", DATA),
    ("docs/deploy/cresset.service", "lib/systemd/system/cresset.service", DATA),
    ("docs/deploy/config.toml", "usr/share/doc/cresset/examples/config.toml", DATA),
    ("docs/deploy/alerts.yaml", "usr/share/doc/cresset/examples/alerts.yaml", DATA),
    ("CHANGELOG.md", "usr/share/doc/cresset/CHANGELOG.md", DATA),
    ("LICENSE", "usr/share/doc/cresset/copyright", DATA),
];

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "usr/share/bash-completion/completions/cresset"),
    ("zsh", "usr/share/zsh/vendor-completions/_cresset"),
    ("fish", "usr/share/fish/vendor_completions.d/cresset.fish"),
];

#[derive(clap::Args)]
pub struct Options {
    /// Pack this binary, and build none
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
}

pub fn run(options: Options) -> Result<()> {
    let binary = options.binary.map_or_else(build, |path| Ok(path.canonicalize()?))?;
    let (dist, folder) = (target().join("dist"), target().join("dist/deb"));
    if folder.exists() {
        fs::remove_dir_all(&folder)?;
    }
    let put = |place: &str, bytes: &[u8], mode| -> Result<()> {
        let path = folder.join(place);
        fs::create_dir_all(path.parent().unwrap_or(&folder))?;
        fs::write(&path, bytes)?;
        Ok(fs::set_permissions(path, Permissions::from_mode(mode))?)
    };
    let read = |path: &str| {
        fs::read_to_string(root().join(path)).with_context(|| format!("reading {path}"))
    };
    for (source, place, mode) in FILES {
        put(place, read(source)?.as_bytes(), mode)?;
    }
    put("usr/bin/cresset", &fs::read(&binary)?, PROGRAM)?;
    output(&binary, ["man-pages".as_ref(), folder.join("usr/share/man/man1").as_os_str()])?;
    for (shell, place) in COMPLETIONS {
        put(place, &output(&binary, ["completions", shell])?, DATA)?;
    }

    let architecture = String::from_utf8(output("dpkg", ["--print-architecture"])?)?;
    let control = read("packaging/debian/control")?
        .replace("@VERSION@", env!("CARGO_PKG_VERSION"))
        .replace("@ARCHITECTURE@", architecture.trim())
        .replace("@LIBRARIES@", &libraries_of(&binary)?);
    put("DEBIAN/control", control.as_bytes(), DATA)?;
    let flags = ["--root-owner-group", "-Zgzip", "--build"].map(Path::new);
    let said = output("dpkg-deb", flags.into_iter().chain([&*folder, &dist]))?;
    print!("{}", String::from_utf8_lossy(&said));
    Ok(fs::remove_dir_all(folder)?)
}

/// The packages of the libraries that a binary links, as a list for `Depends`.
fn libraries_of(binary: &Path) -> Result<String> {
    // The tool runs only in what looks like a source package.
    let source = target().join("dist/source");
    fs::create_dir_all(source.join("debian"))?;
    fs::write(source.join("debian/control"), "Source: cresset\n")?;
    let ran = Command::new("dpkg-shlibdeps").arg("-O").arg(binary).current_dir(&source).output();
    let ran = ran.context("running dpkg-shlibdeps, of the package dpkg-dev")?;
    fs::remove_dir_all(source)?;
    ensure!(
        ran.status.success(),
        "dpkg-shlibdeps failed: {}",
        String::from_utf8_lossy(&ran.stderr)
    );
    Ok(String::from_utf8(ran.stdout)?.trim().trim_start_matches("shlibs:Depends=").to_owned())
}
