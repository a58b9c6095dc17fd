//! `OS::Manila::ShareType`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use manila_types::{SHARE_TYPE, as_texts};

/// The extra specs that are properties of their own.
const OWN: [&str; 2] = ["driver_handles_share_servers", "snapshot_support"];

/// A kind of share that projects can choose.
#[derive(Properties)]
struct ShareType {
    /// Its name.
    name: String,
    /// Whether its shares are served on a project's share network.
    #[property(local)]
    driver_handles_share_servers: bool,
    /// Whether its shares can have snapshots.
    #[property(default = true, local)]
    snapshot_support: bool,
    /// Whether every project can use it.
    #[property(default = true, field = "share_type_access:is_public")]
    is_public: bool,
    /// What else it asks of a back end.
    #[property(update_allowed, local)]
    extra_specs: Object,
}

#[derive(Attributes)]
struct TypeAttributes {
    /// All that Manila says of it.
    #[attribute(live, from = "")]
    show: Object,
}

impl ShareType {
    fn specs(&self) -> Object {
        let given = self.to_value();
        let own = OWN.map(|name| (name.to_owned(), given[name].clone()));
        as_texts(&own.into_iter().chain(self.extra_specs.clone()).collect())
    }
}

#[resource]
impl Rest for ShareType {
    const NAME: &str = "OS::Manila::ShareType";
    const FOR_ADMINS: bool = true;
    const KIND: Kind = SHARE_TYPE;
    const CAPABILITIES: &[Capability] = &[
        SHARE_TYPE.allow("POST", "/{own:share_type}/extra_specs"),
        SHARE_TYPE.allow("DELETE", "/{own:share_type}/extra_specs/*"),
    ];
    type Attributes = TypeAttributes;

    fn creating(&self, fields: &mut Fields) -> Result<()> {
        fields.send("extra_specs", self.specs());
        Ok(())
    }

    fn updating(&self, _: &Self, _: &mut Fields) -> Result<()> {
        let (object, wanted) = (SHARE_TYPE.physical()?, self.specs());
        let live: Object = object.read()?.read("extra_specs")?;
        for key in live.keys().filter(|key| !wanted.contains_key(*key)) {
            object.request(Method::Delete, path!("/extra_specs/{}", key)).remove()?;
        }
        if wanted.iter().any(|(key, value)| live.get(key) != Some(value)) {
            object
                .request(Method::Post, "/extra_specs")
                .json(&json!({"extra_specs": wanted}))
                .repeatable()?;
        }
        Ok(())
    }

    fn observing(&self, drift: &mut Drift) -> Result<()> {
        let mut live: Object = drift.body.read("extra_specs")?;
        live.retain(|key, _| !OWN.contains(&&**key) || self.extra_specs.contains_key(key));
        // Manila may spell a flag its own way.
        let plain = |specs: &Object| {
            Object::from_iter(
                specs.iter().map(|(key, it)| (key.clone(), it.text("").to_lowercase().into())),
            )
        };
        if drift.is_own() && plain(&live) != plain(&as_texts(&self.extra_specs)) {
            drift.report("extra_specs", live);
        }
        Ok(())
    }
}
