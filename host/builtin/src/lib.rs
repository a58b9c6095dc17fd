//! The built-in plugins, embedded.
