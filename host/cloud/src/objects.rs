//! Reads, lists and finds objects of any kind that a manifest can describe.

use std::collections::HashSet;

use cresset_contract::{Fault, Method, ObjectKind, Request, Response};
use indexmap::IndexSet;
use serde_json::Value;

use crate::message::refusal;
use crate::paging::Page;
use crate::{Session, services};

const MAX_PAGES: usize = 10_000;
const MAX_RESTARTS: usize = 3;
/// How many of the objects that share a name a message lists.
const SHOWN_MATCHES: usize = 5;

/// Whether `<path>/<id>` would address one object, not the collection or its parent.
pub(crate) fn is_addressable(id: &str) -> bool {
    !matches!(id, "" | "." | "..")
}

/// The object in the answer to a GET of it, or none if it is gone.
pub(crate) fn read_object(
    kind: &ObjectKind,
    request: &Request,
    response: &Response,
) -> Result<Option<Value>, Fault> {
    match response.status {
        404 | 410 => Ok(None),
        200..300 => match response.json().as_ref().and_then(|body| kind.unwrap(body)) {
            Some(object) => Ok(Some(object.clone())),
            None => {
                let Request { service, path, .. } = request;
                let message = format!("the answer of {service} to GET {path} holds no object");
                Err(Fault::new(Fault::FAILED, message))
            }
        },
        _ => Err(refusal(request, response)),
    }
}

impl Session {
    /// One object, out of its envelope, or none if it does not exist.
    pub async fn get(&self, kind: &ObjectKind, id: &str) -> Result<Option<Value>, Fault> {
        if !is_addressable(id) {
            return Ok(None);
        }
        let request = kind.object_request(Method::Get, id);
        read_object(kind, &request, &self.send(&request).await?)
    }

    /// The objects of all pages. Each page is asked of the same endpoint and path.
    pub async fn list(
        &self,
        kind: &ObjectKind,
        query: &[(String, String)],
    ) -> Result<Vec<Value>, Fault> {
        let limit = self.client().options().max_listed_objects;
        let mut request = kind.list_request(query);
        let mut asked = HashSet::from([request.query.clone()]);
        let (mut objects, mut restarts) = (Vec::new(), 0);
        let problem = loop {
            let response = self.send(&request).await?;
            // A page starts after an object, and services refuse it if that has just been deleted.
            if matches!(response.status, 400 | 404) && asked.len() > 1 && restarts < MAX_RESTARTS {
                restarts += 1;
                request = kind.list_request(query);
                asked.retain(|first| first == query);
                objects.clear();
                continue;
            }
            // What is in a parent has gone with it.
            if response.status == 404 && !kind.parents.is_empty() && asked.len() == 1 {
                return Ok(Vec::new());
            }
            let page = Page::read(kind, &request, &response)?;
            // Zaqar on Redis starts over if the marker is its first queue, so it lists a lone one for ever.
            let is_marker = |id: String| request.query.contains(&("marker".to_owned(), id));
            if matches!(&objects[..], [lone] if kind.id_of(lone).is_some_and(is_marker))
                && page.objects == objects
            {
                return Ok(objects);
            }
            objects.extend(page.objects);
            if objects.len() > limit {
                break format!("holds more than {limit} objects");
            }
            let Some(next) = page.next else { return Ok(objects) };
            if !asked.insert(next.clone()) || asked.len() > MAX_PAGES {
                break "has no last page".to_owned();
            }
            request = kind.list_request(&next);
        };
        let message = format!("the list at {} of {} {problem}", request.path, request.service);
        Err(Fault::new(Fault::FAILED, message))
    }

    /// The id and the body of the object that has a natural key. The body is null if it is no JSON.
    pub async fn with_key(
        &self,
        kind: &ObjectKind,
        key: &str,
    ) -> Result<Option<(String, Value)>, Fault> {
        if kind.is_keyed_by_id() {
            let request = kind.object_request(Method::Get, key);
            let response = self.send(&request).await?;
            let body = response.json().and_then(|body| kind.unwrap(&body).cloned());
            let body = body.unwrap_or_default();
            return match response.status {
                200..300 => Ok(Some((kind.id_of(&body).unwrap_or_else(|| key.to_owned()), body))),
                404 | 410 => Ok(None),
                _ => Err(refusal(&request, &response)),
            };
        }
        let has_it =
            |object: &Value| kind.key_of(object).is_some_and(|it| kind.is_same_key(&it, key));
        let object = self.list(kind, &[]).await?.into_iter().find(has_it);
        Ok(object.and_then(|object| Some((kind.id_of(&object)?, object))))
    }

    /// The objects that have a natural key which repeats, each with its id.
    pub async fn all_with_key(
        &self,
        kind: &ObjectKind,
        key: &str,
    ) -> Result<Vec<(String, Value)>, Fault> {
        // Services take other characters in a filter for patterns or escapes.
        let is_plain = kind.natural_key.len() == 1
            && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_. ".contains(&byte));
        let query = kind.marker_query.iter().filter(|it| is_plain || !it.1.contains("{marker}"));
        let query = query.map(|(name, value)| (name.clone(), value.replace("{marker}", key)));
        let mut all = self.list(kind, &Vec::from_iter(query)).await?;
        all.retain(|object| kind.key_of(object).is_some_and(|it| kind.is_same_key(&it, key)));
        Ok(all.into_iter().filter_map(|object| Some((kind.id_of(&object)?, object))).collect())
    }

    /// The id of the one object that has this id or, failing that, this exact
    /// name. `kind_name` is what messages call it.
    pub async fn find(
        &self,
        kind_name: &str,
        kind: &ObjectKind,
        name_or_id: &str,
    ) -> Result<String, Fault> {
        if name_or_id.is_empty() {
            return Err(not_found(kind_name, name_or_id));
        }
        // A name seldom is an id too, so where names are cheap to look up they go first.
        let id_first = kind.name_filter.is_none() || is_uuid(name_or_id);
        if id_first && let Some(id) = self.id_if_exists(kind, name_or_id).await? {
            return Ok(id);
        }
        let ids = self.ids_by_name(kind, name_or_id).await?;
        if ids.len() > 1 {
            let shown: Vec<_> = ids.iter().take(SHOWN_MATCHES).map(String::as_str).collect();
            let message = format!(
                "the {} name {name_or_id:?} is ambiguous: {} objects have it ({}); give an id",
                kind_name.replace(['_', '-'], " "),
                ids.len(),
                shown.join(", "),
            );
            return Err(Fault::new(Fault::AMBIGUOUS, message));
        }
        let mut found = ids.into_iter().next();
        if found.is_none() && !id_first {
            found = self.id_if_exists(kind, name_or_id).await?;
        }
        found.ok_or_else(|| not_found(kind_name, name_or_id))
    }

    /// The id of the project with a name or an id, in a domain if the name needs one.
    pub async fn project_id(&self, project: &str, domain: Option<&str>) -> Result<String, Fault> {
        let projects = in_keystone("project");
        match (self.id_if_exists(&projects, project).await?, domain) {
            (Some(id), _) => Ok(id),
            (None, Some(domain)) => {
                self.find("project", &projects, &format!("{project}{{{domain}}}")).await
            }
            (None, None) => self.find("project", &projects, project).await,
        }
    }

    /// The id as the service writes it, if an object has it.
    pub async fn id_if_exists(&self, kind: &ObjectKind, id: &str) -> Result<Option<String>, Fault> {
        let id = kind.plain_id(id);
        // Servers decode `%2F` before they route, so a slash would reach another route.
        if !is_addressable(id) || id.matches('/').count() != kind.id_length() - 1 {
            return Ok(None);
        }
        let request = kind.object_request(Method::Get, id);
        let response = self.send(&request).await?;
        match response.status {
            // A name such as `detail` can hit a route that is no object.
            200..300 => Ok(response.json().and_then(|body| kind.id_of(kind.unwrap(&body)?))),
            400 | 404 | 405 | 410 | 414 | 422 => Ok(None),
            _ => Err(refusal(&request, &response)),
        }
    }

    async fn ids_by_name(&self, kind: &ObjectKind, name: &str) -> Result<IndexSet<String>, Fault> {
        let (mut name, mut query) = (name, Vec::new());
        if let Some((own, domain)) = services::name_and_domain(&kind.service, name) {
            let domains = ObjectKind { service: kind.service.clone(), ..in_keystone("domain") };
            query
                .push(("domain_id".into(), Box::pin(self.find("domain", &domains, domain)).await?));
            name = own;
        }
        let filter = |key| (key, services::literal_filter(&kind.service, name));
        query.extend(kind.name_filter.clone().map(filter));
        let field = kind.name_field.as_deref().unwrap_or("name");
        let objects = self.list(kind, &query).await?;
        let named = objects.iter().filter(|object| object[field] == name);
        Ok(named.filter_map(|object| kind.id_of(object)).collect())
    }
}

fn in_keystone(noun: &str) -> ObjectKind {
    ObjectKind {
        service: "identity".into(),
        path: format!("/{noun}s"),
        envelope: Some(noun.into()),
        list_key: Some(format!("{noun}s")),
        name_filter: Some("name".into()),
        ..ObjectKind::default()
    }
}

pub(crate) fn not_found(kind_name: &str, name_or_id: &str) -> Fault {
    let what = kind_name.replace(['_', '-'], " ");
    Fault::new(Fault::NOT_FOUND, format!("the {what} {name_or_id:?} could not be found"))
}

fn is_uuid(text: &str) -> bool {
    let digits = text.bytes().filter(|byte| *byte != b'-');
    digits.clone().count() == 32 && digits.into_iter().all(|byte| byte.is_ascii_hexdigit())
}
