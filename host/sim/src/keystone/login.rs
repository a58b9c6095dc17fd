//! `POST /auth/tokens`: who the user is, then what the token is for.

use serde_json::Value;

use super::directory::{Project, User, resolve};
use super::tokens::Token;
use super::{Credential, Trust, missing};
use crate::dispatch::Site;
use crate::state::Db;
use crate::wire::{Answer, Call, Fields, Refusal, Reply};
use crate::{Settings, ids};

pub(super) fn log_in(db: &mut Db, site: &Site, call: &Call) -> Answer {
    let auth = &call.json()?["auth"];
    let mut token = identify(db, &auth["identity"])?;
    scope(db, &mut token, auth.given("scope"))?;
    let caller = token.caller(db).ok_or_else(Refusal::unauthorized)?;
    Ok(Reply::wrapped(201, "token", token.view(db, site, call, &caller))
        .header("x-subject-token", token.seal(db)))
}

fn identify(db: &Db, identity: &Value) -> Result<Token, Refusal> {
    let expecting = |what| Refusal::bad_request(format!("Expecting to find {what} in identity."));
    let method = identity
        .items("methods")
        .first()
        .and_then(Value::as_str)
        .ok_or_else(|| expecting("methods"))?;
    let proof = identity.given(method).ok_or_else(|| expecting(method))?;
    let fresh = Token {
        audit_id: ids::hex(),
        methods: vec![method.to_owned()],
        issued: db.now,
        expires: db.now.plus_ms(Settings::of(db).token_lifetime_ms),
        ..Token::default()
    };
    match method {
        "password" => {
            let user = resolve::<User>(db, &proof["user"])?;
            if user.password.is_none() || user.password.as_deref() != proof["user"].text("password")
            {
                return Err(Refusal::unauthorized());
            }
            Ok(Token { user: user.id.clone(), ..fresh })
        }
        "token" => exchange(db, &proof.string("id"), fresh),
        "application_credential" => {
            let credential = Credential::proven(db, proof)?;
            Ok(Token {
                user: credential.user.clone(),
                project: Some(credential.project.clone()),
                credential: Some(credential.id.clone()),
                expires: credential.expires.map_or(fresh.expires, |end| end.min(fresh.expires)),
                ..fresh
            })
        }
        _ => Err(Refusal::new(401, "Attempted to authenticate with an unsupported method.")),
    }
}

/// A token made from a token lasts no longer than the first.
fn exchange(db: &Db, text: &str, mut fresh: Token) -> Result<Token, Refusal> {
    let (old, _) =
        Token::open(db, text).ok_or_else(|| Refusal::not_found("Failed to validate token"))?;
    if old.trust.is_some() || old.credential.is_some() {
        return Err(Refusal::forbidden("A delegated token cannot be exchanged for another token."));
    }
    fresh.methods.extend(old.methods.into_iter().filter(|method| method != "token"));
    Ok(Token { user: old.user, expires: old.expires, ..fresh })
}

fn scope(db: &mut Db, token: &mut Token, scope: Option<&Value>) -> Result<(), Refusal> {
    match scope {
        Some(_) if token.credential.is_some() => {
            return Err(Refusal::new(401, "Application credentials cannot request a scope."));
        }
        None if token.credential.is_some() => {}
        None => {
            let user = db.copy::<User>(&token.user).unwrap_or_default();
            token.project = user
                .default_project_id
                .clone()
                .filter(|project| !user.roles_in(project).is_empty());
        }
        Some(scope) if scope == "unscoped" => {}
        Some(scope) => match (scope.given("project"), scope.given("OS-TRUST:trust")) {
            (Some(project), None) => {
                token.project = Some(resolve::<Project>(db, project)?.id.clone())
            }
            (None, Some(trust)) => consume(db, token, &trust.string("id"))?,
            (Some(_), Some(_)) => {
                return Err(Refusal::bad_request("Expecting to find only one scope."));
            }
            // Nobody has a role on a domain, or on the system.
            (None, None) => return Err(Refusal::unauthorized()),
        },
    }
    Ok(())
}

fn consume(db: &mut Db, token: &mut Token, id: &str) -> Result<(), Refusal> {
    let trust = db.get::<Trust>(id).filter(|trust| trust.is_usable(db.now));
    let trust = trust.ok_or_else(|| missing("trust", id).with_status(401))?;
    if trust.trustee != token.user {
        return Err(Refusal::forbidden("User is not a trustee."));
    }
    if let Some(uses) = trust.remaining_uses {
        db.edit(id, |trust: &mut Trust| trust.remaining_uses = Some(uses.saturating_sub(1)));
    }
    if trust.impersonation {
        token.user.clone_from(&trust.trustor);
    }
    token.project.clone_from(&trust.project);
    token.trust = Some(trust.id.clone());
    token.expires = trust.expires.map_or(token.expires, |end| end.min(token.expires));
    Ok(())
}
