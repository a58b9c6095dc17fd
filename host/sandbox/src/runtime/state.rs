//! What the host keeps for one instance, and the hatch through which its calls
//! reach whoever drives it.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use cresset_contract::{Answer, Call};
use parking_lot::Mutex;
use rand_chacha::ChaCha20Rng;
use rand_chacha::rand_core::{RngCore, SeedableRng};
use serde::de::DeserializeOwned;
use wasmtime::Result;

use super::memory::Meter;
use super::wasi::Wasi;
use crate::error::excerpt;
use crate::limits::RANDOM_BYTES;

/// Ends an instance. The text follows "the plugin", or is a sentence of the engine's.
#[derive(Debug, thiserror::Error)]
pub enum Stop {
    #[error("the plugin {0}")]
    Plugin(String),
    #[error("{0}")]
    Host(String),
}

pub fn stop(deed: impl Into<String>) -> wasmtime::Error {
    Stop::Plugin(deed.into()).into()
}

/// The instance leaves a call here and suspends; its driver leaves the answer and polls again.
#[derive(Default)]
pub struct Hatch {
    pub call: Option<Call>,
    pub answer: Option<Answer>,
    /// The last error that the instance logged, which may explain a trap.
    pub last_words: Option<String>,
}

pub struct State {
    pub meter: Meter,
    pub wasi: Wasi,
    hatch: Arc<Mutex<Hatch>>,
    random: Option<Box<ChaCha20Rng>>,
}

impl State {
    pub fn new(meter: Meter, hatch: Arc<Mutex<Hatch>>) -> Self {
        Self { meter, wasi: Wasi::default(), hatch, random: None }
    }

    /// Needs no waker: the driver polls again when it has the answer.
    pub async fn ask(&mut self, call: Call) -> Answer {
        if let Call::Log { level, message } = &call
            && matches!(level.as_str(), "error" | "warn")
        {
            self.hatch.lock().last_words = Some(excerpt(message));
        }
        self.hatch.lock().call = Some(call);
        poll_fn(|_| self.hatch.lock().answer.take().map_or(Poll::Pending, Poll::Ready)).await
    }

    /// Bytes from a stream whose seed the engine journals.
    pub async fn random(&mut self, length: u64) -> Result<Vec<u8>> {
        if length > RANDOM_BYTES {
            let deed = format!("asked for more than the limit of {RANDOM_BYTES} random bytes");
            return Err(stop(deed));
        }
        let mut stream = match self.random.take() {
            Some(stream) => stream,
            None => {
                let mut seed = [0; 32];
                hex::decode_to_slice(certain::<String>(self.ask(Call::Seed).await)?, &mut seed)?;
                Box::new(ChaCha20Rng::from_seed(seed))
            }
        };
        let mut bytes = vec![0; length as usize];
        stream.fill_bytes(&mut bytes);
        self.random = Some(stream);
        Ok(bytes)
    }
}

/// The answer to a function that has no way to report a fault.
pub fn certain<T: DeserializeOwned>(answer: Answer) -> Result<T> {
    Ok(serde_json::from_value(answer.map_err(|fault| Stop::Host(fault.message))?)?)
}
