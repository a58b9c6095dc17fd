//! `cloud.send`: the one way in which a plugin changes the cloud.
//!
//! A mutating request is recorded as a doubt, and that is on disk, before the request
//! leaves. Its answer takes the doubt away and puts what was made in the ledger, in
//! one write. So at every instant each object is either tracked or in doubt.

use cresset_cloud::Sent;
use cresset_contract::{
    Fault, Invocation, Method, Object, ObjectKind, Owned, Request, Response, segments_of,
};
use cresset_sandbox::Bindings;
use jiff::Timestamp;
use serde_json::Value;

use super::creation::Creation;
use super::effect::{Effect, Handled, refuse, to_json};
use super::position::Position;
use crate::error::{Stop, Work};
use crate::observer::Interference;
use crate::records::{Contents, Doubt};
use crate::task::markers::{marker, marker_in};
use crate::task::run::Run;
use crate::task::wait::Waiter;
use crate::text::{digest, millis, now, strings};

/// Bounds a record. A plugin that settles nothing is stopped here.
const MOST_DOUBTS: usize = 64;

/// A request that sets more fields than this counts as setting all.
const MOST_FIELDS: usize = 32;

impl Run<'_> {
    /// A plugin's request, with the form in which its service takes it.
    pub(super) fn route(&self, request: &Request) -> Request {
        match self.plugin.rights.only_reads(request) {
            true => request.as_read(),
            false => self.plugin.manifest.capabilities.route(request),
        }
    }

    pub(super) async fn send(
        &self,
        request: &Request,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        if let Some(sent_at) = position.begun {
            self.audit(request, Fault::IN_DOUBT);
            let (id, lifetime) = (self.id_for(position)?, self.lifetime_ms());
            self.edit_doubt(&id, |doubt| {
                doubt.ends_at = doubt.ends_at.max(millis(doubt.sent_at).saturating_add(lifetime));
                doubt.is_lost = true;
            });
            self.let_land(request, (&id, sent_at), waiter).await?;
            let what = format!("{} {}", request.method, request.path);
            return refuse(Fault::IN_DOUBT, format!("the host stopped before {what} was answered"));
        }
        self.permit(request)?;
        let (session, creation) = (self.session().await?, self.creation(request)?);
        let is_making = creation.is_some();
        if let Some(gone) = self.keep_off_others(request, is_making).await? {
            return Ok(Effect::value(to_json(gone)));
        }
        if request.method.mutates() && !self.changes_cloud(request) {
            return Ok(Effect::answer(self.mutate(request).await?.result.map(to_json)));
        }
        if !request.method.mutates() {
            let sent = self.explaining(&request.service, session.send(request));
            let read = async { sent.await.map(to_json) };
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

        self.change(request, creation, position, waiter).await
    }

    /// Sends a permitted request that changes the cloud.
    async fn change(
        &self,
        request: &Request,
        creation: Option<Creation<'_>>,
        position: &Position<'_>,
        waiter: &mut Waiter<'_>,
    ) -> Handled {
        let mut doubt = self.doubt_about(request, creation.as_ref(), self.id_for(position)?);
        let id = doubt.id.clone();
        self.check_not_in_vain(&doubt)?;
        self.await_older(&doubt, waiter).await?;
        let (mut alone, earlier) = self.check_free(creation.as_ref(), waiter).await?;
        doubt.contents.earlier = earlier;
        self.context.tree.check()?;
        self.start_clock(&mut doubt);
        let names = self.names_written_under(request);
        self.begin_with(position, |record| {
            record.ledger.note_sending(doubt, now());
            record.kept.written.extend(names);
            record.life.progress_mut().into_iter().for_each(|progress| progress.has_sent = true);
        });
        // Until it has an owner, the new object would pass for what another's lost create has made.
        alone.take_if(|_| creation.as_ref().is_none_or(|it| !it.kind.key_repeats));

        let Sent { result, may_land, is_unavailable } =
            self.mutate_through_outages(request, &id, waiter).await?;
        if let (Some(_alone), Some(creation), Ok(response)) = (alone, &creation, &result)
            && let Some(made) = creation.made(response).filter(|_| response.is_success())
        {
            self.context.edit(self.incarnation, |record| record.own(made));
        }

        if result.as_ref().is_err_and(|fault| fault.is(Fault::IN_DOUBT)) {
            // One that has used up its time without an answer is evidently slow, and gets more.
            let least = now().saturating_add(self.lifetime_ms() / 2);
            self.edit_doubt(&id, |doubt| {
                doubt.ends_at = if may_land { doubt.ends_at.max(least) } else { 0 };
                doubt.is_lost = true;
            });
            self.let_land(request, (&id, now()), waiter).await?;
            if is_unavailable {
                self.back_off(&request.service, waiter).await?;
            }
            return Ok(Effect::answer(result.map(to_json)).urgent());
        }
        let made = match (creation, &result) {
            (Some(creation), Ok(response)) if response.is_success() => {
                let Some(made) = creation.made(response) else {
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
            record.ledger.note_answer(&id, has_written);
            made.into_iter().for_each(|made| record.own(made));
        }))
    }

    /// The template's names in the path of a PUT that has the resource's marker in a header.
    fn names_written_under(&self, request: &Request) -> Vec<String> {
        let id = self.incarnation.record().id.clone();
        let is_marked = request.headers.iter().any(|(_, value)| marker_in(&id, value).is_some());
        if request.method != Method::Put || !is_marked {
            return Vec::new();
        }
        let segments = segments_of(&request.path).into_iter();
        self.bound(|bound| segments.filter(|it| bound.is_named(it)).collect())
    }

    /// A task that has been cancelled does not send again a request that is known to have had no effect.
    fn check_not_in_vain(&self, next: &Doubt) -> Work {
        let record = self.incarnation.record();
        let has_failed = |it: &Doubt| it.contents == next.contents && now() >= it.ends_at;
        let is_cancelled = record.life.running().is_some_and(|running| running.aborted);
        if is_cancelled && record.ledger.doubts.iter().any(has_failed) {
            return Err(Stop::Cancelled);
        }
        Ok(())
    }

    /// Sends the request of a stored doubt, again for as long as it cannot reach its service.
    async fn mutate_through_outages(
        &self,
        request: &Request,
        doubt: &str,
        waiter: &mut Waiter<'_>,
    ) -> Work<Sent> {
        let mut since = None;
        loop {
            self.context.tree.sync().await?;
            let sent = self.mutate(request).await?;
            let Some(fault) = sent.result.as_ref().err().filter(|it| it.is(Fault::UNREACHABLE))
            else {
                return Ok(sent);
            };
            match self.outlast(&fault.message, &mut since, waiter).await {
                Ok(true) => self.edit_doubt(doubt, |doubt| self.start_clock(doubt)),
                Ok(false) => return Ok(sent),
                Err(stop @ (Stop::Cancelled | Stop::Failed(_))) => {
                    self.context.edit(self.incarnation, |it| it.ledger.note_answer(doubt, false));
                    return Err(stop);
                }
                Err(stop) => return Err(stop),
            }
        }
    }

    /// Sends a permitted mutating request. Nothing interrupts it once it has left.
    pub(in crate::task) async fn mutate(&self, request: &Request) -> Work<Sent> {
        let tree = &self.context.tree;
        tree.check_lease()?;
        if self.observe(|observer, name| observer.sending(name, request))? == Interference::Refuse {
            let body = br#"{"message": "the test refuses this request"}"#.to_vec();
            let result = Ok(Response { status: 400, headers: Vec::new(), body });
            return Ok(Sent { result, may_land: false, is_unavailable: false });
        }
        let (session, fence) = (self.session().await?, tree.fence());
        let mut sent =
            self.explaining(&request.service, session.send_fenced(request, &fence)).await;
        if self.observe(|observer, name| observer.sent(name, request))? == Interference::LoseReply {
            let result = Err(Fault::new(Fault::IN_DOUBT, "the reply was lost"));
            sent = Sent { result, may_land: true, is_unavailable: false };
        }
        match &sent.result {
            Ok(response) => self.audit(request, &response.status.to_string()),
            Err(fault) => self.audit(request, &fault.code),
        }
        tree.check_lease()?;
        Ok(sent)
    }

    async fn remember_success(
        &self,
        request: &Request,
        read: impl Future<Output = cresset_contract::Answer>,
    ) -> cresset_contract::Answer {
        let mut failure = None;
        let only_success = async {
            let response = read.await?;
            if response.get("status").and_then(Value::as_u64) == Some(200) {
                return Ok(response);
            }
            failure = Some(response);
            Err(Fault::new(Fault::FAILED, "not worth keeping"))
        };
        let answer = self.context.services.remember(self.key_for(request), only_success).await;
        failure.map_or(answer, Ok)
    }

    fn lifetime_ms(&self) -> u64 {
        self.context.host().options.doubt_grace_ms
    }

    fn start_clock(&self, doubt: &mut Doubt) {
        doubt.sent_at = Timestamp::now();
        doubt.ends_at = now().saturating_add(self.lifetime_ms());
    }

    fn doubt_about(&self, request: &Request, creation: Option<&Creation<'_>>, id: String) -> Doubt {
        let (is_post, kinds) = (request.method == Method::Post, &self.plugin.manifest.capabilities);
        // What a POST makes below the resource's own object goes when that object does. Below any
        // other, it stays.
        let is_below_own = self.bound(|bound| {
            segments_of(&request.path).iter().any(|segment| {
                let is_it = |object: &Owned| object.id == *segment;
                bound.is_marked(segment)
                    || bound.record.ledger.objects.iter().chain(&bound.learnt.dependants).any(is_it)
                    || kinds.objects.keys().any(|kind| bound.owns(kind, segment))
            })
        });
        let is_undone = is_below_own || self.plugin.rights.is_undone_by_delete(request);
        let mut contents = contents_of(request, creation.map(|it| &*it.kind));
        contents.key = creation.and_then(|it| it.key.clone());
        contents.key_is_id = creation.is_some_and(|it| it.kind.is_keyed_by_id());
        let carried = || marker_in(&self.incarnation.id, &String::from_utf8_lossy(&request.body));
        Doubt {
            id,
            service: request.service.clone(),
            method: request.method,
            path: self.scrub(&request.path),
            sent_at: Timestamp::now(),
            // A key stands in for a marker, and tells copies of one request from others.
            marker: match &contents.key {
                Some(key) => Some(marker(&self.incarnation.id, key)),
                None => carried().filter(|_| is_post || creation.is_some()),
            },
            may_leak: creation.is_some() || (is_post && !is_undone),
            contents,
            kind: creation.map(|it| it.name.clone()),
            settled: false,
            is_lost: false,
            is_resent: false,
            ends_at: 0,
        }
    }

    pub(super) fn settle(&self) -> Effect {
        self.stop_showing();
        Effect::done().with(|record, _| record.ledger.settle())
    }
}

fn is_an_id(text: &str) -> bool {
    uuid::Uuid::try_parse(text).is_ok()
}

/// The name in a request says nothing of what it makes, unless it is a kind's plain create.
fn contents_of(request: &Request, made: Option<&ObjectKind>) -> Contents {
    let body: Value = serde_json::from_slice(&request.body).unwrap_or_default();
    let only = body.as_object().filter(|body| body.len() == 1).and_then(|it| it.values().next());
    let fields = only.filter(|inner| inner.is_object()).unwrap_or(&body);
    let sets_fields = matches!(request.method, Method::Put | Method::Patch);
    let names = fields.as_object().filter(|_| sets_fields).into_iter().flat_map(Object::keys);
    Contents {
        digest: digest(request),
        fields: Some(Vec::from_iter(names.map(digest)))
            .filter(|it| it.len() <= MOST_FIELDS)
            .unwrap_or_default(),
        name: (fields["name"].as_str())
            .filter(|name| made.is_some_and(|kind| !kind.is_keyed()) && !name.is_empty())
            .map(digest),
        sources: match made.is_some_and(|kind| kind.source_field.is_some()) {
            true => strings([&body])
                .filter(|text| is_an_id(text))
                .take(MOST_FIELDS)
                .map(digest)
                .collect(),
            false => Vec::new(),
        },
        ..Contents::default()
    }
}
