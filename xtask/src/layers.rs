//! Checks that the top-level modules of each host crate use one another in one direction only.
//!
//! A module uses another if it writes a `crate::` or `super::` path that leads there, directly or
//! through a name that the crate's root imports. Modules called `tests` are left out.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::sources::root;

/// The crates that still have a cycle. One that is mended must leave this list, and none may join it.
const TANGLED: [&str; 5] = ["cloud", "sandbox", "sim", "store", "template"];

/// The names in a path. The last is `*` in a glob.
type Segments = Vec<String>;

/// The text of each file of a crate, by the path of its module. The root's path is empty.
type Sources = BTreeMap<Segments, String>;

/// For each top-level module, those that it uses.
type Uses = BTreeMap<String, BTreeSet<String>>;

fn read_sources(folder: &Path, module: &[String], sources: &mut Sources) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_string_lossy().into_owned();
        let is_the_folders_own =
            name == "mod" || module.is_empty() && ["lib", "main"].contains(&&*name);
        let below = [module, &[name]].concat();
        if path.is_dir() {
            read_sources(&path, &below, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let module = if is_the_folders_own { module.to_vec() } else { below };
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

fn tokens_of(stream: TokenStream) -> Vec<TokenTree> {
    stream.into_iter().collect()
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// Reads the path or tree of paths with which `tokens` begin. Each comes with the name that it binds.
fn read_paths(tokens: &[TokenTree], prefix: &[String]) -> Vec<(Segments, String)> {
    let with = |name: &TokenTree| [prefix, &[name.to_string()]].concat();
    match tokens {
        [TokenTree::Group(list), ..] => tokens_of(list.stream())
            .split(|token| is(token, ","))
            .flat_map(|item| read_paths(item, prefix))
            .collect(),
        [name, first, second, rest @ ..] if is(first, ":") && is(second, ":") => {
            read_paths(rest, &with(name))
        }
        [name, word, alias, ..] if is(word, "as") => vec![(with(name), alias.to_string())],
        [name, ..] => vec![(with(name), name.to_string())],
        [] => Vec::new(),
    }
}

/// The first name below the crate's root in a path that `module` writes.
fn first_name(module: &[String], path: &[String]) -> Option<String> {
    let ups = path.iter().take_while(|name| *name == "super").count();
    match path {
        [first, rest @ ..] if first == "crate" => rest.first().cloned(),
        _ => module.iter().take(module.len().checked_sub(ups)?).chain(&path[ups..]).next().cloned(),
    }
}

/// Collects the names below the crate's root that a module's code mentions.
fn collect_names(tokens: &[TokenTree], module: &[String], names: &mut BTreeSet<String>) {
    if module.iter().any(|name| name == "tests") {
        return;
    }
    for (at, token) in tokens.iter().enumerate() {
        let (before, from_here) = tokens.split_at(at);
        if let TokenTree::Group(group) = token {
            let inner = match before {
                [.., word, name] if is(word, "mod") && group.delimiter() == Delimiter::Brace => {
                    [module, &[name.to_string()]].concat()
                }
                _ => module.to_vec(),
            };
            collect_names(&tokens_of(group.stream()), &inner, names);
        } else if is(token, "crate") || is(token, "super") {
            let paths = read_paths(from_here, &[]);
            names.extend(paths.iter().filter_map(|(path, _)| first_name(module, path)));
        }
    }
}

/// The top-level module that each name at the crate's root stands for.
fn homes(sources: &Sources) -> BTreeMap<String, String> {
    let modules = BTreeSet::from_iter(sources.keys().filter_map(|path| path.first()));
    let mut homes = BTreeMap::from_iter(modules.iter().map(|&name| (name.clone(), name.clone())));
    let tokens = tokens_of(sources[&Segments::new()].parse().unwrap());
    for import in tokens.split(|token| is(token, "use")).skip(1) {
        for (path, name) in read_paths(import, &[]) {
            let first = path.iter().find(|name| *name != "crate" && *name != "self");
            if let Some(module) = first.filter(|first| modules.contains(first)) {
                assert!(name != "*", "the root imports all of {module}, which hides who uses it");
                homes.entry(name).or_insert(module.clone());
            }
        }
    }
    homes
}

fn uses(sources: &Sources) -> Uses {
    let (homes, mut uses) = (homes(sources), Uses::new());
    for (module, text) in sources {
        let Some(user) = module.first() else { continue };
        let mut names = BTreeSet::new();
        collect_names(&tokens_of(text.parse().unwrap()), module, &mut names);
        assert!(
            !names.contains("*"),
            "{module:?} imports all of the root, which hides what it uses"
        );
        let used = names.iter().filter_map(|name| homes.get(name)).filter(|home| *home != user);
        uses.entry(user.clone()).or_default().extend(used.cloned());
    }
    uses
}

/// One of the shortest cycles, such as `a -> b -> a`.
fn shortest_cycle(uses: &Uses) -> Option<String> {
    let mut walks = Vec::from_iter(uses.keys().map(|start| vec![start.as_str()]));
    let mut reached = BTreeSet::new();
    while !walks.is_empty() {
        for walk in std::mem::take(&mut walks) {
            for next in uses.get(*walk.last()?).into_iter().flatten() {
                let longer = [&walk[..], &[next]].concat();
                if next == walk[0] {
                    return Some(longer.join(" -> "));
                } else if reached.insert((walk[0], next)) {
                    walks.push(longer);
                }
            }
        }
    }
    None
}

#[test]
fn the_modules_of_a_host_crate_point_one_way() {
    let mut faults = Vec::new();
    for entry in fs::read_dir(root().join("host")).unwrap() {
        let (entry, mut sources) = (entry.unwrap(), Sources::new());
        let name = entry.file_name().into_string().unwrap();
        read_sources(&entry.path().join("src"), &[], &mut sources);
        match (shortest_cycle(&uses(&sources)), TANGLED.contains(&name.as_str())) {
            (Some(cycle), false) => faults.push(format!("host/{name} has a cycle: {cycle}")),
            (None, true) => faults.push(format!("host/{name} has no cycle: take it off TANGLED")),
            _ => {}
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The cycle in a crate in which `a` uses `b`, and `b::inner` has this text.
fn cycle_with(text: &str) -> Option<String> {
    let files =
        [("", "pub use a::{One, Two as Other};"), ("a", "use crate::b;"), ("b inner", text)];
    let module = |path: &str| path.split_whitespace().map(str::to_owned).collect();
    shortest_cycle(&uses(
        &files.iter().map(|(path, text)| (module(path), (*text).into())).collect(),
    ))
}

#[test]
fn a_cycle_is_found_however_its_path_is_written() {
    for text in [
        "use crate::a::One;",
        "use crate::{b::x, a::{self, One}};",
        "use super::super::a;",
        "use crate::Other;",
        "fn f() { println!(\"{}\", crate::One::new()) }",
        "mod deeper { use super::super::super::One; }",
    ] {
        assert_eq!(cycle_with(text).as_deref(), Some("a -> b -> a"), "{text}");
    }
}

#[test]
fn comments_tests_and_paths_within_a_module_make_no_cycle() {
    for text in [
        "/// See [`crate::a`].\npub(crate) fn f() { \"crate::a\"; }",
        "use super::a;",
        "mod deeper { use super::super::One; }",
        "mod tests { use crate::a; }",
    ] {
        assert_eq!(cycle_with(text), None, "{text}");
    }
}
