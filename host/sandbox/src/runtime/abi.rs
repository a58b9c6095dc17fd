//! The records and enums of `wit/`, as wasmtime lifts and lowers them, and their
//! conversions to and from the contract's types.

use cresset_contract as contract;
use serde::de::DeserializeOwned;
use wasmtime::Result;
use wasmtime::component::{ComponentType, Lift, Lower};

use super::state::stop;
use crate::error::excerpt;

pub type Pairs = Vec<(String, String)>;

/// Parses JSON from the instance. `what` names it in the message.
pub fn parse<T: DeserializeOwned>(what: &str, text: &str) -> Result<T> {
    crate::json::parse(text.as_bytes()).map_err(|fault| stop(format!("gave {what} that {fault}")))
}

#[derive(ComponentType, Lift, Lower)]
#[component(record)]
pub struct Error {
    code: String,
    message: String,
}

impl From<contract::Fault> for Error {
    fn from(fault: contract::Fault) -> Self {
        Self { code: fault.code, message: fault.message }
    }
}

impl From<Error> for contract::Fault {
    fn from(error: Error) -> Self {
        Self { code: excerpt(&error.code), message: error.message }
    }
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Request {
    service: String,
    microversion: Option<String>,
    method: String,
    path: String,
    query: Pairs,
    headers: Pairs,
    body: Option<Vec<u8>>,
}

impl Request {
    pub fn lift(self) -> Result<contract::Request> {
        let Self { service, microversion, method, path, query, headers, body } = self;
        let method = contract::Method::parse(&method)
            .ok_or_else(|| stop(format!("used the unknown method \"{}\"", excerpt(&method))))?;
        let body = body.unwrap_or_default();
        Ok(contract::Request {
            service,
            microversion,
            method,
            path,
            query,
            headers,
            body,
            wired: None,
        })
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Response {
    status: u16,
    headers: Pairs,
    body: Vec<u8>,
}

impl From<contract::Response> for Response {
    fn from(response: contract::Response) -> Self {
        Self { status: response.status, headers: response.headers, body: response.body }
    }
}

#[derive(ComponentType, Lower, serde::Deserialize)]
#[component(record)]
pub struct Owned {
    kind: String,
    id: String,
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Message {
    source: String,
    body: String,
}

impl From<contract::Message> for Message {
    fn from(message: contract::Message) -> Self {
        Self { source: message.source, body: message.body.to_string() }
    }
}

#[derive(ComponentType, Lower)]
#[component(record)]
pub struct Draft {
    values: String,
    unknown: Vec<String>,
}

impl Draft {
    pub fn lower(draft: &contract::Draft) -> Result<Self> {
        Ok(Self { values: serde_json::to_string(&draft.values)?, unknown: draft.unknown.clone() })
    }
}

#[derive(ComponentType, Lift)]
#[component(record)]
pub struct Outcome {
    pub reference: Option<String>,
    pub attributes: String,
}

#[derive(ComponentType, Lift, serde::Serialize)]
#[component(record)]
pub struct Ordering {
    provides: Vec<String>,
    follows: Vec<String>,
}

#[derive(Clone, Copy, ComponentType, Lift, Lower, serde::Serialize)]
#[component(enum)]
#[serde(rename_all = "snake_case")]
#[repr(u8)]
pub enum Change {
    #[component(name = "unchanged")]
    Unchanged,
    #[component(name = "in-place")]
    InPlace,
    #[component(name = "destructive")]
    Destructive,
    #[component(name = "replace")]
    Replace,
    #[component(name = "replace-delete-first")]
    ReplaceDeleteFirst,
    #[component(name = "refuse")]
    Refuse,
}

#[derive(ComponentType, Lift, Lower, serde::Serialize)]
#[component(record)]
pub struct Verdict {
    change: Change,
    property: Option<String>,
    reason: Option<String>,
}

impl From<contract::Verdict> for Verdict {
    fn from(verdict: contract::Verdict) -> Self {
        let change = match verdict.change {
            contract::Change::Unchanged => Change::Unchanged,
            contract::Change::InPlace => Change::InPlace,
            contract::Change::Destructive => Change::Destructive,
            contract::Change::Replace => Change::Replace,
            contract::Change::ReplaceDeleteFirst => Change::ReplaceDeleteFirst,
            contract::Change::Refuse => Change::Refuse,
        };
        Self { change, property: verdict.property, reason: verdict.reason }
    }
}
