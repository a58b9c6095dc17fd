//! Says which of two resources comes first, in whichever stacks of a tree they are.

use std::sync::Arc;

use super::Compiled;
use crate::graph::Graph;
use crate::ids::StackId;

/// A definition, with the order in which its resources get their turns.
#[derive(Clone)]
pub(crate) struct Order {
    pub compiled: Arc<Compiled>,
    pub graph: Arc<Graph>,
}

impl Order {
    /// Whether one resource's turn is sure to begin after the other's has ended.
    pub fn waits_for(&self, one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|name| self.compiled.blueprint.position(name));
        one.zip(other).is_some_and(|(one, other)| self.graph.waits_for(one, other))
    }
}

/// Where a resource is: each stack from the root down, with the name in it that leads there.
#[derive(Clone)]
pub(crate) struct Spot(pub Vec<(StackId, String)>);

impl Spot {
    /// The stack where the ways to two resources part, with the name in it on each way.
    pub fn parts_from<'a>(&'a self, other: &'a Self) -> Option<(&'a StackId, &'a str, &'a str)> {
        let ((stack, one), (same, other)) = self.0.iter().zip(&other.0).find(|(a, b)| a != b)?;
        (stack == same).then_some((stack, one, other))
    }
}
