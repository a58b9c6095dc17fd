//! Compiles a third party's component in a child process, whose time and memory
//! are bounded. The component goes to its standard input, and machine code comes back.

use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::LazyLock;

use cresset_pack::file::MAX_BYTES;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use tokio::io::AsyncWriteExt;

use super::tier::Tier;
use super::turns::Turns;
use crate::Error;
use crate::error::excerpt;
use crate::limits::{
    COMPILE_CPU_SECONDS, COMPILE_MEMORY_BYTES, COMPILE_TIME, MACHINE_CODE_BYTES, size,
};

/// A command that calls [`Worker::serve`].
#[derive(Debug, Clone)]
pub struct Worker {
    /// The program. It must be built from the same source as this one.
    pub program: PathBuf,
    /// Its arguments.
    pub arguments: Vec<String>,
}

impl Worker {
    /// The running program, as `PROGRAM plugin compile-worker`.
    pub fn this_program() -> Result<Self, Error> {
        // This link still leads to the running program after an upgrade has replaced its file.
        let program = match Path::new("/proc/self/exe") {
            running if running.exists() => running.to_owned(),
            _ => {
                std::env::current_exe().map_err(|error| Error::host("find this program", error))?
            }
        };
        Ok(Self { program, arguments: vec!["plugin".into(), "compile-worker".into()] })
    }

    /// The child's side: limits this process, and compiles its input to its output.
    pub fn serve() -> Result<(), Error> {
        let failed = |error| Error::host("run the compiler", error);
        for (resource, most) in [
            (Resource::Cpu, COMPILE_CPU_SECONDS),
            (Resource::Data, COMPILE_MEMORY_BYTES),
            (Resource::Core, 0),
        ] {
            let most = Some(getrlimit(resource).current.map_or(most, |current| current.min(most)));
            setrlimit(resource, Rlimit { current: most, maximum: most })
                .map_err(|error| failed(error.into()))?;
        }
        let mut component = Vec::new();
        std::io::stdin().take(MAX_BYTES as u64).read_to_end(&mut component).map_err(failed)?;
        let engine = &Tier::optimised()?.engine;
        let mut output = std::io::stdout().lock();
        output.write_all(&compile_here(engine, &component)?).map_err(failed)?;
        output.flush().map_err(failed)
    }

    pub(super) async fn compile(
        &self,
        component: &[u8],
        project: Option<&str>,
    ) -> Result<Vec<u8>, Error> {
        static TURNS: LazyLock<Turns> = LazyLock::new(Turns::new);
        let _turn = TURNS.take(project).await;
        let failed = |error| Error::host("run the compiler", error);
        let mut command = tokio::process::Command::new(&self.program);
        command.args(&self.arguments).env_clear().kill_on_drop(true);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().map_err(failed)?;
        let exchange = async {
            if let Some(mut input) = child.stdin.take() {
                // If the child has gone, its status says why.
                let _ = input.write_all(component).await;
            }
            child.wait_with_output().await
        };
        let Ok(output) = tokio::time::timeout(COMPILE_TIME, exchange).await else {
            return Err(Error::Invalid(format!("compiling took more than {COMPILE_TIME:?}")));
        };
        let output = output.map_err(failed)?;
        if output.status.success() {
            return Ok(output.stdout);
        }
        let said = String::from_utf8_lossy(&output.stderr);
        Err(Error::Invalid(match output.status.signal() {
            Some(signal) => format!(
                "the compiler was stopped by signal {signal}; it may use {COMPILE_CPU_SECONDS} s \
                 of CPU time and {} of memory",
                size(COMPILE_MEMORY_BYTES)
            ),
            None => excerpt(said.trim().trim_start_matches("error: ")),
        }))
    }
}

pub(super) fn compile_here(engine: &wasmtime::Engine, component: &[u8]) -> Result<Vec<u8>, Error> {
    let code = engine.precompile_component(component).map_err(|error| {
        Error::Invalid(format!("the component is malformed: {}", excerpt(&format!("{error:#}"))))
    })?;
    if code.len() > MACHINE_CODE_BYTES {
        let limit = size(MACHINE_CODE_BYTES as u64);
        return Err(Error::Invalid(format!(
            "the machine code is larger than the limit of {limit}"
        )));
    }
    Ok(code)
}
