//! Keeps a session's token fresh, with one login at a time.

use std::time::Duration;

use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::keystone::Keystone;
use crate::{Credentials, Error, Secret, Token};

/// A service may pass the token on after it has answered, as Nova does to
/// Neutron, so a token is dropped this long before its end, or after two
/// thirds of its life if that is later.
const MARGIN: Duration = Duration::from_secs(600);
/// A failed login answers for all who ask within this time, so that a changed
/// password does not become a flood of attempts that locks the account.
const FAILURE_MEMORY: Duration = Duration::from_secs(2);
/// Someone is waiting for the first login, and would rather hear that it failed.
const FIRST_LOGIN_RETRIES: u32 = 2;

/// A token, and the means to get the next.
pub struct Renewal {
    /// The token that the session began with, which fixes who it is.
    pub first: Token,
    keystone: Option<Keystone>,
    state: Mutex<State>,
}

struct State {
    secret: Secret,
    since: Instant,
    life: Duration,
    failure: Option<(Instant, Error)>,
}

impl Renewal {
    pub async fn log_in(keystone: Keystone) -> Result<Self, Error> {
        let token = keystone.issue(FIRST_LOGIN_RETRIES).await?;
        let life = token.lifetime();
        Ok(Self::with_life(token, life, Some(keystone)))
    }

    /// Starts from a token that someone else got.
    pub fn from_token(token: Token, keystone: Option<Keystone>) -> Self {
        let life = token.remaining();
        Self::with_life(token, life, keystone)
    }

    fn with_life(first: Token, life: Duration, keystone: Option<Keystone>) -> Self {
        let state =
            State { secret: first.secret.clone(), since: Instant::now(), life, failure: None };
        // A token made from a token ends when that one does.
        let keystone = keystone.filter(|k| !matches!(k.config.credentials, Credentials::Token(_)));
        Self { first, keystone, state: Mutex::new(state) }
    }

    /// A token to use now.
    pub async fn current(&self) -> Result<Secret, Error> {
        let mut state = self.state.lock().await;
        let Some(keystone) = &self.keystone else { return Ok(state.secret.clone()) };
        if state.since.elapsed() >= state.life - MARGIN.min(state.life / 3) {
            let renewed = self.renew(keystone, &mut state).await;
            if state.since.elapsed() >= state.life {
                renewed?;
            }
        }
        Ok(state.secret.clone())
    }

    /// Gets a token in place of one that a service refused. False if there is no way to.
    pub async fn replace(&self, refused: &Secret) -> Result<bool, Error> {
        let Some(keystone) = &self.keystone else { return Ok(false) };
        let mut state = self.state.lock().await;
        if state.secret == *refused {
            self.renew(keystone, &mut state).await?;
        }
        Ok(true)
    }

    async fn renew(&self, keystone: &Keystone, state: &mut State) -> Result<(), Error> {
        if let Some((when, error)) = &state.failure
            && when.elapsed() < FAILURE_MEMORY
        {
            return Err(error.clone());
        }
        let issued = match keystone.issue(keystone.client.options().retries).await {
            // This address has given a token before, so whatever answers now stands in its place.
            Err(Error::Protocol(cause)) => Err(Error::Unreachable(cause)),
            issued => issued,
        };
        match issued.and_then(|token| self.in_same_project(token)) {
            Ok(token) => {
                let life = token.lifetime();
                *state = State { secret: token.secret, since: Instant::now(), life, failure: None };
                Ok(())
            }
            Err(error) => {
                state.failure = Some((Instant::now(), error.clone()));
                Err(error)
            }
        }
    }

    /// In another project every object would look deleted.
    fn in_same_project(&self, token: Token) -> Result<Token, Error> {
        if token.project_id == self.first.project_id {
            Ok(token)
        } else {
            Err(Error::Refused("the renewed token is for another project".to_owned()))
        }
    }
}
