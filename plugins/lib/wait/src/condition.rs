//! The side that waits.

use cresset_sdk::peers::Peer;
use cresset_sdk::prelude::*;

use crate::{AWAITED, CFN, FETCH_UNTIL, HOT, Words};

/// How long a handle is asked to go on fetching from Swift or Zaqar at a time.
const ROUND: Duration = Duration::from_secs(60);

/// About how often a wait reads all of the handle's signals, however many it needs.
const LOOKS: u64 = 20;

/// The rights that a condition takes.
pub const CAPABILITIES: Capability = Capability::PEERS;

/// A handle's signals.
struct Signals {
    all: Object,
    words: &'static Words,
}

impl Signals {
    fn of(handle: &Peer) -> Result<Self> {
        let words = match handle.type_name.as_str() {
            "OS::Heat::WaitConditionHandle" | "OS::Heat::SwiftSignalHandle" => &HOT,
            "AWS::CloudFormation::WaitConditionHandle" | "OS::Heat::UpdateWaitConditionHandle" => {
                &CFN
            }
            _ => return Err(not_a_handle(&handle.name)),
        };
        Ok(Self { all: words.signals_in(&handle.metadata), words })
    }

    fn reasons(&self, succeeded: bool) -> Vec<String> {
        let chosen = self.all.values().filter(|it| self.words.is_success(it) == succeeded);
        chosen.map(|signal| python::str(signal.at(self.words.reason))).collect()
    }

    /// The data of each signal of success by its id, as JSON text. A failure is left
    /// out, or the handle's forgetting it would change what was built from this.
    fn data(&self) -> String {
        let successes = self.all.iter().filter(|(_, signal)| self.words.is_success(signal));
        let data = successes.map(|(id, signal)| (id.clone(), signal.at(self.words.data).clone()));
        python::dumps(&Value::Object(data.collect()))
    }
}

fn not_a_handle(name: &str) -> Error {
    Error::invalid(format!("{name} is not a valid wait condition handle."))
}

/// The data of the signals that the handle has now, as JSON text.
pub fn data(handle: &str) -> Result<Value> {
    let handle = peers::read(handle).unless(ErrorKind::NotFound)?;
    Ok(handle
        .as_ref()
        .map(Signals::of)
        .transpose()?
        .map_or_else(String::new, |it| it.data())
        .into())
}

/// What an update to `count` means for others. The data stays if no signal is lacking.
pub fn effects(handle: &str, count: Option<u64>) -> Result<Effects> {
    let handle = peers::read(handle).unless(ErrorKind::NotFound)?;
    let received = handle.as_ref().map(Signals::of).transpose()?.map(|it| it.reasons(true).len());
    let is_met = count.zip(received).is_some_and(|(count, received)| received as u64 >= count);
    Ok(Effects::contained().changing(if is_met { &[] } else { &["*"] }))
}

/// Waits for a new `count`. A rollback goes back to a count that has been reached.
pub fn update(handle: &str, count: u64, timeout_seconds: f64) -> Result<Outcome> {
    if context::is_rolling_back() {
        Ok(Outcome::new())
    } else {
        wait(handle, count, timeout_seconds)
    }
}

/// Waits until the handle has `count` signals of success. One signal of failure fails it.
pub fn wait(handle: &str, count: u64, timeout_seconds: f64) -> Result<Outcome> {
    let deadline = context::after(context::seconds(timeout_seconds));
    let peer = peers::read(handle).unless(ErrorKind::NotFound)?;
    let mut peer = peer.ok_or_else(|| not_a_handle(handle))?;
    let mut reported = None;
    loop {
        let signals = Signals::of(&peer)?;
        let (received, failures) = (signals.reasons(true), signals.reasons(false));
        if !failures.is_empty() {
            return Err(Error::failed(format!("WaitConditionFailure: {}", failures.join(";"))));
        }
        if received.len() as u64 >= count {
            return Ok(Outcome::new());
        }
        let so_far = format!("{} of {count} received", received.len());
        if context::now() >= deadline {
            let reasons =
                if received.is_empty() { "" } else { " - " }.to_owned() + &received.join(";");
            let cause = format!("WaitConditionTimeout: {so_far}{reasons}");
            return Err(Error::new(ErrorKind::Timeout, cause));
        }
        // The host limits an action's lines of progress.
        let percent = Some(received.len() as u64 * 100 / count);
        if std::mem::replace(&mut reported, percent) != percent {
            context::progress(&so_far);
        }
        let more = (count - received.len() as u64).min(count.div_ceil(LOOKS));
        peer = next_look(handle, &peer, (count, more), deadline)?;
    }
}

/// The handle once `more` signals or a failure have come, or at the deadline.
fn next_look(handle: &str, last: &Peer, (count, more): (u64, u64), deadline: u64) -> Result<Peer> {
    while context::now() < deadline {
        let until = deadline.min(context::after(ROUND));
        peers::signal(handle, &json!({FETCH_UNTIL: until, AWAITED: count}))?;
        let changed = peers::wait_metadata(handle, last.metadata_changes, more, Some(until));
        if let Some(peer) = changed.unless(ErrorKind::Timeout)? {
            return Ok(peer);
        }
    }
    peers::read(handle)
}
