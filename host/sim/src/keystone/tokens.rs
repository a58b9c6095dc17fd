//! Tokens. They are signed, not stored, so a login writes nothing.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::access_rules::AccessRule;
use super::directory::{Project, User, domain_view, role_views, with_implied};
use super::{Credential, Trust, catalog, forbidden};
use crate::dispatch::Site;
use crate::seed::Cloud;
use crate::state::{Db, Record};
use crate::time::Time;
use crate::wire::{Answer, Call, Caller, Refusal, Reply, Request};

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Token {
    pub audit_id: String,
    pub user: String,
    pub project: Option<String>,
    pub trust: Option<String>,
    pub credential: Option<String>,
    pub methods: Vec<String>,
    pub issued: Time,
    pub expires: Time,
}

#[derive(Clone, Serialize, Deserialize)]
struct Revoked(String);

impl Record for Revoked {
    const TABLE: &'static str = "revoked tokens";

    fn id(&self) -> &str {
        &self.0
    }
}

impl Token {
    pub fn seal(&self, db: &Db) -> String {
        let payload = URL_SAFE_NO_PAD.encode(json!(self).to_string());
        format!("{payload}.{}", Cloud::sign(db, &payload))
    }

    /// The token and what it allows, if it is good.
    pub fn open(db: &Db, text: &str) -> Option<(Self, Caller)> {
        let (payload, _) = text
            .split_once('.')
            .filter(|(payload, signature)| Cloud::sign(db, payload) == *signature)?;
        let token: Self = serde_json::from_slice(&URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
        let caller = token.caller(db)?;
        (token.expires > db.now && db.get::<Revoked>(&token.audit_id).is_none())
            .then_some((token, caller))
    }

    /// Nothing if the user, the project, the roles or the delegation have gone since the login.
    pub fn caller(&self, db: &Db) -> Option<Caller> {
        let enabled = |id: &str| db.get::<User>(id).filter(|user| user.enabled);
        let user = enabled(&self.user)?;
        let Some(project) = &self.project else {
            return Some(Caller { user: user.id.clone(), ..Caller::default() });
        };
        db.get::<Project>(project).filter(|project| project.enabled)?;
        let (holder, roles) = if let Some(id) = &self.trust {
            let trust = db.get::<Trust>(id)?;
            (enabled(&trust.trustor)?, with_implied(&trust.roles))
        } else if let Some(id) = &self.credential {
            (user, with_implied(&db.get::<Credential>(id)?.roles))
        } else {
            let roles = user.roles_in(project);
            (user, roles)
        };
        let held = holder.roles_in(project);
        let is_good = !roles.is_empty() && roles.iter().all(|role| held.contains(role));
        let is_trusted = self.trust.is_some();
        is_good.then(|| Caller {
            user: self.user.clone(),
            project: project.clone(),
            roles,
            is_trusted,
        })
    }

    pub fn view(&self, db: &Db, site: &Site, call: &Call, caller: &Caller) -> Value {
        let user = db.copy::<User>(&self.user).unwrap_or_default();
        let mut view = json!({
            "methods": self.methods,
            "user": {
                "id": user.id,
                "name": user.name,
                "domain": domain_view(&user.domain_id),
                "password_expires_at": null,
            },
            "audit_ids": [self.audit_id],
            "issued_at": self.issued.precise_zulu(),
            "expires_at": self.expires.precise_zulu(),
        });
        if let Some(project) = db.get::<Project>(&caller.project) {
            view["project"] = json!({"id": project.id, "name": project.name, "domain": domain_view(&project.domain_id)});

            view["roles"] = role_views(&caller.roles).into();
            if call.param("nocatalog").is_none() {
                view["catalog"] = catalog::catalog(site, &project.id).into();
            }
        }
        if let Some(trust) = self.trust.as_ref().and_then(|id| db.get::<Trust>(id)) {
            view["OS-TRUST:trust"] = json!({
                "id": trust.id,
                "trustor_user": {"id": trust.trustor},
                "trustee_user": {"id": trust.trustee},
                "impersonation": trust.impersonation,
            });
        }
        if let Some(credential) = self.credential.as_ref().and_then(|id| db.get::<Credential>(id)) {
            let restricted = !credential.unrestricted;
            view["application_credential"] =
                json!({"id": credential.id, "name": credential.name, "restricted": restricted});
            if !credential.access_rules.is_empty() {
                view["application_credential"]["access_rules"] = json!(credential.access_rules);
            }
        }
        view
    }

    fn access_rules(&self, db: &Db) -> Vec<AccessRule> {
        let credential = self.credential.as_ref().and_then(|id| db.get::<Credential>(id));
        credential.map(|one| one.access_rules.clone()).unwrap_or_default()
    }

    /// Whether its access rules allow a request. Any token may ask about a token.
    pub fn may_send(&self, db: &Db, request: &Request) -> bool {
        let rules = self.access_rules(db);
        rules.is_empty()
            || (request.method == "GET" && request.path == "/identity/v3/auth/tokens")
            || rules.iter().any(|rule| rule.allows(request))
    }

    /// Whether it comes from an application credential that may not make others.
    pub fn is_restricted(&self, db: &Db) -> bool {
        self.credential
            .as_ref()
            .is_some_and(|id| db.get::<Credential>(id).is_none_or(|one| !one.unrestricted))
    }
}

/// The token that is asked about. It must be the caller's own, unless the caller is a service.
fn subject<'a>(db: &Db, call: &'a Call) -> Result<(&'a str, Token, Caller), Refusal> {
    let text = call.header("x-subject-token").unwrap_or_default();
    let (token, owner) =
        Token::open(db, text).ok_or_else(|| Refusal::not_found("Failed to validate token"))?;
    if owner.user != call.caller.user && !call.caller.is_admin() && !call.caller.has_role("service")
    {
        return Err(forbidden("validate_token"));
    }
    Ok((text, token, owner))
}

pub(super) fn validate(db: &Db, site: &Site, call: &Call) -> Answer {
    let (text, token, owner) = subject(db, call)?;
    // A service that does not know of access rules would ignore them.
    let knows_rules = call.header("openstack-identity-access-rules").is_some();
    if !knows_rules && !token.access_rules(db).is_empty() {
        return Err(Refusal::not_found("Failed to validate token"));
    }
    Ok(Reply::wrapped(200, "token", token.view(db, site, call, &owner))
        .header("x-subject-token", text))
}

pub(super) fn revoke(db: &mut Db, call: &Call) -> Answer {
    let (_, token, _) = subject(db, call)?;
    db.put(Revoked(token.audit_id));
    Ok(Reply::empty(204))
}
