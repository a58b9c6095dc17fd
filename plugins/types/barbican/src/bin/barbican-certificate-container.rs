//! `OS::Barbican::CertificateContainer`.

#![cfg_attr(not(test), no_main)]

use barbican_types::{CONTAINER, ContainerAttributes, SECRET};
use cresset_sdk::prelude::*;

/// The secrets of a certificate, as a listener takes them. Its reference is its URL.
#[derive(Properties)]
struct Container {
    /// Its name. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// The URL or id of the secret with the certificate. Barbican needs it.
    #[property(custom = "barbican.secret")]
    certificate_ref: Option<String>,
    /// The URL or id of the secret with the certificates between it and its authority's.
    #[property(custom = "barbican.secret")]
    intermediates_ref: Option<String>,
    /// The URL or id of the secret with the private key.
    #[property(custom = "barbican.secret")]
    private_key_ref: Option<String>,
    /// The URL or id of the secret with that key's passphrase.
    #[property(custom = "barbican.secret")]
    private_key_passphrase_ref: Option<String>,
}

#[resource]
impl Rest for Container {
    const NAME: &str = "OS::Barbican::CertificateContainer";
    const KIND: Kind = CONTAINER;
    const CAPABILITIES: &[Capability] = &[SECRET.allow("GET", "/{ref}")];
    type Attributes = ContainerAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        draft.at_least_one(&["certificate_ref"])?;
        barbican_types::require_distinct(
            draft,
            &[
                "certificate_ref",
                "intermediates_ref",
                "private_key_ref",
                "private_key_passphrase_ref",
            ],
        )
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let secrets = [
            ("certificate", self.certificate_ref.as_deref()),
            ("intermediates", self.intermediates_ref.as_deref()),
            ("private_key", self.private_key_ref.as_deref()),
            ("private_key_passphrase", self.private_key_passphrase_ref.as_deref()),
        ];
        *fields = barbican_types::container("certificate", &self.name, &secrets)?;
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        barbican_types::container_attribute(name)
    }
}
