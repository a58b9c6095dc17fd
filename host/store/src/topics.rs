//! Hands notifications to this process's subscribers.

use std::collections::HashMap;

use parking_lot::Mutex;
use tokio::sync::broadcast::{self, Receiver, Sender};

/// How far a subscriber may fall behind before it is told that it has missed something.
const BACKLOG: usize = 1024;

#[derive(Default)]
pub(crate) struct Topics(Mutex<HashMap<String, Sender<String>>>);

impl Topics {
    pub(crate) fn subscribe(&self, topic: &str) -> Receiver<String> {
        let mut topics = self.0.lock();
        if let Some(sender) = topics.get(topic) {
            return sender.subscribe();
        }
        topics.retain(|_, sender| sender.receiver_count() > 0);
        let (sender, receiver) = broadcast::channel(BACKLOG);
        topics.insert(topic.to_owned(), sender);
        receiver
    }

    pub(crate) fn publish(&self, topic: &str, payload: &str) {
        if let Some(sender) = self.0.lock().get(topic) {
            // The subscribers may all have gone.
            let _ = sender.send(payload.to_owned());
        }
    }
}
