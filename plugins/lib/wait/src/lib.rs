//! Wait conditions and their handles, in both template formats.
//!
//! A handle keeps each signal in its metadata, under the signal's id. A condition
//! watches that, so a signal counts whether it comes before the wait or during it.
//!
//! A signal of failure counts until the next update, in which the handle forgets it. The
//! handle's turn comes before that of its condition and of any server that is given its
//! URL, so a failure that a new server reports is never forgotten with the old ones.

pub mod condition;
pub mod handle;

use cresset_sdk::{Object, Value};
pub use inlet::Inlet;

/// What a format calls the four parts of a signal.
pub struct Words {
    /// `SUCCESS` or `FAILURE`.
    pub status: &'static str,
    /// Why.
    pub reason: &'static str,
    /// What the template is given.
    pub data: &'static str,
    /// What tells it from other signals.
    pub id: &'static str,
    /// A signal may have other parts too, which are dropped.
    pub is_open: bool,
}

impl Words {
    /// The signals in a handle's metadata, to which its template may have added.
    fn signals_in(&self, metadata: &Value) -> Object {
        let all = metadata.as_object().into_iter().flatten();
        let signals = all.filter(|(_, entry)| self.is_signal(entry));
        signals.map(|(id, signal)| (id.clone(), signal.clone())).collect()
    }

    fn is_signal(&self, entry: &Value) -> bool {
        entry.get(self.status).is_some()
    }

    fn is_success(&self, signal: &Value) -> bool {
        signal.get(self.status).is_some_and(|status| status == SUCCESS)
    }
}

/// The words of `OS::Heat::WaitConditionHandle`.
pub const HOT: Words =
    Words { status: "status", reason: "reason", data: "data", id: "id", is_open: false };

/// The words of `OS::Heat::SwiftSignalHandle`.
pub const SWIFT: Words = Words { is_open: true, ..HOT };

/// The words of `AWS::CloudFormation::WaitConditionHandle`.
pub const CFN: Words =
    Words { status: "Status", reason: "Reason", data: "Data", id: "UniqueId", is_open: false };

const SUCCESS: &str = "SUCCESS";
const FAILURE: &str = "FAILURE";

/// What a condition asks of its handle: to fetch signals until the time that follows.
const FETCH_UNTIL: &str = "fetch_until";

/// In that request, and in the handle's private data: how many signals the wait needs.
const AWAITED: &str = "awaited";
