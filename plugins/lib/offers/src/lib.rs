//! What a flavor and a volume type both have: extra specs, and the projects that may use a private one.

use cresset_sdk::prelude::*;
use python::as_texts;

/// The path of an object's extra specs.
pub struct Specs(pub &'static str);

impl Specs {
    /// Those that it has.
    pub fn read(&self, object: &Handle) -> Result<Object> {
        object.request(Method::Get, self.0).call()?.read("extra_specs")
    }

    /// Gives it these, and no others.
    pub fn set(&self, object: &Handle, wanted: &Object) -> Result<()> {
        let (live, wanted) = (self.read(object)?, as_texts(wanted));
        if wanted.iter().any(|(key, value)| live.get(key) != Some(value)) {
            object
                .request(Method::Post, self.0)
                .json(&json!({"extra_specs": wanted}))
                .repeatable()?;
        }
        for key in live.keys().filter(|key| !wanted.contains_key(*key)) {
            object.request(Method::Delete, cloud::Path::from(self.0).join(key)).remove()?;
        }
        Ok(())
    }

    /// Reports a property if the object has other specs.
    pub fn compare(&self, object: &Handle, property: &str, drift: &mut Drift) -> Result<()> {
        let (live, wanted) = (self.read(object)?, drift.written(property).read::<Object>("")?);
        if drift.is_own() && live != as_texts(&wanted) {
            drift.report(property, live);
        }
        Ok(())
    }
}

/// How a service keeps the projects that may use a private object.
pub struct Access {
    /// The path of their list, its key, and the field that has a project's id.
    pub list: [&'static str; 3],
    /// The actions that add and remove one, and the name of their argument.
    pub actions: [&'static str; 3],
}

impl Access {
    fn read(&self, object: &Handle) -> Result<Vec<String>> {
        let [path, key, field] = self.list;
        let list = object.request(Method::Get, path).fetch()?.unwrap_or_default();
        Ok(list.items(key).iter().map(|entry| entry.text(field).to_owned()).collect())
    }

    /// Lets these projects use it, and no others.
    pub fn set(&self, object: &Handle, projects: &[String]) -> Result<()> {
        let ([add, remove, argument], live) = (self.actions, self.read(object)?);
        let wanted = projects.iter().map(|it| keystone::project_id(it));
        let wanted = wanted.collect::<Result<std::collections::BTreeSet<_>>>()?;
        let joining = wanted.iter().filter(|id| !live.contains(id)).map(|id| (add, id));
        let leaving = live.iter().filter(|id| !wanted.contains(*id)).map(|id| (remove, id));
        for (action, id) in joining.chain(leaving) {
            let is_done = || Ok(self.read(object)?.contains(id) == (action == add));
            object.action(action, json!({argument: id})).ensure(is_done)?;
        }
        Ok(())
    }

    /// Reports a property if other projects than these may use the object.
    pub fn compare(
        &self,
        object: &Handle,
        (property, projects): (&str, &[String]),
        drift: &mut Drift,
    ) -> Result<()> {
        let wanted = projects.iter().map(|it| rest::references::id(&keystone::PROJECT, it));
        let wanted = Value::from(wanted.collect::<Result<Vec<_>>>()?);
        drift.compare_with(property, &self.read(object)?.into(), &wanted);
        Ok(())
    }
}
