//! Counts and times the requests to the cloud's services.

use std::time::Duration;

use cresset_contract::Method;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;

/// The upper bounds of the buckets, in seconds.
const BOUNDS: [f64; 10] = [0.01, 0.025, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 30.0, 60.0];

type Labels<const N: usize> = [(&'static str, String); N];

pub struct Meters {
    requests: Family<Labels<3>, Counter>,
    seconds: Family<Labels<1>, Histogram, fn() -> Histogram>,
    doubts: Family<Labels<1>, Counter>,
}

impl Default for Meters {
    fn default() -> Self {
        let seconds = Family::<_, _, fn() -> _>::new_with_constructor(|| Histogram::new(BOUNDS));
        Self { requests: Family::default(), seconds, doubts: Family::default() }
    }
}

impl Meters {
    /// `status` is none if no answer came.
    pub fn note_request(&self, service: &str, method: Method, status: Option<u16>, took: Duration) {
        let status = status.map_or("none".to_owned(), |status| format!("{}xx", status / 100));
        let service = ("service", service.to_owned());
        let labels = [service.clone(), ("method", method.to_string()), ("status", status)];
        self.requests.get_or_create(&labels).inc();
        self.seconds.get_or_create(&[service]).observe(took.as_secs_f64());
    }

    pub fn note_doubt(&self, service: &str) {
        self.doubts.get_or_create(&[("service", service.to_owned())]).inc();
    }

    pub fn register(&self, registry: &mut Registry) {
        registry.register("cloud_requests", "Requests to the cloud", self.requests.clone());
        registry.register("cloud_request_duration_seconds", "Their times", self.seconds.clone());
        registry.register("doubts", "Changes whose answers were lost", self.doubts.clone());
    }
}
