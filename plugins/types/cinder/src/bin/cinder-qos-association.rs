//! `OS::Cinder::QoSAssociation`.

#![cfg_attr(not(test), no_main)]

use cinder::{QOS, TYPE};
use cresset_sdk::prelude::*;
use cresset_sdk::rest::references;
use holdings::Entry;

const OF_THE_TYPE: &[(&str, &str)] = &[("vol_type_id", "{1}")];

/// Cinder makes and removes an association by GET. The host must know those for writes.
const LINK: Kind = QOS.child("association", "/associations").sent_as(&[
    (
        Verb::Read,
        Wire::new(Method::Get, "/qos-specs/{0}/associations").answer_at("/qos_associations"),
    ),
    (Verb::Update, Wire::new(Method::Get, "/qos-specs/{0}/associate").query(OF_THE_TYPE)),
    (Verb::Delete, Wire::new(Method::Get, "/qos-specs/{0}/disassociate").query(OF_THE_TYPE)),
]);

/// Gives some volume types the same QoS specs. A type that had them already keeps them when this is deleted.
#[derive(Properties)]
struct QosAssociation {
    /// The name or id of the specs.
    #[property(custom = "cinder.qos_specs")]
    qos_specs: String,
    /// The names or ids of the types.
    #[property(required, items(custom = "cinder.vtype"), update_allowed)]
    volume_types: Vec<String>,
}

/// The specs of one type, which can have only one set.
#[derive(Properties)]
struct Link {
    /// Their id.
    qos: String,
    /// Its id.
    volume_type: String,
}

/// The link for each type in some properties, or none where a name leads nowhere.
fn links(properties: &Value) -> Result<Vec<Option<Link>>> {
    let qos = references::id(&QOS, properties.text("qos_specs"))?;
    let link = |name: &Value| {
        let both = qos.clone().zip(references::id(&TYPE, name.text(""))?);
        Ok(both.map(|(qos, volume_type)| Link { qos, volume_type }))
    };
    properties.items("volume_types").iter().map(link).collect()
}

impl Link {
    fn request(&self, method: Method) -> Request {
        QOS.at(&self.qos).children(&LINK).at(&self.volume_type).request(method, "")
    }
}

impl Entry for Link {
    fn key(&self) -> String {
        format!("cinder:qos-of:{}", self.volume_type)
    }

    fn value(&self) -> &str {
        &self.qos
    }

    fn supports(&self) -> Vec<&str> {
        vec![&self.qos, &self.volume_type]
    }

    fn is_there(&self) -> Result<bool> {
        Ok(self.request(Method::Get).fetch()?.is_some())
    }

    fn add(&self) -> Result<()> {
        self.request(Method::Put).repeatable().map(drop)
    }

    /// Cinder would part the type from whatever specs it has by now.
    fn remove(&self) -> Result<()> {
        if self.is_there()? { self.request(Method::Delete).remove() } else { Ok(()) }
    }
}

#[resource]
impl Resource for QosAssociation {
    const NAME: &str = "OS::Cinder::QoSAssociation";
    const FOR_ADMINS: bool = true;
    const CAPABILITIES: &[Capability] =
        &[QOS.allow_list(), TYPE.allow_list(), LINK.allow("GET PUT DELETE", "/{ref}")];

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id())?;
        let qos = references::find(&QOS, &self.qos_specs)?;
        let link = |name: &String| {
            Ok(Link { qos: qos.clone(), volume_type: references::find(&TYPE, name)? })
        };
        holdings::settle(&self.volume_types.iter().map(link).collect::<Result<Vec<_>>>()?)?;
        Ok(Outcome::new())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let mut changes = Changes::of::<Self>(plan);
        changes.strike_names_in("qos_specs", "", &QOS)?;
        Ok(changes.verdict::<Self>())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn claims(draft: &Draft, held: bool) -> Result<Vec<Claim>> {
        let wanted = || Ok(links(draft.get(""))?.into_iter().flatten().collect());
        Ok(holdings::claims(&if held { holdings::held::<Link>() } else { wanted() }?))
    }

    fn observe(&self) -> Result<Observation> {
        let mut present = Vec::new();
        for (name, link) in self.volume_types.iter().zip(links(&self.to_value())?) {
            present.extend(
                (link.map(|it| it.is_there()).transpose()? == Some(true)).then_some(&**name),
            );
        }
        Ok(Observation::present().property("volume_types", present))
    }

    fn import_existing(&self, existing: &Existing) -> Result<Outcome> {
        if !existing.external {
            holdings::adopt(&Vec::from_iter(links(&self.to_value())?.into_iter().flatten()))?;
        }
        Ok(Outcome::new())
    }

    fn prepare_replace(&self) -> Result<()> {
        holdings::release::<Link>(|key| claims::at_stake().contains(key))
    }

    fn undo_replace(&self) -> Result<()> {
        self.create().map(drop)
    }

    fn delete(&self) -> Result<()> {
        holdings::release::<Link>(|_| true)
    }
}
