//! `plugin keygen`, `plugin sign` and `plugin trust`.

use std::fs::OpenOptions;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use cresset_pack::file::PluginFile;
use cresset_pack::sign::{PublicKey, SecretKey};
use serde_json::json;

use super::{conclude, source};
use crate::client::Route;
use crate::context::Context;

#[derive(clap::Args)]
pub struct Keygen {
    /// Writes the secret key to NAME.key, and the public one to NAME.pub
    name: PathBuf,
    /// The secret key that the new one takes over from. Hosts that trust the old key accept the new one
    #[arg(long, value_name = "FILE")]
    succeeds: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Sign {
    /// The plugin's file
    file: PathBuf,
    /// The file with the secret key
    #[arg(short, long, value_name = "FILE")]
    key: PathBuf,
    /// Write the signed plugin here [default: in place]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Trust {
    /// A .pub file, or the key in it. Without one, the trusted keys are listed
    key: Option<String>,
    /// What to call the publisher [default: the file's name]
    #[arg(long, requires = "key")]
    name: Option<String>,
    /// Stop trusting this publisher, by name or key. Installed plugins stay until they are revoked
    #[arg(long, value_name = "NAME", conflicts_with = "key")]
    remove: Option<String>,
}

pub fn keygen(args: &Keygen, context: &Context) -> Result<()> {
    let (secret, public) =
        (args.name.with_added_extension("key"), args.name.with_added_extension("pub"));
    for path in [&secret, &public] {
        ensure!(!path.exists(), "{} exists already, and a key is never replaced", path.display());
    }
    let key = match &args.succeeds {
        Some(old) => secret_key(old)?.successor()?,
        None => SecretKey::generate()?,
    };
    for (path, text, mode) in
        [(&secret, key.expose(), 0o600), (&public, key.public().to_string(), 0o644)]
    {
        let file = OpenOptions::new().write(true).create_new(true).mode(mode).open(path);
        file.and_then(|mut file| writeln!(file, "{text}").and_then(|()| file.sync_all()))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    let line = format!("Keep {} secret. Give {} to operators.", secret.display(), public.display());
    conclude(
        context,
        &line,
        &json!({"key": key.public(), "secret_file": secret, "public_file": public}),
    )
}

fn secret_key(path: &Path) -> Result<SecretKey> {
    source::read_text(path)?.parse::<SecretKey>().with_context(|| path.display().to_string())
}

pub fn sign(args: &Sign, context: &Context) -> Result<()> {
    let key = secret_key(&args.key)?;
    let bytes = source::read(&args.file)?;
    let file = PluginFile::parse(&bytes).with_context(|| args.file.display().to_string())?;
    cresset_sandbox::check_manifest(&file.manifest)?;
    let path = args.output.as_ref().unwrap_or(&args.file);
    source::write(path, &key.sign(&file))?;
    let line = format!("Signed {} as {}", path.display(), key.public());
    conclude(
        context,
        &line,
        &json!({"file": path, "digest": file.digest(), "signer": key.public()}),
    )
}

pub async fn trust(args: Trust, context: &Context) -> Result<()> {
    let route = Route::new("plugin_keys").without_cloud();
    let (verb, answer) = match (args.key, args.remove) {
        (Some(given), _) => {
            let (key, default_name) = public_key(&given)?;
            let body = json!({"name": args.name.unwrap_or(default_name), "key": key});
            ("Trusting", context.api().await?.post(route, &body).await?)
        }
        (None, Some(name)) => {
            ("No longer trusting", context.api().await?.delete(route.push(&name)).await?)
        }
        (None, None) => {
            let keys = context.api().await?.get(route).await?;
            let keys = keys["keys"].as_array().map_or(&[][..], Vec::as_slice);
            return context.out.list(&[("Publisher", "name"), ("Key", "key")], keys);
        }
    };
    let text = |field| crate::output::plain(&answer["key"][field]);
    conclude(context, &format!("{verb} {} ({})", text("name"), text("key")), &answer["key"])
}

/// The key, and a name for its publisher.
fn public_key(given: &str) -> Result<(PublicKey, String)> {
    let path = Path::new(given);
    if given.starts_with("ed25519") && given.contains(':') {
        return Ok((given.parse()?, given.to_owned()));
    }
    let key = source::read_text(path)?.parse::<PublicKey>().with_context(|| given.to_owned())?;
    Ok((key, path.file_stem().unwrap_or_default().to_string_lossy().into_owned()))
}
