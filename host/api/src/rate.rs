//! Token buckets that bound how fast one project, guest or address may ask.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::error::ApiError;

/// Full buckets are forgotten once there are this many.
const TIDY_ABOVE: usize = 4096;

/// One bucket for each key. A rate of zero means no limit.
pub(crate) struct RateLimit {
    per_second: f64,
    burst: f64,
    table: Mutex<Table>,
}

struct Table {
    buckets: HashMap<String, Bucket>,
    tidy_above: usize,
}

#[derive(Clone, Copy)]
struct Bucket {
    tokens: f64,
    counted: Instant,
}

impl RateLimit {
    pub fn new(per_second: u32, burst: u32) -> Self {
        let table = Table { buckets: HashMap::new(), tidy_above: TIDY_ABOVE };
        Self { per_second: per_second.into(), burst: burst.max(1).into(), table: Mutex::new(table) }
    }

    /// Counts a request, or refuses it.
    pub fn take(&self, key: &str) -> Result<(), ApiError> {
        self.spend(key, 1.0, Instant::now()).map_err(ApiError::too_many_requests)
    }

    /// Refuses a request if `take` would, without counting it.
    pub fn check(&self, key: &str) -> Result<(), ApiError> {
        self.spend(key, 0.0, Instant::now()).map_err(ApiError::too_many_requests)
    }

    fn level(&self, bucket: &Bucket, now: Instant) -> f64 {
        let earned = now.duration_since(bucket.counted).as_secs_f64() * self.per_second;
        self.burst.min(bucket.tokens + earned)
    }

    /// The error is the time until the bucket holds a token again.
    fn spend(&self, key: &str, cost: f64, now: Instant) -> Result<(), Duration> {
        if self.per_second == 0.0 {
            return Ok(());
        }
        let mut table = self.table.lock();
        let tokens = table.buckets.get(key).map_or(self.burst, |bucket| self.level(bucket, now));
        if tokens < 1.0 {
            return Err(Duration::from_secs_f64((1.0 - tokens) / self.per_second));
        }
        table.buckets.insert(key.to_owned(), Bucket { tokens: tokens - cost, counted: now });
        if table.buckets.len() > table.tidy_above {
            table.buckets.retain(|_, bucket| self.level(bucket, now) < self.burst);
            table.tidy_above = TIDY_ABOVE.max(table.buckets.len() * 2);
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate_for_that_key_alone() {
        let (limit, start) = (RateLimit::new(2, 3), Instant::now());
        for _ in 0..3 {
            limit.spend("a", 1.0, start).unwrap();
        }
        assert_eq!(limit.spend("a", 1.0, start), Err(Duration::from_millis(500)));
        assert_eq!(limit.spend("b", 1.0, start), Ok(()));

        let later = start + Duration::from_millis(500);
        assert_eq!(limit.spend("a", 1.0, later), Ok(()));
        assert!(limit.spend("a", 1.0, later).is_err());
    }

    #[test]
    fn idle_keys_are_forgotten() {
        let (limit, start) = (RateLimit::new(1, 1), Instant::now());
        for second in 0..3 * TIDY_ABOVE as u64 {
            limit.spend(&second.to_string(), 1.0, start + Duration::from_secs(second)).unwrap();
        }
        assert!(limit.table.lock().buckets.len() <= TIDY_ABOVE);
    }
}
