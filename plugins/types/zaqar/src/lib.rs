//! Zaqar's queues and subscriptions.

use cresset_sdk::prelude::*;

/// The catalog type.
pub const SERVICE: &str = "messaging";

/// Zaqar answers for a queue whether it exists or not. Only its list tells.
const READ: Wire = Wire::new(Method::Get, "/queues")
    .query(&[("name", "{0}"), ("detailed", "true"), ("limit", "20")])
    .answer_at("/queues");

/// Queues.
pub const QUEUE: Kind = Kind::new("queue", SERVICE, "/queues")
    .list_key("queues")
    .id_field("name")
    .name_filter("name")
    .sent_as(&[(Verb::Read, READ)])
    .deleted_at_once();

const SUBSCRIBE: Wire =
    Wire::new(Method::Post, "/queues/{0}/subscriptions").answer_at("/subscription_id");

/// A queue has one subscription for each subscriber.
pub const SUBSCRIPTION: Kind = QUEUE
    .child("subscription", "/subscriptions")
    .list_key("subscriptions")
    .natural_key(&["subscriber"])
    .changed_by(Update::Patch)
    .sent_as(&[(Verb::Create, SUBSCRIBE)])
    .deleted_at_once();

/// What [`subscribe`] needs, beside the driver's rights.
pub const TO_OPEN_A_QUEUE: Capability = QUEUE.allow("PUT", "/{ref}");

/// Makes a subscription. Its queue comes to be if it is not there, as it would for any client.
pub fn subscribe<T: Rest>(subscription: &T, queue: &str) -> Result<Outcome> {
    QUEUE.at(queue).request(Method::Put, "").json(&json!({})).repeatable()?;
    rest::create(subscription)
}

/// The options for an update. Zaqar keeps among them the trust with which it calls the subscriber.
pub fn with_trust(mut options: Object) -> Result<Object> {
    let live = SUBSCRIPTION.physical()?.read()?;
    options.extend(live["options"].get("trust_id").map(|id| ("trust_id".to_owned(), id.clone())));
    Ok(options)
}
