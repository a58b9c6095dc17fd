//! A Zaqar queue of the resource's own. The host lets the resource's guest use the
//! queues in its ledger, and no others.

use cresset_sdk::prelude::*;

/// Zaqar's catalog type.
pub const SERVICE: &str = "messaging";

/// How long a message waits for its reader, in seconds.
const TIME_TO_LIVE: u32 = 3600;

const QUEUE: Kind = Kind::new("queue", SERVICE, "/queues")
    .list_key("queues")
    .id_field("name")
    .marker_query(&[("name", "{marker}")])
    .deleted_at_once();

/// The rights to make, use and delete a queue.
pub const CAPABILITIES: Capability = Capability::all(&[
    QUEUE.allow_list(),
    QUEUE.allow("GET PUT DELETE", "/{marked}").headers(GUEST_HEADERS),
    QUEUE.allow("GET POST DELETE", "/{own:queue}/messages").headers(GUEST_HEADERS),
]);

/// What a guest sends with the calls that the host makes for it under these grants.
const GUEST_HEADERS: &[&str] = &["Client-ID"];

/// The resource's queue.
#[derive(Debug, Clone)]
pub struct Queue(Handle);

impl Queue {
    /// Makes the queue, unless it exists.
    pub fn open() -> Result<Self> {
        if let Some(queue) = Self::existing() {
            return Ok(queue);
        }
        crate::require(SERVICE, "Zaqar")?;
        let name = cloud::marker("queue");
        QUEUE.at(&name).request(Method::Put, "").json(&json!({})).repeatable()?;
        // Only a POST enters the ledger by itself.
        let queue = QUEUE.find_marked(&name)?.map(Self);
        queue.ok_or_else(|| Error::failed(format!("Zaqar does not list the new queue {name}")))
    }

    /// The queue, if it has been made.
    pub fn existing() -> Option<Self> {
        QUEUE.owned().pop().map(Self)
    }

    /// The name by which a guest asks for it.
    pub fn name(&self) -> &str {
        self.0.id()
    }

    /// Posts a message. After a lost answer it may arrive twice.
    pub fn post(&self, body: &Value) -> Result<()> {
        let messages = json!({"messages": [{"body": body, "ttl": TIME_TO_LIVE}]});
        self.0.request(Method::Post, "/messages").json(&messages).repeatable().map(drop)
    }

    /// Takes the oldest messages out of the queue, and gives their bodies. They are
    /// read before they are deleted, so a lost answer loses none.
    pub fn take(&self) -> Result<Vec<Value>> {
        let page = self.0.request(Method::Get, "/messages").query("echo", "true").call()?;
        let ids: Vec<&str> = page.items("messages").iter().map(|it| it.text("id")).collect();
        if !ids.is_empty() {
            self.0.request(Method::Delete, "/messages").query("ids", &ids.join(",")).remove()?;
        }
        Ok(page.items("messages").iter().map(|message| message.at("body").clone()).collect())
    }

    /// Deletes the queue with its messages.
    pub fn delete(self) -> Result<()> {
        self.0.delete()
    }
}
