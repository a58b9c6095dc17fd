//! The custom constraints that ask the cloud whether something exists.

use cresset_contract::{Fault, KindConstraint, ObjectKind};
use serde_json::Value;

use crate::Session;
use crate::objects::not_found;

impl Session {
    /// Checks a value against the constraint that a kind provides, such as `nova.flavor`. The
    /// faults `not-found`, `ambiguous` and `invalid` mean that the value is bad. Any other means
    /// that it could not be checked.
    pub async fn check_constraint(
        &self,
        (kind, constraint): (&ObjectKind, &KindConstraint),
        value: &Value,
    ) -> Result<(), Fault> {
        let KindConstraint { name, noun, by_id, or_empty, extension } = constraint;
        let value = match value {
            Value::String(text) if text.is_empty() && *or_empty => return Ok(()),
            Value::String(text) => text.clone(),
            Value::Number(number) => number.to_string(),
            _ => return Err(Fault::new(Fault::INVALID, format!("{name} takes a name or an id"))),
        };
        let what = noun.as_deref().or(name.rsplit('.').next()).unwrap_or(name);
        if let Some(alias) = extension {
            let (service, offered) = (&kind.service, self.service(&kind.service).await?);
            if !offered["extensions"].as_array().is_some_and(|all| all.iter().any(|a| a == alias)) {
                let missing = not_found(what, &value);
                let message =
                    format!("{missing}: the {service} service lacks the {alias:?} extension");
                return Err(Fault { message, ..missing });
            }
        }
        // Only an administrator may look around in Keystone. Another's value is for its service to judge.
        let is_admin = self.identity().is_admin();
        if crate::services::canonical(&kind.service) == "identity" && !is_admin {
            return Ok(());
        }
        match by_id {
            true => self.id_if_exists(kind, &value).await?.ok_or_else(|| not_found(what, &value)),
            false => self.find(what, kind, &value).await,
        }
        .map(drop)
    }
}
