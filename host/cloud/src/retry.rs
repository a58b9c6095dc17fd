//! Decides whether a request is sent again, and after how long.

use std::time::Duration;

use cresset_contract::Response;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use crate::Options;
use crate::headers::header;
use crate::transport::Failure;

const LONGEST_DELAY: Duration = Duration::from_secs(10);

/// The statuses that say nothing of whether the service acted: each 5xx, the ones
/// that proxies invent too, apart from "not implemented" and "version not supported".
pub fn is_outage(status: u16) -> bool {
    matches!(status, 500 | 502..=504 | 506..=599)
}

/// The pause that an answer asks for. A 413 does not count: Cinder sends one,
/// with the header, for a quota that no wait will lift.
pub fn retry_after(response: &Response) -> Option<Duration> {
    if response.status != 429 && !is_outage(response.status) {
        return None;
    }
    let text = header(response, "retry-after")?.trim();
    if let Ok(seconds) = text.parse::<f64>() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let date = DateTimeParser::new().parse_timestamp(text).ok()?;
    Some(date.duration_since(Timestamp::now()).try_into().unwrap_or_default())
}

/// What one request has left to spend on trying again.
pub struct Retries {
    left: u32,
    throttle_left: Duration,
    delay: Duration,
}

impl Retries {
    pub fn new(options: &Options) -> Self {
        Self::at_most(options.retries, options)
    }

    pub fn at_most(retries: u32, options: &Options) -> Self {
        Self { left: retries, throttle_left: options.max_throttle, delay: options.retry_delay }
    }

    /// The pause before the next try, or none if this outcome is the last.
    /// A `repeatable` request does no harm if the service acts on it twice.
    pub fn pause_after(
        &mut self,
        outcome: &Result<Response, Failure>,
        repeatable: bool,
    ) -> Option<Duration> {
        let asked = match outcome {
            Ok(response) if response.status == 429 => retry_after(response),
            Ok(response) if repeatable && is_outage(response.status) => {
                self.left = self.left.checked_sub(1)?;
                retry_after(response)
            }
            Err(Failure::Lost(_)) if !repeatable => return None,
            Err(Failure::NotSent(_) | Failure::Lost(_)) => {
                self.left = self.left.checked_sub(1)?;
                None
            }
            Ok(_) | Err(Failure::TooLarge(_)) => return None,
        };
        // The jitter keeps requests that failed together from returning together.
        let pause =
            self.delay.mul_f64(rand::random_range(0.75..1.25)).max(asked.unwrap_or_default());
        self.delay = (self.delay * 2).min(LONGEST_DELAY);
        self.throttle_left = self.throttle_left.checked_sub(pause)?;
        Some(pause)
    }
}
