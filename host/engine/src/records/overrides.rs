//! The record of the quotas that an operator has set for one project.

use cresset_contract::Object;
use serde::{Deserialize, Serialize};

use crate::caller::Tenant;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Overrides {
    pub tenant: Tenant,
    /// Some of the fields of [`Quotas`](crate::Quotas).
    pub quotas: Object,
}
