//! A root stack's revisions: reading them, bounding them, and the way back to one.

pub(crate) mod archive;
mod difference;

use std::collections::{BTreeMap, BTreeSet};

use cresset_store::{Scan, Store};

pub(crate) use difference::{changes, steps};

use crate::error::{Entity, Error, Result};
use crate::ids::Epoch;
use crate::records::{
    Move, Provenance, Released, ResourceRecord, Revision, StackRecord, before_moves, keys,
};

/// The revisions that a root stack has kept, the oldest first.
pub(crate) async fn all(store: &Store, root: &StackRecord) -> Result<Vec<Revision>> {
    let stored = store.scan::<Revision>(Scan::prefix(keys::revisions(&root.id))).await?;
    let earlier = stored.into_iter().map(|(_, revision)| revision);
    let earlier = earlier.filter(|revision| revision.number <= root.earlier_revisions);
    Ok(earlier.chain([root.revision()]).collect())
}

/// One of them, by its number.
pub(crate) fn find(all: &[Revision], number: u64) -> Result<&Revision> {
    let is_past = all.last().is_some_and(|latest| (1..latest.number).contains(&number));
    all.iter().find(|revision| revision.number == number).ok_or_else(|| match is_past {
        true => Error::BadRequest(format!("Revision {number} is too old: it is no longer kept.")),
        false => Entity::Revision.missing(&number.to_string()),
    })
}

/// The last good revision before the one that gave the stack its present template.
pub(crate) fn last_good(all: &[Revision]) -> Option<&Revision> {
    all.iter().rev().filter(|it| it.is_defining()).skip(1).find(|it| it.is_good())
}

/// What has been moved and imported since a revision, which a way back to it undoes.
#[derive(Debug, Clone)]
pub(crate) struct Retrace {
    /// The moves of each commit, the oldest first.
    commits: Vec<Vec<Move>>,
    /// What has been let go of since, each with the number of those commits before that.
    released: Vec<(usize, Released)>,
    epoch: Epoch,
}

impl Retrace {
    /// `epoch` is the stack's at the end of that revision.
    pub fn since(all: &[Revision], number: u64, epoch: Epoch) -> Self {
        let mut retrace = Self { commits: Vec::new(), released: Vec::new(), epoch };
        for Provenance { moved, released, .. } in
            all.iter().filter(|it| it.number > number).map(|it| &it.provenance)
        {
            let had = released.iter().filter(|it| it.born < epoch);
            retrace.released.extend(had.map(|it| (retrace.commits.len(), it.clone())));
            retrace.commits.push(moved.clone());
        }
        retrace
    }

    /// The imports that the stack had at the revision and has let go of, by their paths then.
    pub fn imports(&self) -> BTreeMap<String, String> {
        let former = |(commits, it): &(usize, Released)| {
            Some((back_through(&it.path, &self.commits[..*commits])?, it.id.clone()))
        };
        self.released.iter().rev().filter_map(former).collect()
    }

    /// The paths, as of the last commit, of all that has been moved.
    pub fn moved_paths(&self) -> BTreeSet<String> {
        let reversed = |it: &Move| Move { from: it.to.clone(), to: it.from.clone() };
        self.commits.iter().fold(BTreeSet::new(), |paths, moves| {
            let forwards = Vec::from_iter(moves.iter().map(reversed));
            let followed = paths.iter().filter_map(|path| before_moves(path, &forwards));
            followed.chain(moves.iter().map(|it| it.to.clone())).collect()
        })
    }

    /// The path that a resource had at the revision, given the one at the last commit.
    pub fn former_path(&self, path: &str) -> Option<String> {
        back_through(path, &self.commits)
    }

    /// Whether an incarnation's object was not the stack's at the revision.
    pub fn lends(&self, record: &ResourceRecord) -> bool {
        record.history.imported.is_some() && record.history.born >= self.epoch
    }
}

fn back_through(path: &str, commits: &[Vec<Move>]) -> Option<String> {
    commits.iter().rev().try_fold(path.to_owned(), |path, moves| before_moves(&path, moves))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_way_back_follows_a_resource_through_its_own_moves_and_its_holders() {
        let commit = |from: &str, to: &str| vec![Move { from: from.into(), to: to.into() }];
        let commits =
            vec![commit("disk", "data"), commit("data", "db/data"), commit("db", "store")];
        let retrace = Retrace { commits, released: Vec::new(), epoch: Epoch(1) };
        let ways = retrace.moved_paths().into_iter().map(|it| (retrace.former_path(&it), it));
        let expected = [("db", "store"), ("disk", "store/data")];
        assert_eq!(Vec::from_iter(ways), expected.map(|(was, is)| (Some(was.into()), is.into())));
    }
}
