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

const KEPT_SERVER: &str = "
resources:
  lan: {type: OS::Neutron::Net}
  range: {type: OS::Neutron::Subnet, properties: {network: {get_resource: lan}, cidr: 10.7.0.0/24}}
  nic: {type: OS::Neutron::Port, properties: {network: {get_resource: lan}}}
  spare: {type: OS::Neutron::Port, properties: {network: {get_resource: lan}}}
  vm:
    type: OS::Nova::Server
    deletion_policy: Retain
    properties: {image: cirros, flavor: m1.tiny, networks: [port: {get_resource: nic}]}
";

#[test]
fn what_a_retained_server_cannot_do_without_stays_with_it() {
    let story = Story::begin(KEPT_SERVER);
    let (vm, nic, spare) = (story.id("vm"), story.id("nic"), story.id("spare"));
    let told = story.stack().delete().ok().stderr;
    assert_eq!(
        told.matches("left in place, since the retained vm is using it").count(),
        3,
        "{told}"
    );

    assert_eq!(story.site.run("stack list -f json").json(), json!([]));
    let port = story.site.cloud().get("network", &format!("/ports/{nic}"))["port"].take();
    assert_eq!((&port["device_id"], port["fixed_ips"].as_array().unwrap().len()), (&json!(vm), 1));
    assert!(!story.ids("ports").contains(&spare));
}

const KEPT_ADDRESS: &str = "
resources:
  nic: {type: OS::Neutron::Port, properties: {network: private}}
  address:
    type: OS::Neutron::FloatingIP
    deletion_policy: Retain
    properties: {floating_network: public, port_id: {get_resource: nic}}
";

#[test]
fn the_port_behind_a_retained_floating_ip_goes_and_an_outage_is_no_cause_to_leave_it() {
    let story = Story::begin(KEPT_ADDRESS);
    let (nic, address) = (story.id("nic"), story.id("address"));
    let outage = Effect::Status { status: 500, retry_after: None };
    story.inject(Fault::new(outage).method("DELETE").path("/ports/").always());
    story.stack().delete().fails("DELETE_FAILED");

    story.site.sim().clear_faults().unwrap();
    story.stack().delete().ok();
    assert!(!story.ids("ports").contains(&nic));
    assert_eq!(story.ids("floatingips"), [address]);
}

#[test]
fn a_failed_update_does_not_take_away_the_retain_policy() {
    const SECTIONS: &str = "
resources:
  data: {type: OS::Cinder::Volume, deletion_policy: Retain, properties: {size: 1}}
";
    let story = Story::begin(SECTIONS);
    let volume = story.id("data");
    let smoke =
        "  smoke: {type: OS::Heat::TestResource, depends_on: data, properties: {fail: true}}";
    story.edit(&(SECTIONS.replace("Retain", "Delete") + smoke)).fails("UPDATE_FAILED");
    story.edit("resources: {}").ok();
    assert_eq!(story.ids("volumes"), [volume]);
}

#[test]
fn the_network_of_a_retained_subnet_stays() {
    let story = Story::begin(
        "
resources:
  lan: {type: OS::Neutron::Net}
  range:
    type: OS::Neutron::Subnet
    deletion_policy: Retain
    properties: {network: {get_resource: lan}, cidr: 10.7.0.0/24}
",
    );
    let range = story.id("range");
    story.edit("resources: {}").ok();
    assert!(story.ids("subnets").contains(&range));
}

#[test]
fn the_volume_of_a_retained_attachment_stays() {
    let story = Story::begin(
        "
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  vm:
    type: OS::Nova::Server
    deletion_policy: Retain
    properties: {image: cirros, flavor: m1.tiny, networks: [network: private]}
  mount:
    type: OS::Cinder::VolumeAttachment
    deletion_policy: Retain
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}
",
    );
    let before = story.site.inventory();
    story.stack().delete().ok();
    assert_eq!(story.site.inventory(), before);
}

#[test]
fn an_instance_whose_delete_has_failed_half_way_can_go_or_come_back() {
    const SECTIONS: &str = "
parameters: {wanted: {type: boolean, default: true}}
resources:
  data: {type: OS::Cinder::Volume, properties: {size: 1}}
  vm:
    type: AWS::EC2::Instance
    condition: {get_param: wanted}
    properties: {ImageId: cirros, InstanceType: m1.tiny, SubnetId: private-subnet}
  mount:
    type: OS::Cinder::VolumeAttachment
    condition: {get_param: wanted}
    properties: {instance_uuid: {get_resource: vm}, volume_id: {get_resource: data}}
";
    for (is_wanted, servers) in [(false, 0), (true, 1)] {
        let story = Story::begin(SECTIONS);
        let refusal = Fault::new(Effect::Status { status: 403, retry_after: None });
        story.inject(refusal.method("DELETE").path("/ports/"));
        story.set("wanted=false").fails("403");
        assert_eq!(story.ids("servers"), [""; 0]);
        story.set(&format!("wanted={is_wanted}")).ok();
        assert_eq!(story.ids("servers").len(), servers);
        story.stack().delete().ok();
    }
}

#[test]
fn a_delete_takes_the_image_of_a_snapshot_that_was_under_way() {
    let story = Story::begin(
        "resources: {vm: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny}}}",
    );
    let images = story.ids("images");
    story.hold_at("/action$", "snapshot create", "").kill();
    story.stack().delete().ok();
    assert_eq!(story.ids("images"), images);
}
