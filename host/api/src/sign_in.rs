//! Signing in to Keystone through this host, for a browser, and who a token is.

use axum::Json;
use axum::body::Body;
use axum::extract::State;
use cresset_cloud::{Proof, Secret, SignIn};
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::accounts::Role;
use crate::app::App;
use crate::auth::Reader;
use crate::body;
use crate::described::{Part, Routes, Takes};
use crate::error::{Answer, ApiError};
use crate::heat::PROJECT;
use crate::origin::{self, Origin};

const MOST_BODY_BYTES: usize = 16 << 10;

/// Those that need no token.
pub(crate) fn open_routes() -> Routes {
    Routes::default()
        .post("/sign_in", sign_in, "Get a token from Keystone")
        .taking(Takes::json::<SignInRequest>())
}

pub(crate) fn routes() -> Routes {
    Routes::default().below(PROJECT).get("/identity", identity, "Who the token is")
}

#[derive(Deserialize, JsonSchema)]
struct SignInRequest {
    proof: GivenProof,
    /// Without it, the token is for the user's default project, or else for their first by name.
    project_id: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(tag = "method", rename_all = "snake_case")]
enum GivenProof {
    Password { user: String, domain: String, password: String, passcode: Option<String> },
    ApplicationCredential { id: String, secret: String },
    Token { token: String },
}

#[derive(Serialize, JsonSchema)]
struct SignedIn {
    token: String,
    expires_at: Timestamp,
    /// Those that the token can be exchanged for.
    projects: Vec<Project>,
}

#[derive(Serialize, JsonSchema)]
struct Project {
    id: String,
    name: String,
}

#[derive(Serialize, JsonSchema)]
struct Identity {
    user_name: String,
    project_id: String,
    project_name: String,
    role: Option<Role>,
    /// The state is that of the command line, and not a server's.
    is_local: bool,
}

impl Part for HeaderMap {}

async fn sign_in(
    State(app): State<App>,
    origin: Origin,
    headers: HeaderMap,
    body: Body,
) -> Answer<SignedIn> {
    // Another site's page cannot send this type, and so cannot try passwords through a browser.
    if !origin::text(&headers, "content-type").is_some_and(|it| it.starts_with("application/json"))
    {
        return Err(ApiError::http(StatusCode::UNSUPPORTED_MEDIA_TYPE, "Send application/json."));
    }
    // The parser's own message could quote a password.
    let SignInRequest { proof, project_id } =
        serde_json::from_slice(&body::read(body, MOST_BODY_BYTES).await?).map_err(|_| {
            ApiError::bad_request("The body needs a proof, with its method and that one's fields.")
        })?;
    let account = app.service_account().ok_or_else(ApiError::unauthorized)?;
    let refusal = |kind, message| Err(ApiError::new(StatusCode::UNAUTHORIZED, kind, message));
    match account.sign_in(&proof.into(), project_id.as_deref(), origin.client).await? {
        SignIn::Accepted(token, projects) => Ok(Json(SignedIn {
            token: token.secret.expose().to_owned(),
            expires_at: token.expires_at,
            projects: projects.into_iter().map(|it| Project { id: it.id, name: it.name }).collect(),
        })),
        SignIn::NeedsPasscode => {
            refusal("PasscodeNeeded", "Keystone asks for a one-time code too.")
        }
        SignIn::NoProject => refusal("NoProject", "You have a role in no project."),
        SignIn::Refused => refusal("HTTPUnauthorized", "Keystone did not accept that."),
    }
}

impl From<GivenProof> for Proof {
    fn from(given: GivenProof) -> Self {
        match given {
            GivenProof::Password { user, domain, password, passcode } => Self::Password {
                user,
                domain,
                password: Secret::new(password),
                passcode: passcode.map(Secret::new),
            },
            GivenProof::ApplicationCredential { id, secret } => {
                Self::Application { id, secret: Secret::new(secret) }
            }
            GivenProof::Token { token } => Self::Token(Secret::new(token)),
        }
    }
}

async fn identity(user: Reader) -> Answer<Identity> {
    let caller = user.caller()?;
    let identity = caller.session.identity();
    Ok(Json(Identity {
        user_name: identity.user_name.clone(),
        project_id: identity.project_id.clone(),
        project_name: identity.project_name.clone(),
        role: user.role(),
        is_local: caller.local,
    }))
}
