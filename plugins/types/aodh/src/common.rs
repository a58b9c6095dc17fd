//! The properties that several alarms have.

use cresset_sdk::prelude::*;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

/// What a query leaves as it is.
const UNRESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// The fields with an alarm's URLs.
pub(crate) const ACTIONS: [&str; 3] = ["alarm_actions", "ok_actions", "insufficient_data_actions"];

/// What every alarm has beside its rule.
#[derive(Properties)]
pub struct Common {
    /// What it is for.
    #[property(update_allowed)]
    description: Option<String>,
    /// Whether it is evaluated.
    #[property(default = true, update_allowed)]
    enabled: bool,
    /// How much it matters.
    #[property(default = "low", one_of = ["low", "moderate", "critical"], update_allowed)]
    severity: String,
    /// The URLs to POST to when it goes off.
    #[property(type = "list", update_allowed)]
    alarm_actions: Vec<Option<String>>,
    /// The Zaqar queues to post to then.
    #[property(items(custom = "zaqar.queue"), default = [], update_allowed)]
    alarm_queues: Vec<String>,
    /// The URLs to POST to when it is calm again.
    #[property(type = "list", update_allowed)]
    ok_actions: Vec<Option<String>>,
    /// The Zaqar queues to post to then.
    #[property(items(custom = "zaqar.queue"), default = [], update_allowed)]
    ok_queues: Vec<String>,
    /// The URLs to POST to when it lacks the data to tell.
    #[property(type = "list", update_allowed)]
    insufficient_data_actions: Vec<Option<String>>,
    /// The Zaqar queues to post to then.
    #[property(items(custom = "zaqar.queue"), default = [], update_allowed)]
    insufficient_data_queues: Vec<String>,
    /// Whether it notifies at each evaluation, and not only when its state changes.
    #[property(default = true, update_allowed)]
    repeat_actions: bool,
    /// The times at which it is evaluated. Default: always.
    #[property(default = [])]
    time_constraints: Vec<Window>,
}

/// A time that recurs.
#[derive(Properties)]
struct Window {
    /// Its name, which no other of the alarm has.
    name: String,
    /// When it begins, as a cron expression.
    #[property(custom = "cron_expression")]
    start: String,
    /// How many seconds it lasts.
    #[property(range(min = 0))]
    duration: u64,
    /// The time zone of `start`, such as `Europe/Oslo`. Default: UTC.
    #[property(custom = "timezone")]
    timezone: Option<String>,
    /// What it is for.
    description: Option<String>,
}

/// When a value sets an alarm off.
#[derive(Properties)]
#[property(update_allowed)]
pub struct Comparison {
    /// What the value is compared with.
    threshold: f64,
    /// How. Default: `eq`.
    #[property(one_of = ["le", "ge", "eq", "lt", "gt", "ne"])]
    comparison_operator: Option<String>,
}

/// When measures in Gnocchi set an alarm off.
#[derive(Properties)]
pub struct Threshold {
    #[property(flatten)]
    comparison: Comparison,
    /// How the measures of one period become one value, such as `mean`. Aodh needs it.
    #[property(update_allowed)]
    aggregation_method: Option<String>,
    /// The seconds in a period, which the metric's archive policy must have. Default: 60.
    #[property(update_allowed)]
    granularity: Option<i64>,
    /// For how many periods in a row the comparison must hold. Default: 1.
    #[property(update_allowed)]
    evaluation_periods: Option<i64>,
}

impl Common {
    /// As Aodh takes them: a queue is one more action.
    pub(crate) fn fields(&self) -> Value {
        let mut fields = self.to_value();
        for actions in ACTIONS {
            let queues = fields[actions.replace("actions", "queues")].take();
            let to_queue = |queue: &Value| {
                format!(
                    "trust+zaqar://?queue_name={}",
                    utf8_percent_encode(queue.text(""), UNRESERVED)
                )
            };
            let given = fields.items(actions).iter().map(|url| url.text("").to_owned());
            let all =
                given.filter(|url| !url.is_empty()).chain(queues.items("").iter().map(to_queue));
            fields[actions] = all.collect();
        }
        fields.without_nulls()
    }
}
