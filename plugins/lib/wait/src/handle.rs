//! The side that takes signals.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};
use inlet::Inlet;

use crate::{AWAITED, CFN, FAILURE, FETCH_UNTIL, SUCCESS, Words};

/// Gives the handle its physical id, and the signals that an export holds.
pub fn begin(exported: &Value) -> Result<()> {
    context::set_physical_id(&context::resource_id().replace('-', ""))?;
    if exported.is_object() { context::set_metadata(exported) } else { Ok(()) }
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
        record(&body, words).unless(ErrorKind::Invalid)?;
    }
    let mut all = words.signals_in(&context::metadata());
    all.retain(|_, signal| words.is_success(signal));
    context::set_metadata(&all.into())?;
    context::set_data(AWAITED, Value::Null)
}

/// Deals with a signal, or with a request from the handle's condition.
pub fn handle(message: &Message, inlet: Inlet, words: &Words) -> Result<Option<String>> {
    if message.sender != Sender::Peer {
        return record(&message.body, words).map(Some);
    }
    match inlet {
        // Nothing will ever come, so a request counts as a success while one is lacking.
        Inlet::None if is_lacking(message, words) => record(&Value::Null, words).map(Some),
        _ if inlet.is_polled() => {
            context::set_data(AWAITED, message.body.at(AWAITED).as_u64())?;
            fetch(inlet, end_of(message), words)
        }
        _ => Ok(None),
    }
}

/// Whether the handle has fewer signals than a condition's request awaits.
fn is_lacking(request: &Message, words: &Words) -> bool {
    let received = words.signals_in(&context::metadata()).len() as u64;
    request.body.at(AWAITED).as_u64().is_none_or(|awaited| received < awaited)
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
            signals.iter().map(|signal| record(&signal.body, words)).collect();
        results.sort_by_key(Result::is_err);
        if let Some(last) = results.pop() {
            return last.map(Some);
        }
    }
    Ok(None)
}

/// Keeps a signal, in place of an earlier one with the same id.
fn record(body: &Value, words: &Words) -> Result<String> {
    let mut all = words.signals_in(&context::metadata());
    let (id, entry) = parse(body, words, next_number(&all))?;
    let summary = format!(
        "status:{} reason:{}",
        entry.text(words.status),
        python::str(entry.at(words.reason))
    );
    all.insert(id, entry);
    context::set_metadata(&all.into())?;
    Ok(summary)
}

/// The number of the next signal. Forgotten failures leave gaps, so the one that follows
/// from the count may be the id of another signal.
fn next_number(all: &Object) -> usize {
    let is_free = |number: &usize| !all.contains_key(&number.to_string());
    (1..=all.len() + 1).rfind(is_free).unwrap_or(1)
}

/// A signal's id and its other parts. `number` says that it is the first, or the second.
fn parse(body: &Value, words: &Words, number: usize) -> Result<(String, Value)> {
    let Words { status, reason, data, id } = *words;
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
        let with = |ids: &[&str]| ids.iter().map(|id| ((*id).to_owned(), Value::Null)).collect();
        assert_eq!(next_number(&with(&["1", "db"])), 3);
        assert_eq!(next_number(&with(&["2"])), 1);
    }

    #[test]
    fn a_malformed_signal_is_refused() {
        for body in [json!({"status": "OK"}), json!({"colour": "red"}), json!("SUCCESS")] {
            assert!(parse(&body, &HOT, 1).is_err(), "{body}");
        }
        assert!(parse(&json!({"Status": "SUCCESS"}), &CFN, 1).is_err());
    }
}
