//! Passes a call of the query API to Heat, if its project has not moved from there.

use axum::response::Response;
use bytes::Bytes;
use cresset_engine::Guest;
use http::request::Parts;

use super::envelope::AwsError;
use super::signature::Signed;
use crate::app::App;
use crate::origin::Origin;
use crate::passing::{Api, heat_for, pass};

/// How the names of the actions that change nothing begin.
const READS: [&str; 5] = ["Describe", "List", "Get", "Validate", "Estimate"];

/// A call as it came. Each method gives Heat's answer, or none if the call is this host's.
pub(super) struct Call<'a> {
    pub app: &'a App,
    pub origin: &'a Origin,
    pub head: &'a Parts,
    pub signed: &'a Signed<'a>,
    pub action: &'a str,
}

impl Call<'_> {
    /// For a caller whom Keystone has vouched for.
    pub async fn of_user(&self, project: &str) -> Result<Option<Response>, AwsError> {
        self.pass(project, Some(project)).await
    }

    /// For a caller who claims a guest's key. One that this host does not know may be Heat's.
    pub async fn of_guest(&self, guest: Option<&Guest>) -> Result<Option<Response>, AwsError> {
        if self.action != "DescribeStackResource" || guest.is_some_and(|it| it.heirloom.is_none()) {
            return Ok(None);
        }
        self.pass(guest.map_or("", |it| &it.tenant.project_id), None).await
    }

    async fn pass(
        &self,
        project: &str,
        proved: Option<&str>,
    ) -> Result<Option<Response>, AwsError> {
        let Self { app, origin, head, signed, action } = *self;
        let only_reads = READS.iter().any(|it| action.starts_with(it));
        let Some(heat) = heat_for(app, Api::CloudFormation, project, only_reads).await? else {
            return Ok(None);
        };
        // Heat might take another of them than was looked at here.
        let mut all = signed.parameters.pairs().chain(signed.query.pairs());
        if all.any(|(name, value)| name == "Action" && value != action) {
            return Err(AwsError::invalid(
                "InvalidAction",
                "The request has more than one Action.",
            ));
        }
        let body = Bytes::copy_from_slice(signed.body).into();
        Ok(Some(pass(app, heat, (origin, proved), head.clone(), body).await?))
    }
}
