//! A simulated OpenStack, spoken to over HTTP.
