//! Signals that guests leave in Swift, through a temporary URL.

use cresset_sim::{Effect, Fault};
use serde_json::{Value, json};

use crate::harness::{Http, Site, Stack};

const HANDLE: &str = "
heat_template_version: wallaby
resources:
  handle: {type: OS::Heat::WaitConditionHandle, properties: {signal_transport: TEMP_URL_SIGNAL}}
";

fn waiting_for(count: u32) -> String {
    let properties = json!({"handle": {"get_resource": "handle"}, "count": count, "timeout": 30});
    let output = "outputs: {data: {value: {get_attr: [wait, data]}}}";
    format!("{HANDLE}  wait: {{type: OS::Heat::WaitCondition, properties: {properties}}}\n{output}")
}

/// Creates the stack with just the handle, and gives the URL for guests.
fn open(stack: &Stack<'_>) -> String {
    stack.create(HANDLE).ok();
    let signal = stack.resource("handle")["attributes"]["signal"].take();
    let signal: Value = signal.as_str().unwrap().parse().unwrap();
    signal["alarm_url"].as_str().unwrap().to_owned()
}

#[test]
fn each_signal_counts_once_however_soon_the_next_follows_on_any_cloud() {
    let site = Site::any_cloud();
    let (before, stack) = (site.inventory(), site.stack("s"));
    let guest = Http::new(&open(&stack), None);
    let signal = |data: &str| drop(guest.put("", &json!({"data": data})).ok());
    let data = || stack.output("data").as_str().unwrap().parse::<Value>().unwrap();

    ["a", "a", "b"].into_iter().for_each(signal);
    stack.update(&waiting_for(3)).ok();
    assert_eq!(data(), json!({"1": "a", "2": "a", "3": "b"}));
    ["c", "d"].into_iter().for_each(signal);
    stack.update(&waiting_for(5)).ok();
    assert_eq!(data(), json!({"1": "a", "2": "a", "3": "b", "4": "c", "5": "d"}));

    ["unread", "unread"].into_iter().for_each(signal);
    stack.delete().ok();
    assert_eq!(site.inventory(), before);
}

#[test]
fn a_store_that_keeps_no_versions_takes_one_signal_and_says_so() {
    let site = Site::new();
    let disabled = Fault::new(Effect::Status { status: 412, retry_after: None });
    site.sim().inject(disabled.method("PUT").path("^/object-store").nth(2)).unwrap();
    Http::new(&open(&site.stack("s")), None).put("", &json!({})).ok();
    site.stack("s").update(&waiting_for(1)).ok();
    site.stack("s").update(&waiting_for(2)).fails("keeps no versions");
}

#[test]
fn a_url_that_the_store_would_refuse_is_given_to_no_guest() {
    let site = Site::new();
    site.sim().configure(|settings| settings.ceph = true).unwrap();
    let polling = "
heat_template_version: wallaby
resources:
  web:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      user_data_format: SOFTWARE_CONFIG
      software_config_transport: POLL_TEMP_URL
";
    let (before, stack) = (site.sim().inventory().unwrap(), site.stack("s"));
    for template in [HANDLE, polling] {
        stack.create(template).fails("refuses temporary URLs");
        stack.delete().ok();
        assert_eq!(site.sim().inventory().unwrap(), before);
    }
}
