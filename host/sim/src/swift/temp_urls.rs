//! Temporary URLs: a signature in the query stands in for a token.

use hmac::Hmac;
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use super::{Account, Container};
use crate::Settings;
use crate::seed::hmac_hex;
use crate::state::Db;
use crate::time::Time;
use crate::wire::{Caller, Refusal, Request};

pub(crate) fn is_temp_url(request: &Request) -> bool {
    request.param("temp_url_sig").is_some()
}

pub(crate) fn temp_url_caller(
    db: &Db,
    request: &Request,
    path: &[&str],
) -> Result<Caller, Refusal> {
    let project =
        signed_for(db, request, path).ok_or_else(|| Refusal::new(401, "Temp URL invalid"))?;
    Ok(Caller::bearer(project))
}

/// The project whose key signed this request, if one did.
fn signed_for<'a>(db: &Db, request: &Request, path: &[&'a str]) -> Option<&'a str> {
    let [account, container, _, ..] = path else { return None };
    let (project, signature) = (account.strip_prefix("AUTH_")?, request.param("temp_url_sig")?);
    let expires = request.param("temp_url_expires")?;
    let expires = expires
        .parse()
        .ok()
        .or_else(|| Some(Time::parse(expires)?.seconds()))
        .filter(|end| *end >= db.now.seconds())?;
    let sign = match signature.len() {
        40 => hmac_hex::<Hmac<Sha1>>,
        64 => hmac_hex::<Hmac<Sha256>>,
        _ => hmac_hex::<Hmac<Sha512>>,
    };
    let mut headers =
        db.copy::<Account>(project).map(|account| account.headers).unwrap_or_default();
    if let Ok(container) = Container::named(db, project, container)
        && !Settings::of(db).ceph
    {
        headers.extend(container.headers.clone());
    }
    let keys = headers
        .iter()
        .filter(|(name, _)| name.trim_end_matches("-2").ends_with("-meta-temp-url-key"));
    let methods = if request.method == "HEAD" {
        vec!["HEAD", "GET", "POST", "PUT"]
    } else {
        vec![request.method.as_str()]
    };
    // Swift sees only what follows its mount point, as it does behind a proxy.
    let texts: Vec<_> = methods
        .iter()
        .map(|method| format!("{method}\n{expires}\n/v1/{}", path.join("/")))
        .collect();
    keys.into_iter()
        .any(|(_, key)| texts.iter().any(|text| sign(key, text) == signature))
        .then_some(project)
}
