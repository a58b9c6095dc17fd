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
        self.spend(key, Instant::now()).map_err(ApiError::too_many_requests)
    }

    /// Counts a request as soon as `take` would.
    pub async fn wait(&self, key: &str) {
        while let Err(wait) = self.spend(key, Instant::now()) {
            tokio::time::sleep(wait).await;
        }
    }

    /// Takes back the count of a request.
    pub fn give_back(&self, key: &str) {
        self.change(key, Instant::now(), |tokens| *tokens += 1.0);
    }

    /// Counts a request even if the bucket is empty, and gives the time until that debt is paid.
    /// Debts beyond `most` are let off.
    pub fn borrow(&self, key: &str, most: Duration) -> Duration {
        self.borrow_at(key, most, Instant::now())
    }

    fn borrow_at(&self, key: &str, most: Duration, now: Instant) -> Duration {
        self.change(key, now, |tokens| {
            *tokens = (*tokens - 1.0).max(-most.as_secs_f64() * self.per_second);
            Duration::try_from_secs_f64(-*tokens / self.per_second).unwrap_or_default()
        })
    }

    fn level(&self, bucket: &Bucket, now: Instant) -> f64 {
        let earned = now.duration_since(bucket.counted).as_secs_f64() * self.per_second;
        self.burst.min(bucket.tokens + earned)
    }

    /// The error is the time until the bucket holds a token again.
    fn spend(&self, key: &str, now: Instant) -> Result<(), Duration> {
        if self.per_second == 0.0 {
            return Ok(());
        }
        self.change(key, now, |tokens| {
            if *tokens < 1.0 {
                return Err(Duration::from_secs_f64((1.0 - *tokens) / self.per_second));
            }
            *tokens -= 1.0;
            Ok(())
        })
    }

    fn change<T>(&self, key: &str, now: Instant, change: impl FnOnce(&mut f64) -> T) -> T {
        let mut table = self.table.lock();
        let mut tokens = table.buckets.get(key).map_or(self.burst, |it| self.level(it, now));
        let outcome = change(&mut tokens);
        table.buckets.insert(key.to_owned(), Bucket { tokens, counted: now });
        if table.buckets.len() > table.tidy_above {
            table.buckets.retain(|_, bucket| self.level(bucket, now) < self.burst);
            table.tidy_above = TIDY_ABOVE.max(table.buckets.len() * 2);
        }
        outcome
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_burst_is_followed_by_the_steady_rate_for_that_key_alone() {
        let (limit, start) = (RateLimit::new(2, 3), Instant::now());
        for _ in 0..3 {
            limit.spend("a", start).unwrap();
        }
        assert_eq!(limit.spend("a", start), Err(Duration::from_millis(500)));
        assert_eq!(limit.spend("b", start), Ok(()));

        let later = start + Duration::from_millis(500);
        assert_eq!(limit.spend("a", later), Ok(()));
        assert!(limit.spend("a", later).is_err());
    }

    #[test]
    fn borrowers_are_spaced_at_the_steady_rate_up_to_a_longest_wait() {
        let (limit, start) = (RateLimit::new(2, 2), Instant::now());
        let waits = [(); 6].map(|()| limit.borrow_at("a", Duration::from_secs(1), start));
        assert_eq!(waits.map(|wait| wait.as_millis()), [0, 0, 500, 1000, 1000, 1000]);
    }

    #[test]
    fn idle_keys_are_forgotten() {
        let (limit, start) = (RateLimit::new(1, 1), Instant::now());
        for second in 0..3 * TIDY_ABOVE as u64 {
            limit.spend(&second.to_string(), start + Duration::from_secs(second)).unwrap();
        }
        assert!(limit.table.lock().buckets.len() <= TIDY_ABOVE);
    }
}
