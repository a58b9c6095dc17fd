//! `OS::Barbican::Secret`.

#![cfg_attr(not(test), no_main)]

use barbican_types::{BINARY, SECRET};
use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use cresset_sdk::prelude::*;

/// A password, a key or a certificate. Its reference is its URL.
#[derive(Properties)]
struct Secret {
    /// Its name. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// What it holds. Barbican drops spaces and line ends around it.
    #[property(sensitive)]
    payload: Option<String>,
    /// What that is. Default: `text/plain`.
    #[property(one_of = ["text/plain", "application/octet-stream"])]
    payload_content_type: Option<String>,
    /// How it is written. `application/octet-stream` needs it.
    #[property(one_of = ["base64"])]
    payload_content_encoding: Option<String>,
    /// What it is for.
    #[property(default = "opaque")]
    #[property(one_of = ["symmetric", "public", "private", "certificate", "passphrase", "opaque"])]
    secret_type: String,
    /// A note for its users: the algorithm, such as `aes`.
    algorithm: Option<String>,
    /// A note for its users: the length of the key.
    #[property(range(min = 0))]
    bit_length: Option<u32>,
    /// A note for its users: the algorithm's mode, such as `cbc`.
    mode: Option<String>,
    /// When Barbican forgets it, in ISO 8601.
    #[property(custom = "iso_8601")]
    expiration: Option<String>,
}

#[derive(Attributes)]
struct SecretAttributes {
    /// Its status.
    status: String,
    /// What it holds: as it is if that is text, or else in base64.
    #[attribute(live, sensitive)]
    decrypted_payload: String,
    /// All that Barbican says of it.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Secret {
    const NAME: &str = "OS::Barbican::Secret";
    const KIND: Kind = SECRET;
    const HOLDS_DATA: bool = true;
    const CAPABILITIES: &[Capability] =
        &[SECRET.allow("GET", "/{own:secret|ref}/payload").headers(&["Accept"])];
    type Attributes = SecretAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.is_given("payload_content_type") {
            draft.at_least_one(&["payload"])?;
        }
        let is_binary = draft.get("payload_content_type") == BINARY;
        if draft.is_known("payload_content_type")
            && is_binary != draft.is_given("payload_content_encoding")
        {
            return Err(Error::invalid(format!(
                "\"payload_content_encoding\" goes with {BINARY}, and only with that"
            )));
        }
        let letters = String::from_iter(draft.get("payload").text("").split_whitespace());
        if is_binary && STANDARD.decode(letters).is_err() {
            return Err(Error::invalid("\"payload\" is not in base64"));
        }
        Ok(())
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.set("name", barbican_types::name(&self.name));
        fields.omit_if("bit_length", 0);
        if fields.get("payload").is_some() && fields.get("payload_content_type").is_none() {
            fields.set("payload_content_type", "text/plain");
        }
        Ok(())
    }

    /// The default that is written out is no reason to destroy it.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        let was_text = self.payload_content_type.as_deref() != Some(BINARY);
        changes.strike_if("payload_content_type", |new| was_text && new != BINARY);
        changes.strike_if("payload", |new| {
            new.as_str().map(str::trim) == self.payload.as_deref().map(str::trim)
        });
        Ok(())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        match name {
            "decrypted_payload" => barbican_types::payload(&SECRET.physical()?),
            _ => rest::attribute::<Self>(name),
        }
    }
}
