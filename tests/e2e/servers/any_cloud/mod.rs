//! What the simulator and a real cloud must both allow.

mod attributes;
mod drift;
mod handovers;
mod key_pairs;
mod lives;
mod respellings;
