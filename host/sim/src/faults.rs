//! Faults to inject, and the choice of the requests that meet them.

use std::collections::HashMap;

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::state::{Db, Record};
use crate::wire::Request;
use crate::{Error, ids};

/// The longest message that [`Effect::HugeError`] makes.
const MAX_ERROR_BYTES: usize = 64 << 20;

/// What happens to a chosen request.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Effect {
    /// It is refused, in the service's own error shape.
    Status {
        /// The HTTP status.
        status: u16,
        /// Seconds, for a `Retry-After` header.
        retry_after: Option<u32>,
    },
    /// It takes effect, and is answered with an error all the same.
    StatusAfter {
        /// The HTTP status.
        status: u16,
    },
    /// A proxy answers 404 in its own words, as Traefik does while a service has no back end.
    NoBackEnd,
    /// It takes effect, and the connection closes with no answer.
    LostReply,
    /// The connection closes, and the request has no effect.
    Dropped,
    /// The connection closes at once, and the request takes effect later.
    Late {
        /// How much later.
        delay_ms: u64,
    },
    /// It is handled as usual, after a wait.
    Delay {
        /// The wait.
        delay_ms: u64,
    },
    /// It has no effect, and is never answered.
    Hang,
    /// It takes effect, and is never answered.
    HangAfter,
    /// It takes effect, and the connection closes halfway through the answer's body.
    CutOff,
    /// It takes effect, and the answer's body is not JSON.
    Malformed,
    /// It is refused with a very long message.
    HugeError {
        /// The HTTP status.
        status: u16,
        /// The message's length.
        bytes: usize,
    },
    /// It is accepted, and the work that it starts on a server, volume, snapshot or backup fails.
    EndsInError {
        /// The text of the server's `fault`.
        message: String,
    },
}

/// An effect, and the requests that it applies to: by default the next one, whatever it is.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fault {
    effect: Effect,
    method: Option<String>,
    path: Option<String>,
    body: Option<String>,
    #[serde(default = "one")]
    nth: u64,
    #[serde(default = "once")]
    times: Option<u64>,
}

fn one() -> u64 {
    1
}

fn once() -> Option<u64> {
    Some(1)
}

impl Fault {
    /// A fault that meets the next request.
    pub fn new(effect: Effect) -> Self {
        Self { effect, method: None, path: None, body: None, nth: one(), times: once() }
    }

    /// Only requests with this method, or with one of several: `POST|PUT|DELETE`.
    pub fn method(self, method: impl Into<String>) -> Self {
        Self { method: Some(method.into()), ..self }
    }

    /// Only requests in whose path, without the query, this regular expression is found.
    pub fn path(self, pattern: impl Into<String>) -> Self {
        Self { path: Some(pattern.into()), ..self }
    }

    /// Only requests whose body holds this text.
    pub fn body(self, text: impl Into<String>) -> Self {
        Self { body: Some(text.into()), ..self }
    }

    /// Starts at the `nth` such request, counting from 1.
    pub fn nth(self, nth: u64) -> Self {
        Self { nth, ..self }
    }

    /// Applies to this many such requests in a row.
    pub fn times(self, times: u64) -> Self {
        Self { times: Some(times), ..self }
    }

    /// Applies until the faults are cleared.
    pub fn always(self) -> Self {
        Self { times: None, ..self }
    }

    fn problem(&self) -> Option<String> {
        use Effect::{HugeError, Status, StatusAfter};
        match self.effect {
            Status { status, .. } | StatusAfter { status } | HugeError { status, .. }
                if !(300..600).contains(&status) =>
            {
                Some(format!("the status must be from 300 to 599, not {status}"))
            }
            HugeError { bytes, .. } if bytes > MAX_ERROR_BYTES => {
                Some(format!("an error can have at most {MAX_ERROR_BYTES} bytes"))
            }
            _ if self.nth == 0 || self.times == Some(0) => Some("nth and times start at 1".into()),
            _ => Some(format!("bad path pattern: {}", Regex::new(self.path.as_ref()?).err()?)),
        }
    }
}

/// A fault that is waiting for its requests.
#[derive(Clone, Serialize, Deserialize)]
struct Armed {
    id: String,
    fault: Fault,
    seen: u64,
}

impl Record for Armed {
    const TABLE: &'static str = "faults";

    fn id(&self) -> &str {
        &self.id
    }
}

pub(crate) fn arm(db: &mut Db, fault: Fault) -> Result<(), Error> {
    if let Some(problem) = fault.problem() {
        return Err(Error::Refused(format!("cannot inject this fault: {problem}")));
    }
    db.put(Armed { id: ids::hex(), fault, seen: 0 });
    Ok(())
}

pub(crate) fn armed(db: &Db) -> Vec<Fault> {
    db.all::<Armed>().map(|armed| armed.fault.clone()).collect()
}

pub(crate) fn clear(db: &mut Db) {
    for armed in db.all::<Armed>().collect::<Vec<_>>() {
        db.remove::<Armed>(&armed.id);
    }
}

/// Matches requests against faults, and keeps their compiled patterns.
#[derive(Default)]
pub(crate) struct Chooser(HashMap<String, Option<Regex>>);

impl Chooser {
    /// Counts the request against every fault that it matches. The oldest that is due applies.
    pub fn choose(&mut self, db: &mut Db, request: &Request) -> Option<Effect> {
        let matching: Vec<_> =
            db.all::<Armed>().filter(|armed| self.matches(&armed.fault, request)).collect();
        let mut chosen = None;
        for armed in matching {
            let (fault, seen) = (&armed.fault, armed.seen + 1);
            if seen >= fault.nth {
                chosen.get_or_insert_with(|| fault.effect.clone());
            }
            if fault.times.is_some_and(|times| seen >= (fault.nth - 1).saturating_add(times)) {
                db.remove::<Armed>(&armed.id);
            } else if fault.times.is_some() || seen < fault.nth {
                db.edit(&armed.id, |armed: &mut Armed| armed.seen = seen);
            }
        }
        chosen
    }

    fn matches(&mut self, fault: &Fault, request: &Request) -> bool {
        let method =
            |any: &String| any.split('|').any(|one| one.eq_ignore_ascii_case(&request.method));
        let path = |pattern: &String| {
            let regex = self.0.entry(pattern.clone()).or_insert_with(|| Regex::new(pattern).ok());
            regex.as_ref().is_some_and(|regex| regex.is_match(&request.path))
        };
        fault.method.as_ref().is_none_or(method)
            && fault.path.as_ref().is_none_or(path)
            && fault
                .body
                .as_ref()
                .is_none_or(|text| String::from_utf8_lossy(&request.body).contains(text))
    }
}
