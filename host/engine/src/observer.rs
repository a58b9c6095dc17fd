//! A hook for test harnesses, to watch what plugins do and to disturb it.

use cresset_contract::{Call, Request};

/// What happens next.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Interference {
    /// Nothing out of the ordinary.
    #[default]
    None,
    /// The reply to a mutating request is lost, which leaves it in doubt.
    LoseReply,
    /// A mutating request that is about to leave is refused, as if by the service.
    Refuse,
    /// The engine stops as if killed, and writes nothing more. A new engine on
    /// the same store can carry on once [`Engine::shut_down`](crate::Engine::shut_down)
    /// has returned.
    Crash,
}

/// Sees what plugins do, apart from what is replayed from a journal.
pub trait Observer: Send + Sync {
    /// A plugin has made a call, and the host is about to answer it.
    fn call(&self, _type_name: &str, _call: &Call) -> Interference {
        Interference::None
    }

    /// A request has passed the grant check, and needed the rights of these
    /// names. It may be one behind a find, a wait or a sweep.
    fn needed(&self, _type_name: &str, _rights: &[String]) {}

    /// The intent of a mutating request is on disk, and the request is about to leave.
    fn sending(&self, _type_name: &str, _request: &Request) -> Interference {
        Interference::None
    }

    /// The cloud has dealt with a mutating request, and nothing is recorded yet.
    fn sent(&self, _type_name: &str, _request: &Request) -> Interference {
        Interference::None
    }
}
