//! One look at the watched objects of a collection: by a list where that pays,
//! and one by one for the rest. Only a GET's 404 counts as gone.

use std::collections::HashMap;
use std::sync::Arc;

use cresset_contract::{Fault, Method, ObjectKind, Request, Response};
use futures::StreamExt;
use futures::stream::FuturesUnordered;

use super::Watch;
use crate::Session;
use crate::objects::read_object;
use crate::paging::Page;
use crate::retry::{Retries, is_outage};

/// A list is read no further than this many objects for each watched one, so a
/// few waits in a huge project do not list it all. Services list the newest
/// first, which is where watched objects mostly are.
const LISTED_PER_WATCH: usize = 25;
/// The largest page that OpenStack's services give by default.
const PAGE_SIZE: usize = 1000;
/// A list that finds fewer watched objects than this saves no request.
const WORTHWHILE: usize = 2;
/// After a list that was no use, this many polls do without.
const POLLS_WITHOUT_LIST: u32 = 8;

/// Why a poll saw nothing.
enum Miss {
    /// The next poll may do better.
    Passing,
    Lasting(Fault),
}

/// Reads one collection, and remembers whether listing it helps.
pub struct Reader {
    kind: ObjectKind,
    /// Polls left to skip the list for, unless the watches outgrow the second number.
    unlisted: (u32, usize),
}

impl Reader {
    pub fn new(kind: ObjectKind) -> Self {
        Self { kind, unlisted: (0, 0) }
    }

    /// Tells those watches whose objects a list shows. Says of each whether it
    /// is done with for this poll.
    pub async fn list(&mut self, watches: &[&Watch]) -> Vec<bool> {
        let mut told = vec![false; watches.len()];
        let mut wanted = HashMap::<&str, Vec<usize>>::new();
        for (index, watch) in watches.iter().enumerate() {
            wanted.entry(&watch.id).or_default().push(index);
        }
        let count = wanted.len();
        // The newest watch has the freshest token.
        let Some(newest) = watches.last().filter(|_| self.should_list(count)) else { return told };

        let mut budget = count.saturating_mul(LISTED_PER_WATCH);
        let limit = ("limit".to_owned(), budget.min(PAGE_SIZE).to_string());
        let mut request = self.kind.list_request(&[limit]);
        let complete = loop {
            let answer = read_once(&newest.session, &request).await;
            let page = match answer.map(|response| Page::read(&self.kind, &request, &response)) {
                Ok(Ok(page)) => page,
                // A service in trouble is not helped by a GET for each object.
                Err(Miss::Passing) => return vec![true; watches.len()],
                Ok(Err(_)) | Err(Miss::Lasting(_)) => break false,
            };
            budget = budget.saturating_sub(page.objects.len().max(LISTED_PER_WATCH));
            for object in page.objects {
                let Some(id) = self.kind.id_of(&object) else { continue };
                let object = Arc::new(object);
                for index in wanted.remove(id.as_str()).unwrap_or_default() {
                    // A list may show fewer fields than a GET.
                    if watches[index].fields.iter().all(|field| object.pointer(field).is_some()) {
                        watches[index].tell(Ok(Some(object.clone())));
                        told[index] = true;
                    }
                }
            }
            match page.next {
                Some(next) if budget > 0 && !wanted.is_empty() => {
                    request = self.kind.list_request(&next);
                }
                next => break next.is_none(),
            }
        };
        // A whole list that lacks the objects did its job: they are probably gone.
        let useful =
            told.iter().filter(|told| **told).count() + wanted.len() * usize::from(complete);
        if useful < WORTHWHILE {
            self.unlisted = (POLLS_WITHOUT_LIST, count * 2);
        }
        told
    }

    fn should_list(&mut self, count: usize) -> bool {
        let (polls, outgrown) = &mut self.unlisted;
        let skip = *polls > 0 && count < *outgrown;
        *polls = polls.saturating_sub(1);
        // A wait is granted by `<path>/<id>`, so it may learn nothing from any other collection.
        let ObjectKind { path, list_path, .. } = &self.kind;
        let same_objects = list_path
            .as_ref()
            .is_none_or(|list| matches!(list.strip_prefix(path.as_str()), Some("" | "/detail")));
        // Outside REST, no one has said that a list takes a `limit`.
        count >= WORTHWHILE && same_objects && self.kind.sent_as.is_empty() && !skip
    }

    /// Reads each watched object once, and tells its watches.
    pub async fn get_each(&self, watches: &[&Watch]) {
        let mut by_id = HashMap::<&str, Vec<&Watch>>::new();
        for watch in watches {
            by_id.entry(&watch.id).or_default().push(watch);
        }
        let mut reads = FuturesUnordered::new();
        for watches in by_id.into_values() {
            reads.push(self.get(watches));
        }
        while reads.next().await.is_some() {}
    }

    /// A failure may be due to the token that was used, so it ends that watch alone.
    async fn get(&self, mut watches: Vec<&Watch>) {
        while let Some(watch) = watches.pop() {
            let request = self.kind.object_request(Method::Get, &watch.id);
            let read = match read_once(&watch.session, &request).await {
                Ok(response) => read_object(&self.kind, &request, &response),
                Err(Miss::Lasting(fault)) => Err(fault),
                Err(Miss::Passing) => return,
            };
            let sighting = read.map(|object| object.map(Arc::new));
            if sighting.is_ok() {
                watches.drain(..).for_each(|other| other.tell(sighting.clone()));
            }
            watch.tell(sighting);
        }
    }
}

/// A read with no retries, since the next poll is one.
async fn read_once(session: &Session, request: &Request) -> Result<Response, Miss> {
    let status =
        match session.send_with(request, Retries::at_most(0, session.client().options())).await {
            Ok(response) if is_outage(response.status) || matches!(response.status, 408 | 429) => {
                Some(response.status)
            }
            Ok(response) => return Ok(response),
            Err(fault) if fault.is(Fault::UNREACHABLE) => None,
            Err(fault) => return Err(Miss::Lasting(fault)),
        };
    // The path, and the fault's message that quotes it, can hold a hidden value.
    let project = &session.identity().project_id;
    tracing::info!(project, service = request.service, status, "a poll failed");
    Err(Miss::Passing)
}
