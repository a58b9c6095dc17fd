//! The named constraints of `custom_constraint`.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use super::calendar;
use crate::diagnostic::quote;
use crate::{Diagnostic, Limits, python, syntax};

#[derive(Clone, Copy)]
pub(crate) enum Custom {
    Pure { accepts: fn(&Value) -> bool, expected: &'static str },
    Cloud,
}

type Pure = (&'static str, fn(&Value) -> bool, &'static str);

const PURE: [Pure; 13] = [
    ("ip_addr", |v| text(v, is_ip), "an IP address"),
    ("net_cidr", |v| text(v, is_cidr), "a network with its prefix length, such as 192.0.2.0/24"),
    ("ip_or_cidr", |v| text(v, |t| is_ip(t) || is_cidr(t)), "an IP address or a network"),
    ("mac_addr", |v| text(v, is_mac), "a MAC address"),
    ("dns_name", |v| optional(v, is_dns_name), "a DNS name in lower case"),
    ("dns_domain", |v| optional(v, is_domain), "a DNS domain in lower case, ending in a dot"),
    ("rel_dns_name", |v| optional(v, is_relative_name), "a relative DNS name in lower case"),
    ("iso_8601", |v| text(v, |t| calendar::parse_time(t).is_some()), "an ISO 8601 time"),
    ("expiration", |v| optional(v, calendar::is_future), "an ISO 8601 time in the future"),
    ("cron_expression", |v| optional(v, calendar::is_cron), "a cron expression"),
    ("timezone", |v| optional(v, calendar::is_time_zone), "the name of a time zone"),
    ("json_string", |v| optional(v, is_json), "valid JSON"),
    // Heat's tests use this one to make validation slow. Here it does not wait.
    ("test_constr", |v| python::to_number(v).is_some(), "a number"),
];

impl Custom {
    /// A name with a dot is for a plugin to provide.
    pub fn find(name: &str) -> Option<Self> {
        match PURE.iter().find(|(known, ..)| *known == name) {
            Some(&(_, accepts, expected)) => Some(Self::Pure { accepts, expected }),
            None => name.contains('.').then_some(Self::Cloud),
        }
    }
}

/// The custom constraints that need no plugin, each with what it accepts.
pub fn own_constraints() -> impl Iterator<Item = (&'static str, &'static str)> {
    PURE.into_iter().map(|(name, _, expected)| (name, expected))
}

/// The error for a custom constraint that is none of Cresset's own, nor of those that plugins provide.
pub fn unknown_constraint(name: &str, provided: &[&str]) -> Diagnostic {
    let known = PURE.iter().map(|(name, ..)| *name).chain(provided.iter().copied());
    Diagnostic::error(format!("unknown custom constraint {}", quote(name))).suggesting(name, known)
}

fn text(value: &Value, test: fn(&str) -> bool) -> bool {
    value.as_str().is_some_and(test)
}

fn optional(value: &Value, test: fn(&str) -> bool) -> bool {
    !python::truthy(value) || text(value, test)
}

fn is_ip(text: &str) -> bool {
    text.parse::<IpAddr>().is_ok()
}

/// Host bits may be set. An IPv4 network must be in its shortest spelling.
fn is_cidr(text: &str) -> bool {
    let Some((address, prefix)) = text.split_once('/') else { return false };
    let Ok(length) = prefix.parse::<u8>() else { return false };
    (address.parse::<Ipv4Addr>().is_ok() && length <= 32 && length.to_string() == prefix)
        || (address.parse::<Ipv6Addr>().is_ok() && length <= 128)
}

fn is_mac(text: &str) -> bool {
    let groups = |separator: char, count: usize, digits: std::ops::RangeInclusive<usize>| {
        let hex = |group: &str| {
            digits.contains(&group.len()) && group.chars().all(|c| c.is_ascii_hexdigit())
        };
        text.split(separator).count() == count && text.split(separator).all(hex)
    };
    [':', '-'].into_iter().any(|mark| groups(mark, 6, 1..=2) || groups(mark, 2, 5..=6))
        || [':', '-', '.'].into_iter().any(|mark| groups(mark, 3, 1..=4))
        || groups(':', 1, 11..=12)
}

fn is_dns_name(text: &str) -> bool {
    let name = text.strip_suffix('.').unwrap_or(text);
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '-'))
    };
    let numeric_top = name.len() < text.len()
        && name.rsplit_once('.').is_some_and(|(_, top)| top.chars().all(|c| c.is_ascii_digit()));
    name.len() <= 255 && name.split('.').all(is_label) && !numeric_top
}

fn is_domain(text: &str) -> bool {
    text.ends_with('.') && is_dns_name(text)
}

/// It must leave room for the shortest domain.
fn is_relative_name(text: &str) -> bool {
    !text.ends_with('.') && text.len() <= 252 && is_dns_name(text)
}

fn is_json(text: &str) -> bool {
    syntax::parse_json(text, &Limits::default()).is_ok()
}
