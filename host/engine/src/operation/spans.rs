//! The spans of a trace: one for each operation, and within it one for each resource's turn.

use cresset_cloud::SPANS;
use tracing::Span;
use tracing::field::Empty;

use crate::records::StackRecord;

/// A root stack's operation begins a trace. A nested one is within its holder's turn.
pub(super) fn of_operation(stack: &StackRecord) -> Span {
    let holder = stack.parent().and_then(|_| Span::current().id());
    tracing::info_span!(
        target: SPANS,
        parent: holder,
        "operation",
        otel.name = format!("stack {}", stack.status.action.as_str().to_lowercase()),
        otel.status_code = Empty,
        stack = stack.name,
        stack_id = &*stack.id,
        project = stack.tenant.project_id,
        request_id = stack.operation.provenance.request_id,
    )
}

pub(super) fn of_resource(name: Option<&str>) -> Span {
    let span = |name: &str| tracing::info_span!(target: SPANS, "resource", resource = name, otel.status_code = Empty);
    name.map_or_else(Span::none, span)
}

/// Marks the span that the caller is in.
pub(super) fn note_failure() {
    Span::current().record("otel.status_code", "error");
}
