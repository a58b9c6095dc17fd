//! What the holder of an `AWS::IAM::AccessKey` can read.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use cresset_sim::DEMO;
use hmac::{Hmac, KeyInit as _, Mac as _};
use serde_json::{Value, json};
use sha2::Sha256;

use crate::harness::{Reply, Server, Site};

fn template(allowed: &[&str], generation: u32) -> String {
    let resources = json!({
        "web": {"type": "OS::Heat::None", "metadata": {"role": "web"}},
        "vault": {"type": "OS::Heat::None", "metadata": {"role": "vault"}},
        "policy": {"type": "OS::Heat::AccessPolicy", "properties": {"AllowedResources": allowed}},
        "user": {"type": "AWS::IAM::User", "properties": {"Policies": [{"get_resource": "policy"}]}},
        "key": {"type": "AWS::IAM::AccessKey", "properties": {"UserName": {"get_resource": "user"}, "Serial": generation}},
    });
    let pair = json!([{"get_resource": "key"}, {"get_attr": ["key", "SecretAccessKey"]}]);
    let outputs = json!({"pair": {"value": pair}});
    json!({"heat_template_version": "wallaby", "resources": resources, "outputs": outputs})
        .to_string()
}

/// Asks as `cfn-init` does.
fn describe(server: &Server, pair: &Value, stack: &str, resource: &str) -> Reply {
    let [key, secret] = [0, 1].map(|at| pair[at].as_str().unwrap());
    let query = format!(
        "AWSAccessKeyId={key}&Action=DescribeStackResource&ContentType=JSON&\
         LogicalResourceId={resource}&SignatureVersion=2&StackName={stack}"
    );
    let host = server.url.trim_start_matches("http://");
    let mac = Hmac::<Sha256>::new_from_slice(secret.as_bytes()).unwrap();
    let signature = mac.chain_update(format!("GET\n{host}\n/v1/\n{query}")).finalize();
    let signature = BASE64_STANDARD.encode(signature.into_bytes()).replace('+', "%2B");
    server.anonymous().get(&format!("/v1/?{query}&Signature={signature}"))
}

#[test]
fn a_key_reads_what_its_users_policy_allows_now_and_only_in_its_own_stack() {
    let site = Site::new();
    let server = site.serve();
    let apply = |verb: &str, stack: &str, allowed: &[&str], generation| {
        site.write("keys.yaml", template(allowed, generation));
        server.run(&DEMO, &format!("stack {verb} {stack} -t keys.yaml")).ok();
        server.run(&DEMO, &format!("stack output show {stack} pair -f json")).json()["output_value"]
            .take()
    };
    let pair = apply("create", "shop", &["web"], 1);
    apply("create", "other", &["web"], 1);
    let status = |pair, stack, resource| describe(&server, pair, stack, resource).status;

    let answer = describe(&server, &pair, "shop", "web").ok();
    let result = &answer["DescribeStackResourceResponse"]["DescribeStackResourceResult"];
    assert_eq!(result["StackResourceDetail"]["Metadata"], json!({"role": "web"}));
    for (stack, resource) in [("shop", "vault"), ("shop", "absent"), ("other", "web")] {
        assert_eq!(status(&pair, stack, resource), 403, "{resource} of {stack}");
    }

    assert_eq!(apply("update", "shop", &["vault"], 1), pair);
    assert_eq!([status(&pair, "shop", "web"), status(&pair, "shop", "vault")], [403, 200]);
    let next = apply("update", "shop", &["vault"], 2);
    assert_eq!([status(&pair, "shop", "vault"), status(&next, "shop", "vault")], [403, 200]);
}
