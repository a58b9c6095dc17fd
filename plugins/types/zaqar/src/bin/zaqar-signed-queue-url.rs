//! `OS::Zaqar::SignedQueueURL`.

#![cfg_attr(not(test), no_main)]

use std::time::UNIX_EPOCH;

use cresset_sdk::prelude::*;
use zaqar_types::QUEUE;

/// A thousand years, in seconds. A date needs a year of four digits.
const LONGEST: i64 = 31_557_600_000;

/// Lets someone with no account use a queue for a while. Zaqar cannot revoke it.
#[derive(Properties)]
struct SignedUrl {
    /// The name of the queue.
    queue: String,
    /// What it opens: `messages`, `claims` or `subscriptions`. Default: the first.
    #[property(type = "list")]
    paths: Vec<Value>,
    /// The methods that it allows. Default: GET.
    #[property(items(one_of = ["GET", "DELETE", "PATCH", "POST", "PUT"]))]
    methods: Vec<String>,
    /// The seconds that it lasts. Default: Zaqar's, which is a day.
    ttl: Option<i64>,
}

#[derive(Attributes)]
struct SignedUrlAttributes {
    /// The signature.
    #[attribute(sensitive)]
    signature: Value,
    /// All of these as the query of a URL.
    #[attribute(sensitive)]
    query_str: Value,
    /// When it ends.
    expires: Value,
    /// The paths that it opens.
    paths: Value,
    /// The methods that it allows.
    methods: Value,
    /// The id of the queue's project.
    project: Value,
}

#[resource]
impl Resource for SignedUrl {
    const NAME: &str = "OS::Zaqar::SignedQueueURL";
    const CAPABILITIES: &[Capability] = &[QUEUE.allow("POST", "/{ref}/share").undone_by_delete()];
    type Attributes = SignedUrlAttributes;

    fn create(&self) -> Result<Outcome> {
        let end = |seconds: i64| {
            UNIX_EPOCH
                + Duration::from_millis(context::after(context::seconds(
                    seconds.min(LONGEST) as f64
                )))
        };
        let expires =
            self.ttl.map(|seconds| humantime::format_rfc3339_seconds(end(seconds)).to_string());
        let given = |list: Value| Some(list).filter(|list| !list.items("").is_empty());
        let asked = json!({"paths": given(self.paths.to_value()), "methods": given(self.methods.to_value()), "expires": expires});
        let signed = QUEUE
            .at(&self.queue)
            .request(Method::Post, "/share")
            .json(&asked.without_nulls())
            .repeatable()?;
        context::conceal(signed.text("signature"))?;
        context::set_physical_id(&context::physical_name())?;
        let query = form_urlencoded::Serializer::new(String::new())
            .append_pair("signature", signed.text("signature"))
            .append_pair("expires", signed.text("expires"))
            .append_pair("paths", &signed.read::<Vec<String>>("paths")?.join(","))
            .append_pair("methods", &signed.read::<Vec<String>>("methods")?.join(","))
            .append_pair("project_id", signed.text("project"))
            .append_pair("queue_name", &self.queue)
            .finish();
        Ok(Outcome::new().pick::<SignedUrlAttributes>(&signed).attribute("query_str", query))
    }

    fn delete(&self) -> Result<()> {
        Ok(())
    }
}
