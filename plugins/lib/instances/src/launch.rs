//! What a group's instances are made from.

use cresset_sdk::prelude::*;

/// What [`copy_of`] needs.
pub const TO_COPY_AN_INSTANCE: Capability = Capability::route("compute", "GET", "/servers/{ref}");

/// What the launch configuration with this reference offers. One that is still to be made offers nothing.
pub fn launch_configuration(reference: &str) -> Result<Value> {
    let offer = peers::read(reference).unless(ErrorKind::NotFound)?.map(|peer| peer.offer);
    offer.filter(|offer| offer["properties"].is_object()).ok_or_else(|| {
        Error::invalid("LaunchConfigurationName must be a reference to a launch configuration")
    })
}

/// The properties for more instances like this one. The base microversion has the flavor's id.
pub fn copy_of(instance: &str) -> Result<Object> {
    let server =
        Request::new("compute", Method::Get, path!("/servers/{}", instance)).call()?["server"]
            .take();
    let groups =
        Value::from_iter(server.items("security_groups").iter().map(|it| it["name"].clone()));
    let model = json!({
        "ImageId": server.at("/image/id"),
        "InstanceType": server.at("/flavor/id"),
        "KeyName": server["key_name"],
        "SecurityGroups": groups,
    });
    Object::from_value(&model.without_nulls())
}
