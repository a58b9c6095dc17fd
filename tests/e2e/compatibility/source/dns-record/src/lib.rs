//! `Example::DNS::Record`: a type for a REST service that is not part of OpenStack.
//!
//! The service keeps records under `/records`, one for each name and type. The operator
//! gives its URL and its secret under the name `example-dns`, and the host adds the secret
//! to each request: this code never sees it.

use cresset_sdk::prelude::*;

const RECORD: Kind =
    Kind::new("record", "example-dns", "/records").list_key("records").deleted_at_once();

/// A DNS record.
#[derive(Properties)]
struct Record {
    /// The full name, such as `www.example.org`.
    #[property(length(min = 1, max = 253))]
    name: String,
    /// The type of record.
    #[property(default = "A")]
    r#type: RecordType,
    /// The address, name or text that it holds.
    #[property(update_allowed)]
    content: String,
    /// How many seconds resolvers may cache it.
    #[property(default = 300, range(min = 30), update_allowed)]
    ttl: u32,
}

#[derive(Choice)]
#[property(rename_all = "UPPERCASE")]
enum RecordType {
    A,
    Aaaa,
    Cname,
    Txt,
}

#[resource]
impl Resource for Record {
    const NAME: &str = "Example::DNS::Record";
    const CAPABILITIES: &[Capability] = &[RECORD.manage(), RECORD.allow("PUT", "/{own:record}")];

    fn create(&self) -> Result<Outcome> {
        let (record, _) = RECORD.create("record", |marker| {
            let mut fields = self.to_value();
            fields["comment"] = marker.into();
            fields
        })?;
        context::set_physical_id(record.id())?;
        Ok(Outcome::new().reference(&self.name))
    }

    fn claims(draft: &Draft, _held: bool) -> Result<Vec<Claim>> {
        let (name, kind) = (draft.known::<String>("name")?, draft.known::<String>("type")?);
        let Some((name, kind)) = name.zip(kind) else { return Ok(Vec::new()) };
        Ok(vec![Claim::new(format!("example-dns:record:{name}:{kind}"), "").whole().fixed()])
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        RECORD.physical()?.update(json!({"content": self.content, "ttl": self.ttl}))?;
        Ok(Outcome::new().reference(&self.name))
    }

    fn observe(&self) -> Result<Observation> {
        let Some(body) = RECORD.physical()?.get()? else { return Ok(Observation::gone()) };
        let seen = Observation::present().property("content", body.text("content"));
        Ok(seen.property("ttl", body["ttl"].clone()))
    }

    fn delete(&self) -> Result<()> {
        RECORD.delete_owned()
    }
}
