//! That the oracle notices what it is there to notice.

use serde_json::{Value, json};

use super::design::{Design, Part};
use super::force::Passage;
use super::law::Law;
use super::play::{Outcome, play};
use super::shrink::shrink;
use super::story::{Act, Story, Update};
use super::venue::Venue;

/// A design of these types and properties, whose ids are their positions.
fn design(parts: &[(&str, Value)]) -> Design {
    let part = |(id, (type_name, properties)): (u32, &(&str, Value))| {
        let (name, properties) = (format!("part{id}"), properties.as_object().unwrap().clone());
        (id, Part { name, type_name: (*type_name).to_owned(), properties, ..Part::default() })
    };
    Design { parts: (0..).zip(parts).map(part).collect(), ..Design::default() }
}

/// A config, and a server that has it as its user data.
fn server(script: &str, image: Value, flavor: &str) -> Design {
    let user_data = json!({"$ref": "", "$part": 0});
    design(&[
        ("OS::Heat::SoftwareConfig", json!({"config": script})),
        ("OS::Nova::Server", json!({"image": image, "flavor": flavor, "user_data": user_data})),
    ])
}

#[test]
fn only_a_change_of_meaning_in_a_forcing_property_lets_data_go() {
    let old = server("one", json!("cirros"), "m1.tiny");
    let survivors = |new: Design| Passage::new(&old, &new).survivors(1);
    assert_eq!(survivors(server("one", json!({"$id": "cirros"}), "m1.small")), 1);
    assert_eq!(survivors(server("one", json!("fedora"), "m1.tiny")), 0);
    assert_eq!(survivors(server("two", json!("cirros"), "m1.tiny")), 0);
}

/// An update without `--converge` leaves a change by hand, so it stands for one that goes wrong.
#[tokio::test(flavor = "multi_thread")]
async fn a_wrong_end_is_found_and_its_story_is_shrunk() {
    let first = design(&[
        ("OS::Cinder::Volume", json!({"size": 1})),
        ("OS::Neutron::Net", json!({"name": "one"})),
        ("OS::Neutron::Router", json!({})),
    ]);
    let by_hand = Act::ByHand { part: 1, name: "rename".to_owned(), is_undone: false };
    let update = Act::Update(Box::new(Update { design: first.clone(), ..Update::default() }));
    let story =
        Story { sequel: None, seed: 0, first, acts: vec![by_hand, update], wrappers: Vec::new() };
    let venue = Venue::simulator().await.unwrap();

    let Outcome::Broken(violation) = play(&story, &venue).await else { panic!("it passed") };
    let (story, violation) = shrink(story, violation, &venue, 20).await;
    assert_eq!(violation.law, Law::Check);
    assert_eq!(violation.detail, r#"part1: networks name has "other" in place of "one""#);
    assert_eq!(Vec::from_iter(story.first.parts.into_keys()), [1]);
}
