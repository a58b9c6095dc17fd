//! Finds resources that wait for each other.

use super::Blueprint;
use super::walk::Edge;
use crate::diagnostic::quote;
use crate::{Diagnostic, ErrorKind};

const MAX_REPORTED: usize = 20;
const MAX_NAMED: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Unvisited,
    /// On the current path, at this depth.
    Open(usize),
    Done,
}

/// Reports the cycles, and removes edges until there is none.
///
/// A cycle through an undecided condition may never exist, as when two resources
/// refer to each other under opposite conditions, so it is not an error.
pub(super) fn break_cycles(blueprint: &Blueprint, graph: &mut [Vec<Edge>]) -> Vec<Diagnostic> {
    let mut any = false;
    search(graph, |_, _| {
        any = true;
        false
    });
    if !any {
        return Vec::new();
    }
    graph.iter_mut().for_each(|edges| edges.retain(|edge| edge.certain));
    let mut errors = Vec::new();
    search(graph, |path, edge| {
        if errors.len() < MAX_REPORTED {
            errors.push(describe(blueprint, path, edge));
        }
        true
    });
    errors
}

/// A depth-first search without recursion. It shows `closes` each cycle and its last
/// edge, and removes that edge if it says so.
fn search(graph: &mut [Vec<Edge>], mut closes: impl FnMut(&[(usize, usize)], &Edge) -> bool) {
    let mut states = vec![State::Unvisited; graph.len()];
    // Each node on the path, with the index of its next edge.
    let mut path: Vec<(usize, usize)> = Vec::new();
    for start in 0..graph.len() {
        if states[start] == State::Unvisited {
            states[start] = State::Open(0);
            path.push((start, 0));
        }
        while let Some(&(node, next)) = path.last() {
            let top = path.len() - 1;
            let Some(&edge) = graph[node].get(next) else {
                states[node] = State::Done;
                path.pop();
                continue;
            };
            match states[edge.target] {
                State::Open(depth) if closes(&path[depth..], &edge) => {
                    graph[node].swap_remove(next);
                    continue;
                }
                State::Unvisited => {
                    states[edge.target] = State::Open(path.len());
                    path.push((edge.target, 0));
                }
                State::Open(_) | State::Done => {}
            }
            path[top].1 += 1;
        }
    }
}

fn describe(blueprint: &Blueprint, cycle: &[(usize, usize)], edge: &Edge) -> Diagnostic {
    let name = |position: usize| quote(&blueprint.resources[position].name);
    let mut names: Vec<_> = cycle.iter().take(MAX_NAMED).map(|(node, _)| name(*node)).collect();
    if cycle.len() > MAX_NAMED {
        names.push(format!("({} more)", cycle.len() - MAX_NAMED));
    }
    names.push(name(edge.target));
    let error = Diagnostic::error(format!("circular dependency: {}", names.join(" -> ")));
    blueprint.template().place(edge.span, error.of_kind(ErrorKind::CircularDependencyException))
}
