//! The index from an object's id to the resources that have it in their ledgers.

use std::collections::BTreeSet;

use cresset_contract::Owned;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::ledger::Ledger;
use super::{StackRecord, keys};
use crate::caller::Tenant;
use crate::ids::{ResourceId, StackId};
use crate::text::is_default;

/// An object that a ledger has, or that a request in doubt may have made.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Holding {
    #[serde(flatten)]
    pub object: Owned,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_in_doubt: bool,
    /// The id is that of a parent of the object.
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_inside: bool,
}

/// One entry of the index. It is written and deleted together with its resource's record.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Holder {
    #[serde(flatten)]
    pub holding: Holding,
    pub tenant: Tenant,
    pub root: StackId,
    pub stack: StackId,
    pub resource: ResourceId,
    pub since: Timestamp,
}

impl Holding {
    pub fn key(&self, resource: &ResourceId) -> String {
        let inside = if self.is_inside { "/" } else { "" };
        keys::holder(&self.object.id, resource, &format!("{}{inside}", self.object.kind))
    }

    pub fn held_by(self, stack: &StackRecord, resource: &ResourceId, since: Timestamp) -> Holder {
        let (tenant, root, resource) =
            (stack.tenant.clone(), stack.root_id.clone(), resource.clone());
        Holder { holding: self, tenant, root, stack: stack.id.clone(), resource, since }
    }
}

impl Ledger {
    /// What the index must show of it.
    pub(crate) fn holdings(&self) -> Vec<Holding> {
        let named = self.doubts.iter().filter(|it| it.contents.key_is_id).filter_map(|doubt| {
            let object = Owned { kind: doubt.kind.clone()?, id: doubt.contents.key.clone()? };
            let is_it = |owned: &Owned| owned.id.eq_ignore_ascii_case(&object.id);
            (!self.objects.iter().any(is_it)).then_some((object, true))
        });
        let all = self.objects.iter().map(|object| (object.clone(), false)).chain(named);
        let mut all = Vec::from_iter(all.map(|(object, is_in_doubt)| Holding {
            object,
            is_in_doubt,
            is_inside: false,
        }));
        let kinds = BTreeSet::from_iter(self.objects.iter().map(|object| &object.kind));
        for kind in kinds {
            let parents =
                kind.split('/').skip(1).map(|id| Owned { kind: kind.clone(), id: id.to_owned() });
            all.extend(parents.map(|object| Holding {
                object,
                is_in_doubt: false,
                is_inside: true,
            }));
        }
        all
    }
}
