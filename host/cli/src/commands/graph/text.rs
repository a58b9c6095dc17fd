//! A graph in the languages of other drawing programs.

use super::{Graph, Tone};

pub fn mermaid(graph: &Graph) -> String {
    // Numeric entities keep all punctuation from being read as Mermaid, Markdown or HTML.
    let escape = |line: &String| -> String {
        let plain = |c: char| c.is_alphanumeric() || " :._-/".contains(c);
        line.chars()
            .map(|c| if plain(c) { c.to_string() } else { format!("#{};", u32::from(c)) })
            .collect()
    };
    let mut lines = vec!["flowchart LR".to_owned()];
    let mut tones: Vec<&Tone> = Vec::new();
    for (at, node) in graph.nodes.iter().enumerate() {
        let label = Vec::from_iter(node.lines().iter().map(escape)).join("<br>");
        let tone = node.status.as_ref().map(|_| node.tone());
        let class = tone.map(|tone| format!(":::{}", tone.name)).unwrap_or_default();
        tones.extend(tone.filter(|tone| !tones.contains(tone)));
        lines.push(format!("  n{at}[\"{label}\"]{class}"));
    }
    lines.extend(graph.edges.iter().map(|(from, to)| format!("  n{from} --> n{to}")));
    for Tone { name, fill, stroke } in tones {
        lines.push(format!("  classDef {name} fill:{fill},stroke:{stroke},color:#1f2328"));
    }
    lines.join("\n") + "\n"
}

pub fn dot(graph: &Graph) -> String {
    let escape =
        |line: &String| line.replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;");
    let mut lines = vec![
        format!("digraph \"{}\" {{", escape(&graph.title)),
        "  rankdir=LR;".to_owned(),
        "  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"];".to_owned(),
    ];
    for (at, node) in graph.nodes.iter().enumerate() {
        let label = Vec::from_iter(node.lines().iter().map(escape)).join("\\n");
        let Tone { fill, stroke, .. } = node.tone();
        lines.push(format!(
            "  n{at} [label=\"{label}\", fillcolor=\"{fill}\", color=\"{stroke}\"];"
        ));
    }
    lines.extend(graph.edges.iter().map(|(from, to)| format!("  n{from} -> n{to};")));
    lines.join("\n") + "\n}\n"
}
