//! `cresset stack graph`: the resources of a template or a live stack, and what waits for what.

mod layout;
mod svg;
mod text;

use std::collections::{HashMap, HashSet, VecDeque};

use anyhow::{Result, ensure};
use cresset_api::wire::parse_status;
use cresset_engine::{Action, State};
use cresset_sandbox::Registry;
use cresset_template::{Blueprint, Diagnostics, Implementation, Inputs};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::stack::Stack;
use crate::context::Context;
use crate::exit::Reported;
use crate::output;
use crate::source::SourceArgs;

/// Nested templates that are used many times multiply.
const MOST_NODES: usize = 10_000;

#[derive(clap::Args)]
pub struct Args {
    /// The stack's name or id; or give a template
    #[arg(required_unless_present = "template", conflicts_with = "SourceArgs")]
    stack: Option<String>,
    #[command(flatten)]
    source: SourceArgs,
    /// Open nested stacks, to this depth. A group opens only in a live stack
    #[arg(short, long, value_name = "DEPTH", default_value_t)]
    nested_depth: u32,
    /// The language of the drawing
    #[arg(long = "as", value_enum, default_value_t, value_name = "LANGUAGE")]
    language: Language,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Language {
    #[default]
    Mermaid,
    Dot,
    Svg,
}

#[derive(Serialize, Deserialize)]
struct Node {
    name: String,
    #[serde(rename = "type")]
    type_name: String,
    /// A template's resources have none.
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<String>,
    depends_on: Vec<String>,
}

/// Edges run the way that creation does: from a resource to one that waits for it.
struct Graph {
    title: String,
    nodes: Vec<Node>,
    edges: Vec<(usize, usize)>,
}

/// The colours of one kind of state.
#[derive(PartialEq)]
struct Tone {
    name: &'static str,
    fill: &'static str,
    stroke: &'static str,
}

const PLAIN: Tone = Tone { name: "plain", fill: "#f6f8fa", stroke: "#6e7781" };
const COMPLETE: Tone = Tone { name: "complete", fill: "#dafbe1", stroke: "#1a7f37" };
const WORKING: Tone = Tone { name: "working", fill: "#fff8c5", stroke: "#9a6700" };
const FAILED: Tone = Tone { name: "failed", fill: "#ffebe9", stroke: "#cf222e" };
const SUSPENDED: Tone = Tone { name: "suspended", fill: "#ddf4ff", stroke: "#0969da" };

impl Node {
    fn tone(&self) -> &'static Tone {
        let Some(status) = self.status.as_deref().and_then(parse_status) else { return &PLAIN };
        match (status.action, status.state) {
            (_, State::Failed) => &FAILED,
            (_, State::InProgress) => &WORKING,
            (Action::Init | Action::Delete, State::Complete) => &PLAIN,
            (Action::Suspend, State::Complete) => &SUSPENDED,
            (_, State::Complete) => &COMPLETE,
        }
    }

    /// The lines of its label, free of control characters. The state is in words as
    /// well as in colour.
    fn lines(&self) -> Vec<String> {
        let lines = [&self.name, &self.type_name].into_iter().chain(&self.status);
        lines.map(|line| output::safe(line).into_owned()).collect()
    }
}

impl Graph {
    fn new(title: String, nodes: Vec<Node>) -> Self {
        let positions: HashMap<_, _> =
            nodes.iter().enumerate().map(|(at, node)| (&node.name, at)).collect();
        let mut edges = Vec::new();
        for (to, node) in nodes.iter().enumerate() {
            edges.extend(
                node.depends_on.iter().filter_map(|name| Some((*positions.get(name)?, to))),
            );
        }
        Self { title: output::safe(&title).into_owned(), nodes, edges }
    }
}

pub async fn run(args: Args, context: &Context) -> Result<()> {
    let (title, nodes) = match args.stack {
        Some(name) => of_stack(&name, args.nested_depth, context).await?,
        None => (
            args.source.template.clone().unwrap_or_default(),
            of_template(&args.source, args.nested_depth, context).await?,
        ),
    };
    if !context.out.is_for_people() {
        return context.out.document(&json!({"nodes": nodes}));
    }
    let graph = Graph::new(title, nodes);
    output::print(match args.language {
        Language::Mermaid => text::mermaid(&graph),
        Language::Dot => text::dot(&graph),
        Language::Svg => svg::draw(&graph),
    })
}

/// Prints a live stack's graph in the DOT language.
pub async fn print_dot(name: &str, depth: u32, context: &Context) -> Result<()> {
    let (title, nodes) = of_stack(name, depth, context).await?;
    output::print(text::dot(&Graph::new(title, nodes)))
}

async fn of_stack(name: &str, depth: u32, context: &Context) -> Result<(String, Vec<Node>)> {
    let stack = Stack::find(context, name).await?;
    let route = stack.route().push("graph").query("nested_depth", depth);
    let mut graph: serde_json::Value = stack.read(route, "graph").await?;
    Ok((stack.name, serde_json::from_value(graph["nodes"].take())?))
}

/// A type that is not built in can be drawn all the same.
async fn of_template(args: &SourceArgs, depth: u32, context: &Context) -> Result<Vec<Node>> {
    let limits = context.config()?.engine.limits;
    let source = args.load(&limits).await?;
    let catalog = Registry::builtin_only(context.sandbox()?).catalog("").manifests();
    let compile = |inputs: Result<Inputs, Diagnostics>| {
        let compiled = inputs.and_then(|inputs| {
            let inputs = Inputs { allow_missing_parameters: true, ..inputs };
            let library = inputs.library.clone();
            let (blueprint, mut errors) = Blueprint::compile_leniently(inputs, &catalog);
            errors.retain(|error| !error.is_unknown_type());
            if errors.is_empty() { Ok((blueprint, library)) } else { Err(Diagnostics(errors)) }
        });
        compiled.inspect_err(|errors| source.report(&errors.0)).map_err(|_| Reported)
    };
    let (root, library) = compile(source.inputs(&limits))?;
    let (mut nodes, mut pending) = (Vec::<Node>::new(), VecDeque::from([(None, 0, root)]));
    while let Some((holder, level, blueprint)) = pending.pop_front() {
        let first = nodes.len();
        add_resources(&mut nodes, &blueprint, holder);
        ensure!(
            level == 0 || nodes.len() <= MOST_NODES,
            "the graph has over {MOST_NODES} resources at this depth"
        );
        for (at, resource) in blueprint.resources().iter().enumerate().filter(|_| level < depth) {
            let Implementation::Template(file) = &resource.implementation else { continue };
            let environment = blueprint.child_environment(resource, Default::default());
            let inputs =
                library.template(file).map(|it| Inputs::new(it, environment, library.clone()));
            pending.push_back((Some(first + at), level + 1, compile(inputs)?.0));
            ensure!(
                pending.len() <= MOST_NODES,
                "the graph has over {MOST_NODES} nested stacks at this depth"
            );
        }
    }
    Ok(nodes)
}

/// Adds a template's resources. The node that holds them waits for those that nothing else does.
fn add_resources(nodes: &mut Vec<Node>, blueprint: &Blueprint, holder: Option<usize>) {
    let prefix = holder.map(|at| format!("{}/", nodes[at].name)).unwrap_or_default();
    let resources = blueprint.resources();
    let name_at = |at: &usize| Some(format!("{prefix}{}", resources.get(*at)?.name));
    if let Some(holder) = holder {
        let awaited = HashSet::<_>::from_iter(resources.iter().flat_map(|it| &it.depends_on));
        let last = (0..resources.len()).filter(|at| !awaited.contains(at));
        nodes[holder].depends_on.extend(last.filter_map(|at| name_at(&at)));
    }
    nodes.extend(resources.iter().map(|resource| Node {
        name: format!("{prefix}{}", resource.name),
        type_name: resource.type_name.clone(),
        status: None,
        depends_on: resource.depends_on.iter().filter_map(name_at).collect(),
    }));
}
