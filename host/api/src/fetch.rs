//! Fetches the templates and files that a request names by URL or by container.
//!
//! The server can reach places that its users must not, so it asks only the cloud's object store,
//! as the caller, and the places that the operator allows, with no credentials. Each redirect is held
//! to the same rule.

use std::collections::BTreeSet;
use std::time::Duration;

use cresset_cloud::{Session, cause_of};
use cresset_engine::Submission;
use cresset_template::{
    Address, Bundle, Limits, decode, is_remote, names_template, remote_templates,
};
use http::header::LOCATION;
use serde::Deserialize;
use serde_json::Value;
use tokio::time::Instant;
use url::Url;

use crate::app::App;
use crate::budget::Budget;
use crate::config::BaseUrl;
use crate::error::{ApiError, Reply};

const OBJECT_STORE: &str = "object-store";

/// For all that one request fetches.
const PATIENCE: Duration = Duration::from_secs(30);

const MOST_REDIRECTS: usize = 5;

/// The most objects in a container of files. A listing gives up to 10,000 at once.
const MOST_OBJECTS: usize = 2_000;

/// While a request is handled, there are about so many copies of each file.
const COPIES: usize = 5;

pub(crate) struct Fetcher<'a> {
    /// None for a local command that has no cloud.
    session: Option<&'a Session>,
    allowed: &'a [BaseUrl],
    budget: &'a Budget,
    most_bytes: usize,
    bytes: usize,
    deadline: Instant,
}

impl<'a> Fetcher<'a> {
    pub fn new(app: &'a App, budget: &'a Budget, session: Option<&'a Session>) -> Self {
        let (allowed, most_bytes) =
            (&app.config().stacks.template_urls, app.config().server.max_body_bytes);
        Self { session, allowed, budget, most_bytes, bytes: 0, deadline: Instant::now() + PATIENCE }
    }

    /// The text of a template. None if the server may not fetch from there.
    pub async fn template(&mut self, url: &str) -> Reply<Option<String>> {
        let is_open = |url: &Url| self.is_in_store(url) || self.is_allowed(url);
        let Some(url) = Url::parse(url).ok().filter(is_open) else { return Ok(None) };
        let bytes = self.get(&url).await?;
        Ok(Some(decode(&shown(&url), &bytes).map_err(invalid)?))
    }

    /// Adds the nested templates at these URLs, and at those that they name in turn. One that may
    /// not be fetched is left for validation to miss, since a condition may make it needless.
    pub async fn add_nested(
        &mut self,
        mut urls: BTreeSet<String>,
        to: &mut Submission,
    ) -> Reply<()> {
        while let Some(url) = urls.pop_first() {
            if !to.files.contains_key(&url)
                && let Some(text) = self.template(&url).await?
            {
                let read = |limits: &Limits| Ok((remote_templates(&text, limits), text));
                let (more, text) = self.budget.compute(read).await?;
                urls.extend(more);
                to.files.insert(url, text);
            }
        }
        Ok(())
    }

    /// The files in one of the caller's containers, by name. `is_given` tells those to leave out, and
    /// `environments` are the names that are no content for `get_file`.
    pub async fn container(
        &mut self,
        name: &str,
        is_given: impl Fn(&str) -> bool,
        environments: &[String],
    ) -> Reply<Vec<(String, String)>> {
        #[derive(Deserialize)]
        struct Listed {
            name: String,
        }
        let root = self.session.map(|it| it.endpoint(OBJECT_STORE)).transpose()?.flatten();
        let root =
            root.ok_or_else(|| ApiError::bad_request("files_container needs an object store."))?;
        let mut listing = below(&root, [name])?;
        listing.set_query(Some(&format!("format=json&limit={}", MOST_OBJECTS + 1)));
        let listed = self.get(&listing).await?;
        let listed: Vec<Listed> = match listed.is_empty() {
            true => Vec::new(),
            false => serde_json::from_slice(&listed)
                .map_err(|_| failed(&listing, "it is no container"))?,
        };
        if listed.len() > MOST_OBJECTS {
            return Err(over_limit(format!(
                "A container of files may hold {MOST_OBJECTS} objects."
            )));
        }
        let mut files = Vec::new();
        for Listed { name: object } in listed.into_iter().filter(|it| !is_given(&it.name)) {
            let url = below(&root, [name].into_iter().chain(object.split('/')))?;
            let mut bytes = self.get(&url).await?;
            let text = if names_template(&object) || environments.contains(&object) {
                decode(&object, &bytes)
            } else {
                let mut read = |_: &Address| Ok(std::mem::take(&mut bytes));
                Bundle::read_content(&Address::Remote(url), self.budget.limits(), &mut read)
            };
            files.push((object, text.map_err(invalid)?));
        }
        Ok(files)
    }

    fn is_allowed(&self, url: &Url) -> bool {
        self.allowed.iter().any(|base| base.covers(url))
    }

    /// Any account of the object store counts, since its rules say what the caller may read there.
    fn is_in_store(&self, url: &Url) -> bool {
        let Some(session) = self.session else { return false };
        let roots = [session.endpoint(OBJECT_STORE), session.public_endpoint(OBJECT_STORE)];
        roots.into_iter().flatten().flatten().any(|mut root| {
            if let Some((before, _account)) = root.path().rsplit_once("/v1/") {
                root.set_path(&format!("{before}/v1"));
            }
            BaseUrl::try_from(root).is_ok_and(|root| root.covers(url))
        })
    }

    async fn get(&mut self, url: &Url) -> Reply<Vec<u8>> {
        let late = |_| failed(url, &format!("a request's files must come within {PATIENCE:?}"));
        tokio::time::timeout_at(self.deadline, self.download(url)).await.map_err(late)?
    }

    async fn download(&mut self, first: &Url) -> Reply<Vec<u8>> {
        let (mut url, lost) = (first.clone(), |error| failed(first, &cause_of(error)));
        for _ in 0..=MOST_REDIRECTS {
            let request = self.request(&url).await?;
            let request = request.ok_or_else(|| {
                failed(first, "it redirects to a place that this server may not fetch from")
            })?;
            let mut answer = request.send().await.map_err(lost)?;
            let target =
                answer.headers().get(LOCATION).and_then(|it| url.join(it.to_str().ok()?).ok());
            match (answer.status(), target) {
                (status, Some(target)) if status.is_redirection() => url = target,
                (status, _) if !status.is_success() => {
                    return Err(failed(first, &format!("it answered {status}")));
                }
                _ => {
                    let mut bytes = Vec::new();
                    while let Some(chunk) = answer.chunk().await.map_err(lost)? {
                        self.pay(first, bytes.len(), chunk.len())?;
                        bytes.extend_from_slice(&chunk);
                    }
                    return Ok(bytes);
                }
            }
        }
        Err(failed(first, "it redirects too often"))
    }

    /// None if the URL may not be asked.
    async fn request(&self, url: &Url) -> Reply<Option<reqwest::RequestBuilder>> {
        let Some(session) = self.session else { return Ok(None) };
        if !self.is_in_store(url) {
            let client = self.is_allowed(url).then(|| session.client().bare(url)).transpose()?;
            return Ok(client.map(|client| client.get(url.clone())));
        }
        let request = session.http_client(url)?.get(url.clone());
        let is_signed = url.query_pairs().any(|(name, _)| name == "temp_url_sig");
        Ok(Some(if is_signed {
            request
        } else {
            request.header("x-auth-token", session.token().await?)
        }))
    }

    fn pay(&mut self, url: &Url, so_far: usize, more: usize) -> Reply<()> {
        let (most, all) = (self.budget.limits().max_template_bytes, self.most_bytes);
        self.bytes += more;
        if so_far + more > most {
            Err(over_limit(format!(
                "{} is larger than {most} bytes (max_template_bytes).",
                shown(url)
            )))
        } else if self.bytes > all {
            Err(over_limit(format!(
                "The files to fetch are larger than {all} bytes (max_body_bytes)."
            )))
        } else {
            self.budget.hold(more * COPIES)
        }
    }
}

/// The URLs by which a submission names nested templates.
pub(crate) fn urls_in(submission: &Submission, limits: &Limits) -> BTreeSet<String> {
    let texts = submission.files.values().chain([&submission.template]);
    let mut urls = BTreeSet::from_iter(texts.flat_map(|text| remote_templates(text, limits)));
    let mut pending = Vec::from_iter(submission.environment.resource_registry.values());
    while let Some(entry) = pending.pop() {
        match entry {
            Value::Object(entries) => pending.extend(entries.values()),
            Value::String(name) if is_remote(name) && names_template(name) => {
                urls.insert(name.clone());
            }
            _ => {}
        }
    }
    urls
}

/// A URL without its query, which may be a signature.
pub(crate) fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}

fn below<'a>(root: &Url, segments: impl IntoIterator<Item = &'a str>) -> Reply<Url> {
    let (mut url, segments) = (root.clone(), Vec::from_iter(segments));
    let unnamable = || ApiError::bad_request(format!("No URL can name {:?}.", segments.join("/")));
    if segments.iter().any(|it| matches!(*it, "." | "..")) {
        return Err(unnamable());
    }
    url.path_segments_mut().map_err(|()| unnamable())?.pop_if_empty().extend(&segments);
    Ok(url)
}

fn failed(url: &Url, cause: &str) -> ApiError {
    ApiError::bad_request(format!("Could not retrieve {}: {cause}.", shown(url)))
}

fn over_limit(message: String) -> ApiError {
    ApiError::refused("RequestLimitExceeded", message)
}

fn invalid(error: cresset_template::Diagnostic) -> ApiError {
    cresset_template::Diagnostics::from(error).into()
}
