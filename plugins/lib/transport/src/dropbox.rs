//! A Swift object that any number of guests write their signals to, through one temporary URL.
//!
//! Its container keeps versions, so Swift moves a signal aside before the next overwrites it. The
//! object itself is never deleted while it is in use, since a delete could meet a newer signal than
//! the one that was read. A version is told from the others by its time.

use cresset_sdk::prelude::*;

use crate::swift::{KEY_HEADER, SERVICE, Slot, head, object_path};

/// Names the container that takes the older versions, which is the same one.
const VERSIONS_HEADER: &str = "X-Versions-Location";
/// Private data: the store keeps no versions.
const HAS_NO_VERSIONS: &str = "has_no_versions";
/// Private data: the times of the latest versions that have been taken, in microseconds.
const TAKEN: &str = "taken_signals";
/// Bounds that list. Only a version that has just been moved aside is ever met again.
const MOST_REMEMBERED: usize = 128;
/// Swift's times have this many microseconds as their unit, and Ceph's finer ones are rounded to it.
const PRECISION: u64 = 10;
/// How many versions one look takes.
const PAGE: &str = "50";

/// The rights that the functions here need.
pub const CAPABILITIES: Capability = Capability::all(&[
    Capability::route(SERVICE, "GET HEAD PUT DELETE", "/{marked}")
        .headers(&[KEY_HEADER, VERSIONS_HEADER]),
    Capability::route(SERVICE, "GET HEAD DELETE", "/{marked}/**"),
]);

fn slot() -> Slot {
    Slot::new(None, None)
}

/// Makes the container unless it exists, and gives the URL to PUT to.
pub fn open() -> Result<String> {
    let slot = slot();
    let signer = slot.open()?;
    let request = slot.container_request(Method::Put).header(VERSIONS_HEADER, &slot.container);
    let keeps_versions = match request.repeatable() {
        Err(error) if error.status() == Some(412) => false,
        // A Swift that lacks the middleware ignores the header.
        sent => {
            sent?;
            let container = head(&slot.container_request(Method::Head))?;
            container.is_some_and(|it| it.header(VERSIONS_HEADER).is_some())
        }
    };
    context::set_data(HAS_NO_VERSIONS, (!keeps_versions).then_some(true))?;
    signer.url("PUT")
}

/// Whether the store has agreed to keep versions.
pub fn keeps_versions() -> Result<bool> {
    Ok(context::data::<Option<bool>>(HAS_NO_VERSIONS)?.is_none())
}

/// The names in the container. Older versions come first, in their order, and then the object.
fn names(slot: &Slot, after: &str) -> Result<Vec<String>> {
    let list = slot.container_request(Method::Get).query("format", "json").query("limit", PAGE);
    let page = list.query("marker", after).fetch()?.unwrap_or_default();
    Ok(page.items("").iter().map(|object| object.text("name").to_owned()).collect())
}

/// Gives the signals that have come since the last call: null for one that is empty or not JSON.
pub fn take() -> Result<Vec<Value>> {
    let (slot, mut signals) = (slot(), Vec::new());
    let mut taken: Vec<u64> = context::data(TAKEN)?;
    for name in names(&slot, "")? {
        let request = |method| Request::new(SERVICE, method, object_path(&slot.container, &name));
        let response = request(Method::Get).send()?;
        if response.status == 404 {
            continue;
        } else if !response.is_success() {
            return Err(request(Method::Get).refusal(&response));
        }
        // An older version has its first time at the end of its name.
        let older = name.rsplit_once('/').map(|(_, time)| time);
        let Some(time) = older.or(response.header("x-timestamp")).and_then(microseconds) else {
            return Err(Error::failed(format!("Swift gives no time for the signal {name}")));
        };
        if taken.iter().all(|other| other.abs_diff(time) >= PRECISION) {
            taken.push(time);
            signals.push(response.json().unwrap_or_default());
        }
        if older.is_some() {
            request(Method::Delete).remove()?;
        }
    }
    if !signals.is_empty() {
        context::set_data(TAKEN, taken.split_off(taken.len().saturating_sub(MOST_REMEMBERED)))?;
    }
    Ok(signals)
}

/// Reads seconds with a fraction, after which Swift may put an underscore and a counter.
fn microseconds(time: &str) -> Option<u64> {
    let (seconds, fraction) = time.split('_').next()?.split_once('.')?;
    format!("{seconds}{fraction:0<6.6}").parse().ok()
}

/// Deletes the container with all that is in it.
pub fn close() -> Result<()> {
    if cloud::service(SERVICE)?.is_none() {
        return Ok(());
    }
    let (slot, mut last) = (slot(), String::new());
    loop {
        let page = names(&slot, &last)?;
        // The object goes last, since its delete would put an older version in its place.
        for name in page.iter().filter(|name| **name != slot.object) {
            Request::new(SERVICE, Method::Delete, object_path(&slot.container, name)).remove()?;
        }
        match page.last() {
            Some(end) => last.clone_from(end),
            None => return slot.remove(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_in_the_forms_of_swift_and_of_ceph() {
        assert_eq!(microseconds("1700000000.12345"), Some(1_700_000_000_123_450));
        assert_eq!(microseconds("1700000000.12345_0000000000000001"), Some(1_700_000_000_123_450));
        assert_eq!(microseconds("1700000000.123456789"), Some(1_700_000_000_123_456));
        assert_eq!(microseconds("yesterday"), None);
    }
}
