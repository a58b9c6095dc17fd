//! A dependency graph over numbered nodes, and a concurrent walk of it. It knows
//! nothing about resources.

use std::collections::{HashMap, VecDeque};

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use tokio::sync::mpsc;

/// A graph without cycles.
#[derive(Debug, Clone, Default)]
pub struct Graph {
    /// For each node, the nodes that must finish first.
    before: Vec<Vec<usize>>,
}

impl Graph {
    /// A graph from each node's prerequisites, which must form no cycle.
    pub fn new(before: Vec<Vec<usize>>) -> Self {
        Self { before }
    }

    /// A graph of nodes with no edges.
    pub fn unordered(nodes: usize) -> Self {
        Self::new(vec![Vec::new(); nodes])
    }

    pub fn before(&self, node: usize) -> &[usize] {
        &self.before[node]
    }

    /// Adds `(node, prerequisite)` edges, leaving out each that would close a cycle.
    pub fn add_where_possible(&mut self, edges: Vec<(usize, usize)>) {
        if edges.is_empty() {
            return;
        }
        let component = self.components_with(&edges);
        // An edge between two components is on no cycle, so most need no search.
        for (node, prerequisite) in edges {
            let is_safe = component[node] != component[prerequisite]
                || !self.reaches(prerequisite, node, &component);
            if is_safe {
                self.before[node].push(prerequisite);
            }
        }
        for prerequisites in &mut self.before {
            prerequisites.sort_unstable();
            prerequisites.dedup();
        }
    }

    /// The strongly connected component of each node, were all the edges added.
    fn components_with(&self, edges: &[(usize, usize)]) -> Vec<usize> {
        let mut whole = DiGraph::<(), ()>::default();
        for _ in &self.before {
            whole.add_node(());
        }
        let own = self.before.iter().enumerate();
        let own = own.flat_map(|(node, before)| before.iter().map(move |other| (node, *other)));
        for (from, to) in own.chain(edges.iter().copied()) {
            whole.add_edge(NodeIndex::new(from), NodeIndex::new(to), ());
        }
        let mut component = vec![0; self.before.len()];
        for (number, nodes) in kosaraju_scc(&whole).into_iter().enumerate() {
            nodes.into_iter().for_each(|node| component[node.index()] = number);
        }
        component
    }

    fn reaches(&self, from: usize, to: usize, component: &[usize]) -> bool {
        let mut seen = std::collections::HashSet::from([from]);
        let mut pending = vec![from];
        while let Some(node) = pending.pop() {
            if node == to {
                return true;
            }
            let near = self.before[node].iter().filter(|next| component[**next] == component[to]);
            pending.extend(near.filter(|next| seen.insert(**next)));
        }
        false
    }

    /// Whether a node has to wait for another, directly or not.
    pub fn waits_for(&self, node: usize, other: usize) -> bool {
        node != other && self.reaches(node, other, &vec![0; self.before.len()])
    }

    /// The graph of some nodes alone, numbered as they are listed.
    pub fn among(&self, nodes: &[usize]) -> Self {
        let numbers: HashMap<usize, usize> = nodes.iter().copied().zip(0..).collect();
        let before = |node: &usize| {
            self.before[*node].iter().filter_map(|other| numbers.get(other).copied()).collect()
        };
        Self::new(nodes.iter().map(before).collect())
    }

    /// The same nodes with every edge turned round.
    pub fn reversed(&self) -> Self {
        let mut after = vec![Vec::new(); self.before.len()];
        for (node, prerequisites) in self.before.iter().enumerate() {
            prerequisites.iter().for_each(|prerequisite| after[*prerequisite].push(node));
        }
        Self::new(after)
    }

    /// Every node, each after its prerequisites.
    pub fn sorted(&self) -> Vec<usize> {
        let mut frontier = Frontier::new(self);
        std::iter::from_fn(|| frontier.ready.pop_front().inspect(|node| frontier.finish(*node)))
            .collect()
    }

    /// Runs each node as a task of its own, the moment that its prerequisites
    /// have succeeded and `admit` has given it a ticket.
    ///
    /// It returns at the first error, so that error is a root cause. No further
    /// node starts, and those that are running go on by themselves.
    pub async fn walk<Ticket, E, Admit, Visit>(
        &self,
        mut admit: impl FnMut() -> Admit,
        mut visit: impl FnMut(usize, Ticket) -> Visit,
    ) -> Result<(), E>
    where
        Admit: Future<Output = Ticket>,
        Visit: Future<Output = Result<(), E>> + Send + 'static,
        E: Send + 'static,
    {
        let mut frontier = Frontier::new(self);
        let (report, mut reports) = mpsc::unbounded_channel();
        let mut unfinished = self.before.len();
        while unfinished > 0 {
            tokio::select! {
                // Nodes that are ready together all start, even if one fails at once.
                biased;
                ticket = admit(), if !frontier.ready.is_empty() => {
                    let Some(node) = frontier.ready.pop_front() else { continue };
                    let (work, report) = (visit(node, ticket), report.clone());
                    tokio::spawn(async move { report.send((node, work.await)).ok() });
                }
                Some((node, result)) = reports.recv() => {
                    result?;
                    unfinished -= 1;
                    frontier.finish(node);
                }
            }
        }
        Ok(())
    }
}

/// The nodes whose prerequisites have all finished.
struct Frontier {
    after: Graph,
    waiting_for: Vec<usize>,
    ready: VecDeque<usize>,
}

impl Frontier {
    fn new(graph: &Graph) -> Self {
        let waiting_for: Vec<usize> = graph.before.iter().map(Vec::len).collect();
        let ready = (0..waiting_for.len()).filter(|node| waiting_for[*node] == 0).collect();
        Self { after: graph.reversed(), waiting_for, ready }
    }

    fn finish(&mut self, node: usize) {
        for &next in self.after.before(node) {
            self.waiting_for[next] -= 1;
            if self.waiting_for[next] == 0 {
                self.ready.push_back(next);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;
    use std::sync::Arc;

    use parking_lot::Mutex;
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use tokio::sync::Semaphore;

    use super::*;

    const NODES: usize = 24;

    fn edges() -> impl Strategy<Value = Vec<(usize, usize)>> {
        vec((0..NODES, 0..NODES), 0..80)
    }

    fn graph_of(edges: Vec<(usize, usize)>) -> Graph {
        let mut graph = Graph::unordered(NODES);
        graph.add_where_possible(edges);
        graph
    }

    #[derive(Default)]
    struct Seen {
        started: Vec<usize>,
        succeeded: HashSet<usize>,
        early: Vec<usize>,
    }

    async fn run(graph: &Graph, failing: &[usize], delays: &[u8], slots: usize) -> (Seen, bool) {
        let seen = Arc::new(Mutex::new(Seen::default()));
        let tickets = Arc::new(Semaphore::new(slots));
        let visit = |node: usize, ticket| {
            let (seen, before) = (seen.clone(), graph.before(node).to_vec());
            let (fails, delay) = (failing.contains(&node), delays[node]);
            async move {
                let _ticket = ticket;
                if !before.iter().all(|other| seen.lock().succeeded.contains(other)) {
                    seen.lock().early.push(node);
                }
                seen.lock().started.push(node);
                for _ in 0..delay {
                    tokio::task::yield_now().await;
                }
                if fails {
                    return Err(node);
                }
                seen.lock().succeeded.insert(node);
                Ok(())
            }
        };
        let result = graph.walk(|| tickets.clone().acquire_owned(), visit).await;
        assert!(result.err().is_none_or(|node| failing.contains(&node)));
        let _all_ended = tickets.acquire_many(slots as u32).await;
        (std::mem::take(&mut *seen.lock()), result.is_ok())
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(7),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn added_edges_never_close_a_cycle(edges in edges()) {
            prop_assert_eq!(graph_of(edges).sorted().len(), NODES);
        }

        #[test]
        fn an_edge_is_left_out_only_for_a_cycle(edges in edges()) {
            let graph = graph_of(edges.clone());
            for (node, prerequisite) in edges {
                let kept = graph.before(node).contains(&prerequisite);
                prop_assert!(kept || graph.reaches(prerequisite, node, &[0; NODES]));
            }
        }

        #[test]
        fn a_walk_respects_every_edge_under_failures(
            edges in edges(),
            failing in vec(0..NODES, 0..3),
            delays in vec(0..6u8, NODES),
            slots in 1..8usize,
        ) {
            let graph = graph_of(edges);
            let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
            let (seen, succeeded) = runtime.block_on(run(&graph, &failing, &delays, slots));

            prop_assert!(seen.early.is_empty(), "started too early: {:?}", seen.early);
            prop_assert_eq!(seen.started.iter().collect::<HashSet<_>>().len(), seen.started.len());
            prop_assert_eq!(succeeded, failing.is_empty());
            prop_assert!(!succeeded || seen.succeeded.len() == NODES);
        }
    }
}
