//! Counts a project's resources, and holds an operation to the quota for them.
//!
//! A request reserves the size that its validation finds. But a count may come from another
//! resource, and a signal can grow a group, so the records themselves are counted too.

use std::collections::HashMap;

use cresset_store::{Scan, Store};
use serde::Deserialize;

use super::Context;
use super::stored::stacks_of;
use crate::budget::give_way;
use crate::caller::Tenant;
use crate::error::{Error, Result};
use crate::ids::StackId;
use crate::records::{Life, StackRecord, Standing, keys};

const PAGE: usize = 256;

/// What each of a project's root stacks holds.
pub(crate) struct Headcount(HashMap<StackId, Root>);

#[derive(Default)]
struct Root {
    /// What its operation under way has been admitted for.
    reserved: usize,
    by_stack: HashMap<StackId, usize>,
}

impl Headcount {
    pub async fn of(store: &Store, tenant: &Tenant) -> Result<Self> {
        let mut roots = HashMap::new();
        for (key, size) in store.scan::<usize>(Scan::prefix(keys::roots(tenant))).await? {
            let id = StackId::from(keys::last_part(&key));
            let is_at_work = store.get::<()>(&keys::active(&id)).await?.is_some();
            roots.insert(
                id,
                Root { reserved: if is_at_work { size } else { 0 }, ..Root::default() },
            );
        }
        for id in stacks_of(store, tenant).await? {
            let count = resources_in(store, &id).await?;
            if count > 0
                && let Some(stack) = store.get::<StackRecord>(&keys::stack(&id)).await?
                && let Some(root) = roots.get_mut(&stack.root_id)
            {
                root.by_stack.insert(id, count);
            }
        }
        Ok(Self(roots))
    }

    pub fn stacks(&self) -> usize {
        self.0.len()
    }

    /// The resources of all root stacks, or of all but one.
    pub fn resources(&self, except: Option<&StackId>) -> usize {
        let roots = self.0.iter().filter(|(id, _)| Some(*id) != except);
        roots.map(|(_, root)| root.reserved.max(root.by_stack.values().sum())).sum()
    }

    /// Refuses a root stack of this size if the others leave it no room.
    pub fn check(&self, root: &StackId, size: usize, limit: usize) -> Result<()> {
        let used = self.resources(Some(root));
        if used + size <= limit {
            return Ok(());
        }
        let cause = format!("its other stacks hold {used}, and this one would hold {size}");
        Err(Error::OverLimit(format!("a project may have {limit} resources: {cause}")))
    }
}

async fn resources_in(store: &Store, stack: &StackId) -> Result<usize> {
    #[derive(Deserialize)]
    struct Living {
        life: Life,
    }
    let (mut scan, mut count) = (Scan::prefix(keys::resources(stack)).limit(PAGE), 0);
    loop {
        let page: Vec<(String, Living)> = store.scan(scan.clone()).await?;
        count += page.iter().filter(|(_, it)| *it.life.standing() == Standing::Current).count();
        let Some((last, _)) = page.get(PAGE - 1) else { return Ok(count) };
        scan = scan.after(last);
        give_way().await;
    }
}

/// Refuses to let a stack grow to the size that its tree has been told of, unless its project has room.
pub(crate) async fn admit_growth(context: &Context, is_of_request: bool) -> Result<()> {
    let (host, root_id, stack) = (context.host(), &context.tree.root_id, context.stack.record());
    let Some(limit) = host.projects.read(&host.store, &stack.tenant).await?.quotas().resources
    else {
        return Ok(());
    };
    let Some(root) = context.root() else { return Ok(()) };
    let key = keys::roots(&stack.tenant) + &root.place_in_lists();
    let _counting = host.leases.admissions.lock(&stack.tenant.key()).await;
    let reserved = host.store.get::<usize>(&key).await?.unwrap_or(0);
    if is_of_request && context.tree.size() <= reserved {
        return Ok(());
    }
    let count = Headcount::of(&host.store, &stack.tenant).await?;
    let mut sizes = count.0.get(root_id).map(|root| root.by_stack.clone()).unwrap_or_default();
    let had = sizes.get(&stack.id).copied().unwrap_or(0);
    sizes.extend(context.tree.sizes());
    if sizes.get(&stack.id).is_some_and(|size| *size > had) {
        let size = sizes.values().sum();
        count.check(root_id, size, limit)?;
        context.tree.write(|write| write.batch.put(key, &size));
    }
    Ok(())
}
