//! The routes that Heat does not have. The command line is built on them.

mod history;
mod inspect;
mod migrations;
mod plan;
mod protection;
mod quotas;
mod saved_plans;
mod watch;

use axum::Router;
use axum::routing::{get, post, put};

use crate::app::App;
use crate::heat::{PROJECT, RESOURCE, STACK};

pub(crate) fn routes() -> Router<App> {
    let save = saved_plans::save;
    let saved_plan = get(saved_plans::show).put(save).patch(save).delete(saved_plans::delete);
    let migration = format!("{PROJECT}/migrations/{{name}}");
    Router::new()
        .route(&format!("{PROJECT}/diagnose"), post(plan::diagnose))
        .route(&format!("{PROJECT}/generate"), post(plan::generate))
        .route(&format!("{PROJECT}/manifests"), get(inspect::manifests))
        .route(&format!("{PROJECT}/migrations"), get(migrations::list))
        .route(&migration, get(migrations::show).put(migrations::set_phase))
        .route(&format!("{migration}/assess"), post(migrations::assess))
        .route(&format!("{migration}/software"), post(migrations::take_in_software))
        .route(&format!("{migration}/stacks"), post(migrations::copy))
        .route(&format!("{migration}/stacks/{{id}}"), post(migrations::take_leg))
        .route(&format!("{PROJECT}/plan"), post(plan::create))
        .route(&format!("{PROJECT}/quota"), get(quotas::own))
        .route(&format!("{PROJECT}/quotas"), get(quotas::list))
        .route(&format!("{PROJECT}/quotas/{{name}}"), get(quotas::show).patch(quotas::set))
        .route(&format!("{STACK}/plan"), put(plan::update).patch(plan::update))
        .route(&format!("{STACK}/plans"), get(saved_plans::list))
        .route(&format!("{STACK}/plans/{{name}}"), saved_plan)
        .route(&format!("{STACK}/plans/{{name}}/apply"), post(saved_plans::apply))
        .route(&format!("{STACK}/protection"), get(protection::show))
        .route(&format!("{STACK}/protect"), post(protection::protect))
        .route(&format!("{STACK}/unprotect"), post(protection::unprotect))
        .route(&format!("{STACK}/revisions"), get(history::list))
        .route(&format!("{STACK}/revisions/{{name}}"), get(history::show))
        .route(&format!("{STACK}/rollback"), post(history::roll_back))
        .route(&format!("{STACK}/rollback/plan"), post(history::plan))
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
