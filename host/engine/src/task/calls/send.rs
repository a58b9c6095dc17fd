//! `cloud.send`: the one way in which a plugin changes the cloud.
//!
//! A mutating request is recorded as a doubt, and that is on disk, before the request
//! leaves. Its answer takes the doubt away and puts what was made in the ledger, in
//! one write. So at every instant each object is either tracked or in doubt.

use cresset_contract::{Fault, Invocation, Method, Owned, Request, Response};
use cresset_sandbox::Bindings;
use jiff::Timestamp;

use super::effect::{Effect, Handled, refuse, to_json};
use super::position::Position;
use crate::error::Work;
use crate::observer::Interference;
use crate::records::Doubt;
use crate::state::Context;
use crate::task::bindings::marker_in;
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::{digest, now};

/// Bounds a record. A plugin that settles nothing is stopped here.
const MOST_DOUBTS: usize = 64;

impl Run<'_> {
    pub(super) async fn send(
        &self,
        request: &Request,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        if position.begun.is_some() {
            self.audit(request, Fault::IN_DOUBT);
            self.let_land(waiter).await?;
            let what = format!("{} {}", request.method, request.path);
            return refuse(Fault::IN_DOUBT, format!("the host stopped before {what} was answered"));
        }
        self.permit(request)?;
        let session = self.context.services.session()?;
        if request.method.mutates() && !self.changes_cloud(request) {
            return Ok(Effect::answer(self.mutate(request).await?.map(to_json)));
        }
        if !request.method.mutates() {
            let read = async { session.send(request).await.map(to_json) };
            // Each of a hundred servers validates itself against the same image.
            let answer = match self.invocation {
                Invocation::Validate { .. } => self.remember_success(request, read).await,
                _ => self.context.tree.unless_halted(read).await?,
            };
            return Ok(Effect::answer(answer));
        }
        if self.incarnation.record().ledger.doubts.len() >= MOST_DOUBTS {
            let cause = format!("{MOST_DOUBTS} requests are in doubt already: settle them first");
            return refuse(Fault::DENIED, cause);
        }

        self.context.tree.check()?;
        let doubt = self.doubt_about(request, self.id_for(position)?);
        let (id, kind) = (doubt.id.clone(), doubt.kind.clone());
        self.begin_with(position, |record| record.ledger.doubts.push(doubt));
        self.context.tree.sync().await?;
        let result = self.mutate(request).await?;

        if result.as_ref().is_err_and(|fault| fault.is(Fault::IN_DOUBT)) {
            self.let_land(waiter).await?;
            return Ok(Effect::answer(result.map(to_json)).urgent());
        }
        let made = match (kind, &result) {
            (Some(kind), Ok(response)) if response.is_success() => {
                let Some(made) = self.made(kind, response) else {
                    let what = format!("{} {}", request.method, request.path);
                    let cause = format!("{what} succeeded, but its answer names no object");
                    return Ok(Effect::answer(Err(Fault::new(Fault::IN_DOUBT, cause))).urgent());
                };
                Some(made)
            }
            _ => None,
        };
        let has_written = result.as_ref().is_ok_and(Response::is_success);
        Ok(Effect::answer(result.map(to_json)).urgent().with(move |record, _| {
            record.ledger.has_written |= has_written;
            record.ledger.doubts.retain(|doubt| doubt.id != id);
            made.into_iter().for_each(|made| record.own(made));
        }))
    }

    /// Sends a permitted mutating request. Nothing interrupts it once it has left.
    pub(in crate::task) async fn mutate(&self, request: &Request) -> Work<Result<Response, Fault>> {
        let Context { tree, services, .. } = self.context;
        tree.check_lease()?;
        self.observe(|observer, name| observer.sending(name, request))?;
        let mut result = services.session()?.send_fenced(request, &tree.fence()).await;
        if self.observe(|observer, name| observer.sent(name, request))? == Interference::LoseReply {
            result = Err(Fault::new(Fault::IN_DOUBT, "the reply was lost"));
        }
        match &result {
            Ok(response) => self.audit(request, &response.status.to_string()),
            Err(fault) => self.audit(request, &fault.code),
        }
        tree.check_lease()?;
        Ok(result)
    }

    async fn remember_success(
        &self,
        request: &Request,
        read: impl Future<Output = cresset_contract::Answer>,
    ) -> cresset_contract::Answer {
        let mut failure = None;
        let only_success = async {
            let response = read.await?;
            if response.get("status").and_then(serde_json::Value::as_u64) == Some(200) {
                return Ok(response);
            }
            failure = Some(response);
            Err(Fault::new(Fault::FAILED, "not worth keeping"))
        };
        let answer = self.context.services.remember(digest(request), only_success).await;
        failure.map_or(answer, Ok)
    }

    /// Gives a request in doubt time to land, so that it is seen by whoever looks
    /// next, and cannot undo a later one.
    async fn let_land(&self, waiter: &mut Waiter<'_>) -> Work {
        waiter.hold(now().saturating_add(self.context.host().options.doubt_grace_ms)).await
    }

    fn doubt_about(&self, request: &Request, id: String) -> Doubt {
        let is_post = request.method == Method::Post;
        let kinds = &self.plugin.manifest.capabilities.objects;
        let kind = kinds
            .iter()
            .find(|(_, kind)| {
                is_post && kind.service == request.service && kind.path == request.path
            })
            .map(|(name, _)| name.clone());
        // What a POST makes below a known object goes when that object does.
        let is_below_known = self.bound(|bound| {
            request.path.split('/').filter(|segment| !segment.is_empty()).any(|segment| {
                let is_known =
                    |kind: &String| bound.owns(kind, segment) || bound.is_related(kind, segment);
                bound.refers_to(segment) || bound.is_marked(segment) || kinds.keys().any(is_known)
            })
        });
        let body = String::from_utf8_lossy(&request.body);
        Doubt {
            id,
            service: request.service.clone(),
            method: request.method,
            path: self.scrub(&request.path),
            sent_at: Timestamp::now(),
            marker: marker_in(&self.incarnation.id, &body).filter(|_| is_post),
            may_leak: kind.is_some() || (is_post && !is_below_known),
            kind,
            settled: false,
        }
    }

    fn made(&self, name: String, response: &Response) -> Option<Owned> {
        let kind = self.plugin.manifest.capabilities.objects.get(&name)?;
        let id = kind.id_of(kind.unwrap(&response.json()?)?)?;
        Some(Owned { kind: name, id })
    }

    pub(super) fn settle() -> Effect {
        Effect::done().with(|record, _| {
            let Some(latest) = record.ledger.doubts.iter().rposition(|doubt| !doubt.settled) else {
                return;
            };
            let mut doubt = record.ledger.doubts.remove(latest);
            (doubt.settled, record.ledger.has_written) = (true, true);
            let is_watched =
                |other: &Doubt| other.marker == doubt.marker && other.kind == doubt.kind;
            if doubt.is_sweepable() && !record.ledger.doubts.iter().any(is_watched) {
                record.ledger.doubts.push(doubt);
            }
        })
    }
}
