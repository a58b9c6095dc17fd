//! The calls to Cresset.

use std::time::Duration;

use anyhow::Result;
use cresset_cloud::Session;
use cresset_engine::{Arrival, Leg, Phase, Stage, Transit};
use cresset_template::Diagnostic;
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Api, Refusal, Route};

const PAUSE: Duration = Duration::from_millis(200);

/// The host's side of one project's move.
pub(super) struct Host<'a> {
    pub api: &'a Api,
    pub project: &'a str,
}

#[derive(Deserialize)]
pub(super) struct State {
    pub phase: Option<Phase>,
    pub stacks: Vec<Root>,
}

/// One of the project's root stacks.
#[derive(Deserialize)]
pub(super) struct Root {
    pub id: String,
    pub stack_name: String,
    pub owner_id: String,
    pub transit: Option<Transit>,
    pub has_trust: bool,
}

impl Root {
    pub fn stage(&self) -> Option<Stage> {
        self.transit.as_ref().map(|it| it.stage)
    }

    /// What names it to Heat.
    pub fn in_heat(&self) -> Value {
        json!({"id": self.id, "stack_name": self.stack_name})
    }
}

/// The projects whose move from Heat has been begun, and not ended.
pub(super) async fn unfinished(api: &Api) -> Result<Vec<String>> {
    let all: Vec<Value> =
        serde_json::from_value(api.get(Route::new("migrations")).await?["migrations"].take())?;
    let is_open = |it: &&Value| {
        it["phase"] == json!(Phase::Adopting) || it["phase"] == json!(Phase::Releasing)
    };
    Ok(all.iter().filter(is_open).map(|it| super::text(it, "project_id").to_owned()).collect())
}

impl Host<'_> {
    fn route(&self) -> Route {
        Route::new("migrations").push(self.project)
    }

    pub async fn state(&self) -> Result<State> {
        Ok(serde_json::from_value(self.api.get(self.route()).await?)?)
    }

    pub async fn set_phase(&self, phase: Option<Phase>) -> Result<()> {
        self.api.put(self.route(), &json!({"phase": phase})).await.map(drop)
    }

    /// What is wrong or doubtful in a stack, given as the body of an adoption.
    pub async fn diagnose(&self, stack: &Value) -> Result<Vec<Diagnostic>> {
        let mut answer = self.api.post(self.route().push("assess"), stack).await?;
        Ok(serde_json::from_value(answer["diagnostics"].take())?)
    }

    pub async fn take_in(&self, software: &Value) -> Result<()> {
        self.api.post(self.route().push("software"), software).await.map(drop)
    }

    pub async fn copy(&self, member: &Session, arrival: &Arrival, stack: &Value) -> Result<()> {
        let body = json!({"token": member.token().await?, "arrival": arrival, "stack": stack});
        self.when_free(self.route().push("stacks"), &body).await.map(drop)
    }

    pub async fn step(&self, member: &Session, id: &str, step: Leg) -> Result<Value> {
        let body = json!({"token": member.token().await?, "step": step});
        self.when_free(self.route().push("stacks").push(id), &body).await
    }

    /// The stack's own time-out ends whatever is waited for.
    async fn when_free(&self, route: Route, body: &Value) -> Result<Value> {
        loop {
            match self.api.post(route.clone(), body).await {
                Err(error) if Refusal::is_of_type(&error, "ActionInProgress") => {
                    tokio::time::sleep(PAUSE).await;
                }
                answer => return answer,
            }
        }
    }
}
