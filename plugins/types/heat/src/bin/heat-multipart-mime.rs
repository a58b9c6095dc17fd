//! `OS::Heat::MultipartMime`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use software::config::{self, ConfigAttributes, Header};
use userdata::mime;

/// Joins configs and texts into one multipart message, which cloud-init takes as user data.
#[derive(Properties)]
struct MultipartMime {
    /// Which of the guest's tools the message is for.
    #[property(default = "Heat::Ungrouped")]
    group: String,
    /// The parts, in order.
    #[property(default = [])]
    parts: Vec<PartSpec>,
}

#[derive(Properties)]
struct PartSpec {
    /// The text, or the id of a config that holds it.
    config: String,
    /// The name of the part.
    filename: Option<String>,
    /// `multipart` adds each part of a text that is a multipart message itself.
    #[property(rename = "type", default = "text")]
    kind: PartKind,
    /// What follows `text/` in its type. The default is the file name without its ending.
    subtype: Option<String>,
}

#[derive(Choice)]
enum PartKind {
    Text,
    Multipart,
}

impl PartSpec {
    fn text(&self) -> Result<String> {
        let is_an_id = self.config.len() == 36
            && self.config.chars().all(|c| c == '-' || c.is_ascii_hexdigit());
        let stored = if is_an_id {
            configs::config(&self.config).unless(ErrorKind::NotFound)?
        } else {
            None
        };
        match stored.as_ref().map(|stored| stored.at("config")) {
            None => Ok(self.config.clone()),
            Some(Value::String(text)) => Ok(text.clone()),
            Some(Value::Null) => Ok(String::new()),
            Some(_) => Err(Error::invalid(format!("the config {} is not a text", self.config))),
        }
    }

    fn parts(&self) -> Result<Vec<mime::Part>> {
        let filename = self.filename.as_deref().unwrap_or_default();
        let stem = filename.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty());
        let subtypes = [self.subtype.as_deref().unwrap_or_default(), stem.unwrap_or(filename)];
        let subtype = subtypes.into_iter().find(|subtype| !subtype.is_empty()).unwrap_or("plain");
        Ok(match self.kind {
            PartKind::Text => vec![mime::Part::text(filename, subtype, &self.text()?)],
            PartKind::Multipart => mime::split(&self.text()?).unwrap_or_default(),
        })
    }
}

#[resource]
impl Resource for MultipartMime {
    const NAME: &str = "OS::Heat::MultipartMime";
    const CAPABILITIES: &[Capability] = &[config::CAPABILITIES];
    type Attributes = ConfigAttributes;

    fn create(&self) -> Result<Outcome> {
        let parts = self.parts.iter().map(PartSpec::parts).collect::<Result<Vec<_>>>()?;
        Header::of_group(&self.group).store(mime::join(&parts.concat()).into())
    }

    fn observe(&self) -> Result<Observation> {
        config::observe()
    }

    fn effects(&self, _plan: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn attribute(&self, name: &str) -> Result<Value> {
        config::attribute(name)
    }

    fn delete(&self) -> Result<()> {
        // The host deletes a resource's configs with it.
        Ok(())
    }
}
