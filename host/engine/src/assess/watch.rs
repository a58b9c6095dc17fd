//! Tells a resource what others hold on the objects that it watches.
//!
//! Only the resources that are ordered before it count. So the answer follows from the
//! templates alone, and never from which of two tasks was quicker, or from earlier updates.

use std::sync::Arc;

use async_trait::async_trait;
use cresset_contract::Claim;

use super::claims;
use crate::error::Work;
use crate::ids::ResourceId;
use crate::prepare;
use crate::records::{ResourceRecord, Watched, Watchlist};
use crate::state::{Context, Order, Spot, Watcher};

/// The engine's side of the [`Watcher`] port.
pub(crate) struct Watch;

#[async_trait]
impl Watcher for Watch {
    async fn look(&self, context: &Context, name: &str, ids: Vec<String>) -> Work<Watchlist> {
        let mut list = Watchlist::new();
        for id in ids {
            let (watched, _) = look(context, name, &id).await?;
            list.insert(id, watched);
        }
        Ok(list)
    }

    async fn is_shared(&self, context: &Context, asker: &ResourceId, key: &str) -> Work<bool> {
        claims::learn_all(context).await?;
        let claim = Claim { key: key.to_owned(), ..Claim::default() };
        let holders = context.tree.index().holding(&[claim]);
        Ok(holders.iter().any(|holder| {
            let record = holder.incarnation.record();
            // Of two that let go at one time, neither may count on the other.
            let keeps_it = record.life.running().is_none()
                || record.claims.sought.iter().any(|claim| claim.key == key);
            let stays = !context.with(holder.stack.clone()).is_leaving(&record);
            record.id != *asker && keeps_it && stays
        }))
    }
}

/// An incarnation's watchlist as it is now.
pub(crate) async fn renewed(context: &Context, record: &ResourceRecord) -> Work<Watchlist> {
    Watch.look(context, &record.name, record.kept.watched.keys().cloned().collect()).await
}

/// Whether the update that is being previewed may change an incarnation's watchlist.
pub(crate) async fn may_change(context: &Context, record: &ResourceRecord) -> Work<bool> {
    for (id, stored) in &record.kept.watched {
        let (now, is_changing) = look(context, &record.name, id).await?;
        if is_changing || now.earlier != stored.earlier {
            return Ok(true);
        }
        for claimant in context.foresight.iter().flat_map(|it| it.claimants_on(id)) {
            if comes_before(context, &claimant, &record.name).await? {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

/// What there is to tell of one object, and whether a preview has a holder of it updated.
async fn look(context: &Context, name: &str, id: &str) -> Work<(Watched, bool)> {
    context.tree.build_index().await?;
    let owners = context.tree.index().with_physical_id(id);
    let is_own = owners.iter().any(|it| it.incarnation.record().ledger.has_id(id));
    let (mut earlier, mut is_changing) = (Vec::new(), false);
    let users = context.tree.index().naming(id);
    for user in users {
        let (theirs, record) = (context.with(user.stack.clone()), user.incarnation.record());
        if !claims::are_stated(context, &record)
            || theirs.is_leaving(&record)
            || !comes_before(context, &theirs.spot_of(&record.name), name).await?
        {
            continue;
        }
        if record.claims.held.is_none() {
            Box::pin(claims::learn(context, &user)).await?;
        }
        let record = user.incarnation.record();
        let held = record.claims.holding().filter(|claim| claim.on.iter().any(|on| on == id));
        earlier.extend(held.map(|claim| claim.key.clone()));
        is_changing |= theirs.foreseen(&record.name).is_some_and(|it| it.effects.is_some());
    }
    earlier.sort_unstable();
    earlier.dedup();
    Ok((Watched { is_own, earlier }, is_changing))
}

/// Whether another resource's turn is sure to end before that of the one with this name begins.
async fn comes_before(context: &Context, other: &Spot, name: &str) -> Work<bool> {
    let own = context.spot_of(name);
    let Some((stack, theirs, own)) = other.parts_from(&own) else { return Ok(false) };
    let foreseen = context.foresight.as_ref().and_then(|it| it.order_of(stack));
    let order = match (foreseen, context.tree.loaded(stack)) {
        (Some(order), _) => order,
        (None, Some(stack)) => order_of(&context.with(stack)).await?,
        (None, None) => return Ok(false),
    };
    Ok(order.waits_for(own, theirs))
}

/// A stack above one that a signal scales may have had no operation since the host started.
async fn order_of(context: &Context) -> Work<Order> {
    if let Some(order) = context.stack.order.lock().clone() {
        return Ok(order);
    }
    let context = &Context { foresight: None, ..context.clone() };
    let compiled = context.compiled().await?;
    let graph = Arc::new(Box::pin(prepare::graph(context, &compiled)).await?);
    Ok(context.stack.order.lock().get_or_insert(Order { compiled, graph }).clone())
}
