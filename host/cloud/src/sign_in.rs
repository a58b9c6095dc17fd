//! Gets a token for a user whose browser cannot reach Keystone itself.

use cresset_contract::Method;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::headers::{self, AUTH_TOKEN, SUBJECT_TOKEN};
use crate::keystone::TOKENS;
use crate::{Error, Secret, Session, Token};

/// What a user shows to Keystone.
#[derive(Debug)]
#[allow(missing_docs)]
pub enum Proof {
    Password { user: String, domain: String, password: Secret, passcode: Option<Secret> },
    Application { id: String, secret: Secret },
    Token(Secret),
}

/// How a sign-in has ended.
pub enum SignIn {
    /// With a token for one project, and all the projects that it can be exchanged for.
    Accepted(Box<Token>, Vec<Project>),
    /// The password is right, and Keystone asks for a second factor too.
    NeedsPasscode,
    /// The user has a role in no project.
    NoProject,
    /// Keystone does not say why.
    Refused,
}

/// A project in which a user has a role.
#[derive(Debug, Clone, Deserialize)]
#[allow(missing_docs)]
pub struct Project {
    pub id: String,
    pub name: String,
    enabled: Option<bool>,
}

impl Proof {
    fn identity(&self) -> Value {
        match self {
            Self::Password { user, domain, password, passcode } => {
                let with = |key: &str, secret: &Secret| json!({"user": {"name": user, "domain": {"name": domain}, key: secret}});
                let mut identity =
                    json!({"methods": ["password"], "password": with("password", password)});
                if let Some(passcode) = passcode {
                    identity["methods"] = json!(["password", "totp"]);
                    identity["totp"] = with("passcode", passcode);
                }
                identity
            }
            Self::Application { id, secret } => json!({
                "methods": ["application_credential"],
                "application_credential": {"id": id, "secret": secret},
            }),
            Self::Token(token) => json!({"methods": ["token"], "token": {"id": token}}),
        }
    }
}

impl Session {
    /// Signs a user in to this session's Keystone, with none of its own rights. Without a project,
    /// they get their default one, or else the first by name.
    pub async fn sign_in(&self, proof: &Proof, project_id: Option<&str>) -> Result<SignIn, Error> {
        let token = match (proof, project_id) {
            // Keystone will not exchange some tokens, such as an application credential's.
            (Proof::Token(token), None) => {
                self.validate_token(token.expose()).await?.ok_or(SignIn::Refused)
            }
            _ => self.ask_for_token(proof, project_id).await?,
        };
        let mut token = match token {
            Ok(token) => token,
            Err(refusal) => return Ok(refusal),
        };
        let projects = self.projects_of(&token).await?;
        if token.project_id.is_none() {
            let Some(first) = projects.first() else { return Ok(SignIn::NoProject) };
            token = match self.ask_for_token(&Proof::Token(token.secret), Some(&first.id)).await? {
                Ok(scoped) => scoped,
                Err(refusal) => return Ok(refusal),
            };
        }
        Ok(SignIn::Accepted(Box::new(token), projects))
    }

    async fn ask_for_token(
        &self,
        proof: &Proof,
        project_id: Option<&str>,
    ) -> Result<Result<Token, SignIn>, Error> {
        let mut auth = json!({"identity": proof.identity()});
        if let Some(id) = project_id {
            auth["scope"] = json!({"project": {"id": id}});
        }
        let (keystone, body) = (&self.0.keystone, json!({"auth": auth}).to_string());
        let answer =
            keystone.call(Method::Post, TOKENS, headers::json_headers(true), &body, 0).await?;
        Ok(match (answer.status, headers::header(&answer, SUBJECT_TOKEN)) {
            (401, _) if headers::header(&answer, "openstack-auth-receipt").is_some() => {
                Err(SignIn::NeedsPasscode)
            }
            (400..=404, _) => Err(SignIn::Refused),
            (_, secret) => Ok(keystone.token(Secret::new(secret.unwrap_or_default()), &answer)?),
        })
    }

    async fn projects_of(&self, token: &Token) -> Result<Vec<Project>, Error> {
        if token.credential.is_some() {
            return Ok(Vec::new());
        }
        let mut sent = headers::json_headers(false);
        headers::add_secret(&mut sent, AUTH_TOKEN, &token.secret)?;
        let answer = self.0.keystone.call(Method::Get, "auth/projects", sent, "", 1).await?;
        let listed = answer.json().and_then(|body| Vec::deserialize(body.get("projects")?).ok());
        let mut projects: Vec<Project> = listed.unwrap_or_default();
        projects.retain(|project| project.enabled != Some(false));
        projects.sort_by(|one, other| one.name.cmp(&other.name));
        Ok(projects)
    }
}
