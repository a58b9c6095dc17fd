//! How a group's instances get a new launch configuration.

use cresset_sdk::prelude::*;
use group::Rollout;

const LONGEST_PAUSE: f64 = 3600.0;

/// A few at a time.
#[derive(Properties)]
#[property(rename_all = "PascalCase")]
pub struct RollingUpdate {
    /// How many instances must stay as they are at any time.
    #[property(default = 0, range(min = 0))]
    min_instances_in_service: u64,
    /// How many change at once.
    #[property(default = 1, range(min = 0))]
    max_batch_size: u64,
    /// The time between two batches, such as `PT1M30S`. At most an hour.
    #[property(default = "PT0S")]
    pause_time: String,
}

impl RollingUpdate {
    /// The same in the terms of any group. It fails if the pause is no time.
    pub fn rollout(&self) -> Result<Rollout> {
        let pause_time = seconds(&self.pause_time).filter(|pause| *pause <= LONGEST_PAUSE);
        let pause_time = pause_time.ok_or_else(|| {
            Error::invalid("PauseTime must be a time of up to an hour, such as PT1M30S")
        })?;
        Ok(Rollout {
            min_in_service: self.min_instances_in_service,
            max_batch_size: self.max_batch_size,
            pause_time,
        })
    }
}

/// The seconds in a duration of hours, minutes and seconds.
fn seconds(duration: &str) -> Option<f64> {
    let mut rest = duration.strip_prefix("PT")?;
    let mut total = 0.0;
    for (unit, length) in [('H', 3600.0), ('M', 60.0), ('S', 1.0)] {
        if let Some((number, more)) = rest.split_once(unit) {
            (total, rest) = (total + f64::from(number.parse::<u32>().ok()?) * length, more);
        }
    }
    rest.is_empty().then_some(total)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_is_read_in_hours_minutes_and_seconds() {
        assert_eq!(["PT0S", "PT1M30S", "PT1H"].map(seconds), [Some(0.0), Some(90.0), Some(3600.0)]);
        assert_eq!(["30", "P1D", "PT1S1M", "PT-1S"].map(seconds), [None; 4]);
    }
}
