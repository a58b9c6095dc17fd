//! Lists stacks from the indexes, so that a page costs the same however many there are.

use cresset_store::{Scan, Store};
use futures::future::try_join_all;

use super::Engine;
use crate::caller::{Caller, Tenant};
use crate::error::Result;
use crate::records::{StackRecord, keys};
use crate::views::{Listing, StackPage};

impl Engine {
    /// A page of stacks in the order of their creation. A short one is the last.
    pub async fn stacks(&self, caller: &Caller, page: &StackPage) -> Result<Vec<StackRecord>> {
        let prefix = index(caller, page.listing);
        let last = self.visible(caller, page.marker.as_deref()).await?.pop();
        let place = last.filter(|_| prefix != keys::STACKS).map(|it| it.place_in_lists());
        let mut marker = place.or(page.marker.clone()).map(|place| format!("{prefix}{place}"));
        let mut stacks = Vec::new();
        while stacks.len() < page.limit {
            let wanted = page.limit - stacks.len();
            let scan = beyond(Scan::prefix(&prefix).limit(wanted), marker, page.newest_first);
            let mut found = self.host.store.keys(scan).await?;
            stacks
                .extend(self.visible(caller, found.iter().map(|key| keys::last_part(key))).await?);
            if found.len() < wanted {
                break;
            }
            marker = found.pop();
        }
        Ok(stacks)
    }

    /// How many live root stacks the caller's project has. No record is read.
    pub async fn count_roots(&self, caller: &Caller) -> Result<usize> {
        Ok(self.host.store.keys(Scan::prefix(index(caller, Listing::Roots))).await?.len())
    }

    /// The live stacks with a name that the caller may see.
    pub async fn stacks_named(&self, caller: &Caller, name: &str) -> Result<Vec<StackRecord>> {
        if !caller.admin {
            return Ok(Vec::from_iter(self.stack_named(&caller.tenant(), name).await?));
        }
        let ids = self.host.store.scan::<String>(Scan::prefix(keys::names(name))).await?;
        self.visible(caller, ids.iter().map(|(_, id)| id.as_str())).await
    }

    /// Those of the stacks with these ids that the caller may see, in the same order.
    pub async fn visible(
        &self,
        caller: &Caller,
        ids: impl IntoIterator<Item = &str>,
    ) -> Result<Vec<StackRecord>> {
        // Together, because on a busy store each read first waits for the writes before it.
        let stacks = try_join_all(ids.into_iter().map(|id| self.stack_by_id(id))).await?;
        let own = caller.tenant();
        let is_visible = |stack: &StackRecord| {
            stack.tenant == own || (caller.admin && stack.tenant.cloud == own.cloud)
        };
        Ok(stacks.into_iter().flatten().filter(is_visible).collect())
    }
}

/// The tenants that have a live stack. One record is read for each.
pub async fn tenants(store: &Store) -> Result<Vec<Tenant>> {
    let (mut tenants, mut marker) = (Vec::new(), None);
    while let Some(key) =
        store.keys(beyond(Scan::prefix(keys::ROOTS).limit(1), marker, false)).await?.pop()
    {
        let stack = store.get::<StackRecord>(&keys::stack(&keys::last_part(&key).into())).await?;
        // A tilde sorts after every id, so the tenant's other stacks are passed over.
        marker = Some(stack.as_ref().map_or(key, |stack| keys::roots(&stack.tenant) + "~"));
        tenants.extend(stack.map(|stack| stack.tenant));
    }
    Ok(tenants)
}

fn index(caller: &Caller, listing: Listing) -> String {
    match listing {
        Listing::Roots => keys::roots(&caller.tenant()),
        Listing::Everyone if caller.admin => keys::STACKS.to_owned(),
        Listing::Tenant | Listing::Everyone => keys::tenant_stacks(&caller.tenant()),
    }
}

/// The part of a range that follows a key, in one direction or the other.
pub(super) fn beyond(scan: Scan, marker: Option<String>, reverse: bool) -> Scan {
    match (marker, reverse) {
        (None, false) => scan,
        (None, true) => scan.reverse(),
        (Some(key), false) => scan.after(key),
        (Some(key), true) => scan.before(key).reverse(),
    }
}
