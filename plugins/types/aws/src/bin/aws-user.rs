//! `AWS::IAM::User`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;

/// Says what the holder of an access key may read: the metadata of this stack's resources. It is no user in Keystone.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct User {
    /// References to `OS::Heat::AccessPolicy` resources, which must all allow a resource. With none, all are allowed. A policy document has no effect.
    #[property(type = "list")]
    policies: Vec<Value>,
    /// Has no effect.
    #[property(type = "list")]
    groups: Vec<Value>,
    /// Has no effect.
    path: Option<String>,
    /// Has no effect: nobody can log in as this user.
    login_profile: Option<LoginProfile>,
}

/// Its parts.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct LoginProfile {
    /// Has no effect.
    #[property(sensitive)]
    password: Option<String>,
}

impl User {
    /// For its keys: `reads` is the names that they may read, or true for all.
    fn offer(&self) -> Result<Value> {
        let mut names: Option<Vec<Value>> = None;
        for policy in self.policies.iter().filter_map(Value::as_str) {
            let peer = peers::read(policy).unless(ErrorKind::NotFound)?;
            let allowed = peer.and_then(|it| it.offer["AllowedResources"].as_array().cloned());
            let allowed = allowed.ok_or_else(|| {
                Error::invalid(format!("Policies: {policy:?} is no Ref to an access policy"))
            })?;
            names.get_or_insert_with(|| allowed.clone()).retain(|name| allowed.contains(name));
        }
        Ok(json!({"reads": names.map_or(Value::Bool(true), Value::from)}))
    }
}

#[resource]
impl Resource for User {
    const NAME: &str = "AWS::IAM::User";
    const CAPABILITIES: &[Capability] = &[Capability::PEERS];
    const ALWAYS_PLAN: bool = true;

    fn validate(draft: &mut Draft) -> Result<()> {
        if draft.get("Policies").items("").iter().any(Value::is_object) {
            draft.warn("a policy document has no effect: refer to an OS::Heat::AccessPolicy");
        }
        Ok(())
    }

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::resource_id().replace('-', ""))?;
        peers::offer(self.offer()?).map(|()| Outcome::new().reference(context::physical_name()))
    }

    /// A policy that is replaced keeps its reference.
    fn plan(&self, plan: &Plan) -> Result<Verdict> {
        let is_same = self.offer().unless(ErrorKind::Invalid)? == Some(peers::offered()?);
        let change = if is_same { Change::Unchanged } else { Change::InPlace };
        Ok(plan.proposal.clone().or_worse(Verdict::new(change).property("Policies")))
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        self.create()
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
