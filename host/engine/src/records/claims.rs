//! What an incarnation holds of the things that have one holder at a time.

use std::collections::BTreeMap;

use cresset_contract::Claim;
use serde::{Deserialize, Serialize};

use crate::text::is_default;

/// An incarnation's claims.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Claims {
    /// What its plugin says that it holds. None from the end of a task until someone asks.
    #[serde(skip_serializing_if = "is_default")]
    pub held: Option<Vec<Claim>>,
    /// What a create or update that has not succeeded set out to take. It may hold these too.
    #[serde(skip_serializing_if = "is_default")]
    pub sought: Vec<Claim>,
    /// The keys that were handed over to a create that has not succeeded.
    #[serde(skip_serializing_if = "is_default")]
    pub inherited: Vec<String>,
    /// What it has given up for another, and takes back if it stays.
    #[serde(skip_serializing_if = "is_default")]
    pub yielded: Vec<(Claim, Parting)>,
    /// The ids of the objects that it let go of so that they could be deleted.
    #[serde(skip_serializing_if = "is_default")]
    pub evicted_from: Vec<String>,
}

/// How an incarnation has parted with a claim.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Parting {
    /// Its plugin began to let go, and may not have got there.
    Begun,
    /// Its plugin has undone it in the cloud.
    LetGo,
    /// It is still in effect, for another holder.
    HandedOver,
}

impl Claims {
    /// The claim of a type that states none, and yet wants to be told of a successor. It stands
    /// for the resource's place in the template.
    pub fn place() -> Claim {
        Claim::default()
    }

    /// What it holds or may hold, as far as its plugin has been asked.
    pub fn holding(&self) -> impl Iterator<Item = &Claim> {
        let all = self.held.iter().flatten().chain(&self.sought);
        all.filter(|claim| !self.has_parted_with(claim))
    }

    pub fn has_parted_with(&self, claim: &Claim) -> bool {
        self.yielded.iter().any(|(it, parting)| it.key == claim.key && *parting != Parting::Begun)
    }

    /// The claims that it has parted with in one of these ways.
    pub fn parted(&self, ways: &[Parting]) -> Vec<Claim> {
        let parted = self.yielded.iter().filter(|(_, parting)| ways.contains(parting));
        parted.map(|(claim, _)| claim.clone()).collect()
    }

    pub fn part_with(&mut self, claims: &[Claim], parting: Parting) {
        self.take_back(claims);
        self.yielded.extend(claims.iter().map(|claim| (claim.clone(), parting)));
    }

    pub fn take_back(&mut self, claims: &[Claim]) {
        self.yielded.retain(|(old, _)| claims.iter().all(|claim| claim.key != old.key));
    }
}

/// What a task's plugin is told of claims, as the `claims` fact. `wit/imports.wit` documents it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct ClaimFacts {
    pub at_stake: Vec<String>,
    pub inherited: Vec<String>,
    pub yielded: Vec<String>,
    pub departing: Vec<String>,
}

/// What a resource has been told of each object that it watches, by the object's id.
pub(crate) type Watchlist = BTreeMap<String, Watched>;

/// One entry in the answer to `watch`. `wit/imports.wit` documents it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Watched {
    pub is_own: bool,
    pub earlier: Vec<String>,
}
