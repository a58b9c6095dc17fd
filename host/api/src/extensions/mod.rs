//! The routes that Heat does not have. The command line and the console are built on them.

mod audit;
mod gather;
mod history;
mod inspect;
mod migrations;
mod overview;
mod plan;
mod protection;
mod quotas;
mod saved_plans;
mod values;
mod watch;

use cresset_contract::Object;

use crate::described::Parameter::{Count, Flag, Text};
use crate::described::{Routes, Takes};
use crate::heat::{PROJECT, RESOURCE, STACK};

pub(crate) fn routes() -> Routes {
    of_project().merge(of_migrations()).merge(of_stack())
}

fn of_project() -> Routes {
    Routes::default()
        .below(PROJECT)
        .get("/audit", audit::read, "A page of this host's audit log")
        .query(&[Text("search"), Count("before")])
        .post("/diagnose", plan::diagnose, "Every error and warning in a template and its files")
        .post("/gather", gather::gather, "Make a request's files from those of a folder")
        .post("/generate", plan::generate, "Write a template for objects that exist")
        .get("/manifests", inspect::manifests, "The manifest of each type")
        .post("/plan", plan::create, "Plan a create")
        .get("/quota", quotas::own, "The project's quotas and use")
        .get("/quotas", quotas::list, "Each project's quotas and use")
        .get("/quotas/{name}", quotas::show, "A project's quotas and use")
        .patch("/quotas/{name}", quotas::set, "Set a project's quotas")
        .taking(Takes::json::<Object>())
}

fn of_migrations() -> Routes {
    Routes::default()
        .below("/v1/{project}/migrations")
        .get("", migrations::list, "List the projects that have begun to move from Heat")
        .get("/{name}", migrations::show, "A project's move")
        .put("/{name}", migrations::set_phase, "Set the phase of a project's move")
        .post("/{name}/assess", migrations::assess, "Check an export")
        .post(
            "/{name}/software",
            migrations::take_in_software,
            "Store configs and deployments under their own ids",
        )
        .post("/{name}/stacks", migrations::copy, "Begin to copy a stack")
        .post("/{name}/stacks/{id}", migrations::take_leg, "Take a stack's move one step on")
}

fn of_stack() -> Routes {
    Routes::default()
        .below(STACK)
        .put("/plan", plan::update, "Plan an update")
        .patch("/plan", plan::update, "Plan a partial update")
        .get("/plans", saved_plans::list, "List the saved plans")
        .get("/plans/{name}", saved_plans::show, "A saved plan")
        .put("/plans/{name}", saved_plans::save, "Plan an update, and save that")
        .patch("/plans/{name}", saved_plans::save, "Plan a partial update, and save that")
        .delete("/plans/{name}", saved_plans::delete, "Delete a saved plan")
        .post("/plans/{name}/apply", saved_plans::apply, "Apply a saved plan")
        .get("/protection", protection::show, "What is protected")
        .post("/protect", protection::protect, "Protect the stack or some resources")
        .post("/unprotect", protection::unprotect, "Lift a protection")
        .get("/revisions", history::list, "List a stack's revisions")
        .get("/revisions/{name}", history::show, "A revision, with its sources")
        .post("/rollback", history::roll_back, "Go back to a revision")
        .post("/rollback/plan", history::plan, "Plan the way back to a revision")
        .post("/carry_on", watch::carry_on, "Carry on an interrupted operation")
        .get("/graph", inspect::graph, "The resources, with what each depends on")
        .query(&[Count("nested_depth")])
        .get("/drift", inspect::drift, "What the last check found")
        .get("/doubts", inspect::doubts, "The resources with a request in doubt")
        .get("/values", values::of_stack, "The outputs, without the secret ones' values")
        .below(RESOURCE)
        .get(
            "/values",
            values::of_resource,
            "A resource's properties and attributes, without secrets",
        )
        .post("/settle", inspect::settle, "Forget a doubt")
}

/// The routes that spend their time waiting.
pub(crate) fn long_polls() -> Routes {
    Routes::default()
        .below(PROJECT)
        .get("/overview", overview::overview, "Search the root stacks, or wait for them to change")
        .query(overview::QUERY)
        .below(STACK)
        .get("/watch", watch::watch, "Wait for a stack's next events")
        .query(&[Text("after"), Count("wait"), Flag("linger")])
}
