//! A made-up REST service, for the project that `cresset plugin new` writes.

use super::Row;
use super::row::Manner;
use crate::dispatch::Service;
use crate::wire::schema::{POSITIVE, TEXT, optional, required};

const EXAMPLE: &Manner =
    &Manner { status: "status", pending: Some(["PENDING"; 3]), ..Manner::of(Service::Example) };

pub(super) const ROWS: &[Row] = &[Row {
    fields: &[
        required("name", TEXT),
        optional("size", POSITIVE),
        optional("region", TEXT).fixed(),
        optional("comment", TEXT),
    ],
    defaults: r#"{"size": 1, "region": "north", "comment": ""}"#,
    ..Row::new(EXAMPLE, ("widget", "widgets"), "Widget", "/widgets")
}];
