//! Arranges a graph in columns, so that every edge runs from left to right.

/// An edge that spans columns gets a lane in each, so that it passes between the
/// boxes. A graph that would need more lanes than this does without.
const MAX_LANES: usize = 20_000;
const SWEEPS: usize = 8;

/// Cells are the graph's nodes, and after them the lanes.
pub struct Layout {
    /// The cells of each column, from the top.
    pub columns: Vec<Vec<usize>>,
    /// The cells that each edge goes through, its ends included.
    pub routes: Vec<Vec<usize>>,
    pub cells: usize,
}

pub fn arrange(nodes: usize, edges: &[(usize, usize)]) -> Layout {
    let mut column_of = ranks(nodes, edges);
    let lanes: usize =
        edges.iter().map(|&(from, to)| column_of[to].saturating_sub(column_of[from] + 1)).sum();
    let mut routes = Vec::with_capacity(edges.len());
    for &(from, to) in edges {
        let first_lane = column_of.len();
        if lanes <= MAX_LANES {
            column_of.extend(column_of[from] + 1..column_of[to]);
        }
        routes.push([from].into_iter().chain(first_lane..column_of.len()).chain([to]).collect());
    }
    let mut columns = vec![Vec::new(); column_of.iter().max().map_or(0, |last| last + 1)];
    column_of.iter().enumerate().for_each(|(cell, column)| columns[*column].push(cell));
    let mut layout = Layout { columns, routes, cells: column_of.len() };
    layout.untangle();
    layout
}

/// Each node stands one column after the last that it waits for. One that waits for
/// nothing moves up to the first that needs it, which keeps its edges short.
fn ranks(nodes: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut followers, mut waits) = (vec![Vec::new(); nodes], vec![0; nodes]);
    for &(from, to) in edges {
        followers[from].push(to);
        waits[to] += 1;
    }
    let sources: Vec<_> = (0..nodes).filter(|node| waits[*node] == 0).collect();
    let (mut ranks, mut ready) = (vec![0; nodes], sources.clone());
    while let Some(node) = ready.pop() {
        for &next in &followers[node] {
            ranks[next] = ranks[next].max(ranks[node] + 1);
            waits[next] -= 1;
            ready.extend((waits[next] == 0).then_some(next));
        }
    }
    for source in sources {
        ranks[source] = followers[source].iter().map(|next| ranks[*next] - 1).min().unwrap_or(0);
    }
    ranks
}

impl Layout {
    /// Sorts each column by the mean height of its cells' neighbours, from either side in turn.
    fn untangle(&mut self) {
        let (mut left, mut right) = (vec![Vec::new(); self.cells], vec![Vec::new(); self.cells]);
        for step in self.routes.iter().flat_map(|route| route.windows(2)) {
            right[step[0]].push(step[1]);
            left[step[1]].push(step[0]);
        }
        let mut heights = vec![0.5; self.cells];
        for sweep in 0..SWEEPS {
            let neighbours = if sweep % 2 == 0 { &left } else { &right };
            for column in &mut self.columns {
                for &cell in column.iter().filter(|cell| !neighbours[**cell].is_empty()) {
                    let sum: f64 = neighbours[cell].iter().map(|other| heights[*other]).sum();
                    heights[cell] = sum / neighbours[cell].len() as f64;
                }
                column.sort_by(|a, b| heights[*a].total_cmp(&heights[*b]));
                for (row, &cell) in column.iter().enumerate() {
                    heights[cell] = (row as f64 + 0.5) / column.len() as f64;
                }
            }
            // An even number of sweeps leaves the columns in their own order.
            self.columns.reverse();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::arrange;

    #[test]
    fn a_long_edge_gets_a_lane_in_each_column_that_it_crosses() {
        let layout = arrange(3, &[(0, 1), (1, 2), (0, 2)]);
        assert_eq!(layout.columns, [vec![0], vec![1, 3], vec![2]]);
        assert_eq!(layout.routes[2], [0, 3, 2]);
    }

    #[test]
    fn crossed_edges_are_untangled() {
        assert_eq!(arrange(4, &[(0, 3), (1, 2)]).columns, [[0, 1], [3, 2]]);
    }

    #[test]
    fn a_cycle_from_a_server_is_still_drawn() {
        assert_eq!(arrange(3, &[(0, 1), (1, 2), (2, 1)]).columns.concat().len(), 3);
    }
}
