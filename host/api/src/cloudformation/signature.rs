//! AWS request signatures: version 2, which os-collect-config makes, and version 4, which
//! heat-cfntools makes through boto.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::HeaderMap;
use jiff::{SignedDuration, Timestamp};
use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use crate::guest_keys::{hmac, same};
use crate::links::segment;
use crate::origin::text;
use crate::query::Query;

const VERSION_4: &str = "AWS4-HMAC-SHA256";

/// How far a dated request may be from this host's clock.
const MAX_SKEW: SignedDuration = SignedDuration::from_mins(15);

/// All that a signature can cover.
pub(super) struct Signed<'a> {
    pub method: &'a str,
    /// The host and path as the client wrote them, before any proxy.
    pub host: &'a str,
    pub path: &'a str,
    pub query: &'a Query,
    /// The query's parameters, or a form's.
    pub parameters: &'a Query,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
}

impl Signed<'_> {
    /// A field of a version 4 signature, from the header or else the query.
    fn field(&self, name: &str) -> Option<&str> {
        let Some(header) = text(self.headers, "authorization") else {
            return self.query.get(&format!("X-Amz-{name}"));
        };
        let mut fields = header.strip_prefix(VERSION_4)?.split(',');
        fields.find_map(|field| field.trim().strip_prefix(name)?.strip_prefix('='))
    }

    /// The access key that the request claims.
    pub fn access_key(&self) -> Option<&str> {
        self.parameters
            .get("AWSAccessKeyId")
            .or_else(|| self.field("Credential")?.split('/').next())
    }

    pub fn signature(&self) -> Option<&str> {
        self.parameters.get("Signature").or_else(|| self.field("Signature"))
    }

    /// What Keystone needs to check it with a secret of its own.
    pub fn for_keystone(&self) -> Value {
        let parameters = self.parameters.pairs().filter(|(name, _)| *name != "Signature");
        // Keystone looks some of them up under the spelling that a WSGI server gives.
        let capitalised = |word: &str| {
            word.get(..1).unwrap_or_default().to_uppercase() + word.get(1..).unwrap_or_default()
        };
        let headers = self.headers.iter().filter_map(|(name, value)| {
            let words = Vec::from_iter(name.as_str().split('-').map(capitalised));
            Some((words.join("-"), if name == "host" { self.host } else { value.to_str().ok()? }))
        });
        json!({
            "access": self.access_key(),
            "signature": self.signature(),
            "host": self.host,
            "verb": self.method,
            "path": self.path,
            "params": Value::from_iter(parameters),
            "headers": Value::from_iter(headers),
            "body_hash": hex::encode(Sha256::digest(self.body)),
        })
    }

    /// Whether the holder of `secret` signed it, and not long ago.
    pub fn is_valid(&self, secret: &str, now: Timestamp) -> bool {
        let expected = match self.parameters.get("SignatureVersion") {
            Some("2") => self.version_2(secret, now),
            _ => self.version_4(secret, now),
        };
        expected.zip(self.signature()).is_some_and(|(expected, given)| same(&expected, given))
    }

    fn version_2(&self, secret: &str, now: Timestamp) -> Option<String> {
        // os-collect-config sends no date at all.
        if let Some(date) = self.parameters.get("Timestamp") {
            let date = date.parse().or_else(|_| format!("{date}Z").parse()).ok()?;
            is_recent(date, now).then_some(())?;
        }
        Some(sign_2(secret, [self.method, self.host, self.path], self.parameters))
    }

    fn version_4(&self, secret: &str, now: Timestamp) -> Option<String> {
        let (_, scope) = self.field("Credential")?.split_once('/')?;
        let date = text(self.headers, "x-amz-date").or_else(|| self.query.get("X-Amz-Date"))?;
        (is_recent(date.parse().ok()?, now) && date.starts_with(scope.split('/').next()?))
            .then_some(())?;

        let names = self.field("SignedHeaders")?;
        let mut headers = String::new();
        for name in names.split(';') {
            let value = if name == "host" { self.host } else { text(self.headers, name)? };
            headers += &format!("{name}:{}\n", value.trim());
        }
        let (query, body) = (canonical(self.query), hex::encode(Sha256::digest(self.body)));
        let request = [self.method, self.path, &query, &headers, names, &body].join("\n");
        let text = [VERSION_4, date, scope, &hex::encode(Sha256::digest(request))].join("\n");

        let root = format!("AWS4{secret}").into_bytes();
        let key = scope.split('/').fold(root, |key, part| hmac(&key, part));
        Some(hex::encode(hmac(&key, &text)))
    }
}

fn sign_2(secret: &str, [method, host, path]: [&str; 3], parameters: &Query) -> String {
    let text = format!("{method}\n{host}\n{path}\n{}", canonical(parameters));
    BASE64_STANDARD.encode(hmac(secret.as_bytes(), &text))
}

/// The signature that Heat would have given a URL like `issued` with this query. Heat signs the
/// path unescaped, and some of its URLs differ in the time at which they were read.
pub(super) fn as_heat_signs(
    secret: &str,
    method: &str,
    issued: &str,
    query: &Query,
) -> Option<String> {
    let issued: http::Uri = issued.parse().ok()?;
    let path = percent_decode_str(issued.path()).decode_utf8().ok()?;
    Some(sign_2(secret, [method, issued.authority()?.as_str(), &path], query))
}

fn is_recent(date: Timestamp, now: Timestamp) -> bool {
    now.duration_since(date).abs() <= MAX_SKEW
}

fn canonical(query: &Query) -> String {
    let covered =
        query.pairs().filter(|(name, _)| !["Signature", "X-Amz-Signature"].contains(name));
    let mut pairs: Vec<_> = covered.map(|(name, value)| (segment(name), segment(value))).collect();
    pairs.sort();
    pairs.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join("&")
}

#[cfg(test)]
mod tests {
    use super::*;

    // Both signatures were made by python-keystoneclient's `Ec2Signer`.
    const QUERY: &str = "Action=DescribeStackResource&LogicalResourceId=a+b%2Fc&StackName=web";
    const SIGNATURE_2: &str = "VJEHhumXKFwMXuYUk+9Vv2KI+qWssJkO+4ZhDAJGDq4=";
    const SIGNATURE_4: &str = "f5ee345c1b9795a916e44aca2acdbeb0b179e24f0e09db67c49e888dcd56e04e";
    const NOW: &str = "2026-01-02T03:04:05Z";

    fn valid(query: &str, headers: &HeaderMap, secret: &str, now: &str) -> bool {
        let query = &Query::parse(query.as_bytes());
        let (method, host, path) = ("GET", "cresset.example:8000", "/v1/");
        let signed = Signed { method, host, path, query, parameters: query, headers, body: b"" };
        assert_eq!(signed.access_key(), Some("key"));
        signed.is_valid(secret, now.parse().unwrap())
    }

    #[test]
    fn version_2_covers_the_parameters() {
        let query = format!(
            "{QUERY}&AWSAccessKeyId=key&SignatureVersion=2&SignatureMethod=HmacSHA256&Signature={}",
            segment(SIGNATURE_2)
        );
        let headers = HeaderMap::new();
        assert!(valid(&query, &headers, "secret", NOW));
        assert!(!valid(&query, &headers, "another", NOW));
        assert!(!valid(&query.replace("web", "db"), &headers, "secret", NOW));
    }

    #[test]
    fn version_4_covers_the_parameters_and_goes_stale() {
        let authorization = format!(
            "{VERSION_4} Credential=key/20260102/region/cloudformation/aws4_request,\
             SignedHeaders=host;x-amz-date,Signature={SIGNATURE_4}"
        );
        let mut headers = HeaderMap::new();
        headers.insert("authorization", authorization.parse().unwrap());
        headers.insert("x-amz-date", "20260102T030405Z".parse().unwrap());
        assert!(valid(QUERY, &headers, "secret", NOW));
        assert!(!valid(QUERY, &headers, "another", NOW));
        assert!(!valid(&QUERY.replace("web", "db"), &headers, "secret", NOW));
        assert!(!valid(QUERY, &headers, "secret", "2026-01-02T04:00:00Z"));
    }
}
