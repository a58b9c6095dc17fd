//! One declared type for each shape of kind, against a made-up service.

use cresset_sdk::prelude::*;

const API: Kind = Kind::service("shapes").deleted_at_once();

const TEXT: Kind =
    API.kind("text", "/texts").envelope("text").list_key("texts").marker(Marker::Text("note"));
const SHORT: Kind =
    API.kind("short", "/shorts").marker(Marker::ShortText("note")).changed_by(Update::Patch);
const TAG: Kind = API
    .kind("tag", "/tags")
    .marker(Marker::Tag("tags"))
    .changed_by(Update::JsonPatch("application/json-patch+json"));
const ENTRY: Kind =
    API.kind("entry", "/entries").marker(Marker::Entry("labels")).changed_by(Update::PutAll);
const PUT: Kind = API
    .kind("put", "/policy")
    .list_path("/policies")
    .made_by(MadeBy::Put)
    .marker(Marker::Text("note"));
const URL: Kind =
    API.kind("url", "/urls").id_field("href").id_is_url().marker(Marker::Text("note"));
const KEYED: Kind = API.kind("keyed", "/keyed").natural_key(&["name"]);
const GATE: Kind =
    API.kind("gate", "/gates").marker(Marker::Text("note")).ready(&["UP"]).one_change_at_a_time();
const NESTED: Kind = GATE.child("nested", "/children").marker(Marker::Tag("tags")).ready(&["UP"]);
const COMPOSITE: Kind =
    GATE.child("composite", "/pairs").made_by(MadeBy::PutAtId).id_fields(&["name", "colour"]);

/// What every shape has.
#[derive(Properties)]
struct Common {
    /// Its name.
    name: String,
    /// Its colour.
    #[property(default = "red")]
    colour: String,
    /// Its size.
    #[property(default = 1, update_allowed)]
    size: u32,
    /// What it is for.
    #[property(update_allowed, unset = "")]
    note: Option<String>,
    /// Its tags.
    #[property(update_allowed)]
    tags: Vec<String>,
    /// Its labels.
    #[property(default = {}, update_allowed)]
    labels: Object,
}

macro_rules! shapes {
    ($($type:ident: $name:literal, $kind:ident $(in $parent:ident)?;)*) => {
        $(
            /// One object.
            #[derive(Properties)]
            struct $type {
                $(
                    /// The name or id of what holds it.
                    #[property(refers = $parent, parent)]
                    parent: String,
                )?
                #[property(flatten)]
                common: Common,
            }

            #[resource(bundled)]
            impl Rest for $type {
                const NAME: &str = $name;
                const KIND: Kind = $kind;
            }
        )*
        cresset_sdk::bundle!($($type),*);
    };
}

shapes! {
    Text: "Shape::TextMarker", TEXT;
    Short: "Shape::ShortMarker", SHORT;
    Tag: "Shape::TagMarker", TAG;
    Entry: "Shape::EntryMarker", ENTRY;
    Put: "Shape::MadeByPut", PUT;
    Url: "Shape::UrlId", URL;
    Keyed: "Shape::NaturalKey", KEYED;
    Gate: "Shape::Gate", GATE;
    Nested: "Shape::Nested", NESTED in GATE;
    Composite: "Shape::CompositeId", COMPOSITE in GATE;
}
