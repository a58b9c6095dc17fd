//! The order in which incarnations are visited or deleted, from the edges that they record.

use std::collections::HashMap;
use std::sync::Arc;

use crate::graph::Graph;
use crate::ids::ResourceId;
use crate::records::ResourceRecord;

/// The graph in which each incarnation comes after those of them that it requires.
pub(crate) fn graph_of(records: &[Arc<ResourceRecord>]) -> Graph {
    let leaver =
        |record: &Arc<ResourceRecord>| Leaver { record: record.clone(), holders: Vec::new() };
    requirements(&records.iter().map(leaver).collect::<Vec<_>>())
}

/// An incarnation that is to be deleted.
pub(crate) struct Leaver {
    pub record: Arc<ResourceRecord>,
    /// The incarnations whose child stacks it is in, from the top down. They stay.
    pub holders: Vec<ResourceId>,
}

/// The graph in which each leaver comes after those that depend on it, across nested stacks.
///
/// Whatever requires a holder requires all that is in it. So that this costs one edge and not
/// one for each member, each holder has a node too. Those follow the leavers, and do no work.
pub(crate) fn deletion_order(leavers: &[Leaver]) -> Graph {
    requirements(leavers).reversed()
}

fn requirements(leavers: &[Leaver]) -> Graph {
    let ids = leavers.iter().map(|leaver| &leaver.record.id);
    let mut nodes: HashMap<&ResourceId, usize> = ids.zip(0..).collect();
    let mut inside = Vec::new();
    for (position, leaver) in leavers.iter().enumerate() {
        let mut inner = position;
        for holder in leaver.holders.iter().rev() {
            let count = nodes.len();
            let node = *nodes.entry(holder).or_insert(count);
            inside.push((node, inner));
            if node < count {
                break;
            }
            inner = node;
        }
    }
    let mut edges = Vec::new();
    for (position, leaver) in leavers.iter().enumerate() {
        let required = leaver.record.all_required().filter_map(|id| nodes.get(id));
        edges.extend(required.map(|required| (position, *required)));
    }
    // After failed updates the edges of several templates are mixed, and may form cycles.
    let mut graph = Graph::unordered(nodes.len());
    graph.add_where_possible(inside);
    graph.add_where_possible(edges);
    graph
}
