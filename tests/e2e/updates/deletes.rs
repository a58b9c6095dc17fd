//! A stack that was created can be deleted, and what its template says to keep is kept.

use cresset_sim::{Effect, Fault};
use serde_json::json;

use super::story::{Story, template};
use crate::harness::wait_until;

#[test]
fn a_volume_in_an_error_state_does_not_go_without_its_backup() {
    let story = Story::begin(
        "
resources:
  data: {type: OS::Cinder::Volume, deletion_policy: Snapshot, properties: {size: 1}}
",
    );
    let effect = Effect::EndsInError { message: "The disk is full.".into() };
    story.inject(Fault::new(effect).method("POST").path("/volumes/.*/action$"));
    let path = format!("/volumes/{}/action", story.id("data"));
    story.site.cloud().post("block-storage", &path, &json!({"os-extend": {"new_size": 2}}));
    wait_until("the extension to fail", || story.volume("data")["status"] == "error_extending");

    let is_deleted = story.stack().delete().status == Some(0);
    let copies = (story.ids("volumes").len(), story.ids("backups").len());
    assert_eq!(copies, if is_deleted { (0, 1) } else { (1, 0) });
}

#[test]
fn a_deployment_at_delete_that_names_no_server_leaves_no_stack_behind() {
    let story = Story::with_files(&[]);
    let text = template(
        "
parameters:
  bastion: {type: string, default: ''}
resources:
  config: {type: OS::Heat::SoftwareConfig, properties: {group: script, config: 'true'}}
  cleanup:
    type: OS::Heat::SoftwareDeployment
    properties: {actions: [DELETE], config: {get_resource: config}, server: {get_param: bastion}}
",
    );
    // Refusing the template is as right as deleting the stack.
    drop(story.stack().create(&text));
    drop(story.stack().delete());
    assert_eq!(story.site.run("stack list -f json").json(), json!([]));
}
