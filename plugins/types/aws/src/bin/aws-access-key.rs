//! `AWS::IAM::AccessKey`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// Private data: what its user last allowed, and its secret half.
const READS: &str = "reads";
const SECRET: &str = "secret";

/// A key pair with which `cfn-init` and `cfn-hup` read the metadata that its user may. `Ref` gives its id.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct AccessKey {
    /// The user, by its reference.
    user_name: String,
    /// A new number replaces the key.
    serial: Option<i64>,
    /// Not supported.
    #[property(one_of = ["Active", "Inactive"], unimplemented)]
    status: Option<String>,
}

#[derive(Attributes)]
struct AccessKeyAttributes {
    /// The property of that name.
    #[attribute(rename = "UserName")]
    user_name: String,
    /// Its secret half.
    #[attribute(sensitive, rename = "SecretAccessKey")]
    secret_access_key: String,
}

impl AccessKey {
    fn reads(&self) -> Result<Value> {
        let user = peers::read(&self.user_name).unless(ErrorKind::NotFound)?;
        let reads = user.and_then(|user| user.offer.get("reads").cloned());
        reads.ok_or_else(|| Error::invalid("UserName must be a Ref to an AWS::IAM::User"))
    }
}

#[resource]
impl Resource for AccessKey {
    const NAME: &str = "AWS::IAM::AccessKey";
    const CAPABILITIES: &[Capability] =
        &[Capability::PEERS, Capability::SIGNALS, Capability::SIBLING_METADATA];
    const ALWAYS_PLAN: bool = true;
    type Attributes = AccessKeyAttributes;

    fn create(&self) -> Result<Outcome> {
        let access = signals::issue()?;
        context::set_physical_id(&access.access_key)?;
        context::set_data(SECRET, access.secret_key)?;
        self.update(self)
    }

    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let is_same = self.reads().unless(ErrorKind::Invalid)? == Some(context::data(READS)?);
        let change = if is_same { Change::Unchanged } else { Change::InPlace };
        Ok(plan
            .proposal
            .clone()
            .or_worse(Verdict::new(change).reason("its user's policies change")))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        let reads = self.reads()?;
        let names = reads.is_array().then(|| reads.read::<Vec<String>>("")).transpose()?;
        signals::let_guest_read(names.as_deref())?;
        context::set_data(READS, reads)?;
        let secret: Value = context::data(SECRET)?;
        Ok(Outcome::new()
            .attribute("UserName", &*self.user_name)
            .attribute("SecretAccessKey", secret))
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
