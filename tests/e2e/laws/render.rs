//! Writes a design as templates. A link that crosses a nest's edge becomes a parameter or an output.

use std::collections::{BTreeMap, BTreeSet};

use cresset_contract::Object;
use cresset_engine::Submission;
use serde_json::{Value, json};

use super::design::{Design, Home, Id, Link, Nest, Part, links_in, rewrite};

/// The output of each template that gathers its resources' attributes. Its keys are their names,
/// and a nest's name follows [`NESTED`].
pub const ALL: &str = "all";
pub const NESTED: &str = "/";

/// A parameter of the root template, which tells one submission from the next.
const EDITION: &str = "edition";

/// The ids of the cloud's own objects, by name.
pub type Stock = BTreeMap<String, String>;

pub fn render(design: &Design, edition: &str, stock: &Stock) -> Submission {
    let mut writer = Writer { design, stock, templates: BTreeMap::new(), after: BTreeMap::new() };
    design.parts.iter().for_each(|(id, part)| writer.order(*id, part));
    design.parts.iter().for_each(|(id, part)| writer.part(*id, part));
    let mut files = design.files.clone();
    let mut nests: Vec<_> = design.nests.iter().collect();
    nests.sort_by_key(|(id, _)| std::cmp::Reverse(design.lineage(Some(**id)).len()));
    for (id, nest) in nests {
        files.extend(writer.nest(*id, nest).map(|text| (nest.file.clone(), text)));
    }
    let mut root = writer.templates.remove(&None).unwrap_or_default();
    root.parameters.insert(EDITION.to_owned(), json!({"type": "string"}));
    root.outputs.insert(EDITION.to_owned(), json!({"value": {"get_param": EDITION}}));
    let mut submission = Submission {
        template_name: "template".to_owned(),
        template: root.text(design.is_reversed),
        files,
        ..Submission::default()
    };
    submission.environment.parameters.insert(EDITION.to_owned(), edition.into());
    submission
}

#[derive(Default)]
struct Template {
    parameters: Object,
    /// What the template around it gives for each parameter.
    arguments: Object,
    resources: Object,
    outputs: Object,
    all: Object,
}

impl Template {
    fn text(mut self, is_reversed: bool) -> String {
        if is_reversed {
            self.resources = self.resources.into_iter().rev().collect();
        }
        self.outputs.insert(ALL.to_owned(), json!({"value": self.all}));
        let template = json!({
            "heat_template_version": "wallaby",
            "parameters": self.parameters,
            "resources": self.resources,
            "outputs": self.outputs,
        });
        template.to_string()
    }
}

struct Writer<'a> {
    design: &'a Design,
    stock: &'a Stock,
    templates: BTreeMap<Home, Template>,
    /// The `depends_on` of each part and nest.
    after: BTreeMap<Id, BTreeSet<&'a str>>,
}

impl<'a> Writer<'a> {
    fn template(&mut self, home: Home) -> &mut Template {
        self.templates.entry(home).or_default()
    }

    fn order(&mut self, id: Id, part: &Part) {
        let design = self.design;
        let bypassed = part.links().into_iter().filter(|link| !link.via.is_empty());
        for need in bypassed.filter_map(|link| link.target).chain(part.depends_on.clone()) {
            let (from, to) = design.siblings(id, need);
            let name = design.parts.get(&to).map_or_else(|| &design.nests[&to].name, |it| &it.name);
            self.after.entry(from).or_default().insert(name);
        }
    }

    fn part(&mut self, id: Id, part: &Part) {
        let nest = part.home.map(|home| &self.design.nests[&home]);
        let scope = nest.filter(|nest| nest.is_direct).map_or(part.home, |nest| nest.home);
        let has_parameters = nest.is_some_and(|nest| nest.has_parameters && !nest.is_direct);
        let mut properties = Object::new();
        for (name, value) in &part.properties {
            let mut written = self.value(scope, value);
            if has_parameters && links_in(value).is_empty() {
                let parameter = format!("{}_{}", part.name, name.replace(':', "_"));
                written = self.parameter(scope, &parameter, kind_of(&written), written);
            }
            properties.insert(name.clone(), written);
        }
        let mut resource = json!({"type": part.type_name, "properties": properties});
        if !part.metadata.is_null() {
            resource["metadata"] = self.value(scope, &part.metadata);
        }
        if !part.update_policy.is_null() {
            resource["update_policy"] = part.update_policy.clone();
        }
        self.add(id, part.home, &part.name, resource);
        self.template(part.home).all.insert(part.name.clone(), shown(part));
    }

    fn add(&mut self, id: Id, home: Home, name: &str, mut resource: Value) {
        if let Some(names) = self.after.get(&id) {
            resource["depends_on"] = json!(names);
        }
        self.template(home).resources.insert(name.to_owned(), resource);
    }

    /// Adds a nest's resource to the template around it, and gives its file if it has one.
    fn nest(&mut self, id: Id, nest: &Nest) -> Option<String> {
        let template = self.templates.remove(&Some(id)).unwrap_or_default();
        let member = match template.resources.values().next().filter(|_| nest.is_direct) {
            Some(only) => only.clone(),
            None => json!({"type": nest.file, "properties": template.arguments}),
        };
        let mut resource = member.clone();
        if let (Some(form), Some((type_name, _))) = (nest.form(), &nest.form) {
            resource = rewrite(&form.resource, &mut |value| match value.as_str()? {
                "$count" => Some(nest.count.into()),
                "$type" => Some(member["type"].clone()),
                "$properties" => Some(member["properties"].clone()),
                _ => None,
            });
            resource["type"] = type_name.as_str().into();
        }
        self.add(id, nest.home, &nest.name, resource);
        let all = if nest.is_direct {
            json!({"get_attr": [nest.name, "refs"]})
        } else {
            output(nest, ALL)
        };
        self.template(nest.home).all.insert(format!("{NESTED}{}", nest.name), all);
        (!nest.is_direct).then(|| template.text(self.design.is_reversed))
    }

    fn value(&mut self, scope: Home, value: &Value) -> Value {
        rewrite(value, &mut |value| match (Link::of(value), value.get("$id")) {
            (Some(link), _) => Some(match self.design.follow(&link) {
                Some(meant) => self.value(scope, meant),
                None => self.link(scope, &link),
            }),
            (_, name) => Some(self.stock.get(name?.as_str()?)?.as_str().into()),
        })
    }

    fn link(&mut self, scope: Home, link: &Link) -> Value {
        let design = self.design;
        let target = &design.parts[&link.target.unwrap()];
        let path = || [json!(target.name)].into_iter().chain(link.attr.clone());
        if target.home == scope {
            return match link.attr.is_empty() {
                true => json!({"get_resource": target.name}),
                false => json!({"get_attr": Value::from_iter(path())}),
            };
        }
        let words =
            path().map(|word| word.as_str().map_or_else(|| word.to_string(), str::to_owned));
        let name = Vec::from_iter(words).join("_");
        match design.lineage(target.home).into_iter().find(|id| design.nests[id].home == scope) {
            Some(below) => {
                let value = self.link(Some(below), link);
                self.template(Some(below)).outputs.insert(name.clone(), json!({"value": value}));
                output(&design.nests[&below], &name)
            }
            None => {
                let value = self.link(scope.and_then(|id| design.nests[&id].home), link);
                self.parameter(scope, &name, "string", value)
            }
        }
    }

    fn parameter(&mut self, scope: Home, name: &str, kind: &str, argument: Value) -> Value {
        let template = self.template(scope);
        template.parameters.insert(name.to_owned(), json!({"type": kind}));
        template.arguments.insert(name.to_owned(), argument);
        json!({"get_param": name})
    }
}

fn output(nest: &Nest, name: &str) -> Value {
    let Some(form) = nest.form() else {
        return json!({"get_attr": [nest.name, name]});
    };
    let path = format!("{}{name}", form.output_prefix);
    json!({"get_attr": Value::from_iter([nest.name.as_str()].into_iter().chain(path.split(' ')))})
}

/// A part's reference, and each attribute that is stored or that other parts may use.
fn shown(part: &Part) -> Value {
    let mut shown = json!({"reference": {"get_resource": part.name}});
    let Some(of) = part.of_type() else {
        return shown;
    };
    for (name, attribute) in &of.manifest.attributes {
        if !attribute.live || of.notes.follows.contains_key(name) {
            shown[name] = json!({"get_attr": [part.name, name]});
        }
    }
    shown
}

fn kind_of(value: &Value) -> &'static str {
    match value {
        Value::String(_) => "string",
        Value::Number(_) => "number",
        Value::Bool(_) => "boolean",
        _ => "json",
    }
}
