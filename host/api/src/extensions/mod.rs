//! The routes that Heat does not have. The command line is built on them.

mod inspect;
mod plan;
mod quotas;
mod watch;

use axum::Router;
use axum::routing::{get, post, put};

use crate::app::App;
use crate::heat::{PROJECT, RESOURCE, STACK};

pub(crate) fn routes() -> Router<App> {
    Router::new()
        .route(&format!("{PROJECT}/diagnose"), post(plan::diagnose))
        .route(&format!("{PROJECT}/manifests"), get(inspect::manifests))
        .route(&format!("{PROJECT}/plan"), post(plan::create))
        .route(&format!("{PROJECT}/quota"), get(quotas::own))
        .route(&format!("{PROJECT}/quotas"), get(quotas::list))
        .route(&format!("{PROJECT}/quotas/{{name}}"), get(quotas::show).patch(quotas::set))
        .route(&format!("{STACK}/plan"), put(plan::update).patch(plan::update))
        .route(&format!("{STACK}/carry_on"), post(watch::carry_on))
        .route(&format!("{STACK}/graph"), get(inspect::graph))
        .route(&format!("{STACK}/drift"), get(inspect::drift))
        .route(&format!("{STACK}/doubts"), get(inspect::doubts))
        .route(&format!("{RESOURCE}/settle"), post(inspect::settle))
}

/// The routes that spend their time waiting.
pub(crate) fn long_polls() -> Router<App> {
    Router::new().route(&format!("{STACK}/watch"), get(watch::watch))
}
