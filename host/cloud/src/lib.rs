//! The OpenStack client: Keystone, catalog, retries and polling.
