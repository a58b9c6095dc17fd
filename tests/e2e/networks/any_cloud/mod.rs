//! The tests that hold on the simulator and on a real cloud.

mod drift;
mod firewalls;
mod floating_ips;
mod lifecycles;
mod ports;
mod routing;
