//! What several of Neutron's types share, and no other service's need.

pub mod routes;
pub mod vpn;
