//! Charges each request to its project: its time on a processor, its body and its answer.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRequestParts, Request, State};
use axum::middleware::Next;
use axum::response::Response;
use bytes::Bytes;
use cresset_engine::{Account, Charge};
use cresset_template::{Limits, Meter};
use http::Method;
use http::request::Parts;
use http_body_util::BodyExt as _;
use hyper::body::Body as _;
use parking_lot::Mutex;

use crate::app::App;
use crate::auth::Principal;
use crate::error::{ApiError, Reply};

/// An answer of more bytes is not held for a project that has no room, unless it tells of a change.
const LARGE_ANSWER: usize = 256 << 10;

/// What one request is charged to. Clones share the charge.
#[derive(Clone)]
pub(crate) struct Budget {
    account: Arc<Account>,
    meter: Arc<Meter>,
    limits: Arc<Limits>,
    /// For the body, and all that is made from it.
    charge: Arc<Mutex<Charge>>,
}

impl Budget {
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Charges for memory until the request has been answered.
    pub fn hold(&self, bytes: usize) -> Reply<()> {
        Ok(self.charge.lock().grow(bytes)?)
    }

    /// Runs work whose cost grows with a template, so that it holds up no other project.
    pub async fn compute<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Limits) -> Reply<T> + Send + 'static,
    ) -> Reply<T> {
        let limits = self.limits.clone();
        self.account.compute(&self.meter, move || work(&limits)).await?
    }
}

/// Stands after the authentication of every route of a project.
pub(crate) async fn charge_project(
    State(app): State<App>,
    principal: Principal,
    mut request: Request,
    next: Next,
) -> Reply<Response> {
    let tenant = match &principal {
        Principal::User(user) => user.caller().map(|caller| caller.tenant()).unwrap_or_default(),
        Principal::Guest(guest) => guest.tenant.clone(),
    };
    let (account, limits) = (app.engine().account(&tenant).await?, &app.config().engine.limits);
    let budget = Budget {
        meter: Arc::new(Meter::new(limits.max_steps)),
        limits: Arc::new(limits.clone()),
        charge: Arc::new(Mutex::new(account.no_charge())),
        account: account.clone(),
    };
    request.extensions_mut().insert(budget.clone());
    let path = request.uri().path();
    let only_reads =
        request.method() == Method::GET || path.ends_with("/preview") || path.ends_with("/plan");
    let response = account.pace(next.run(request)).await;
    drop(budget);

    // A client may take its time to read the answer.
    let bytes = usize::try_from(response.body().size_hint().lower()).unwrap_or(usize::MAX);
    if bytes < LARGE_ANSWER {
        return Ok(response);
    }
    let mut charge = account.no_charge();
    if only_reads {
        charge.grow(bytes)?
    } else {
        charge.resize(bytes)
    }
    let (parts, body) = response.into_parts();
    let data = body.collect().await.map_err(ApiError::internal)?.to_bytes();
    let charged = Bytes::from_owner(Charged { data, _charge: charge });
    Ok(Response::from_parts(parts, Body::from(charged)))
}

/// An answer that counts against its project until the last byte has been sent.
struct Charged {
    data: Bytes,
    _charge: Charge,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.data
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Budget {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Reply<Self> {
        parts.extensions.get().cloned().ok_or_else(ApiError::unauthorized)
    }
}
