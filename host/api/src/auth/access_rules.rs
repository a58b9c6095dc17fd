//! Holds an application credential to its access rules. Keystone leaves that to each service.

use std::sync::LazyLock;

use cresset_cloud::AccessRule;
use http::{Method, StatusCode};
use regex::Regex;

use crate::error::{ApiError, Reply};

/// This service's type in the catalog.
const SERVICE: &str = "orchestration";

/// The pieces of a rule's path: a wildcard, or one character that stands for itself.
static PIECES: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?s)\*\*|\*|\{[^}]*\}|.").expect("the pattern is valid"));

/// Refuses a request that no rule allows. `base` is the API's root as the client addresses it,
/// whose path a rule may leave out.
pub(super) fn check(rules: &[AccessRule], method: &Method, base: &str, path: &str) -> Reply<()> {
    let prefix = base.splitn(4, '/').nth(3).map(|prefix| format!("/{prefix}")).unwrap_or_default();
    let allows = |rule: &AccessRule| {
        rule.service == SERVICE
            && rule.method == method.as_str()
            && pattern(&rule.path)
                .is_some_and(|it| it.is_match(path) || it.is_match(&format!("{prefix}{path}")))
    };
    if rules.iter().any(allows) {
        return Ok(());
    }
    let message = format!(
        "No access rule of the application credential allows {method} {path} on {SERVICE}."
    );
    // It is the status that the cloud's other services give.
    Err(ApiError::http(StatusCode::UNAUTHORIZED, message))
}

fn pattern(path: &str) -> Option<Regex> {
    let pieces = PIECES.find_iter(path).map(|piece| match piece.as_str() {
        "**" => ".*".to_owned(),
        one if one == "*" || (one.starts_with('{') && one.ends_with('}')) => "[^/]+".to_owned(),
        literal => regex::escape(literal),
    });
    Regex::new(&format!("^{}$", String::from_iter(pieces))).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allows(rule: &str, base: &str, path: &str) -> bool {
        let (service, method) = (SERVICE.to_owned(), "GET".to_owned());
        let rule = AccessRule { service, method, path: rule.to_owned() };
        check(&[rule], &Method::GET, base, path).is_ok()
    }

    #[test]
    fn a_rule_matches_the_whole_path_by_keystones_wildcards() {
        for (rule, expected) in [
            ("/v1/p/stacks", true),
            ("/v1/*/stacks", true),
            ("/v1/{project_id}/st*", true),
            ("/v1/**", true),
            ("/v1/p/stacks**", true),
            ("/heat/v1/*/stacks", true),
            ("/v1/*", false),
            ("/v1/p/stacks*", false),
            ("/v1/./stacks", false),
            ("/v1/p", false),
            ("/v1/{/stacks", false),
        ] {
            assert_eq!(allows(rule, "https://cloud/heat", "/v1/p/stacks"), expected, "{rule}");
        }
    }
}
