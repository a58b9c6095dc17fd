//! For the types whose API no current cloud has. Their templates stay valid.

use cresset_sdk::prelude::*;

/// The reason, once a user is about to make something. With no user, a template is only looked over.
pub fn refuse(reason: &str) -> Result<()> {
    if context::user_id().is_empty() { Ok(()) } else { Err(Error::invalid(reason)) }
}
