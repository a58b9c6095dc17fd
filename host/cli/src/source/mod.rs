//! Loads a template with its environments, files and parameters, as a request to the API.

mod render;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, Result};
use cresset_contract::Object;
use cresset_template::{
    Address, Bundle, Diagnostic, Diagnostics, Environment, Inputs, Library, Limits, ROOT_NAME,
    Template,
};
use serde_json::Value;

pub use self::render::report;
use crate::exit::{Reported, Usage};

const FETCH_TIMEOUT: Duration = Duration::from_secs(60);

/// The flags that name a stack's template, environments and parameters.
#[derive(clap::Args, Clone, Default)]
pub struct SourceArgs {
    /// The template: a path, an http or https URL, or - for standard input
    #[arg(short, long, value_name = "FILE")]
    pub template: Option<String>,
    /// An environment file; repeat for more, and later ones win
    #[arg(short, long = "environment", value_name = "FILE")]
    pub environments: Vec<String>,
    /// A parameter's value; repeat for more. A lone one may hold A=1;B=2
    #[arg(long = "parameter", value_name = "KEY=VALUE")]
    pub parameters: Vec<String>,
    /// A parameter whose value is the text of a file, relative to the template; repeat for more
    #[arg(long = "parameter-file", value_name = "KEY=FILE")]
    pub parameter_files: Vec<String>,
}

/// What those flags name, read.
pub struct Source {
    pub bundle: Bundle,
    pub parameters: Object,
}

impl SourceArgs {
    /// Reads everything. What is missing or malformed is reported here.
    pub async fn load(&self, limits: &Limits) -> Result<Source> {
        let (source, found) = self.load_what_is_there(limits).await?;
        let found = found.tidied();
        report(&found.0);
        if found.has_errors() {
            return Err(Reported.into());
        }
        Ok(source)
    }

    /// Reads what can be read, and gives the errors beside it.
    pub async fn load_what_is_there(&self, limits: &Limits) -> Result<(Source, Diagnostics)> {
        let (args, limits) = (self.clone(), limits.clone());
        tokio::task::spawn_blocking(move || args.read(&limits)).await?
    }

    fn read(&self, limits: &Limits) -> Result<(Source, Diagnostics)> {
        let directory = std::env::current_dir().context("cannot find the working directory")?;
        let address = |name: &String| past_links(Address::new(name, &directory));
        let template = self.template.as_ref().map(address);
        let mut read = |address: &Address| fetch(address, limits.max_template_bytes);
        let mut parameters = parse_parameters(&self.parameters)?;
        for pair in &self.parameter_files {
            let (key, name) = pair
                .split_once('=')
                .ok_or_else(|| Usage("--parameter-file takes KEY=FILE".into()))?;
            let text = match &template {
                Some(template) => {
                    let file = template.sibling(name).map_err(anyhow::Error::msg)?;
                    let help = "a --parameter-file is relative to the template";
                    Bundle::read_content(&file, limits, &mut read).map_err(|it| it.with_help(help))
                }
                None => Bundle::read_content(&Address::new(name, &directory), limits, &mut read),
            };
            parameters.insert(key.to_owned(), text.map_err(Diagnostics::from)?.into());
        }
        let environments: Vec<_> = self.environments.iter().map(address).collect();
        let (bundle, errors) = Bundle::gather(template.as_ref(), &environments, limits, &mut read);
        Ok((Source { bundle, parameters }, errors))
    }
}

impl Source {
    /// The fields of a request's body that come from the source.
    pub fn body(&self) -> Object {
        let Bundle { template, files, environment_files, .. } = &self.bundle;
        let files = files.iter().map(|(name, text)| (name.as_str(), text.as_str())).collect();
        let mut body = Object::new();
        body.extend(template.as_deref().map(|text| ("template".to_owned(), text.into())));
        body.insert("files".into(), files);
        if !environment_files.is_empty() {
            body.insert("environment_files".into(), environment_files.as_slice().into());
        }
        body.insert("parameters".into(), self.parameters.clone().into());
        body
    }

    /// What a server would make of the request, for work that needs none.
    pub fn inputs(&self, limits: &Limits) -> Result<Inputs, Diagnostics> {
        let Bundle { template, files, environment_files, .. } = &self.bundle;
        let template = Template::parse(ROOT_NAME, template.as_deref().unwrap_or_default(), limits)?;
        let library = Library::new(files.clone(), limits.clone());
        let parameters = self.parameters.clone();
        let environment = Environment::for_request(
            &Value::Null,
            environment_files,
            parameters,
            &template,
            &library,
        )?;
        Ok(Inputs::new(Arc::new(template), environment, Arc::new(library)))
    }

    /// Diagnostics about the request, pointed at the user's own files.
    pub fn relocate(&self, diagnostics: &[Diagnostic]) -> Vec<Diagnostic> {
        Diagnostics(diagnostics.iter().map(|found| self.bundle.relocate(found.clone())).collect())
            .tidied()
            .0
    }

    /// Prints diagnostics about the request on standard error, with their source lines.
    pub fn report(&self, diagnostics: &[Diagnostic]) {
        report(&self.relocate(diagnostics));
    }
}

/// As in Heat's client, the names in a linked file are relative to the file, and not to the link.
fn past_links(address: Address) -> Address {
    let Address::File { path, shown } = &address else { return address };
    // A pipe has no real path, and a missing file is reported when it is read.
    let Ok(real) = path.canonicalize() else { return address };
    let shown = if path.is_symlink() { real.clone() } else { shown.clone() };
    Address::File { path: real, shown }
}

/// As in Heat's client, a key that is given several times takes a list.
fn parse_parameters(arguments: &[String]) -> Result<Object, Usage> {
    let pairs: Vec<&str> = match arguments {
        [lone] if lone.split(';').all(|pair| pair.contains('=')) => lone.split(';').collect(),
        _ => arguments.iter().map(String::as_str).collect(),
    };
    let mut parameters = Object::new();
    for pair in pairs {
        let (key, value) =
            pair.split_once('=').ok_or_else(|| Usage("--parameter takes KEY=VALUE".into()))?;
        match parameters.entry(key).or_insert(Value::Null) {
            slot @ Value::Null => *slot = value.into(),
            Value::Array(values) => values.push(value.into()),
            slot => *slot = vec![slot.take(), value.into()].into(),
        }
    }
    Ok(parameters)
}

/// Reads one byte past the limit, which is enough to have the file refused.
fn fetch(address: &Address, limit: usize) -> io::Result<Vec<u8>> {
    let stream: Box<dyn Read> = match address {
        Address::File { shown, .. } if shown == Path::new("-") => Box::new(io::stdin()),
        Address::File { path, .. } => Box::new(File::open(path)?),
        Address::Remote(url) => Box::new(download(url).map_err(|error| {
            io::Error::other(format!("{:#}", anyhow::Error::new(error.without_url())))
        })?),
    };
    let mut bytes = Vec::new();
    stream.take((limit as u64).saturating_add(1)).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn download(url: &url::Url) -> reqwest::Result<reqwest::blocking::Response> {
    // It fails only if a provider is installed already.
    #[allow(deprecated, reason = "it is the provider that the rest of the host uses")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let client = reqwest::blocking::Client::builder().timeout(FETCH_TIMEOUT).build()?;
    client.get(url.clone()).send()?.error_for_status()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(arguments: &[&str]) -> Value {
        parse_parameters(&Vec::from_iter(arguments.iter().map(|text| text.to_string())))
            .unwrap()
            .into()
    }

    #[test]
    fn only_a_lone_parameter_is_split_at_semicolons() {
        assert_eq!(parsed(&["a=1;b=x=y"]), json!({"a": "1", "b": "x=y"}));
        assert_eq!(parsed(&["a=1;b=2", "c="]), json!({"a": "1;b=2", "c": ""}));
        assert_eq!(parsed(&["run=cd /srv; make"]), json!({"run": "cd /srv; make"}));
    }

    #[test]
    fn a_repeated_key_takes_a_list() {
        assert_eq!(parsed(&["a=1", "a=2", "a=3"]), json!({"a": ["1", "2", "3"]}));
    }
}
