//! `cresset sim fault`

use anyhow::Result;
use clap::{Subcommand, ValueEnum};
use cresset_sim::{Effect, Fault};

use crate::context::Context;

#[derive(Subcommand)]
pub enum Command {
    /// Arm a fault
    Add(Add),
    /// Show the faults that have not been used up
    List,
    /// Disarm all faults
    Clear,
}

#[derive(clap::Args)]
pub struct Add {
    effect: Kind,
    /// Only requests with this method, or one of several: 'POST|PUT'
    #[arg(long)]
    method: Option<String>,
    /// Only requests in whose path this regular expression is found
    #[arg(long, value_name = "REGEX")]
    path: Option<String>,
    /// Only requests whose body holds this text
    #[arg(long, value_name = "TEXT")]
    body: Option<String>,
    /// Start at the Nth such request
    #[arg(long, value_name = "N", default_value_t = 1)]
    nth: u64,
    /// Apply to N such requests in a row
    #[arg(long, value_name = "N", default_value_t = 1)]
    times: u64,
    /// Apply until the faults are cleared
    #[arg(long, conflicts_with = "times")]
    always: bool,
    /// For status, status-after and huge-error
    #[arg(long, default_value_t = 500)]
    status: u16,
    /// For status
    #[arg(long, value_name = "SECONDS")]
    retry_after: Option<u32>,
    /// For late and delay
    #[arg(long, value_name = "MS", default_value_t = 1000)]
    delay_ms: u64,
    /// For huge-error
    #[arg(long, value_name = "N", default_value_t = 1 << 20)]
    bytes: usize,
    /// For ends-in-error
    #[arg(long, value_name = "TEXT", default_value = "No valid host was found.")]
    message: String,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Refuse it
    Status,
    /// Carry it out, and answer with an error
    StatusAfter,
    /// Answer 404 as a proxy does that cannot reach the service
    NoBackEnd,
    /// Carry it out, and close the connection
    LostReply,
    /// Close the connection
    Dropped,
    /// Close the connection, and carry it out later
    Late,
    /// Handle it after a wait
    Delay,
    /// Never answer
    Hang,
    /// Carry it out, and never answer
    HangAfter,
    /// Carry it out, and send half the answer
    CutOff,
    /// Carry it out, and answer with what is not JSON
    Malformed,
    /// Refuse it with a very long message
    HugeError,
    /// Accept it, and let the server or volume fail later
    EndsInError,
}

pub fn run(command: Command, context: &Context) -> Result<()> {
    let sim = super::open(context)?;
    match command {
        Command::Add(add) => Ok(sim.inject(add.fault())?),
        Command::List => context.out.document(&sim.faults()?),
        Command::Clear => Ok(sim.clear_faults()?),
    }
}

impl Add {
    fn fault(self) -> Fault {
        let fault = Fault::new(self.effect()).nth(self.nth);
        let fault = if self.always { fault.always() } else { fault.times(self.times) };
        let fault = self.method.into_iter().fold(fault, Fault::method);
        let fault = self.path.into_iter().fold(fault, Fault::path);
        self.body.into_iter().fold(fault, Fault::body)
    }

    fn effect(&self) -> Effect {
        let Self { status, retry_after, delay_ms, bytes, .. } = *self;
        match self.effect {
            Kind::Status => Effect::Status { status, retry_after },
            Kind::StatusAfter => Effect::StatusAfter { status },
            Kind::NoBackEnd => Effect::NoBackEnd,
            Kind::LostReply => Effect::LostReply,
            Kind::Dropped => Effect::Dropped,
            Kind::Late => Effect::Late { delay_ms },
            Kind::Delay => Effect::Delay { delay_ms },
            Kind::Hang => Effect::Hang,
            Kind::HangAfter => Effect::HangAfter,
            Kind::CutOff => Effect::CutOff,
            Kind::Malformed => Effect::Malformed,
            Kind::HugeError => Effect::HugeError { status, bytes },
            Kind::EndsInError => Effect::EndsInError { message: self.message.clone() },
        }
    }
}
