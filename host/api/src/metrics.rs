//! Prometheus metrics. A label may hold a project's id, but no name that a user chose.

use std::collections::BTreeMap;
use std::fmt::{Display, Write as _};
use std::time::Duration;

use cresset_engine::Load;
use parking_lot::Mutex;

/// The upper bounds of the duration buckets, in seconds.
const BOUNDS: [f64; 10] = [0.001, 0.005, 0.01, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0];

/// The text of Prometheus's exposition format.
#[derive(Default)]
pub(crate) struct Exposition(pub String);

impl Exposition {
    fn describe(&mut self, name: &str, kind: &str, help: &str) {
        // Writing to a string cannot fail.
        let _ = writeln!(self.0, "# HELP cresset_{name} {help}\n# TYPE cresset_{name} {kind}");
    }

    fn sample(&mut self, series: impl Display, value: impl Display) {
        let _ = writeln!(self.0, "cresset_{series} {value}");
    }

    /// A gauge with one value.
    pub fn gauge(&mut self, name: &str, help: &str, value: impl Display) {
        self.describe(name, "gauge", help);
        self.sample(name, value);
    }

    /// What each project that this host has lately served uses, and may use.
    pub fn projects(&mut self, loads: &[Load]) {
        type Reading = fn(&Load) -> Option<u64>;
        let gauges: [(&str, &str, Reading); 5] = [
            ("memory_bytes", "Memory that a project holds here.", |it| Some(it.memory_bytes)),
            ("memory_quota_bytes", "What it may hold.", |it| Some(it.quotas.memory_bytes)),
            ("stored_bytes", "What a project had stored at the last count.", |it| it.stored_bytes),
            ("stored_quota_bytes", "What it may store.", |it| Some(it.quotas.stored_bytes)),
            ("running_actions", "A project's actions here that are not waiting.", |it| {
                Some(it.running_actions as u64)
            }),
        ];
        for (name, help, read) in gauges {
            self.describe(&format!("project_{name}"), "gauge", help);
            for (load, value) in loads.iter().filter_map(|load| Some((load, read(load)?))) {
                self.sample(format_args!("project_{name}{{project={:?}}}", load.project_id), value);
            }
        }
    }
}

/// Requests so far, by method and route pattern.
#[derive(Default)]
pub(crate) struct Requests(Mutex<BTreeMap<String, Series>>);

#[derive(Default)]
struct Series {
    by_status: BTreeMap<u16, u64>,
    within: [u64; BOUNDS.len()],
    seconds: f64,
}

impl Requests {
    pub fn record(&self, method: &http::Method, route: &str, status: u16, took: Duration) {
        // A client can invent methods, and each would be a series of its own.
        let known = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"];
        let method = known.into_iter().find(|name| method == *name).unwrap_or("other");
        let mut all = self.0.lock();
        let series = all.entry(format!("method=\"{method}\",route=\"{route}\"")).or_default();
        *series.by_status.entry(status).or_default() += 1;
        series.seconds += took.as_secs_f64();
        for (count, bound) in series.within.iter_mut().zip(BOUNDS) {
            *count += u64::from(took.as_secs_f64() <= bound);
        }
    }

    pub fn expose(&self, out: &mut Exposition) {
        let all = self.0.lock();
        out.describe("http_requests_total", "counter", "Requests answered.");
        for (labels, series) in all.iter() {
            for (status, count) in &series.by_status {
                out.sample(
                    format_args!("http_requests_total{{{labels},status=\"{status}\"}}"),
                    count,
                );
            }
        }

        let name = "http_request_duration_seconds";
        out.describe(name, "histogram", "Time from a request's head to its answer.");
        for (labels, series) in all.iter() {
            let total: u64 = series.by_status.values().sum();
            for (count, bound) in series.within.iter().zip(BOUNDS) {
                out.sample(format_args!("{name}_bucket{{{labels},le=\"{bound}\"}}"), count);
            }
            out.sample(format_args!("{name}_bucket{{{labels},le=\"+Inf\"}}"), total);
            out.sample(format_args!("{name}_sum{{{labels}}}"), series.seconds);
            out.sample(format_args!("{name}_count{{{labels}}}"), total);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn buckets_are_cumulative() {
        let requests = Requests::default();
        requests.record(&http::Method::GET, "/", 200, Duration::from_millis(2));
        requests.record(&http::Method::GET, "/", 404, Duration::from_millis(200));
        let mut out = Exposition::default();
        requests.expose(&mut out);
        for line in [
            r#"_total{method="GET",route="/",status="404"} 1"#,
            r#"_bucket{method="GET",route="/",le="0.001"} 0"#,
            r#"_bucket{method="GET",route="/",le="0.1"} 1"#,
            r#"_bucket{method="GET",route="/",le="0.25"} 2"#,
            r#"_count{method="GET",route="/"} 2"#,
        ] {
            assert!(out.0.contains(line), "{line} is not in {}", out.0);
        }
    }
}
