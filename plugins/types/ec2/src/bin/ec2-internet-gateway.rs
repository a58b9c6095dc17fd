//! `AWS::EC2::InternetGateway`.

#![cfg_attr(not(test), no_main)]

use cresset_sdk::prelude::*;
use ec2_types::Pair;

/// Stands for the cloud's external network, for an attachment to name. It makes nothing.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
struct InternetGateway {
    /// Has no effect: there is nothing to tag.
    #[property(update_allowed)]
    tags: Vec<Pair>,
}

#[resource]
impl Resource for InternetGateway {
    const NAME: &str = "AWS::EC2::InternetGateway";

    fn create(&self) -> Result<Outcome> {
        context::set_physical_id(&context::physical_name()).map(|()| Outcome::new())
    }

    fn update(&self, _: &Self) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn effects(&self, _: &Plan) -> Result<Effects> {
        Ok(Effects::contained())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
