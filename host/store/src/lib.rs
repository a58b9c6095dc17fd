//! Encrypted, ordered, durable storage.
