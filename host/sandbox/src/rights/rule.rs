//! The operator's side of a plugin's rights: rules that narrow what a manifest asks for.

use std::fmt;

use cresset_contract::{Import, Method};
use serde::Deserialize;

use super::Route;
use super::call::{CloudCall, Power, is_word};
use super::path::{Segment, reads_as};

/// What the operator leaves of the rights that a manifest asks for. A field
/// that is left out narrows nothing.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Grants {
    /// A request must match one of these.
    pub allow: Option<Vec<Rule>>,
    /// A request must match none of these.
    pub deny: Vec<Rule>,
    /// The imports that may be used.
    pub imports: Option<Vec<Import>>,
    /// The powers that may be used.
    pub powers: Option<Vec<Power>>,
    /// The types that a child stack may hold because the manifest lists them.
    pub child_types: Option<Vec<String>>,
}

/// `SERVICE METHODS PATH [ACTIONS]`, such as `compute POST /servers/*/action reboot,pause`.
/// `*` is any service, method or segment, and a last `**` any number of segments.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Rule {
    text: String,
    service: Option<String>,
    methods: Option<Vec<Method>>,
    /// None is any one segment.
    path: Vec<Option<String>>,
    open_ended: bool,
    actions: Option<Vec<String>>,
}

/// Whether an optional list lets an item through.
pub fn within<T: PartialEq<U>, U: ?Sized>(list: &Option<Vec<T>>, item: &U) -> bool {
    list.as_ref().is_none_or(|list| list.iter().any(|listed| listed == item))
}

impl Grants {
    /// The error says which part of the policy stands in the way.
    pub(super) fn check(&self, call: &CloudCall<'_>) -> Result<(), String> {
        if let Some(rule) = self.deny.iter().find(|rule| rule.denies(call)) {
            return Err(format!("the operator's policy denies \"{rule}\""));
        }
        if self.allow.as_ref().is_some_and(|rules| !rules.iter().any(|rule| rule.allows(call))) {
            return Err("the operator's policy does not allow it".into());
        }
        match call.powers.iter().find(|power| !within(&self.powers, *power)) {
            Some(power) => Err(format!("the operator's policy does not grant {}", power.name())),
            None => Ok(()),
        }
    }

    /// Whether some request by this route and method could get through.
    pub(crate) fn admits(&self, route: &Route, method: Method) -> bool {
        if let Some((sent, method)) = route.as_sent(method) {
            return self.admits(&sent, method);
        }
        let powers = route.grant.allow.iter().filter_map(|name| Power::parse(name));
        let needed = powers.filter(|power| *power == Power::Identity);
        let shut = |rule: &Rule| rule.actions.is_none() && rule.meets(route, method, false);
        needed.into_iter().all(|power| within(&self.powers, &power))
            && !self.deny.iter().any(shut)
            && (self.allow.as_ref())
                .is_none_or(|rules| rules.iter().any(|rule| rule.meets(route, method, true)))
    }
}

impl Rule {
    /// Whether some request by these routes could match it, and so could each action that it names.
    pub(crate) fn bears_on(&self, routes: &[Route]) -> bool {
        let (mut is_met, mut actions) = (false, Vec::new());
        for (route, method) in
            routes.iter().flat_map(|it| it.grant.methods.iter().map(move |m| (it, *m)))
        {
            let (sent, sent_by) = route.as_sent(method).unwrap_or((route.clone(), method));
            if self.meets(&sent, sent_by, true) {
                let wired =
                    route.deeds.get(&method).and_then(|it| it.wire.as_ref()?.action.as_ref());
                let named = route.grant.actions.iter().chain(&route.grant.reads);
                let named = Vec::from_iter(named.chain(wired.map(|(_, action)| action)));
                // With none named, the body may have any keys.
                is_met |= named.is_empty() || self.actions.is_none();
                actions.extend(named);
            }
        }
        is_met
            || self.actions.as_ref().is_some_and(|all| all.iter().all(|it| actions.contains(&it)))
    }

    fn allows(&self, call: &CloudCall<'_>) -> bool {
        self.selects(&call.request.service, call.request.method)
            && self.matches(&call.path, |actual, literal| actual == literal)
            && (self.actions.is_none() || !call.keys.is_empty())
            && call.keys.iter().all(|key| within(&self.actions, key))
    }

    /// A denial also catches the other spellings of a path.
    fn denies(&self, call: &CloudCall<'_>) -> bool {
        let trimmed = match call.path.split_last() {
            Some((last, rest)) if last.is_empty() => rest,
            _ => &call.path,
        };
        let matches = |path| self.matches(path, |actual: &String, word| reads_as(actual, word));
        self.selects(&call.request.service, call.request.method)
            && (matches(&call.path) || matches(trimmed))
            && (self.actions.is_none()
                || call.keys.is_empty()
                || call.keys.iter().any(|key| within(&self.actions, key)))
    }

    /// Whether it matches all of a route's paths or, with `partly`, some of them.
    fn meets(&self, route: &Route, method: Method, partly: bool) -> bool {
        let mut shape = route.pattern.0.clone();
        if route.pattern.is_open_ended() {
            if !partly && !self.open_ended {
                return false;
            }
            if partly && shape.len() < self.path.len() {
                shape.resize(self.path.len(), Segment::Any);
            }
        }
        self.selects(&route.grant.service, method)
            && self.matches(&shape, |segment, word| match segment {
                Segment::Literal(literal) => literal == word,
                _ => partly,
            })
    }

    fn selects(&self, service: &str, method: Method) -> bool {
        self.service.as_deref().is_none_or(|own| own == service) && within(&self.methods, &method)
    }

    fn matches<T>(&self, path: &[T], same: impl Fn(&T, &str) -> bool) -> bool {
        (path.len() == self.path.len() || (self.open_ended && path.len() > self.path.len()))
            && (self.path.iter().zip(path))
                .all(|(word, actual)| word.as_deref().is_none_or(|word| same(actual, word)))
    }

    fn parse(text: &str) -> Option<Self> {
        let words: Vec<_> = text.split_whitespace().collect();
        let (&[service, methods, path], rest) = words.split_first_chunk()?;
        let specific = |word: &str| (word != "*").then(|| word.to_owned());
        let mut path: Vec<_> = path.strip_prefix('/')?.split('/').map(specific).collect();
        let open_ended = path.pop_if(|last| last.as_deref() == Some("**")).is_some();
        let methods = match methods {
            "*" => None,
            list => Some(list.split(',').map(Method::parse).collect::<Option<_>>()?),
        };
        let actions = match rest {
            [] => None,
            [list] => Some(list.split(',').map(str::to_owned).collect()),
            _ => return None,
        };
        let service = specific(service);
        let plain = service.as_deref().is_none_or(is_word)
            && !path.iter().flatten().any(|word| word.contains(['*', '{', '}', '%']));
        plain.then(|| Self { text: words.join(" "), service, methods, path, open_ended, actions })
    }
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text)
            .ok_or_else(|| format!("{text:?} is not a rule such as \"network GET,POST /ports/**\""))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
