//! Outputs and attributes for a screen that others may see: the secret ones come without values.

use axum::Json;
use axum::extract::State;
use cresset_engine::{OutputView, Resolve, ResourceView};
use schemars::JsonSchema;
use serde::Serialize;

use crate::app::App;
use crate::error::Answer;
use crate::heat::{InResource, LiveStack};
use crate::segments::Segments;

#[derive(Serialize, JsonSchema)]
pub(super) struct StackValues {
    outputs: Vec<OutputView>,
}

#[derive(Serialize, JsonSchema)]
pub(super) struct ResourceValues {
    resource: ResourceView,
    attributes: Vec<OutputView>,
}

pub(super) async fn of_stack(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
) -> Answer<StackValues> {
    let outputs = app.engine().outputs(&caller, &stack, Resolve::All).await?;
    Ok(Json(StackValues { outputs: outputs.into_iter().map(OutputView::discreet).collect() }))
}

pub(super) async fn of_resource(
    State(app): State<App>,
    LiveStack { caller, stack }: LiveStack,
    Segments(InResource { resource: name }): Segments<InResource>,
) -> Answer<ResourceValues> {
    let resource = app.engine().resource(&stack, &name).await?;
    let attributes = app.engine().discreet_attributes(&caller, &stack, &name).await?;
    Ok(Json(ResourceValues { resource, attributes }))
}
