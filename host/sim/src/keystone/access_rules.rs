//! The access rules of application credentials, which every service enforces.

use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::wire::Request;
use crate::wire::schema::{MANY, Shape, WORD, required};

const METHOD: Shape = Shape::Choice(&["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]);
const PATH: Shape = Shape::Matching(|text| text.starts_with('/'), "a path");
const RULE: Shape =
    Shape::Object(&[required("service", WORD), required("method", METHOD), required("path", PATH)]);
pub(super) const RULE_LIST: Shape = Shape::List(&RULE, MANY);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct AccessRule {
    service: String,
    method: String,
    path: String,
}

impl AccessRule {
    /// The first segment of a path names the service here, as a port does in most clouds.
    /// A rule may be written with it or without.
    pub(super) fn allows(&self, request: &Request) -> bool {
        let (mount, rest) =
            request.path.trim_start_matches('/').split_once('/').unwrap_or_default();
        let is_the_service = match mount {
            "volume" => matches!(&*self.service, "block-storage" | "volumev3"),
            _ => self.service == mount,
        };
        is_the_service
            && self.method == request.method
            && (self.fits(&request.path) || self.fits(&format!("/{rest}")))
    }

    fn fits(&self, path: &str) -> bool {
        let segments = self.path.split('/').map(|segment| match segment {
            _ if segment.starts_with('{') && segment.ends_with('}') => "[^/]+".to_owned(),
            _ => regex::escape(segment).replace(r"\*\*", ".*").replace(r"\*", "[^/]+"),
        });
        let pattern = format!("^{}$", Vec::from_iter(segments).join("/"));
        Regex::new(&pattern).is_ok_and(|pattern| pattern.is_match(path))
    }
}
