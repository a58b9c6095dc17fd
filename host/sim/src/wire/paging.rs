//! Lists by `limit`, `marker`, `sort_key` and `sort_dir`. In the order of creation a page costs
//! the same however long the list is.

use std::cmp::Ordering;

use serde_json::{Value, json};
use url::form_urlencoded::Serializer;

use super::{Call, Refusal, Reply};
use crate::Settings;
use crate::state::{Db, Record};

pub(crate) struct Paging<'a> {
    call: &'a Call<'a>,
    pub limit: usize,
    pub descending: bool,
    /// The field of the views to sort by, if not their age.
    pub sort_by: Option<&'a str>,
    /// The status for a marker that names nothing.
    pub bad_marker: u16,
}

pub(crate) struct Page {
    pub items: Vec<Value>,
    /// The query of the next page. As in OpenStack a full page has one, even if that is empty.
    pub next: Option<String>,
}

impl<'a> Paging<'a> {
    pub fn new(db: &Db, call: &'a Call<'a>, newest_first: bool) -> Result<Self, Refusal> {
        let most = Settings::of(db).page_size.max(1);
        let limit = match call.param("limit").map(str::parse::<usize>) {
            None | Some(Ok(0)) => most,
            Some(Ok(limit)) => limit.min(most),
            Some(Err(_)) => {
                return Err(Refusal::bad_request("limit must be an integer, 0 or greater."));
            }
        };
        let sort = call.param("sort").and_then(|sort| sort.split(',').next());
        let (field, direction) = match sort {
            Some(sort) => {
                sort.split_once(':').map_or((Some(sort), None), |(key, dir)| (Some(key), Some(dir)))
            }
            None => {
                (call.params("sort_key").first().copied(), call.params("sort_dir").first().copied())
            }
        };
        let descending = match direction {
            None => newest_first,
            Some("asc") => false,
            Some("desc") => true,
            Some(other) => {
                return Err(Refusal::bad_request(format!("Unknown sort direction '{other}'.")));
            }
        };
        Ok(Self {
            call,
            limit,
            descending,
            sort_by: field.filter(|field| *field != "created_at"),
            bad_marker: 400,
        })
    }

    /// One page of the records under `keys` for which `view` gives something.
    pub fn page<T: Record>(
        &self,
        db: &Db,
        keys: Vec<String>,
        view: impl Fn(&T) -> Option<Value>,
    ) -> Result<Page, Refusal> {
        let marker = self.call.param("marker");
        let unknown = |id| Refusal::new(self.bad_marker, format!("marker [{id}] not found"));
        let after = marker.map(|id| db.serial::<T>(id).ok_or_else(|| unknown(id))).transpose()?;
        let views = |after| {
            db.walk::<T>(keys, after, self.descending)
                .filter_map(|record| Some((record.id().to_owned(), view(&record)?)))
        };
        let rows: Vec<_> = match self.sort_by {
            None => views(after).take(self.limit).collect(),
            Some(field) => self.sorted(views(None).collect(), field, marker),
        };
        let next =
            rows.last().filter(|_| rows.len() == self.limit).map(|(id, _)| self.next_query(id));
        Ok(Page { items: rows.into_iter().map(|(_, view)| view).collect(), next })
    }

    fn sorted(
        &self,
        mut rows: Vec<(String, Value)>,
        field: &str,
        marker: Option<&str>,
    ) -> Vec<(String, Value)> {
        rows.sort_by(|(_, a), (_, b)| {
            let order = compare(&a[field], &b[field]);
            if self.descending { order.reverse() } else { order }
        });
        let start =
            rows.iter().position(|(id, _)| Some(id.as_str()) == marker).map_or(0, |at| at + 1);
        rows.into_iter().skip(start).take(self.limit).collect()
    }

    fn next_query(&self, marker: &str) -> String {
        let kept = self.call.query.iter().filter(|(name, _)| name != "marker");
        Serializer::new(String::new()).extend_pairs(kept).append_pair("marker", marker).finish()
    }
}

fn compare(a: &Value, b: &Value) -> Ordering {
    (a.as_i64(), a.as_str(), a.as_bool()).cmp(&(b.as_i64(), b.as_str(), b.as_bool()))
}

impl Page {
    /// The body that Nova, Cinder and Neutron share.
    pub fn reply(self, call: &Call, plural: &str) -> Reply {
        let mut body = Value::from_iter([(plural, self.items)]);
        if let Some(query) = self.next {
            let href = format!("{}{}?{query}", call.origin, call.path);
            body[format!("{plural}_links")] = json!([{"rel": "next", "href": href}]);
        }
        Reply::json(200, &body)
    }
}

/// The verdict of one of the four tag filters that Nova and Neutron share, if `filter` is one.
pub(crate) fn tags_pass(filter: &str, wanted: &[&str], has: impl Fn(&str) -> bool) -> Option<bool> {
    let mut found = wanted.iter().map(|tag| has(tag));
    match filter {
        "tags" => Some(found.all(|is| is)),
        "tags-any" => Some(found.any(|is| is)),
        "not-tags" => Some(!found.all(|is| is)),
        "not-tags-any" => Some(!found.any(|is| is)),
        _ => None,
    }
}
