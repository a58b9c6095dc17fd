//! Holds a resource to the operator's rules for types.

use cresset_template::{Diagnostic, ErrorKind, ResourceDef};

use super::Prepared;
use crate::plan::changed;
use crate::records::{Condition, ResourceRecord};
use crate::state::Context;
use crate::text::points_into;

/// Why the user may not make or change a resource, by its type as written or as resolved.
pub(crate) fn against(
    context: &Context,
    resource: &ResourceDef,
    prepared: &Prepared,
) -> Option<String> {
    let (user, roles) =
        (context.services.session().ok()?.identity(), &context.host().options.roles);
    let resolved = prepared.plugin.as_ref().map(|it| (&it.manifest.name, it.manifest.for_admins));
    let mut names = resolved.into_iter().chain([(&resource.type_name, false)]);
    let cause = names.find_map(|(name, for_admins)| roles.against_type(user, name, for_admins));
    cause.filter(|_| !resource.external)
}

/// Refuses what is sure to be made or changed, so that nothing else is touched first. The rest is
/// refused in its turn. One that stays as it is keeps no user from changing the rest of its stack.
pub(super) fn check(
    context: &Context,
    resource: &ResourceDef,
    prepared: &Prepared,
    existing: Option<&ResourceRecord>,
) -> Option<Diagnostic> {
    let (cause, draft) = (against(context, resource, prepared)?, &prepared.wanted.draft);
    let is_changed = |record: &ResourceRecord| {
        record.life.condition() == Condition::Marked
            || changed(&record.properties, draft).any(|name| !points_into(&draft.unknown, name))
    };
    let refusal = Diagnostic { kind: ErrorKind::Forbidden, ..Diagnostic::error(cause) };
    existing.is_none_or(is_changed).then_some(refusal)
}
