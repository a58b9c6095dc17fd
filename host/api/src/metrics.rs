//! The metrics of requests, and those that are read off at each scrape. A label may hold a
//! project's id, but no name that a user chose.

use std::time::Duration;

use cresset_engine::Load;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

/// The upper bounds of the duration buckets, in seconds.
const BOUNDS: [f64; 10] = [0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];

type Labels<const N: usize> = [(&'static str, String); N];

/// All that one scrape gives.
pub(crate) struct Scrape(pub Registry);

impl Scrape {
    pub fn new() -> Self {
        Self(Registry::with_prefix("cresset"))
    }

    pub fn gauge(&mut self, name: &str, help: &str, value: impl TryInto<i64>) {
        let gauge: Gauge = Gauge::default();
        gauge.set(value.try_into().unwrap_or(i64::MAX));
        self.0.register(name, help, gauge);
    }

    /// A gauge with a value for each text of one label.
    pub fn gauges<'a>(
        &mut self,
        (name, label): (&str, &'static str),
        help: &str,
        values: impl IntoIterator<Item = (&'a str, u64)>,
    ) {
        let family = Family::<Labels<1>, Gauge>::default();
        for (text, value) in values {
            // The library writes a label as it is.
            let labels = [(label, text.replace(['"', '\\', '\n'], "_"))];
            family.get_or_create(&labels).set(value.try_into().unwrap_or(i64::MAX));
        }
        self.0.register(name, help, family);
    }

    /// What each project that this host has lately served uses, and may use.
    pub fn projects(&mut self, loads: &[Load]) {
        type Reading = fn(&Load) -> Option<u64>;
        let gauges: [(&str, &str, Reading); 5] = [
            ("memory_bytes", "Memory that a project holds here", |it| Some(it.memory_bytes)),
            ("memory_quota_bytes", "What it may hold", |it| Some(it.quotas.memory_bytes)),
            ("stored_bytes", "What a project had stored at the last count", |it| it.stored_bytes),
            ("stored_quota_bytes", "What it may store", |it| Some(it.quotas.stored_bytes)),
            ("running_actions", "A project's actions here that are not waiting", |it| {
                Some(it.running_actions as u64)
            }),
        ];
        for (name, help, read) in gauges {
            let values = loads.iter().filter_map(|load| Some((&*load.project_id, read(load)?)));
            self.gauges((&format!("project_{name}"), "project"), help, values);
        }
    }
}

/// Requests so far, by method and route pattern.
pub(crate) struct Requests {
    answered: Family<Labels<3>, Counter>,
    seconds: Family<Labels<2>, Histogram, fn() -> Histogram>,
}

impl Default for Requests {
    fn default() -> Self {
        let seconds = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BOUNDS));
        Self { answered: Family::default(), seconds }
    }
}

impl Requests {
    pub fn record(&self, method: &http::Method, route: &str, status: u16, took: Duration) {
        // A client can invent methods, and each would be a series of its own.
        let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        let method = known.into_iter().find(|name| method == *name).unwrap_or("other");
        let labels = [("method", method.to_owned()), ("route", route.to_owned())];
        self.seconds.get_or_create(&labels).observe(took.as_secs_f64());
        let [method, route] = labels;
        self.answered.get_or_create(&[method, route, ("status", status.to_string())]).inc();
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("http_requests", "Requests answered", self.answered.clone());
        let help = "Time from a request's head to its answer";
        registry.register("http_request_duration_seconds", help, self.seconds.clone());
    }
}
