//! The `make_url` function.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::{Context, Grammar, Outcome, as_text, wrong};
use crate::diagnostic::quote;
use crate::syntax::Node;
use crate::value::show;
use crate::{Diagnostic, python};

const PARTS: [&str; 8] =
    ["scheme", "username", "password", "host", "port", "path", "query", "fragment"];

/// Schemes that Python follows with `//` even when there is no host.
const WITH_AUTHORITY: &str = "file ftp git git+ssh gopher http https imap mms nfs nntp prospero \
    rsync rtsp rtsps rtspu sftp shttp snews svn svn+ssh telnet wais ws wss";

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_').remove(b'.').remove(b'-').remove(b'~');
const IN_HOST: &AsciiSet = &RESERVED.remove(b':');
const IN_PATH: &AsciiSet = &RESERVED.remove(b'/');

/// Checks the parts that are written out, before any is computed.
pub(crate) fn check_written(args: &Node, grammar: Grammar) -> Result<(), Diagnostic> {
    if !grammar.is_plain_map(args) {
        return Err(Diagnostic::error("the argument must be written as a map of the URL's parts"));
    }
    args.entries().iter().try_for_each(|entry| {
        if !PARTS.contains(&&*entry.key) {
            let error = Diagnostic::error(format!("unknown part {}", quote(&entry.key)));
            return Err(error.offering(&entry.key, &PARTS));
        }
        match grammar.call(&entry.value) {
            Some(_) => Ok(()),
            None => check_part(&entry.key, &entry.value.to_value(), false),
        }
    })
}

fn check_part(name: &str, value: &Value, secret: bool) -> Result<(), Diagnostic> {
    match name {
        "query" if value.is_object() => Ok(()),
        "query" => Err(wrong("the query", "a map", value)),
        "port" if matches!(python::to_int(value), Some(1..=65535)) => Ok(()),
        "port" => {
            let found = show(value, secret);
            Err(Diagnostic::error(format!("the port must be from 1 to 65535, not {found}")))
        }
        _ => as_text(&format!("the {name}"), value).map(drop),
    }
}

pub(super) fn make_url(args: &Value, context: &Context<'_>) -> Outcome {
    let parts = args.as_object().ok_or_else(|| wrong("the argument", "a map", args))?;
    for name in PARTS {
        parts.get(name).map_or(Ok(()), |value| check_part(name, value, context.secret))?;
    }
    let scheme = args["scheme"].as_str().unwrap_or_default();
    if scheme.contains(':') {
        return Err(Diagnostic::error("the scheme must not hold a colon"));
    }
    let (authority, path) = (authority(args), escape(&args["path"], IN_PATH));
    let mut url = if scheme.is_empty() { String::new() } else { format!("{scheme}:") };
    let implied = WITH_AUTHORITY.split(' ').any(|known| known == scheme) && !path.starts_with("//");
    if implied || !authority.is_empty() {
        let slash = if path.is_empty() || path.starts_with('/') { "" } else { "/" };
        url += &format!("//{authority}{slash}");
    }
    url += &path;
    let field = |text: &str| utf8_percent_encode(text, IN_PATH).to_string().replace("%20", "+");
    let pairs = args["query"].as_object().into_iter().flatten();
    let query: Vec<_> =
        pairs.map(|(k, v)| format!("{}={}", field(k), field(&python::text(v)))).collect();
    for (mark, part) in [('?', query.join("&")), ('#', escape(&args["fragment"], IN_PATH))] {
        if !part.is_empty() {
            url += &format!("{mark}{part}");
        }
    }
    Ok(url.into())
}

fn authority(args: &Value) -> String {
    let user = match (escape(&args["username"], RESERVED), escape(&args["password"], RESERVED)) {
        (name, password) if !password.is_empty() => format!("{name}:{password}@"),
        (name, _) if !name.is_empty() => format!("{name}@"),
        _ => String::new(),
    };
    let host = args["host"].as_str().unwrap_or_default();
    let host = host.strip_prefix('[').and_then(|inner| inner.strip_suffix(']')).unwrap_or(host);
    let host = utf8_percent_encode(host, IN_HOST).to_string();
    let host = if host.contains(':') { format!("[{host}]") } else { host };
    match &args["port"] {
        Value::Null => format!("{user}{host}"),
        port => format!("{user}{host}:{}", python::text(port)),
    }
}

fn escape(part: &Value, set: &'static AsciiSet) -> String {
    utf8_percent_encode(part.as_str().unwrap_or_default(), set).to_string()
}
