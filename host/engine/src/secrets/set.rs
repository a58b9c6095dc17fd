//! A set of secret texts, and where they stand in a text.

use std::sync::OnceLock;

use aho_corasick::AhoCorasick;
use indexmap::{IndexMap, IndexSet};

/// A shorter secret is looked for as a whole word only, or a password such as
/// `a` would blank out every message.
const SHORTEST_INSIDE_WORDS: usize = 6;

/// So many secrets are looked for one by one.
const FEW: usize = 8;

/// More are looked for together, by so many bytes from the start of each.
const START: usize = 48;

#[derive(Debug, Clone, Default)]
pub(super) struct Set {
    texts: IndexSet<String>,
    sieve: OnceLock<Option<Sieve>>,
}

/// Finds the secrets that may be in a text, in one pass over it.
#[derive(Debug, Clone)]
struct Sieve {
    starts: AhoCorasick,
    /// The positions of the secrets that have each start.
    owners: Vec<Vec<usize>>,
}

impl Set {
    pub fn insert(&mut self, text: &str) {
        if !text.is_empty() && !self.contains(text) {
            self.texts.insert(text.to_owned());
            self.sieve.take();
        }
    }

    pub fn contains(&self, text: &str) -> bool {
        self.texts.contains(text)
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.texts.iter().map(String::as_str)
    }

    /// All the secrets that stand in a text, as they are or as JSON quotes them, and maybe more.
    pub fn candidates(&self, text: &str) -> Vec<&str> {
        let sieve = (self.texts.len() > FEW).then(|| self.sieve.get_or_init(|| self.new_sieve()));
        let Some(Some(Sieve { starts, owners })) = sieve else { return self.texts().collect() };
        let found: IndexSet<_> =
            starts.find_overlapping_iter(text).map(|it| it.pattern()).collect();
        let positions =
            found.into_iter().filter_map(|start| owners.get(start.as_usize())).flatten();
        positions.filter_map(|position| Some(self.texts.get_index(*position)?.as_str())).collect()
    }

    fn new_sieve(&self) -> Option<Sieve> {
        let mut owners: IndexMap<String, Vec<usize>> = IndexMap::new();
        for (position, secret) in self.texts.iter().enumerate() {
            let start = &secret[..secret.floor_char_boundary(START)];
            for form in IndexSet::from([start.to_owned(), quoted(start)]) {
                owners.entry(form).or_default().push(position);
            }
        }
        let starts = AhoCorasick::new(owners.keys()).ok()?;
        Some(Sieve { starts, owners: owners.into_values().collect() })
    }
}

/// A text as it stands between JSON's quotes, which is how messages often give a value.
pub(super) fn quoted(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// Where a secret stands in a text.
pub(super) fn places<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = usize> + 'a {
    let is_word = move |start: usize| {
        let before = text[..start].chars().next_back();
        let after = text[start + secret.len()..].chars().next();
        !before.is_some_and(char::is_alphanumeric) && !after.is_some_and(char::is_alphanumeric)
    };
    // Preparing a search costs as much as the secret is long.
    let found = (secret.len() <= text.len()).then(|| text.match_indices(secret));
    found
        .into_iter()
        .flatten()
        .map(|(start, _)| start)
        .filter(move |start| secret.len() >= SHORTEST_INSIDE_WORDS || is_word(*start))
}
