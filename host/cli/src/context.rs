//! What every command may need: the global flags, and what they lead to.

use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use anyhow::{Context as _, Result, bail};
use cresset_api::Config;
use cresset_cloud::CloudConfig;
use parking_lot::Mutex;
use tokio::sync::OnceCell;
use tracing_subscriber::EnvFilter;
use tracing_subscriber::prelude::*;
use url::Url;

use crate::client::{Api, Local, Remote};
use crate::cloud::{Choice, Cloud, LazySimulator, Target};
use crate::exit::Usage;
use crate::local::Setup;
use crate::output::{Format, Output};

/// Flags that any subcommand takes, before or after its name.
#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Globals {
    /// The cloud to use, by its name in clouds.yaml [env: OS_CLOUD]
    #[arg(long, global = true, value_name = "NAME")]
    os_cloud: Option<String>,
    /// Use the simulated cloud in the home, whatever credentials are set
    #[arg(long, global = true)]
    simulate: bool,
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
    simulator: LazySimulator,
    cloud: OnceCell<Cloud>,
    api: OnceCell<Arc<Api>>,
    listen: OnceLock<SocketAddr>,
    parting_words: Mutex<Option<String>>,
}

/// A path from the environment. An empty variable counts as unset.
fn path_from(variable: &str) -> Option<PathBuf> {
    std::env::var_os(variable).filter(|value| !value.is_empty()).map(PathBuf::from)
}

impl Context {
    pub fn new(globals: Globals) -> Self {
        Self {
            out: Output::new(globals.format, globals.columns.clone()),
            globals,
            simulator: LazySimulator::default(),
            cloud: OnceCell::new(),
            api: OnceCell::new(),
            listen: OnceLock::new(),
            parting_words: Mutex::default(),
        }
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

    pub fn config(&self) -> Result<Config> {
        Ok(self.config_path().map(|path| Config::load(&path)).transpose()?.unwrap_or_default())
    }

    /// Whether there is a store, and so perhaps stacks and installed plugins.
    pub fn has_local_state(&self) -> bool {
        // A broken configuration is reported by whatever goes on to use it.
        let (Ok(config), Ok(home)) = (self.config(), self.home_path()) else { return true };
        config.store.directory(&home).is_none_or(|dir| dir.exists())
    }

    /// The built-in plugins, and the means to compile others.
    pub fn sandbox(&self) -> Result<cresset_sandbox::Options> {
        let builtins = cresset_builtin::components().iter().map(|it| {
            cresset_sandbox::Builtin::embedded((it.name, it.digest, it.manifest), || it.unpack())
        });
        Ok(cresset_sandbox::Options {
            cache: Some(self.cache_dir()?),
            worker: Some(cresset_sandbox::Worker::this_program()?),
            policy: cresset_sandbox::Policy::load_or_default(
                &self.home_path()?.join("policy.toml"),
            )?,
            ..cresset_sandbox::Options::new(builtins)
        })
    }

    pub fn setup(&self, config: Config) -> Result<Setup> {
        // One would be passed over in silence, and with it whatever it forbids.
        let is_twice = config.policy.is_some() && self.home_path()?.join("policy.toml").exists();
        anyhow::ensure!(!is_twice, "there is a policy.toml and a [policy] table; keep one");
        Ok(Setup {
            home: self.home()?,
            config,
            sandbox: self.sandbox()?,
            service: None,
            simulator: self.simulator.clone(),
        })
    }

    fn choice(&self) -> Result<Choice> {
        let Globals { os_cloud, simulate, .. } = &self.globals;
        if *simulate && os_cloud.is_some() {
            bail!(Usage("--simulate and --os-cloud name two clouds; keep one".into()));
        }
        Ok(Choice { os_cloud: os_cloud.clone(), simulate: *simulate })
    }

    /// The cloud that a server works on.
    pub async fn cloud(&self) -> Result<Cloud> {
        let find = async || {
            match self.choice()?.target(&self.home_path()?)? {
                Target::Real(config) => return Ok(Cloud { config: *config, simulator: None }),
                Target::Fallback if self.has_local_state() => {
                    let local = self.local()?;
                    let verdict = local.allow_fallback().await;
                    local.shut_down().await;
                    verdict?;
                }
                Target::Fallback | Target::Simulator => {}
            }
            anyhow::Ok(self.simulator.get(&self.home()?).await?.into())
        };
        self.cloud.get_or_try_init(find).await.cloned()
    }

    /// The cloud that the credentials name, for `purpose`, which the simulator cannot serve.
    pub fn real_cloud(&self, purpose: &str) -> Result<CloudConfig> {
        if self.globals.simulate {
            bail!(Usage(format!("--simulate cannot be used with {purpose}")));
        }
        self.choice()?
            .credentials()?
            .with_context(|| format!("{purpose} needs credentials: --os-cloud, OS_CLOUD or OS_*"))
    }

    fn local(&self) -> Result<Local> {
        Ok(Local::new(self.setup(self.config()?)?, self.choice()?, self.listen.get().copied()))
    }

    /// The API of the remote server, or else of the local state.
    pub async fn api(&self) -> Result<&Api> {
        Ok(self.shared_api().await?)
    }

    /// The same, for work that outlives a borrow.
    pub async fn shared_api(&self) -> Result<&Arc<Api>> {
        self.api.get_or_try_init(async || self.open_api().await.map(Arc::new)).await
    }

    /// Another way to it, which the caller must shut down.
    pub async fn open_api(&self) -> Result<Api> {
        let Some(endpoint) = self.endpoint()? else {
            return Ok(Api::Local(Box::new(self.local()?)));
        };
        let cloud = self.real_cloud("a server (--endpoint or CRESSET_ENDPOINT)")?;
        Ok(Api::Remote(Box::new(Remote::connect(&endpoint, &cloud).await?)))
    }

    /// Has guests' signals taken at this address. It must come before [`Context::api`].
    pub fn listen_for_guests(&self, address: Option<SocketAddr>) {
        if let Some(address) = address {
            self.listen.get_or_init(|| address);
        }
    }

    /// Sets what to say if the command is interrupted from now on.
    pub fn set_parting_words(&self, words: Option<String>) {
        *self.parting_words.lock() = words;
    }

    pub fn parting_words(&self) -> Option<String> {
        self.parting_words.lock().take()
    }

    /// Stops the engine, if this process runs one.
    pub async fn shut_down(&self) {
        if let Some(api) = self.api.get() {
            api.shut_down().await;
        }
    }

    /// The remote server to drive, if one was named.
    pub fn endpoint(&self) -> Result<Option<Url>> {
        let Some(text) = self.globals.endpoint.as_deref().filter(|text| !text.is_empty()) else {
            return Ok(None);
        };
        match Url::parse(text) {
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Some(url)),
            _ => Err(Usage(format!("the endpoint {text:?} is not an http or https URL")).into()),
        }
    }

    /// Logs are off unless asked for: whatever a user must know comes as an event or an error.
    pub fn log_to_stderr(&self) {
        let filter = match (std::env::var("CRESSET_LOG"), self.globals.verbose) {
            (Ok(filter), _) => filter,
            (_, 0) => "policy=warn".to_owned(),
            (_, 1) => "warn,audit=info,cresset=info".to_owned(),
            _ => "warn,audit=debug,cresset=debug".to_owned(),
        };
        let logger = tracing_subscriber::fmt::layer()
            .with_writer(std::io::stderr)
            .log_internal_errors(false);
        let filter = crate::log::discreet(EnvFilter::new(filter));
        let logger = logger.with_ansi(console::colors_enabled_stderr()).with_filter(filter);
        let audit = self.home_path().ok().map(|home| crate::audit::layer(&home));
        tracing_subscriber::registry().with(logger).with(audit).init();
    }
}
