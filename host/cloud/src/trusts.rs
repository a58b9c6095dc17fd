//! Keystone trusts, which let a service account carry on a user's work.

use cresset_contract::{Method, ObjectKind, Request};
use serde_json::json;

use crate::message::refusal;
use crate::{Error, Session, object_request};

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
    pub async fn create_trust(&self, trustee_user_id: &str) -> Result<String, Error> {
        let identity = self.identity();
        let roles: Vec<_> = identity.roles.iter().map(|name| json!({ "name": name })).collect();
        let trust = json!({
            "trustor_user_id": identity.user_id,
            "trustee_user_id": trustee_user_id,
            "project_id": identity.project_id,
            "impersonation": true,
            "roles": roles,
        });
        let kind = trusts();
        let mut request = Request::new(kind.service, Method::Post, kind.path);
        request.body = json!({ "trust": trust }).to_string().into_bytes();
        let response = self.send(&request).await?;
        let body = response.json().filter(|_| response.is_success()).unwrap_or_default();
        match body["trust"]["id"].as_str() {
            Some(id) => Ok(id.to_owned()),
            None => Err(refusal(&request, &response).into()),
        }
    }

    /// Deletes a trust, as its trustor or through the trust itself. One that is
    /// gone already counts as deleted.
    pub async fn delete_trust(&self, trust_id: &str) -> Result<(), Error> {
        let request = object_request(&trusts(), Method::Delete, trust_id);
        let response = self.send(&request).await?;
        if response.is_success() || response.status == 404 {
            Ok(())
        } else {
            Err(refusal(&request, &response).into())
        }
    }
}
