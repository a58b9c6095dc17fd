//! What every command may need: the global flags, and what they lead to.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use tracing_subscriber::EnvFilter;
use url::Url;

use crate::output::{Format, Output};

/// Flags that any subcommand takes, before or after its name.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The cloud to use, by its name in clouds.yaml [env: OS_CLOUD]
    #[arg(long, global = true, value_name = "NAME")]
    os_cloud: Option<String>,
    /// Drive the Cresset server at this URL, in place of local state
    #[arg(
        long,
        global = true,
        value_name = "URL",
        env = "CRESSET_ENDPOINT",
        hide_env_values = true
    )]
    endpoint: Option<String>,
    /// Where state is kept [default: cresset in the user's data directory] [env: CRESSET_HOME]
    #[arg(long, global = true, value_name = "DIR")]
    home: Option<PathBuf>,
    /// The configuration file [default: config.toml in the home, if it exists]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// The form of the result
    #[arg(short, long, global = true, value_enum, default_value_t)]
    format: Format,
    /// Print only this column or field; repeat for more
    #[arg(short, long = "column", global = true, value_name = "NAME")]
    columns: Vec<String>,
    /// Log each request to the cloud; twice for more. CRESSET_LOG takes a finer filter
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    verbose: u8,
}

pub struct Context {
    /// Prints results in the format that was asked for.
    pub out: Output,
    globals: Globals,
}

/// A path from the environment. An empty variable counts as unset.
fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Context {
    pub fn new(globals: Globals) -> Self {
        Self { out: Output::new(globals.format, globals.columns.clone()), globals }
    }

    /// The state directory, which may not exist yet.
    pub fn home_path(&self) -> Result<PathBuf> {
        let chosen = self.globals.home.clone().or_else(|| path_from("CRESSET_HOME"));
        let home = chosen.or_else(|| Some(dirs::data_dir()?.join("cresset")));
        Ok(std::path::absolute(home.context("this user has no data directory; set CRESSET_HOME")?)?)
    }

    /// The state directory, made for its owner alone if it is new.
    pub fn home(&self) -> Result<PathBuf> {
        let home = self.home_path()?;
        let made = cresset_store::create_private_dir(&home);
        made.with_context(|| format!("cannot make the state directory {}", home.display()))?;
        Ok(home)
    }

    /// Where plugins' machine code is cached.
    pub fn cache_dir(&self) -> Result<PathBuf> {
        match path_from("CRESSET_CACHE").or_else(|| Some(dirs::cache_dir()?.join("cresset/code"))) {
            Some(dir) => Ok(dir),
            None => Ok(self.home_path()?.join("code")),
        }
    }

    /// The configuration file that applies, if any.
    pub fn config_path(&self) -> Option<PathBuf> {
        let in_home =
            || Some(self.home_path().ok()?.join("config.toml")).filter(|path| Path::exists(path));
        self.globals.config.clone().or_else(in_home)
    }

    /// The value of `--os-cloud`.
    pub fn os_cloud(&self) -> Option<&str> {
        self.globals.os_cloud.as_deref()
    }

    /// The remote server to drive, if one was named.
    pub fn endpoint(&self) -> Result<Option<Url>> {
        let Some(text) = self.globals.endpoint.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url)),
            _ => Err(crate::exit::Usage(format!(
                "the endpoint {text:?} is not an http or https URL"
            ))
            .into()),
        }
    }

    /// Logs are off unless asked for: whatever a user must know comes as an event or an error.
    pub fn log_to_stderr(&self) {
        let filter = match (std::env::var("CRESSET_LOG"), self.globals.verbose) {
            (Ok(filter), _) => filter,
            (_, 0) => return,
            (_, 1) => "warn,audit=info,cresset=info".to_owned(),
            _ => "warn,audit=debug,cresset=debug".to_owned(),
        };
        let logger = tracing_subscriber::fmt()
            .with_env_filter(EnvFilter::new(filter))
            .with_writer(std::io::stderr);
        logger.with_ansi(console::colors_enabled_stderr()).log_internal_errors(false).init();
    }
}
