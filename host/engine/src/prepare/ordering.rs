//! A definition's graph: the template's own edges, and those that its plugins add.

use std::collections::HashMap;

use cresset_contract::{Draft, Export, Invocation, Ordering};
use cresset_template::{Implementation, ResourceDef, Scope};

use crate::error::{Stop, Work};
use crate::evaluate::{Values, evaluate};
use crate::graph::Graph;
use crate::records::{Driver, ResourceRecord};
use crate::state::{Compiled, Context};
use crate::task::{parse, query};

/// Bounds the edges that one plugin's answer can cause.
const MOST_LABELS: usize = 256;

pub(crate) async fn graph(context: &Context, compiled: &Compiled) -> Work<Graph> {
    let resources = compiled.blueprint.resources();
    let mut providers: HashMap<String, Vec<usize>> = HashMap::new();
    let mut followers = Vec::new();
    for (position, resource) in resources.iter().enumerate() {
        if !resource.schema.has(Export::Order) || resource.external {
            continue;
        }
        let ordering = match ordering(context, compiled, resource).await {
            Ok(ordering) => ordering,
            // Whatever is wrong with it will fail the resource itself, in its turn.
            Err(Stop::Failed(_)) => continue,
            Err(stop) => return Err(stop),
        };
        for label in ordering.provides.into_iter().take(MOST_LABELS) {
            providers.entry(label).or_default().push(position);
        }
        followers
            .extend(ordering.follows.into_iter().take(MOST_LABELS).map(|label| (position, label)));
    }
    let implicit = followers.iter().flat_map(|(follower, label)| {
        providers.get(label).into_iter().flatten().map(|provider| (*follower, *provider))
    });
    let mut graph = Graph::new(resources.iter().map(|it| it.depends_on.clone()).collect());
    graph.add_where_possible(implicit.collect());
    Ok(graph)
}

async fn ordering(
    context: &Context,
    compiled: &Compiled,
    resource: &ResourceDef,
) -> Work<Ordering> {
    let Implementation::Plugin(type_name) = &resource.implementation else {
        return Ok(Ordering::default());
    };
    let plugin = context.type_named(type_name)?;
    let evaluation = |scope: &dyn Scope| compiled.blueprint.properties(resource, scope);
    let resolved = evaluate(context, Values::Withheld, evaluation).await?.0?;
    let record =
        ResourceRecord::new(&resource.name, &resource.type_name, Driver::of(Some(&plugin)));
    let properties = Draft { values: resolved.values, unknown: resolved.unknown };
    let invocation = Invocation::Order { properties, references: resolved.references };
    parse(query(context, &record, &plugin, invocation).await?.result?, "order")
}
