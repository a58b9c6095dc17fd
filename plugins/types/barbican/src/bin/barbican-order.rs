//! `OS::Barbican::Order`.

#![cfg_attr(not(test), no_main)]

use barbican_types::{BINARY, CONTAINER, ORDER, SECRET, payload, secrets_in};
use cresset_sdk::prelude::*;

const FOR_KEYS: &[&str] =
    &["algorithm", "bit_length", "mode", "payload_content_type", "expiration"];
const FOR_CERTIFICATES: &[&str] =
    &["request_type", "subject_dn", "source_container_ref", "ca_id", "profile", "request_data"];

/// Has Barbican make a key or a key pair. Deleting the order deletes what it has made.
#[derive(Properties)]
struct Order {
    /// What to make. No current Barbican makes a `certificate`.
    #[property(rename = "type", one_of = ["key", "asymmetric", "certificate"])]
    kind: String,
    /// The name of what it makes. Default: one made from the stack's and the resource's.
    name: Option<String>,
    /// The key's algorithm, such as `aes` or `rsa`. A key needs it.
    algorithm: Option<String>,
    /// The key's length. A key needs it.
    bit_length: Option<i64>,
    /// The algorithm's mode, such as `cbc`.
    mode: Option<String>,
    /// For `asymmetric`: what the private key is encrypted with.
    #[property(sensitive)]
    pass_phrase: Option<String>,
    /// The key's media type. Default: `application/octet-stream`.
    payload_content_type: Option<String>,
    /// When Barbican forgets the key, in ISO 8601.
    #[property(custom = "iso_8601")]
    expiration: Option<String>,
    /// For `certificate`: how it is asked for.
    #[property(one_of = ["stored-key", "simple-cmc", "custom"])]
    request_type: Option<String>,
    /// For `certificate`: the request.
    request_data: Option<String>,
    /// For `certificate`: its subject.
    subject_dn: Option<String>,
    /// For `certificate`: the URL of the container with its key pair.
    #[property(custom = "barbican.container")]
    source_container_ref: Option<String>,
    /// For `certificate`: the id of its authority.
    ca_id: Option<String>,
    /// For `certificate`: one of that authority's profiles.
    profile: Option<String>,
}

#[derive(Attributes)]
struct OrderAttributes {
    /// Its status.
    status: String,
    /// Its URL.
    order_ref: String,
    /// For `key`: the URL of the secret.
    secret_ref: String,
    /// For the other types: the URL of the container.
    container_ref: String,
    /// For `asymmetric`: the public key.
    #[attribute(live)]
    public_key: String,
    /// For `asymmetric`: the private key.
    #[attribute(live, sensitive)]
    private_key: String,
    /// For `certificate`: the certificate.
    #[attribute(live)]
    certificate: String,
    /// For `certificate`: the certificates between it and its authority's.
    #[attribute(live)]
    intermediates: String,
    /// All that Barbican says of it, but for the pass phrase.
    #[attribute(live, from = "")]
    show: Object,
}

#[resource]
impl Rest for Order {
    const NAME: &str = "OS::Barbican::Order";
    const KIND: Kind = ORDER;
    const HOLDS_DATA: bool = true;
    // Nothing in a secret says which order has made it, so no grant can be narrower.
    const CAPABILITIES: &[Capability] = &[
        CONTAINER.allow("GET DELETE", "/*"),
        SECRET.allow("GET DELETE", "/*"),
        SECRET.allow("GET", "/*/payload").headers(&["Accept"]),
    ];
    type Attributes = OrderAttributes;

    fn validate(draft: &mut Draft) -> Result<()> {
        let Some(kind) = draft.get("type").as_str() else { return Ok(()) };
        let foreign = match kind {
            "certificate" => [FOR_KEYS, &["pass_phrase"]].concat(),
            "key" => [FOR_CERTIFICATES, &["pass_phrase"]].concat(),
            _ => FOR_CERTIFICATES.to_vec(),
        };
        if let Some(name) = foreign.iter().find(|name| draft.is_given(name)) {
            return Err(Error::invalid(format!("{name:?} does not go with the type {kind}")));
        }
        match kind {
            "certificate" if draft.is_given("profile") => draft.at_least_one(&["ca_id"]),
            "certificate" => Ok(()),
            _ => draft.at_least_one(&["algorithm"]).and(draft.at_least_one(&["bit_length"])),
        }
    }

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        let mut meta = Value::from(std::mem::take(fields));
        meta["name"] = barbican_types::name(&self.name).into();
        // Under Heat's name for it, Barbican takes the phrase and leaves the key in the clear.
        meta["passphrase"] = meta["pass_phrase"].take();
        meta["container_ref"] = meta["source_container_ref"].take();
        if self.kind != "certificate" && meta["payload_content_type"].is_null() {
            meta["payload_content_type"] = BINARY.into();
        }
        fields.set("type", meta["type"].take());
        fields.set("meta", meta.without_nulls());
        Ok(())
    }

    /// The default that is written out is no reason to destroy a key.
    fn planning(&self, changes: &mut Changes) -> Result<()> {
        let own = self.payload_content_type.as_deref().unwrap_or(BINARY);
        changes.strike_if("payload_content_type", |new| new.as_str().unwrap_or(BINARY) == own);
        Ok(())
    }

    fn observe(&self) -> Result<Observation> {
        let (seen, order) = (rest::observe(self)?, rest::object::show(&ORDER)?);
        let container =
            order["container_ref"].as_str().map(|url| CONTAINER.at(url).get()).transpose()?;
        let mut is_whole = container.as_ref().is_none_or(Option::is_some);
        let parts = container.flatten().unwrap_or_default();
        for url in parts
            .items("secret_refs")
            .iter()
            .chain([&order])
            .filter_map(|it| it["secret_ref"].as_str())
        {
            is_whole &= SECRET.at(url).get()?.is_some();
        }
        Ok(if is_whole { seen } else { seen.problem("a key that it has made is gone") })
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        let mut order = rest::object::show(&ORDER)?;
        if name == "show" {
            let meta = order.get_mut("meta").and_then(Value::as_object_mut);
            meta.into_iter().for_each(|meta| meta.retain(|key, _| !key.starts_with("pass")));
            return Ok(order);
        }
        let container = CONTAINER.at(order.text("container_ref")).get()?.unwrap_or_default();
        secrets_in(&container)[name]
            .as_str()
            .map_or(Ok(Value::Null), |url| payload(&SECRET.at(url)))
    }

    /// The order goes last, since nothing else leads to what it has made.
    fn delete(&self) -> Result<()> {
        for order in ORDER.owned() {
            let body =
                order.wait(&Condition::status_not_in(&order, &["PENDING"]))?.unwrap_or_default();
            let container = CONTAINER.at(body.text("container_ref"));
            let parts = container.get()?;
            let secrets = parts.iter().flat_map(|it| it.items("secret_refs")).chain([&body]);
            for url in secrets.filter_map(|holder| holder["secret_ref"].as_str()) {
                SECRET.at(url).request(Method::Delete, "").remove()?;
            }
            parts.map_or(Ok(()), |_| container.request(Method::Delete, "").remove())?;
            order.delete()?;
        }
        Ok(())
    }
}
