//! Filters on a state, which may name its action, its status, or both.

use crate::query::Query;

/// Whether a state such as `CREATE_COMPLETE` passes the filters of these names. A status filter
/// takes `COMPLETE` or `CREATE_COMPLETE`.
pub(super) fn admits(query: &Query, actions: &[&str], statuses: &[&str], state: &str) -> bool {
    let (action, status) = state.split_once('_').unwrap_or((state, ""));
    query.admits_any(actions, &[action]) && query.admits_any(statuses, &[status, state])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_status_may_carry_its_action() {
        let passes = |query: &str| {
            admits(&Query::parse(query.as_bytes()), &["action"], &["status"], "CREATE_IN_PROGRESS")
        };
        for query in
            ["", "status=IN_PROGRESS", "status=CREATE_IN_PROGRESS", "action=X&action=CREATE"]
        {
            assert!(passes(query), "{query}");
        }
        for query in ["status=UPDATE_IN_PROGRESS", "status=IN_PROGRESS&action=DELETE"] {
            assert!(!passes(query), "{query}");
        }
    }
}
