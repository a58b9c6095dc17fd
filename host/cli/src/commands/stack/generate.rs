//! `stack template generate`.

use anyhow::Result;
use cresset_engine::{Chosen, Generated};
use serde_json::json;

use crate::client::Route;
use crate::context::Context;
use crate::output::{self, shell_word};

#[derive(clap::Args)]
pub struct Args {
    /// The objects, such as OS::Neutron::Net=ID, or with its resource's name net=OS::Neutron::Net=ID
    #[arg(required = true, value_name = "[NAME=]TYPE=ID", value_parser = chosen)]
    objects: Vec<Chosen>,
}

/// A type's name has colons, and an id may have an equals sign.
fn chosen(text: &str) -> Result<Chosen, &'static str> {
    let expected = "expected TYPE=ID or NAME=TYPE=ID, with a type such as OS::Neutron::Net";
    let (resource, rest) = match text.split_once('=').ok_or(expected)? {
        (first, _) if first.contains("::") => (None, text),
        (name, rest) => (Some(name.to_owned()), rest),
    };
    let (type_name, id) = rest.split_once('=').ok_or(expected)?;
    Ok(Chosen { type_name: type_name.to_owned(), id: id.to_owned(), resource })
}

pub async fn run(Args { objects }: Args, context: &Context) -> Result<()> {
    let answer =
        context.api().await?.post(Route::new("generate"), &json!({"objects": objects})).await?;
    let generated: Generated = serde_json::from_value(answer)?;
    generated.warnings.iter().for_each(output::warning);
    if !context.out.is_for_people() {
        return context.out.document(&generated);
    }
    context.out.document(&generated.template)?;
    let flag = |(name, id)| format!(" \\\n    --import {}", shell_word(&format!("{name}={id}")));
    let flags: String = generated.imports.iter().map(flag).collect();
    output::note(format_args!(
        "To take the objects over: cresset stack create NAME -t FILE{flags}"
    ));
    Ok(())
}
