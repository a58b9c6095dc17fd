//! The side that takes signals.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use inlet::Inlet;

use crate::{AWAITED, CFN, FAILURE, FETCH_UNTIL, SUCCESS, Words};

/// Private data: how many signals the handle has. Without it, they are counted.
const RECEIVED: &str = "received";

const LOSSY: &str = "the object store keeps no versions, so one signal could overwrite another; \
                     for a count above 1, choose a transport other than TEMP_URL_SIGNAL";

/// Gives the handle its physical id, and the signals that an export holds.
pub fn begin(exported: &Value) -> Result<()> {
    let own = || context::resource_id().replace('-', "");
    context::set_physical_id(&context::physical_id().unwrap_or_else(own))?;
    if exported.is_object() { context::set_metadata(exported) } else { Ok(()) }
}

/// Begins a handle whose reference is a signed URL.
pub fn open_signed(exported: &Value) -> Result<Outcome> {
    let url = signals::issue()?.wait_condition_url;
    context::conceal(&url)?;
    begin(exported)?;
    Ok(Outcome::new().reference(url))
}

/// Asks for an update if the handle has a signal of failure to forget, or if Swift or
/// Zaqar may hold one that came after a wait had given up.
pub fn plan(plan: &Plan, words: &Words) -> Result<Verdict> {
    let all = words.signals_in(&context::metadata());
    let successes = all.values().filter(|signal| words.is_success(signal)).count();
    let awaited = context::data::<Option<usize>>(AWAITED)?.unwrap_or(0);
    let forgetting = match successes < all.len().max(awaited) {
        true => Verdict::new(Change::InPlace).reason("it forgets earlier signals of failure"),
        false => Verdict::new(Change::Unchanged),
    };
    Ok(plan.proposal.clone().or_worse(forgetting))
}

/// Forgets each signal of failure, and keeps the others.
pub fn forget_failures(inlet: Inlet, words: &Words) -> Result<()> {
    for body in inlet.unread()? {
        record(&body, inlet, words).unless(ErrorKind::Invalid)?;
    }
    let mut all = words.signals_in(&context::metadata());
    all.retain(|_, signal| words.is_success(signal));
    context::set_data(RECEIVED, all.len())?;
    context::set_metadata(&all.into())?;
    context::set_data(AWAITED, Value::Null)
}

/// Deals with a signal, or with a request from the handle's condition.
pub fn handle(message: &Message, inlet: Inlet, words: &Words) -> Result<Option<String>> {
    if message.sender != Sender::Peer {
        return record(&message.body, inlet, words).map(Some);
    }
    let awaited = message.body.at(AWAITED).as_u64();
    match inlet {
        // Nothing will ever come, so a request counts as a success while one is lacking.
        Inlet::None if received(words)? < awaited.map_or(usize::MAX, |it| it as usize) => {
            record(&Value::Null, inlet, words).map(Some)
        }
        _ if awaited > Some(1) && !inlet.keeps_every_signal()? => {
            let failure =
                json!({words.id: "transport", words.status: FAILURE, words.reason: LOSSY});
            record(&failure, inlet, words).map(Some)
        }
        // A condition may have asked between two signals of one batch.
        _ if inlet.is_polled() && !is_decided(awaited, words) => {
            context::set_data(AWAITED, awaited)?;
            fetch(inlet, end_of(message), words)
        }
        _ => Ok(None),
    }
}

/// Whether a wait for so many signals has all that it needs to succeed or to fail.
fn is_decided(awaited: Option<u64>, words: &Words) -> bool {
    let all = words.signals_in(&context::metadata());
    awaited.is_some_and(|awaited| all.len() as u64 >= awaited)
        || all.values().any(|signal| !words.is_success(signal))
}

fn received(words: &Words) -> Result<usize> {
    let counted = || words.signals_in(&context::metadata()).len();
    Ok(context::data::<Option<usize>>(RECEIVED)?.unwrap_or_else(counted))
}

/// The time until which a condition's request says to fetch.
fn end_of(request: &Message) -> u64 {
    request.body.at(FETCH_UNTIL).as_u64().unwrap_or(0)
}

fn fetch(inlet: Inlet, mut until: u64, words: &Words) -> Result<Option<String>> {
    while context::now() < until {
        let (requests, signals): (Vec<_>, Vec<_>) =
            inlet.receive(Some(until))?.into_iter().partition(|it| it.sender == Sender::Peer);
        until = requests.iter().map(end_of).fold(until, u64::max);
        // All are recorded before a malformed one is reported.
        let mut results: Vec<_> =
            signals.iter().map(|signal| record(&signal.body, inlet, words)).collect();
        results.sort_by_key(Result::is_err);
        if results.first().is_some_and(Result::is_err) {
            // Only a change has the condition ask for more.
            context::set_metadata(&words.signals_in(&context::metadata()).into())?;
        }
        if let Some(last) = results.pop() {
            return last.map(Some);
        }
    }
    Ok(None)
}

/// Keeps a signal, in place of an earlier one with the same id.
fn record(body: &Value, inlet: Inlet, words: &Words) -> Result<String> {
    let (count, is_taken) =
        (received(words)?, |id: &str| words.is_signal(&context::metadata_at(id)));
    let number =
        if body.get(words.id).is_some() { count + 1 } else { free_number(count, is_taken) };
    let (id, entry) = parse(body, words, number)?;
    context::set_data(RECEIVED, count + usize::from(!is_taken(&id)))?;
    // Some ways give their next signal only once the condition has asked again.
    let is_urgent = !words.is_success(&entry) || inlet.is_polled() || inlet == Inlet::None;
    context::put_metadata(&id, &entry, is_urgent)?;
    Ok(format!(
        "status:{} reason:{}",
        entry.text(words.status),
        python::str(entry.at(words.reason))
    ))
}

/// The number of the signal that follows so many. Forgotten failures leave gaps, so the one that
/// follows from the count may be the id of another signal.
fn free_number(count: usize, is_taken: impl Fn(&str) -> bool) -> usize {
    (1..=count + 1).rfind(|number| !is_taken(&number.to_string())).unwrap_or(count + 2)
}

/// A signal's id and its other parts. `number` says that it is the first, or the second.
fn parse(body: &Value, words: &Words, number: usize) -> Result<(String, Value)> {
    let Words { status, reason, data, id, is_open } = *words;
    let mut parts = match id == CFN.id {
        true => Object::new(),
        false => Object::from_iter([
            (status.to_owned(), SUCCESS.into()),
            (reason.to_owned(), format!("Signal {number} received").into()),
            (data.to_owned(), Value::Null),
            (id.to_owned(), number.into()),
        ]),
    };
    parts.extend(body.as_object().cloned().unwrap_or_default());
    parts.retain(|part, _| !is_open || [status, reason, data, id].contains(&&**part));
    let has_each_part =
        parts.len() == 4 && [status, reason, data].iter().all(|it| parts.contains_key(*it));
    let has_status = matches!(parts.get(status).and_then(Value::as_str), Some(SUCCESS | FAILURE));
    match parts.shift_remove(id) {
        Some(id) if has_each_part && has_status && (body.is_object() || body.is_null()) => {
            Ok((python::str(&id), parts.into()))
        }
        _ => Err(Error::invalid(format!(
            "a signal must be an object with {status} ({SUCCESS} or {FAILURE}), {reason}, {data} and {id}"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::HOT;

    #[test]
    fn an_empty_signal_is_a_numbered_success() {
        let (id, entry) = parse(&Value::Null, &HOT, 2).unwrap();
        assert_eq!(id, "2");
        assert_eq!(
            entry,
            json!({"status": "SUCCESS", "reason": "Signal 2 received", "data": null})
        );
    }

    #[test]
    fn a_signal_without_an_id_never_takes_the_place_of_another() {
        assert_eq!(free_number(2, |id| ["1", "db"].contains(&id)), 3);
        assert_eq!(free_number(1, |id| id == "2"), 1);
    }

    #[test]
    fn a_malformed_signal_is_refused() {
        for body in [json!({"status": "OK"}), json!({"colour": "red"}), json!("SUCCESS")] {
            assert!(parse(&body, &HOT, 1).is_err(), "{body}");
        }
        assert!(parse(&json!({"Status": "SUCCESS"}), &CFN, 1).is_err());
    }
}
