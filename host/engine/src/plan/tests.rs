//! The planner's rules, on records made for the purpose.

use std::sync::Arc;

use cresset_contract::{Change, Claim, Draft, Export, Object, Owned, Property, TypeManifest};
use cresset_template::Restricted;
use serde_json::{Value, json};

use super::verdict::verdict;
use super::*;
use crate::error::Failure;
use crate::ids::Epoch;
use crate::records::{
    Baseline, Cause, Departure, Driver, Goal, PluginPin, ResourceRecord, Running, Task, Transition,
};
use crate::text::digest_unordered;

const NOW: Epoch = Epoch(3);
const UPDATE: Mode = Mode { converge: false, is_rollback: false, epoch: NOW };
const ROLLBACK: Mode = Mode { is_rollback: true, ..UPDATE };

fn object(value: Value) -> Object {
    value.as_object().unwrap().clone()
}

/// `name` changes in place, `image` by replacement, and `zone` not at all.
fn schema(exports: &[Export]) -> TypeManifest {
    let properties = [
        ("name", Property { update_allowed: true, ..Property::default() }),
        ("image", Property::default()),
        ("zone", Property { immutable: true, ..Property::default() }),
    ];
    let properties = properties.into_iter().map(|(name, it)| (name.to_owned(), it)).collect();
    TypeManifest { properties, exports: exports.to_vec(), ..TypeManifest::default() }
}

fn driver() -> Driver {
    let version = semver::Version::new(1, 0, 0);
    Driver::Plugin(PluginPin { type_name: "Acme::Disk".into(), version, digest: String::new() })
}

fn run(record: &mut ResourceRecord, task: Task, end: Transition) {
    let cause = Cause { operation: None, origin: None, goal: Goal::Create, deadline: 0 };
    record
        .life
        .apply(Transition::Begin(Running::new(task, cause, Default::default()).into()))
        .unwrap();
    record.life.apply(end).unwrap();
}

fn failure() -> Failure {
    Failure::new("no")
}

fn made(properties: Value) -> ResourceRecord {
    let mut record = wanted(properties).incarnate();
    run(&mut record, Task::Create, Transition::Succeed(None));
    record
}

fn unmade(properties: Value) -> ResourceRecord {
    let mut record = wanted(properties).incarnate();
    run(&mut record, Task::Create, Transition::Fail(failure()));
    record
}

fn replaced(mut record: ResourceRecord, epoch: Epoch) -> ResourceRecord {
    record.life.apply(Transition::Replace(Departure { epoch, after_event: 0 })).unwrap();
    record
}

fn wanted(properties: Value) -> Wanted {
    Wanted {
        name: "disk".to_owned(),
        driver: driver(),
        draft: object(properties).into(),
        fingerprint: None,
        spec: Default::default(),
        is_partial: false,
        restricted: Vec::new(),
    }
}

fn seen(observed: Value) -> Reading {
    Reading::Seen(serde_json::from_value(observed).unwrap())
}

/// The whole decision, for a type whose plugin does not plan.
fn change(record: &ResourceRecord, wanted: &Wanted, reading: &Reading, mode: Mode) -> Change {
    let schema = &schema(&[Export::Update, Export::Observe]);
    let health = health(record, Some(schema), reading, mode);
    let from = starting_point(record, schema, reading, &wanted.draft.values, mode);
    let old = from.as_ref().unwrap_or(&record.properties);
    let proposal = || propose(Some(schema), (old, &wanted.draft), &record.kept.found, health);
    let decided = foregone(record, wanted).unwrap_or_else(proposal);
    conclude(record, wanted, decided, (health, from), mode).verdict.change
}

#[test]
fn the_worst_property_decides() {
    let record = made(json!({"name": "a", "image": "a", "zone": "a"}));
    for (new, expected) in [
        (json!({"name": "a", "image": "a", "zone": "a"}), Change::Unchanged),
        (json!({"name": "b", "image": "a", "zone": "a"}), Change::InPlace),
        (json!({"name": "b", "image": "b", "zone": "a"}), Change::Replace),
        (json!({"name": "b", "image": "b"}), Change::Refuse),
    ] {
        assert_eq!(change(&record, &wanted(new), &Reading::Unread, UPDATE), expected);
    }
}

#[test]
fn a_name_that_gives_way_to_the_id_that_it_meant_is_no_change() {
    let mut record = made(json!({"image": "cirros"}));
    record.kept.found =
        [("cirros", "1"), ("cirros", "2")].map(|(a, b)| (a.into(), b.into())).into();
    let to = |id| change(&record, &wanted(json!({"image": id})), &Reading::Unread, UPDATE);
    assert_eq!((to("2"), to("1")), (Change::Unchanged, Change::Replace));
}

#[test]
fn only_a_fresh_read_condemns_what_a_check_found_unfit() {
    let (mut record, same) = (made(json!({})), wanted(json!({})));
    run(&mut record, Task::Check, Transition::FindUnfit(failure()));
    assert!(needs_reading(&record, &schema(&[]), UPDATE));
    for (reading, expected) in [
        (seen(json!({})), Change::Unchanged),
        (seen(json!({"outage": "it is stopped"})), Change::Unchanged),
        (seen(json!({"problem": "it is in ERROR"})), Change::Replace),
        (Reading::Gone, Change::ReplaceDeleteFirst),
    ] {
        assert_eq!(change(&record, &same, &reading, UPDATE), expected);
    }
}

#[test]
fn a_mark_replaces_in_an_update_but_not_in_its_rollback() {
    let (mut record, same) = (made(json!({})), wanted(json!({})));
    record.life.apply(Transition::Mark(failure())).unwrap();
    assert_eq!(change(&record, &same, &seen(json!({})), UPDATE), Change::Replace);
    assert_eq!(change(&record, &same, &seen(json!({})), ROLLBACK), Change::Unchanged);
}

#[test]
fn a_failure_keeps_what_holds_data_even_if_it_cannot_be_read() {
    let mut record = made(json!({}));
    run(&mut record, Task::Suspend, Transition::Fail(failure()));
    let of = |holds_data| {
        let schema = TypeManifest { holds_data, ..schema(&[]) };
        health(&record, Some(&schema), &Reading::Unread, UPDATE)
    };
    assert_eq!((of(true), of(false)), (Health::Unfinished, Health::Broken));
}

#[test]
fn after_a_failed_update_only_what_that_touched_is_taken_from_the_cloud() {
    let mut record = made(json!({"name": "a", "image": "a"}));
    record.history.attempted = Some(Box::new(object(json!({"name": "b", "image": "a"}))));
    let reading = seen(json!({"properties": {"name": "b", "image": "rebuilt by hand"}}));
    let from = starting_point(&record, &schema(&[]), &reading, &record.properties, UPDATE);
    assert_eq!(from, Some(object(json!({"name": "b", "image": "a"}))));
}

#[test]
fn the_way_back_from_an_update_in_place_is_never_a_replacement() {
    let (mut record, back) = (made(json!({"image": "b"})), wanted(json!({"image": "a"})));
    let digest = digest_unordered(&back.draft.values);
    record.history.baseline = Some(Box::new(Baseline {
        epoch: NOW,
        digest,
        deletion_policy: Default::default(),
        holder: None,
    }));
    assert_eq!(change(&record, &back, &Reading::Unread, UPDATE), Change::InPlace);
    let after_a_commit = Mode { epoch: Epoch(4), ..UPDATE };
    assert_eq!(change(&record, &back, &Reading::Unread, after_a_commit), Change::Replace);
}

#[test]
fn a_type_that_is_replaced_at_every_update_is_kept_by_a_rollback() {
    let (record, same) = (made(json!({})), wanted(json!({})));
    let always = || verdict(Change::Replace, Some("policy"), None);
    let by = |mode| conclude(&record, &same, always(), (Health::Sound, None), mode).verdict.change;
    assert_eq!((by(UPDATE), by(ROLLBACK)), (Change::Replace, Change::Unchanged));
}

#[test]
fn a_restriction_refuses_the_users_change_and_not_the_way_back() {
    let record = made(json!({"name": "a"}));
    let new = Wanted { restricted: vec![Restricted::Update], ..wanted(json!({"name": "b"})) };
    assert_eq!(change(&record, &new, &Reading::Unread, UPDATE), Change::Refuse);
    assert_eq!(change(&record, &new, &Reading::Unread, ROLLBACK), Change::InPlace);
}

#[test]
fn a_value_not_yet_known_counts_as_changed() {
    let draft = Draft { values: object(json!({"image": null})), unknown: vec!["/image".into()] };
    let new = Wanted { draft, ..wanted(json!({})) };
    assert_eq!(change(&made(json!({})), &new, &Reading::Unread, UPDATE), Change::Replace);
}

#[test]
fn the_original_is_tried_first_and_what_a_clean_up_left_last() {
    let left_over = replaced(made(json!({})), Epoch(2));
    let (original, failed) = (replaced(made(json!({})), NOW), unmade(json!({})));
    let latest = made(json!({}));
    let mut all = [&latest, &failed, &left_over, &original];
    all.sort_by_key(|record| preference(record, NOW));
    assert_eq!(all.map(|it| &it.id), [&original.id, &latest.id, &failed.id, &left_over.id]);
}

fn claim(key: &str, value: &str) -> Claim {
    Claim { key: key.to_owned(), value: value.to_owned(), ..Claim::default() }
}

fn yields(mut holder: ResourceRecord, held: &Claim, wanted: Claim) -> (usize, usize, bool) {
    holder.claims.held = Some(vec![held.clone(), claim("another", "")]);
    let is_in_the_way = |held: &Claim| held.overlaps(&wanted);
    let schema = schema(&[Export::PrepareReplace]);
    let yielding = yielding(&holder, &schema, std::slice::from_ref(&wanted), is_in_the_way);
    (yielding.handed_over.len(), yielding.let_go.len(), yielding.must_go)
}

#[test]
fn a_claim_is_handed_over_let_go_of_or_deleted_with_its_holder() {
    let (sound, held) = (made(json!({})), claim("ip", "port-1"));
    assert_eq!(yields(sound.clone(), &held, claim("ip", "port-1")), (1, 0, false));
    assert_eq!(yields(sound.clone(), &held, claim("ip", "port-2")), (0, 1, false));
    assert_eq!(yields(sound.clone(), &held, claim("i*", "")), (0, 1, false));
    assert_eq!(yields(unmade(json!({})), &held, held.clone()), (0, 0, true));
    let fixed = Claim { fixed: true, ..held.clone() };
    assert_eq!(yields(sound.clone(), &fixed, held), (1, 0, false));
    assert_eq!(yields(sound, &fixed, fixed.clone()), (0, 0, true));
}

#[test]
fn an_object_is_not_deleted_from_under_a_successor_with_its_id() {
    let with_id = |mut record: ResourceRecord, born| {
        (record.kept.physical_id, record.history.born) = (Some("www".to_owned()), born);
        record
    };
    let mut old = replaced(with_id(made(json!({})), Epoch(1)), NOW);
    let (renamed, sibling) = (with_id(made(json!({})), NOW), with_id(made(json!({})), Epoch(1)));
    assert!(shares_object(&old, &renamed, true, false));
    assert!(shares_object(&old, &renamed, false, false));
    assert!(!shares_object(&old, &sibling, false, false));
    assert!(shares_object(&unmade(json!({"name": "www"})), &sibling, true, false));
    // An attachment's id is that of a volume which it does not own.
    assert!(!shares_object(&old, &renamed, true, true));
    old.own(Owned { kind: "record".to_owned(), id: "www".to_owned() });
    assert!(shares_object(&old, &renamed, true, true));
}

#[test]
fn the_clean_up_follows_the_old_graph_through_nested_stacks() {
    let [network, outer, inner, mut volume, mut attachment] = [(); 5].map(|()| made(json!({})));
    volume.requires = vec![network.id.clone()];
    attachment.requires = vec![outer.id.clone()];
    let leaver = |record, holders| Leaver { record: Arc::new(record), holders };
    let leavers = [
        leaver(network, vec![]),
        leaver(volume, vec![outer.id, inner.id]),
        leaver(attachment, vec![]),
    ];
    let mut order = deletion_order(&leavers).sorted();
    order.retain(|node| *node < leavers.len());
    assert_eq!(order, [2, 1, 0]);
}
