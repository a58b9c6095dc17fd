//! What a scaling policy tells its group.

use cresset_sdk::prelude::*;

/// How an adjustment's number is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Choice)]
#[allow(missing_docs)]
pub enum Kind {
    ChangeInCapacity,
    ExactCapacity,
    PercentChangeInCapacity,
}

/// A change of a group's size.
#[derive(Debug, Clone, Properties)]
#[property(update_allowed)]
pub struct Adjustment {
    /// Whether the adjustment is a number of members to add, the new size, or a percentage to add.
    pub adjustment_type: Kind,
    /// The adjustment. A negative one removes members.
    pub scaling_adjustment: f64,
    /// For a percentage: the least number of members to add or remove.
    #[property(range(min = 0))]
    pub min_adjustment_step: Option<u64>,
    /// Seconds after scaling in which the group ignores further signals.
    pub cooldown: Option<f64>,
}

impl Adjustment {
    /// The size that it asks of a group, before the group's bounds.
    pub fn size_from(&self, size: usize) -> usize {
        let (size, amount) = (size as f64, self.scaling_adjustment);
        let wanted = match self.adjustment_type {
            Kind::ExactCapacity => amount,
            Kind::ChangeInCapacity => size + amount,
            Kind::PercentChangeInCapacity => {
                // A fraction of a member is one member, and past that it is dropped.
                let exact = size * amount / 100.0;
                let whole =
                    if exact.abs() < 1.0 { exact.abs().ceil() } else { exact.abs().floor() };
                let step = whole.max(self.min_adjustment_step.unwrap_or(0) as f64);
                if amount > 0.0 { size + step } else { size - step }
            }
        };
        // The cast saturates, so a negative size is zero.
        wanted as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_percentage_moves_at_least_one_member_and_at_least_the_step() {
        let percent = |scaling_adjustment, min_adjustment_step| Adjustment {
            adjustment_type: Kind::PercentChangeInCapacity,
            scaling_adjustment,
            min_adjustment_step,
            cooldown: None,
        };
        assert_eq!(percent(10.0, None).size_from(3), 4);
        assert_eq!(percent(-50.0, None).size_from(3), 2);
        assert_eq!(percent(-10.0, Some(2)).size_from(3), 1);
        assert_eq!(percent(-500.0, None).size_from(3), 0);
    }
}
