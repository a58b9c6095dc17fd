//! What holds on the simulator and on a real cloud alike.

mod containers;
mod edits;
mod handovers;
mod lives;
