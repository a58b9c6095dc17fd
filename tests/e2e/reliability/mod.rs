//! Crashes, faults and several hosts.
