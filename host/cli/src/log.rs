//! What the log on standard error may hold.

use tracing::{Level, Metadata};
use tracing_subscriber::EnvFilter;
use tracing_subscriber::filter::{FilterExt as _, filter_fn};
use tracing_subscriber::layer::Filter;

/// What an operator's filter asks for, but for the details that libraries log. Those hold
/// addresses, headers and bodies, and a library cannot tell which of them are hidden.
pub fn discreet<S>(wanted: EnvFilter) -> impl Filter<S> + use<S>
where
    S: tracing::Subscriber,
{
    let is_discreet = |line: &Metadata<'_>| {
        (*line.level() <= Level::INFO || is_ours(line.target()))
            && line.target() != cresset_cloud::SPANS
    };
    wanted.and(filter_fn(is_discreet).with_max_level_hint(Level::TRACE))
}

fn is_ours(target: &str) -> bool {
    target.starts_with("cresset") || ["access", "audit", "plugin"].contains(&target)
}
