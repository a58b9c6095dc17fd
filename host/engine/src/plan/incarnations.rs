//! Chooses among the incarnations that failed updates have left under one name.

use cresset_template::DeletionPolicy;

use crate::ids::Epoch;
use crate::records::ResourceRecord;

/// Whether an incarnation had left its template by the time of a commit, so that only a
/// failed clean-up has kept it.
pub(crate) fn is_doomed(record: &ResourceRecord, epoch: Epoch) -> bool {
    record.life.departure().is_some_and(|departure| departure.epoch < epoch)
}

/// The order in which an update tries a name's incarnations: it keeps the first that needs
/// no replacement. The oldest is the one from before the failures, which holds the user's data.
pub(crate) fn preference(record: &ResourceRecord, epoch: Epoch) -> impl Ord + use<> {
    (is_doomed(record, epoch), !record.life.is_made(), record.id.clone())
}

/// Whether an incarnation's objects go when it does, or are left to the user.
pub(crate) fn is_deleted_in_cloud(record: &ResourceRecord) -> bool {
    record.spec.deletion_policy != DeletionPolicy::Retain
        && record.spec.external_id.is_none()
        && !record.history.is_lent
}
