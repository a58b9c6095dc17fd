//! Whatever the store accepts is read back equal.

use cresset_store::{Batch, Error, MAX_DEPTH, Scan};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use serde_json::{Value, json};

use crate::Place;

const RESERVED: &str = "$serde_json::private::RawValue";

/// Text made of what JSON escapes, and of what its structure is made of.
fn text(random: &mut StdRng) -> String {
    let parts = ["\"", "\\", "{", "[", "]", "}", ":", "\0", "\n", "é", "\u{10ffff}", "1", RESERVED];
    let length = *[0, 1, 1, 1, 3, 8, 400].choose(random).unwrap();
    (0..length).map(|_| *parts.choose(random).unwrap()).collect()
}

fn value(random: &mut StdRng, levels: usize) -> Value {
    let length = random.random_range(0..4);
    match random.random_range(0..if levels == 0 { 6 } else { 10 }) {
        0 => Value::Null,
        1 => random.random::<bool>().into(),
        2 => random.random::<i64>().into(),
        3 => random.random::<u64>().into(),
        4 => f64::from_bits(random.random()).into(),
        5 => text(random).into(),
        6 | 7 => (0..length).map(|_| value(random, levels - 1)).collect(),
        _ => (0..length).map(|_| (text(random), value(random, levels - 1))).collect(),
    }
}

fn wrapped(random: &mut StdRng, levels: usize, core: Value) -> Value {
    (0..levels).fold(core, |inner, _| match random.random() {
        true => Value::Array(vec![inner]),
        false => Value::from_iter([("", inner)]),
    })
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn opens_with_the_reserved_key(value: &Value) -> bool {
    match value {
        Value::Array(items) => items.iter().any(opens_with_the_reserved_key),
        Value::Object(fields) => {
            fields.keys().next().is_some_and(|key| key == RESERVED)
                || fields.values().any(opens_with_the_reserved_key)
        }
        _ => false,
    }
}

#[tokio::test]
async fn a_value_is_refused_for_a_stated_reason_or_read_back_equal() {
    let (place, random) = (Place::embedded(), &mut StdRng::seed_from_u64(16));
    let (store, mut accepted, mut refused) = (place.open().await, Vec::new(), 0);
    for number in 0..1500 {
        let around =
            [0, 0, 125, 200, MAX_DEPTH - 3].choose(random).unwrap() + random.random_range(0..4);
        let core = if number == 0 { json!({RESERVED: "1"}) } else { value(random, 4) };
        let (key, value, mut batch) =
            (format!("{number:04}"), wrapped(random, around, core), Batch::new());
        batch.put(&key, &value);
        let is_storable = depth(&value) <= MAX_DEPTH && !opens_with_the_reserved_key(&value);
        match store.submit(batch).applied().await {
            Ok(()) if is_storable => accepted.push((key, value)),
            Err(Error::Record { .. }) if !is_storable => refused += 1,
            outcome => panic!("value {number}: {outcome:?}"),
        }
    }
    assert!(accepted.len() > 1000 && refused > 50, "{} and {refused}", accepted.len());
    store.compact().await.unwrap();
    store.close().await;

    let store = place.open().await;
    assert!(store.scan::<Value>(Scan::prefix("")).await.unwrap() == accepted);
    let report = store.verify(|record| record.decode::<Value>().map(drop)).await.unwrap();
    assert_eq!(report.unreadable, 0);
}
