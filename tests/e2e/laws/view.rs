//! All that can be seen of a stack at rest and of its cloud, as it is.

use std::collections::HashSet;
use std::net::IpAddr;

use anyhow::Result;
use cresset_contract::Object;
use cresset_engine::{Resolve, ResourceView, StackRecord};
use serde_json::{Value, json};

use super::design::ANY_MEMBER;
use super::types::Type;
use super::venue::Stage;
use crate::reliability::census::CloudObject;

pub struct View {
    pub stack: StackRecord,
    /// Without the story's wrappers.
    pub resources: Vec<Resource>,
    pub objects: Vec<CloudObject>,
    /// Each output's value, or its error.
    pub outputs: Object,
    pub parameters: Object,
    pub addresses: Addresses,
}

pub struct Resource {
    pub address: String,
    pub view: ResourceView,
    pub metadata: Object,
}

/// Turns a resource's path into its address, which is the same from one create to the next.
#[derive(Clone, Default)]
pub struct Addresses {
    /// How many names at the start of each path are those of the story's wrappers.
    depth: usize,
    /// The paths of groups, in which each member's name is [`ANY_MEMBER`].
    groups: HashSet<Vec<String>>,
}

impl Addresses {
    /// Takes note of a resource. A group must come before its members.
    pub fn learn(&mut self, resource: &ResourceView) {
        if Type::named(&resource.type_name).is_some_and(Type::is_group) {
            self.groups.insert(self.blurred(&resource.path, &resource.name));
        }
    }

    fn blurred(&self, path: &[String], name: &str) -> Vec<String> {
        let mut blurred = Vec::new();
        for name in path.iter().map(String::as_str).chain([name]) {
            // A load balancer names each member after an allocated address. The member's own
            // properties say whose that is.
            let name = name
                .rsplit_once('-')
                .filter(|(_, end)| end.parse::<IpAddr>().is_ok())
                .map_or(name, |it| it.0);
            blurred.push(if self.groups.contains(&blurred) { ANY_MEMBER } else { name }.to_owned());
        }
        blurred
    }

    /// None for a wrapper.
    pub fn of(&self, path: &[String], name: &str) -> Option<String> {
        (path.len() >= self.depth).then(|| self.blurred(path, name)[self.depth..].join("/"))
    }

    pub fn depth(&self) -> usize {
        self.depth
    }

    pub fn include(&mut self, other: &Self) {
        self.groups.extend(other.groups.iter().cloned());
    }
}

/// Whether an address is that of a resource, or of something inside it.
pub fn is_within(address: &str, outer: &str) -> bool {
    address.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl Resource {
    /// Its object's id, which is the end of a physical id that is a URL.
    pub fn id(&self) -> Option<&str> {
        self.view.physical_id.as_deref().map(|id| cresset_contract::end_of_url(id).unwrap_or(id))
    }

    pub fn of_type(&self) -> Option<&'static Type> {
        Type::named(&self.view.type_name)
    }

    /// Whether its create has failed. A delete may have failed on it since.
    pub fn has_never_served(&self) -> bool {
        self.view.status.is_failed() && self.view.updated_at.is_none()
    }

    pub fn holds_data(&self) -> bool {
        self.of_type().is_some_and(|of| of.manifest.holds_data)
    }
}

impl View {
    pub async fn of(stage: &Stage, depth: usize) -> Result<Self> {
        let (host, objects) = (stage.host(), stage.objects().await?);
        let stack = host.stack().await?;
        let mut addresses = Addresses { depth, ..Addresses::default() };
        let mut resources = Vec::new();
        for view in host.engine.resources(&stack, usize::MAX).await? {
            addresses.learn(&view);
            let Some(address) = addresses.of(&view.path, &view.name) else {
                continue;
            };
            resources.push(Resource { address, metadata: host.metadata(&view).await?, view });
        }
        let (parameters, outputs) =
            host.engine.parameters_and_outputs(&host.caller, &stack, Resolve::All).await?;
        let outputs = outputs.into_iter().map(|output| {
            (output.name, output.error.map_or(output.value, |error| json!({"error": error})))
        });
        Ok(Self { stack, resources, objects, outputs: outputs.collect(), parameters, addresses })
    }

    pub fn object(&self, id: &str) -> Option<&Value> {
        self.objects.iter().find(|object| object.id == id).map(|object| &object.body)
    }

    pub fn at<'a>(&'a self, address: &'a str) -> impl Iterator<Item = &'a Resource> {
        self.resources.iter().filter(move |resource| resource.address == address)
    }
}
