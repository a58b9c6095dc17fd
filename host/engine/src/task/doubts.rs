//! Finds out whether a request in doubt has landed, and holds back what it could undo.

use cresset_contract::{Method, Request, Response};
use jiff::Timestamp;
use serde_json::Value;

use super::outage::is_outage;
use super::run::Run;
use super::wait::Waiter;
use crate::error::Work;
use crate::records::{Doubt, Target};
use crate::text::{millis, now};

/// How long after it was sent the host goes on looking for a request, before it tells the plugin.
const LOOKING_MS: u64 = 3_000;
const BETWEEN_LOOKS_MS: u64 = 250;

/// What one look for a request's effect has shown.
enum Look {
    Seen,
    /// It would show, and does not yet.
    Pending,
    Unseen,
    /// The service is down, for this cause.
    Outage(String),
}

impl Run<'_> {
    /// Changes the doubt with this id, if the record still has it.
    pub(super) fn edit_doubt(&self, id: &str, change: impl FnOnce(&mut Doubt)) {
        self.context.edit(self.incarnation, |record| {
            record.ledger.doubts.iter_mut().find(|doubt| doubt.id == id).map(change)
        });
    }

    /// Gives a request in doubt a moment to land, unless it is seen to have, so that the plugin
    /// seldom has to send it again. After an outage, it also waits until the service is back.
    /// `lost_at` is when the answer was given up on, or after a crash when the request was sent.
    pub(super) async fn let_land(
        &self,
        request: &Request,
        (id, lost_at): (&str, u64),
        waiter: &mut Waiter<'_>,
    ) -> Work {
        let record = self.incarnation.record();
        let Some(doubt) = record.ledger.doubts.iter().find(|doubt| doubt.id == id) else {
            return Ok(());
        };
        // No other object will ever have that id, so a second delete can harm nothing.
        let is_harmless =
            request.method == Method::Delete && Target::of(&request.path).is_whole_object();
        let patience = self.context.host().options.doubt_grace_ms / 4;
        let (until, mut outage) = (millis(doubt.sent_at) + LOOKING_MS.min(patience), None);
        loop {
            match self.look_for(request, doubt).await? {
                // It is for the plugin's own search to take the object, and close the doubt.
                Look::Seen if doubt.is_sweepable() => return Ok(()),
                Look::Seen => break,
                Look::Outage(cause) if self.outlast(&cause, &mut outage, waiter).await? => {}
                _ if is_harmless && doubt.ends_at != 0 => break,
                // Once it is sent again, its own effect can never be seen, and so the next write
                // to the same thing has to wait for the whole of its life.
                Look::Pending
                    if doubt.ends_at != 0 && (until..lost_at + patience).contains(&now()) =>
                {
                    self.show_waiting(doubt);
                    waiter.sleep(now() + 4 * BETWEEN_LOOKS_MS).await?;
                }
                _ => {
                    self.show_waiting(doubt);
                    if now() >= until {
                        return Ok(());
                    }
                    waiter.hold(until.min(now() + BETWEEN_LOOKS_MS)).await?;
                }
            }
        }
        self.edit_doubt(id, |doubt| doubt.ends_at = 0);
        Ok(())
    }

    async fn look_for(&self, request: &Request, doubt: &Doubt) -> Work<Look> {
        if let (Some(kind), Some(marker)) = (&doubt.kind, &doubt.marker) {
            // The plugin's own search waits out an outage, and reports any other failure.
            let found = self.marked(kind, marker).await.unwrap_or_default();
            let is_new = found.iter().any(|(id, _)| !self.incarnation.record().ledger.has_id(id));
            return Ok(if is_new { Look::Seen } else { Look::Unseen });
        }
        let session = self.session().await?;
        let read = Request {
            microversion: request.microversion.clone(),
            query: request.query.clone(),
            ..Request::new(&request.service, Method::Get, &request.path)
        };
        let read = self.plugin.manifest.capabilities.route(&read);
        // Outside OpenStack, no one has said that a GET is harmless, unless it is granted.
        let is_allowed = !session.is_named_endpoint(&read.service)
            || self.bound(|bound| self.plugin.rights.check(&read, bound)).is_ok();
        // A POST leaves nothing to read at its path, but a read does tell whether the service is up.
        if !is_allowed || (request.method == Method::Post && doubt.ends_at != 0) {
            return Ok(Look::Unseen);
        }
        let answer = self.context.tree.unless_halted(session.send(&read)).await?;
        Ok(match (is_outage(&read.service, answer.as_ref().map(|it| it.status)), answer) {
            (Some(cause), _) => Look::Outage(cause),
            (None, _) if self.incarnation.record().ledger.is_repeat(doubt) => Look::Unseen,
            (None, Ok(response)) if shows(request, &response) => Look::Seen,
            (None, Ok(response)) if response.is_success() => Look::Pending,
            (None, _) => Look::Unseen,
        })
    }

    /// Waits until no request in doubt, of any resource in the tree, could undo this one.
    pub(super) async fn await_older(&self, next: &Doubt, waiter: &mut Waiter<'_>) -> Work {
        loop {
            let mut open = self.context.tree.open_doubts();
            open.retain(|older| older.could_undo(next));
            let Some(last) = open.iter().max_by_key(|doubt| doubt.ends_at) else { return Ok(()) };
            self.show_waiting(last);
            // Its own resource may yet find that it has landed.
            waiter.sleep(last.ends_at.min(now() + 4 * BETWEEN_LOOKS_MS)).await?;
            self.stop_showing();
        }
    }

    pub(super) fn show_waiting(&self, doubt: &Doubt) {
        let Doubt { service, method, path, .. } = doubt;
        let Ok(end) = Timestamp::from_millisecond(doubt.ends_at.cast_signed()) else { return };
        if doubt.is_open(now()) {
            let end = end.strftime("%T");
            self.show(format!(
                "{method} {path} got no answer from {service}, and may land until {end} UTC"
            ));
        }
    }
}

/// Whether the answer to a GET of a request's path shows that request's effect.
fn shows(request: &Request, response: &Response) -> bool {
    match request.method {
        Method::Delete => return matches!(response.status, 404 | 410),
        Method::Put | Method::Patch if response.is_success() => {}
        _ => return false,
    }
    let has_header = |(name, value): &(String, String)| {
        let found = response.headers.iter().find(|(other, _)| other.eq_ignore_ascii_case(name));
        !name.to_ascii_lowercase().starts_with("x-") || found.map_or("", |it| &it.1) == value
    };
    // An object shows more fields than were set, in its envelope. Anything else is set whole.
    let partial = if Target::of(&request.path).is_whole_object() { 2 } else { 0 };
    let has_body = match (serde_json::from_slice(&request.body), response.json()) {
        (Ok(sent), Some(read)) => covers(&sent, &read, partial),
        _ => request.body.is_empty() || request.body == response.body,
    };
    has_body && request.headers.iter().all(has_header)
}

/// Whether `read` has all that `sent` has. Down to `partial` levels it may have more, and so may
/// the items of a list, whose order a service need not keep. The parser bounds the recursion.
fn covers(sent: &Value, read: &Value, partial: usize) -> bool {
    match (sent, read) {
        (Value::Object(sent), Value::Object(read)) => {
            // A field that is not shown may be shown under another name, so even a null proves nothing.
            let has = |(key, value)| {
                read.get(key).is_some_and(|read| covers(value, read, partial.saturating_sub(1)))
            };
            (partial > 0 || sent.len() == read.len()) && sent.iter().all(has)
        }
        (Value::Array(sent), Value::Array(read)) => {
            let has = |(at, item)| {
                read.get(at).into_iter().chain(read).any(|other| covers(item, other, 1))
            };
            sent.len() == read.len() && sent.iter().enumerate().all(has)
        }
        _ => sent == read,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn is_shown(path: &str, sent: &Value, read: &Value) -> bool {
        let path = path.replace('X', &"a".repeat(32));
        let body = sent.to_string().into_bytes();
        let response = Response { status: 200, headers: Vec::new(), body: read.to_string().into() };
        shows(&Request { body, ..Request::new("s", Method::Put, path) }, &response)
    }

    #[test]
    fn a_put_has_landed_once_its_object_shows_each_of_its_fields() {
        let sent = json!({"port": {"name": "new", "fixed_ips": [{"subnet_id": "s"}]}});
        let port = |name| json!({"port": {"id": "p", "name": name, "fixed_ips": [{"subnet_id": "s", "ip": 1}]}});
        assert!(is_shown("/ports/X", &sent, &port("new")));
        assert!(!is_shown("/ports/X", &sent, &port("old")));
        assert!(!is_shown("/ports/X", &json!({"port": {"display_name": null}}), &port("old")));
    }

    #[test]
    fn a_put_that_takes_a_key_away_has_not_landed_while_the_key_is_there() {
        let (sent, old) = (json!({"metadata": {"a": 1}}), json!({"metadata": {"a": 1, "b": 2}}));
        assert!(is_shown("/servers/X/metadata", &sent, &sent));
        assert!(!is_shown("/servers/X/metadata", &sent, &old));
    }
}
