//! `{{type}}`: a resource type for Cresset.

use cresset_sdk::prelude::*;

/// How the service keeps its widgets. `example` is a made-up service of the simulator's. For yours,
/// use the name that the operator will give it under `[cloud.endpoints]`.
const WIDGET: Kind = Kind::new("widget", "example", "/widgets")
    .list_key("widgets")
    // If the answer to a create is lost, the host finds the widget by a text in this field.
    .marker(Marker::Text("comment"))
    .ready(&["ACTIVE"])
    .failed(&["ERROR"]);

/// One widget.
#[derive(Properties)]
struct Widget {
    /// Its name. Default: one made from the stack's and the resource's.
    #[property(update_allowed, generated)]
    name: Option<String>,
    /// How large it is.
    #[property(default = 1, range(min = 1), update_allowed)]
    size: u64,
    /// Where it is. Another region takes a new widget.
    #[property(default = "north")]
    region: String,
}

#[derive(Attributes)]
struct WidgetAttributes {
    /// Its name.
    name: String,
}

#[resource]
impl Rest for Widget {
    const NAME: &str = "{{type}}";
    const KIND: Kind = WIDGET;
    type Attributes = WidgetAttributes;
}
