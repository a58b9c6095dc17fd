//! The CloudFormation-style API for users, with tokens. The lab's check signs with EC2 credentials.

use cresset_sim::{ALT, DEMO, READER};
use reqwest::Method;
use serde_json::{Value, json};

use super::{PAIR, column};
use crate::harness::{Http, Reply, Site, free_address, wait_for};

fn send(client: &Http, root: &str, form: &[(&str, &str)]) -> Reply {
    let text = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
    Reply::of(client.request(Method::POST, &format!("{root}/v1/")).body(text))
}

#[test]
fn a_stack_lives_its_life_through_it() {
    let site = Site::new();
    let server = site.serve();
    let client = server.client(&DEMO);
    let call = |action: &str, more: &[(&str, &str)]| {
        let form = [&[("Action", action), ("ContentType", "JSON")], more].concat();
        send(&client, &server.url, &form).ok()[format!("{action}Response")]
            [format!("{action}Result")]
        .take()
    };
    let word = |word| {
        [("Parameters.member.1.ParameterKey", "word"), ("Parameters.member.1.ParameterValue", word)]
    };
    let defined =
        |text| [&[("StackName", "detail"), ("TemplateBody", PAIR)][..], &word(text)].concat();
    let id = call("CreateStack", &defined("a&b"))["StackId"].take();
    let named = [("StackName", id.as_str().unwrap())];
    let reaches = |status: &str| {
        wait_for(status, || {
            Some(call("DescribeStacks", &named)["Stacks"][0].take())
                .filter(|it| it["StackStatus"] == status)
        })
    };
    assert_eq!(reaches("CREATE_COMPLETE")["Outputs"][0]["OutputValue"], "a&b");
    let path = format!("/stacks/detail/{}", named[0].1.rsplit('/').next().unwrap());
    Reply::of(client.request(Method::PATCH, &path).json(&json!({"tags": "kept"}))).ok();
    reaches("UPDATE_COMPLETE");
    assert_eq!(call("UpdateStack", &defined("</Stacks>"))["StackId"], id);
    reaches("UPDATE_COMPLETE");
    assert_eq!(client.get(&path).ok()["stack"]["tags"], json!(["kept"]));
    let xml = send(&client, &server.url, &[("Action", "DescribeStacks")]).text;
    assert!(
        xml.contains("<Stacks><member>") && xml.contains("<OutputValue>&#60;/Stacks&#62;<"),
        "{xml}"
    );

    assert_eq!(column(&call("ListStacks", &[])["StackSummaries"], "StackName"), ["detail"]);
    assert_eq!(call("GetTemplate", &named)["TemplateBody"]["description"], "A pair");
    assert_eq!(
        call("ValidateTemplate", &[("TemplateBody", PAIR)])["Parameters"].as_array().unwrap().len(),
        2
    );
    let events = call("DescribeStackEvents", &named)["StackEvents"].take();
    assert!(column(&events, "ResourceType").contains(&"OS::Heat::Value"), "{events}");
    assert_eq!(
        column(&call("ListStackResources", &named)["StackResourceSummaries"], "ResourceStatus"),
        ["UPDATE_COMPLETE"; 2]
    );
    let first = call("DescribeStackResource", &[named[0], ("LogicalResourceId", "first")])["StackResourceDetail"].take();
    assert_eq!((&first["StackId"], &first["Metadata"]), (&id, &json!({})));
    let beside = call(
        "DescribeStackResources",
        &[("PhysicalResourceId", first["PhysicalResourceId"].as_str().unwrap())],
    );
    assert_eq!(beside["StackResources"].as_array().map(Vec::len), Some(2));

    let refusal = |account, action, more: &[(&str, &str)]| {
        let reply =
            send(&server.client(account), &server.url, &[&[("Action", action)], more].concat());
        format!(
            "{} {}",
            reply.status,
            reply.text.split(['<', '>']).skip_while(|it| *it != "Code").nth(1).unwrap()
        )
    };
    assert_eq!(refusal(&READER, "DeleteStack", &named), "403 AccessDenied");
    assert_eq!(refusal(&ALT, "DeleteStack", &named), "400 InvalidParameterValue");
    assert_eq!(refusal(&DEMO, "CreateStack", &defined("")), "400 AlreadyExists");
    assert_eq!(refusal(&DEMO, "CreateStack", &named), "400 MissingParameter");
    assert_eq!(refusal(&DEMO, "Frobnicate", &[]), "400 InvalidAction");
    let kept = [&defined("")[..], &[("Parameters.member.2.UsePreviousValue", "true")]].concat();
    assert_eq!(refusal(&DEMO, "UpdateStack", &kept), "400 InvalidParameterValue");
    call("DeleteStack", &named);
    assert_eq!(reaches("DELETE_COMPLETE")["Outputs"], Value::Array(Vec::new()));
    let deleted = call("ListStacks", &[("StackStatusFilter.member.1", "DELETE_COMPLETE")]);
    assert_eq!(deleted["StackSummaries"][0]["StackId"], id);
}

#[test]
fn the_guests_address_serves_users_only_if_the_operator_says_so() {
    for (setting, status) in [(false, 400), (true, 200)] {
        let (site, address) = (Site::new(), free_address());
        site.configure(&format!("[guests]\nlisten = '{address}'\ncloudformation = {setting}"));
        let server = site.serve();
        let root = format!("http://{address}");
        assert_eq!(send(&server.client(&DEMO), &root, &[("Action", "ListStacks")]).status, status);
        let forged = [("Action", "ListStacks"), ("AWSAccessKeyId", "key"), ("Signature", "wrong")];
        assert_eq!(send(&server.anonymous(), &root, &forged).status, 403);
    }
}
