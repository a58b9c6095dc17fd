//! The stack that a command is about.

use anyhow::{Context as _, Result};
use cresset_api::wire::Watch;
use percent_encoding::percent_decode_str;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::client::{Api, Route};
use crate::context::Context;

/// Deeper than any limit on nesting that an operator would set.
pub const ALL_DEPTHS: u32 = 1000;

pub struct Stack<'a> {
    pub api: &'a Api,
    pub name: String,
    pub id: String,
}

/// One field of an answer.
pub fn field<T: DeserializeOwned>(answer: &mut Value, key: &str) -> Result<T> {
    let value = answer.get_mut(key).map(Value::take).unwrap_or_default();
    serde_json::from_value(value)
        .with_context(|| format!("the server's answer has no usable {key:?}"))
}

/// The target of one of an object's `links`.
pub fn link<'v>(object: &'v Value, relation: &str) -> Option<&'v str> {
    object["links"].as_array()?.iter().find(|link| link["rel"] == relation)?["href"].as_str()
}

impl<'a> Stack<'a> {
    pub async fn find(context: &'a Context, name_or_id: &str) -> Result<Self> {
        let api = context.api().await?;
        if let Some(url) = api.locate(Route::new("stacks").push(name_or_id)).await? {
            return Self::at(api, &url);
        }
        // The name is also that of a route, as `detail` is.
        let listing = api.get(Route::new("stacks").query("name", name_or_id)).await?;
        let url = link(&listing["stacks"][0], "self");
        Self::at(api, url.with_context(|| format!("The Stack ({name_or_id}) could not be found."))?)
    }

    /// The stack at a URL that the API gave, which ends in its name and id.
    pub fn at(api: &'a Api, url: &str) -> Result<Self> {
        let path = url.split('?').next().unwrap_or(url);
        let mut backwards = path
            .rsplit('/')
            .map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned());
        match (backwards.next(), backwards.next(), backwards.next().as_deref()) {
            (Some(id), Some(name), Some("stacks")) => Ok(Self { api, name, id }),
            _ => anyhow::bail!("the server pointed to {url}, which is not a stack"),
        }
    }

    pub fn route(&self) -> Route {
        Route::new("stacks").push(&self.name).push(&self.id)
    }

    pub fn resource(&self, name: &str) -> Route {
        self.route().push("resources").push(name)
    }

    /// One field of the answer to a GET.
    pub async fn read<T: DeserializeOwned>(&self, route: Route, key: &str) -> Result<T> {
        field(&mut self.api.get(route).await?, key)
    }

    /// The stack as Heat's API shows it.
    pub async fn show(&self, with_outputs: bool) -> Result<Value> {
        self.read(self.route().query("resolve_outputs", with_outputs), "stack").await
    }

    /// The stack at the top of its tree, which may be itself.
    pub async fn root(&self) -> Result<Stack<'a>> {
        let mut stack = Stack { api: self.api, name: self.name.clone(), id: self.id.clone() };
        while let Some(parent) = stack.show(false).await?["parent"].as_str() {
            let url = self.api.locate(Route::new("stacks").push(parent)).await?;
            stack =
                Self::at(self.api, &url.context("the server does not know the stack's parent")?)?;
        }
        Ok(stack)
    }

    /// The nested stack at a path of resource names.
    pub async fn descend(&self, path: &[String]) -> Result<Stack<'a>> {
        let mut stack = Stack { api: self.api, name: self.name.clone(), id: self.id.clone() };
        for name in path {
            let resource: Value = stack.read(stack.resource(name), "resource").await?;
            let url = link(&resource, "nested")
                .with_context(|| format!("the resource {name:?} holds no stack"))?;
            stack = Self::at(self.api, url)?;
        }
        Ok(stack)
    }

    /// The news after a cursor, or else since the latest operation began.
    pub async fn watch(&self, after: Option<u64>, seconds: u32) -> Result<Watch> {
        self.news(self.route().push("watch").query_each("after", after).query("wait", seconds))
            .await
    }

    /// How things stand, without the events that led there.
    pub async fn glance(&self) -> Result<Watch> {
        self.news(self.route().push("watch").query("after", "end")).await
    }

    /// A cursor from which to follow what is about to be asked.
    pub async fn now(&self) -> Result<u64> {
        Ok(self.glance().await?.cursor)
    }

    async fn news(&self, route: Route) -> Result<Watch> {
        serde_json::from_value(self.api.get(route).await?)
            .context("the server's answer is not a stack's progress")
    }
}
