//! Keystone trusts, which let a service account carry on a user's work.

use cresset_contract::{Method, ObjectKind, Request, Response};
use serde_json::json;

use crate::message::refusal;
use crate::{Error, Session};

/// Keystone keeps any further field of a trust, and lists it.
const MARKER: &str = "cresset_marker";

fn trusts() -> ObjectKind {
    ObjectKind {
        service: "identity".to_owned(),
        path: "/OS-TRUST/trusts".to_owned(),
        ..ObjectKind::default()
    }
}

impl Session {
    /// Lets the trustee act as this user, in this project and with these roles,
    /// and gives the trust's id. The trustee logs in with
    /// [`CloudConfig::with_trust`](crate::CloudConfig::with_trust).
    ///
    /// After [`Error::Unreachable`] the trust may exist, and is found by its marker.
    pub async fn create_trust(&self, trustee_user_id: &str, marker: &str) -> Result<String, Error> {
        let identity = self.identity();
        let roles: Vec<_> = identity.roles.iter().map(|name| json!({ "name": name })).collect();
        let trust = json!({
            "trustor_user_id": identity.user_id,
            "trustee_user_id": trustee_user_id,
            "project_id": identity.project_id,
            "impersonation": true,
            "roles": roles,
            MARKER: marker,
        });
        let kind = trusts();
        let mut request = Request::new(kind.service, Method::Post, kind.path);
        request.body = json!({ "trust": trust }).to_string().into_bytes();
        let response = self.send(&request).await?;
        let body = response.json().filter(|_| response.is_success()).unwrap_or_default();
        match body["trust"]["id"].as_str() {
            Some(id) => Ok(id.to_owned()),
            None => Err(failure(&request, &response)),
        }
    }

    /// The id of the trust with a marker, of those whose trustee is this user.
    pub async fn find_trust(&self, marker: &str) -> Result<Option<String>, Error> {
        let kind = trusts();
        let mut request = Request::new(kind.service, Method::Get, kind.path);
        request.query.push(("trustee_user_id".to_owned(), self.identity().user_id.clone()));
        let response = self.send(&request).await?;
        let body = response.json().filter(|_| response.is_success()).unwrap_or_default();
        let all = body["trusts"].as_array().ok_or_else(|| failure(&request, &response))?;
        let marked = all.iter().find(|trust| trust[MARKER] == marker);
        Ok(marked.and_then(|trust| trust["id"].as_str()).map(str::to_owned))
    }

    /// Deletes a trust, as its trustor, as an admin, or through the trust itself. One that
    /// Keystone says is gone counts as deleted, whoever asks.
    pub async fn delete_trust(&self, trust_id: &str) -> Result<(), Error> {
        let request = trusts().object_request(Method::Delete, trust_id);
        let response = self.send(&request).await?;
        if response.is_success() || (response.status == 404 && is_keystones(&response)) {
            Ok(())
        } else {
            Err(failure(&request, &response))
        }
    }
}

/// Whether an error is Keystone's own, and not that of a proxy before it.
fn is_keystones(response: &Response) -> bool {
    response.json().is_some_and(|body| body["error"].is_object())
}

/// Only a refusal by Keystone itself proves that a request has had no effect.
fn failure(request: &Request, response: &Response) -> Error {
    let message = refusal(request, response).message;
    if (400..500).contains(&response.status) && is_keystones(response) {
        Error::Refused(message)
    } else {
        Error::Unreachable(message)
    }
}
