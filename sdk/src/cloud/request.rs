//! One HTTP request, and the ways to send it that survive a lost answer.

use std::time::Duration;

use serde_json::Value;

use super::{Path, Response, settle};
use crate::bindings::host::cloud as host;
use crate::{Error, ErrorKind, Result, ResultExt, context};

/// How often a request is sent again after its answer was lost.
const RESENDS: u32 = 5;
/// How many of those times a request that does no harm twice is sent again at once.
const EARLY_REPEATS: u32 = 2;
/// How long a delete keeps trying while the answer is 409.
const DELETE_PATIENCE: Duration = Duration::from_secs(30);

/// The HTTP methods.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Method {
    Get,
    Head,
    Post,
    Put,
    Patch,
    Delete,
}

impl Method {
    pub(crate) const fn name(self) -> &'static str {
        match self {
            Self::Get => "GET",
            Self::Head => "HEAD",
            Self::Post => "POST",
            Self::Put => "PUT",
            Self::Patch => "PATCH",
            Self::Delete => "DELETE",
        }
    }
}

/// A request to a catalog type, or to an endpoint that the operator has named.
///
/// ```no_run
/// # use cresset_sdk::prelude::*;
/// # fn tag(server: &str, tag: &str) -> Result<()> {
/// Request::new("compute", Method::Put, path!("/servers/{}/tags/{}", server, tag))
///     .microversion("2.26")
///     .repeatable()?;
/// # Ok(()) }
/// ```
#[derive(Debug, Clone)]
#[must_use = "a request does nothing until it is sent"]
pub struct Request {
    wire: host::Request,
    patience: Duration,
}

impl Request {
    /// A request with no query, headers or body, at the service's base version.
    pub fn new(service: &str, method: Method, path: impl Into<Path>) -> Self {
        Self::to(service, method, &path.into())
    }

    pub(super) fn to(service: &str, method: Method, path: &Path) -> Self {
        let wire = host::Request {
            service: service.to_owned(),
            microversion: None,
            method: method.name().to_owned(),
            path: path.as_str().to_owned(),
            query: Vec::new(),
            headers: Vec::new(),
            body: None,
        };
        let patience = if method == Method::Delete { DELETE_PATIENCE } else { Duration::ZERO };
        Self { wire, patience }
    }

    /// Asks for a microversion such as `2.79`. An empty one is the base version.
    pub fn microversion(mut self, version: &str) -> Self {
        self.wire.microversion = Some(version.to_owned()).filter(|version| !version.is_empty());
        self
    }

    /// Adds a query parameter, which the host encodes.
    pub fn query(mut self, name: &str, value: &str) -> Self {
        self.wire.query.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Adds a header that the route's capability [names](crate::Capability::headers).
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.wire.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Sets a JSON body.
    pub fn json(self, body: &Value) -> Self {
        self.body(body.to_string().into_bytes())
    }

    /// Sets a body, which is taken for JSON unless a `Content-Type` header says otherwise.
    pub fn body(mut self, body: Vec<u8>) -> Self {
        self.wire.body = Some(body);
        self
    }

    /// Keeps trying for this long while the answer is 409. The default is 30
    /// seconds for a DELETE, and no retry for the rest.
    pub fn retry_conflicts(mut self, patience: Duration) -> Self {
        self.patience = patience;
        self
    }

    /// Sends it, and gives the answer whatever its status. If the answer to a
    /// mutating request is lost, the error is [`ErrorKind::InDoubt`].
    pub fn send(&self) -> Result<Response> {
        let (mut waited, mut attempt) = (Duration::ZERO, 0);
        loop {
            let host::Response { status, headers, body } = host::send(&self.wire)?;
            if status != 409 || waited >= self.patience {
                return Ok(Response { status, headers, body });
            }
            waited += pause(attempt)?;
            attempt += 1;
        }
    }

    /// Sends it, and gives the body of a 2xx answer: JSON, or null if it is
    /// anything else. Another status is an error in the service's own words.
    ///
    /// This suits a read. For a mutation, a lost answer fails the action.
    pub fn call(&self) -> Result<Value> {
        let response = self.send()?;
        if response.is_success() {
            return Ok(response.json().unwrap_or_default());
        }
        Err(self.refusal(&response))
    }

    /// The error for an answer that is not a success.
    pub fn refusal(&self, response: &Response) -> Error {
        let host::Request { service, method, path, .. } = &self.wire;
        let (status, words) = (response.status, response.message());
        let colon = if words.is_empty() { "" } else { ": " };
        Error::http(status, format!("{service} answered {status} to {method} {path}{colon}{words}"))
    }

    /// Like [`call`](Self::call), with none for a 404.
    pub fn fetch(&self) -> Result<Option<Value>> {
        self.call().unless(ErrorKind::NotFound)
    }

    /// Sends a request that does no harm twice, again if its answer is lost.
    pub fn repeatable(&self) -> Result<Value> {
        self.until_answered(EARLY_REPEATS, &mut || Ok(None))
    }

    /// Like [`repeatable`](Self::repeatable), for a removal: 404 is success.
    pub fn remove(&self) -> Result<()> {
        self.repeatable().unless(ErrorKind::NotFound).map(drop)
    }

    /// Sends a request whose effect can be seen. If its answer is lost,
    /// `happened` reads the cloud to tell whether it took effect. It is sent again
    /// only if it has not, by the time that it no longer can.
    ///
    /// ```no_run
    /// # use cresset_sdk::prelude::*;
    /// # fn suspend(server: &Handle) -> Result<()> {
    /// server.action("suspend", Value::Null).ensure(|| {
    ///     let body = server.read()?;
    ///     Ok(body["status"] == "SUSPENDED" || body["OS-EXT-STS:task_state"] == "suspending")
    /// })?;
    /// # Ok(()) }
    /// ```
    pub fn ensure(&self, mut happened: impl FnMut() -> Result<bool>) -> Result<()> {
        self.ensure_with(&mut || Ok(happened()?.then_some(Value::Null))).map(drop)
    }

    /// Like [`ensure`](Self::ensure), where the answer is needed: `look` gives
    /// what the answer would have held, or none if the request had no effect.
    pub fn ensure_with(&self, look: &mut dyn FnMut() -> Result<Option<Value>>) -> Result<Value> {
        self.until_answered(0, look)
    }

    /// Sends it again whenever its answer is lost and `look` finds nothing: the first `early`
    /// times at once, and after that only when the last one can no longer land.
    pub(super) fn until_answered(
        &self,
        early: u32,
        look: &mut dyn FnMut() -> Result<Option<Value>>,
    ) -> Result<Value> {
        let mut resends = 0;
        loop {
            let error = match self.call() {
                Ok(body) => return Ok(body),
                Err(error) => error,
            };
            if !error.is(ErrorKind::InDoubt) {
                // A repeat may be refused because the first request landed late.
                let clashed =
                    resends > 0 && (error.status().is_some() || error.is(ErrorKind::Exists));
                return if clashed { look()?.ok_or(error) } else { Err(error) };
            }
            pause(resends)?;
            let found = if resends < early { look()? } else { await_landing(look)? };
            if found.is_none() && resends == RESENDS {
                return Err(error);
            }
            settle();
            if let Some(body) = found {
                return Ok(body);
            }
            resends += 1;
        }
    }
}

/// Looks for the effect of the latest request in doubt, for as long as that can land.
fn await_landing(look: &mut dyn FnMut() -> Result<Option<Value>>) -> Result<Option<Value>> {
    let mut attempt = 0;
    loop {
        // Asked before the look, which could otherwise miss what lands at the last moment.
        let may_land = context::fact("may-land") == true;
        match look()? {
            None if may_land => attempt += 1,
            found => return Ok(found),
        }
        pause(attempt)?;
    }
}

/// Sleeps for longer with each attempt, from 0.1 seconds at attempt 0 up to 3.2,
/// and says how long. It suits polling what no [`Kind`](super::Kind) describes.
pub fn pause(attempt: u32) -> Result<Duration> {
    let duration = Duration::from_millis(100 << attempt.min(5));
    context::sleep(duration).map(|()| duration)
}
