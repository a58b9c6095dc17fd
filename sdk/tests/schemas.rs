//! What the macros make of a type, and how its properties are read.

use cresset_sdk::prelude::*;

const THING: Kind = Kind::new("thing", "acme", "/things").marker_query(&[("tag", "\"{marker}\"")]);

/// A "thing",
/// on two lines.
///
/// And a second paragraph.
#[derive(Debug, Properties)]
#[property(update_allowed)]
struct Thing {
    /// How big.
    #[property(default = -1.5, range(min = -2), message = "too small")]
    size: f64,
    #[property(immutable, rename = "a:b", hidden = "Use c.")]
    old: Option<Colour>,
    #[property(items(length(max = 2)))]
    parts: Vec<Part>,
    #[property(flatten)]
    common: Common,
}

#[derive(Debug, Properties)]
#[property(rename_all = "PascalCase")]
struct Part {
    part_count: u16,
}

#[derive(Debug, Properties)]
struct Common {
    #[property(sensitive)]
    r#type: String,
}

#[derive(Debug, Choice)]
enum Colour {
    DeepRed,
}

#[derive(Attributes)]
struct ThingAttributes {
    /// Its tags.
    #[attribute(live)]
    tags: Vec<String>,
}

#[resource]
impl Resource for Thing {
    const NAME: &str = "Acme::Thing";
    const CAPABILITIES: &[Capability] =
        &[THING.allow_list(), Capability::all(&[Capability::PEERS])];
    type Attributes = ThingAttributes;
    type UpdatePolicy = Part;

    fn create(&self) -> Result<Outcome> {
        Ok(Outcome::new())
    }

    fn attribute_at(&self, _: &str, _: &[Value]) -> Result<Value> {
        Ok(Value::Null)
    }

    fn prepare_replace(&self) -> Result<()> {
        Ok(())
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}

fn description() -> Value {
    let describe = |buffer: &mut [u8]| cresset_sdk::__private::describe::<Thing>("a", "1", buffer);
    let mut text = vec![0; describe(&mut [])];
    describe(&mut text);
    cresset_sdk::serde_json::from_slice(&text).unwrap_or_default()
}

#[test]
fn the_schema_comes_from_types_options_and_comments() {
    let of = description()["type"].take();
    assert_eq!(of["description"], "A \"thing\", on two lines.\n\nAnd a second paragraph.");
    let size = json!({
        "type": "number",
        "description": "How big.",
        "default": -1.5,
        "update_allowed": true,
        "constraints": [{"range": {"min": -2}, "description": "too small"}],
    });
    assert_eq!(of["properties"]["size"], size);
    let old = json!({
        "type": "string",
        "immutable": true,
        "support": {"status": "HIDDEN", "message": "Use c."},
        "constraints": [{"allowed_values": ["deep_red"]}],
    });
    assert_eq!(of["properties"]["a:b"], old);
    let part = of.at("/properties/parts/items");
    assert_eq!(part["constraints"], json!([{"length": {"max": 2}}]));
    assert_eq!(part["properties"], of["update_policy"]);
    assert_eq!(part.at("/properties/PartCount/required"), true);
    assert_eq!(of.at("/properties/type/sensitive"), true);
    assert_eq!(
        of["attributes"]["tags"],
        json!({"type": "list", "description": "Its tags.", "live": true})
    );
}

#[test]
fn exports_and_capabilities_come_from_the_impl() {
    let description = description();
    assert_eq!(description["type"]["exports"], json!(["attribute", "prepare-replace"]));
    assert_eq!(description.at("/capabilities/0/object/1/marker_query/0/1"), "\"{marker}\"");
    assert_eq!(description.at("/capabilities/2/import"), "peers");
}

#[test]
fn an_unreadable_property_is_named_but_not_shown() {
    let properties = json!({"type": "t", "parts": [{"PartCount": 1}, {"PartCount": 70000}]});
    let error = Thing::from_value(&properties).unwrap_err();
    assert_eq!(error.message(), "parts: item 1: PartCount: expected an integer from 0 to 65535");
    assert_eq!(Thing::from_value(&json!({})).unwrap_err().message(), "type: a value is required");
}

#[test]
fn properties_are_written_as_they_are_read() {
    let thing = Thing::from_value(&json!({"type": 7, "a:b": "deep_red"})).unwrap();
    assert_eq!(
        thing.to_value(),
        json!({"size": -1.5, "a:b": "deep_red", "parts": [], "type": "7"})
    );
}

#[test]
fn a_healthy_plan_takes_the_worst_change_and_counts_unknown_values() {
    let verdict = |new: Value, unknown: &[&str]| {
        let old = json!({"size": 1, "type": "t", "parts": [{"PartCount": null}]});
        let plan = Plan::new(old, Draft::new(new, unknown), true, Verdict::new(Change::Replace));
        plan.if_healthy::<Thing>()
    };
    let same = json!({"size": 1, "type": "t", "parts": [{"PartCount": null}]});
    assert_eq!(verdict(same.clone(), &[]), Verdict::new(Change::Unchanged));
    assert_eq!(
        verdict(same, &["/parts/0/PartCount"]),
        Verdict::new(Change::InPlace).property("parts")
    );
    assert_eq!(verdict(json!({"size": 2}), &[]), Verdict::new(Change::Replace).property("type"));
    assert_eq!(verdict(json!({"a:b": "deep_red"}), &[]).change, Change::Refuse);
}

#[test]
fn a_rename_carries_unknown_values_and_minds_similar_names() {
    let mut draft = Draft::new(json!({"net": [null], "net_id": "n"}), &["/net/0"]);
    assert!(draft.is_known("net_id") && !draft.is_known("net") && !draft.is_known("/net/0/port"));
    draft.rename("net", "a/b").unwrap();
    assert_eq!(draft.get(""), &json!({"net_id": "n", "a/b": [null]}));
    assert_eq!(draft.unknown(), ["/a~1b/0"]);
    let error = draft.rename("net_id", "a/b").unwrap_err();
    assert!(error.message().ends_with("cannot be given together"), "{error}");
}
