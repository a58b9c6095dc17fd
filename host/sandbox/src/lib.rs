//! Runs plugins within their grants and limits.
