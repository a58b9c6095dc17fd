//! A graph as an SVG image that needs no fonts, scripts or styles from elsewhere.

use console::{measure_text_width, truncate_str};

use super::layout::{Layout, arrange};
use super::{Graph, Node};

const MARGIN: usize = 24;
const TITLE_HEIGHT: usize = 36;
const COLUMN_GAP: usize = 64;
const ROW_GAP: usize = 16;
const PADDING: usize = 12;
const LINE_HEIGHT: usize = 17;
/// The width of a character of the largest text in a box. The font is monospaced so that this is known.
const CHARACTER: usize = 8;
const LONGEST_LINE: usize = 44;

#[derive(Clone, Copy, Default)]
struct Frame {
    x: usize,
    y: usize,
    width: usize,
    height: usize,
}

impl Frame {
    fn middle(self) -> usize {
        self.y + self.height / 2
    }
}

pub fn draw(graph: &Graph) -> String {
    let layout = arrange(graph.nodes.len(), &graph.edges);
    let frames = place(graph, &layout);
    let title_end = MARGIN + measure_text_width(&graph.title) * 10;
    let width =
        frames.iter().map(|frame| frame.x + frame.width).fold(title_end, usize::max) + MARGIN;
    let height =
        frames.iter().map(|frame| frame.y + frame.height).fold(TITLE_HEIGHT, usize::max) + MARGIN;
    let title = escape(&graph.title);
    let edges: String = layout.routes.iter().map(|route| edge(route, &frames)).collect();
    let boxes: String =
        graph.nodes.iter().zip(&frames).map(|(node, frame)| node_box(node, *frame)).collect();
    format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}"
  font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" role="img">
<title>{title}</title>
<defs><marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">
<path d="M0 0L8 4L0 8z" fill="#8c959f"/></marker></defs>
<rect width="{width}" height="{height}" fill="#ffffff"/>
<text x="{MARGIN}" y="{TITLE_HEIGHT}" font-size="16" font-weight="bold" fill="#1f2328">{title}</text>
<g fill="none" stroke="#8c959f" stroke-width="1.4">
{edges}</g>
{boxes}</svg>
"##
    )
}

/// Columns are as wide as their widest box, and centred on one line. A lane has no height.
fn place(graph: &Graph, layout: &Layout) -> Vec<Frame> {
    let mut frames = vec![Frame::default(); layout.cells];
    for (frame, node) in frames.iter_mut().zip(&graph.nodes) {
        let lines = node.lines();
        let longest = lines.iter().map(|line| measure_text_width(line)).max().unwrap_or(0);
        frame.width = longest.min(LONGEST_LINE) * CHARACTER + 2 * PADDING;
        frame.height = lines.len() * LINE_HEIGHT + PADDING + 2;
    }
    let height_of =
        |column: &Vec<usize>| column.iter().map(|cell| frames[*cell].height + ROW_GAP).sum();
    let heights: Vec<usize> = layout.columns.iter().map(height_of).collect();
    let tallest = heights.iter().copied().max().unwrap_or(0);
    let mut x = MARGIN;
    for (column, height) in layout.columns.iter().zip(heights) {
        let width = column.iter().map(|cell| frames[*cell].width).max().unwrap_or(0);
        let mut y = MARGIN + TITLE_HEIGHT + (tallest - height) / 2;
        for &cell in column {
            frames[cell] = Frame { x, y, width, ..frames[cell] };
            y += frames[cell].height + ROW_GAP;
        }
        x += width + COLUMN_GAP;
    }
    frames
}

fn edge(route: &[usize], frames: &[Frame]) -> String {
    let mut path = String::new();
    for step in route.windows(2) {
        let (from, to) = (frames[step[0]], frames[step[1]]);
        let (x1, y1, x2, y2) = (from.x + from.width, from.middle(), to.x, to.middle());
        let (start, bend) = (if path.is_empty() { 'M' } else { 'L' }, x1.midpoint(x2));
        path += &format!("{start}{x1} {y1}C{bend} {y1} {bend} {y2} {x2} {y2}");
    }
    format!("<path d=\"{path}\" marker-end=\"url(#head)\"/>\n")
}

fn node_box(node: &Node, Frame { x, y, width, height }: Frame) -> String {
    let (lines, tone) = (node.lines(), node.tone());
    let (fill, stroke) = (tone.fill, tone.stroke);
    let mut group = format!("<g><title>{}</title>\n", escape(&lines.join(", ")));
    group += &format!(
        r#"<rect x="{x}" y="{y}" width="{width}" height="{height}" rx="6" fill="{fill}" stroke="{stroke}"/>"#
    );
    let looks = [(13, "bold", "#1f2328"), (12, "normal", "#57606a"), (11, "bold", stroke)];
    for (row, (line, (size, weight, colour))) in lines.iter().zip(looks).enumerate() {
        let (x, y) = (x + PADDING, y + (row + 1) * LINE_HEIGHT + 3);
        let text = escape(&truncate_str(line, LONGEST_LINE, "…"));
        group += &format!(
            "\n<text x=\"{x}\" y=\"{y}\" font-size=\"{size}\" font-weight=\"{weight}\" fill=\"{colour}\">{text}</text>"
        );
    }
    group + "</g>\n"
}

fn escape(text: &str) -> String {
    let text = text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
