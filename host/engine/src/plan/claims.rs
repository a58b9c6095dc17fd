//! Decides how one incarnation makes way for another that wants what it holds.

use cresset_contract::{Claim, Export, TypeManifest};

use crate::records::{Condition, Parting, ResourceRecord};
use crate::text::strings;

/// How a holder gives up the claims that are in another's way.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct Yielding {
    /// Those that pass to the other as they are.
    pub handed_over: Vec<Claim>,
    /// Those that its plugin must undo.
    pub let_go: Vec<Claim>,
    /// It can give some of them up only by being deleted.
    pub must_go: bool,
}

/// How a holder yields those of its claims that `is_in_the_way` picks. `wanted` are the other's.
pub(crate) fn yielding(
    holder: &ResourceRecord,
    schema: &TypeManifest,
    wanted: &[Claim],
    is_in_the_way: impl Fn(&Claim) -> bool,
) -> Yielding {
    // After a failure or a mark, a claim may be in effect only in part.
    let is_reliable =
        holder.life.condition() == Condition::Sound && holder.claims.sought.is_empty();
    let mut yielding = Yielding::default();
    for claim in holder.claims.holding().filter(|claim| is_in_the_way(claim)) {
        let is_begun = holder.claims.yielded.iter().any(|(begun, _)| begun.key == claim.key);
        // A claim that is fixed has an object behind it, which only its owner can pass on.
        let is_same = wanted.iter().any(|it| it.matches(claim) && !(it.fixed && claim.fixed));
        if is_reliable && is_same && !is_begun {
            yielding.handed_over.push(claim.clone());
        } else if claim.fixed || !holder.life.is_made() || !schema.has(Export::PrepareReplace) {
            yielding.must_go = true;
        } else if yielding.let_go.iter().all(|other| other.key != claim.key) {
            yielding.let_go.push(claim.clone());
        }
    }
    if yielding.must_go {
        return Yielding { must_go: true, ..Yielding::default() };
    }
    yielding
}

/// Whether deleting `leaver` would delete the object that `stayer` stands for. `is_successor`
/// says that both have one name in one stack, and `states_claims` that the type has that export.
pub(crate) fn shares_object(
    leaver: &ResourceRecord,
    stayer: &ResourceRecord,
    is_successor: bool,
    states_claims: bool,
) -> bool {
    let Some(id) = stayer.kept.physical_id.as_deref() else { return false };
    if !leaver.driver.is_like(&stayer.driver) || !stayer.life.is_made() {
        return false;
    }
    let whole = |record: &ResourceRecord| {
        let mut claims = record.claims.parted(&[Parting::HandedOver]);
        claims.extend(record.claims.holding().cloned());
        claims.into_iter().filter(|claim| claim.whole).collect::<Vec<_>>()
    };
    let is_same_whole =
        whole(leaver).iter().any(|it| whole(stayer).iter().any(|other| other.matches(it)));
    // An attachment takes its volume's id, and says by its claims what it really holds.
    let is_identity = !states_claims
        || is_same_whole
        || leaver.ledger.has_id(id)
        || stayer.spec.external_id.is_some();
    let Some(own) = leaver.kept.physical_id.as_deref() else {
        let is_named = strings(leaver.properties.values()).any(|text| text == id);
        let owns_nothing = leaver.ledger.objects.is_empty() && !leaver.has_something_to_show();
        return is_identity && owns_nothing && is_named && !stayer.ledger.has_id(id);
    };
    // Two resources that one template has held together are two objects, whatever their ids.
    let never_coexisted = leaver.life.departure().is_none_or(|departure| {
        stayer.history.born >= departure.epoch || leaver.history.born >= departure.epoch
    });
    own == id && is_identity && (is_successor || never_coexisted || leaver.ledger.has_id(id))
}
