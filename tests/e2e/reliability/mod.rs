//! The proof that a crash loses nothing. See `docs/reliability.md`.
//!
//! The sweeps and the random run drive the real engine and components in this process, on a
//! disk in memory and a simulated cloud. The other tests drive the binary.

pub mod census;
pub mod disturbance;
mod full_disk;
mod gateway;
pub mod host;
mod kills;
mod late;
mod life;
mod outages;
mod promises;
mod random;
pub mod saboteur;
mod scale;
pub mod sight;
mod sweep;
mod sweeps;
pub mod world;

/// A number from the environment.
pub fn setting(name: &str) -> Option<u64> {
    let text = std::env::var(name).ok()?;
    Some(text.parse().unwrap_or_else(|_| panic!("{name} must be a number, not {text:?}")))
}
