//! What a scaling policy tells its group, and what the group makes of it.

use cresset_sdk::prelude::*;
use cresset_sdk::signals::{Message, Sender};

/// A group's private data: the time until which signals are ignored.
const COOL_UNTIL: &str = "cool_until";
/// A policy's private data: its URLs as they last were, for a command that does not listen itself.
const URLS: &str = "urls";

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

/// For a policy: makes its id and its URLs. With no address to listen on, a user can still signal it.
pub fn open_policy() -> Result<()> {
    context::set_physical_id(
        &context::physical_id().unwrap_or_else(|| context::resource_id().replace('-', "")),
    )?;
    issue_urls()
        .unless(ErrorKind::Unavailable)?
        .map_or(Ok(()), |urls| context::set_data(URLS, urls))
}

fn issue_urls() -> Result<Value> {
    let access = signals::issue()?;
    Ok(json!({"alarm_url": access.signal_url, "signal_url": access.endpoint}))
}

/// A policy's `alarm_url` or `signal_url`.
pub fn policy_url(name: &str) -> Result<Value> {
    match (issue_urls(), context::data::<Value>(URLS)?) {
        (Err(error), earlier) if error.is(ErrorKind::Unavailable) && !earlier.is_null() => {
            Ok(earlier.at(name).clone())
        }
        (urls, _) => Ok(urls?.at(name).clone()),
    }
}

/// For a group: has signals ignored for at least so many seconds.
pub fn cool_down(seconds: f64) -> Result<()> {
    let (cooldown, earlier) =
        (context::seconds(seconds), context::data::<Option<u64>>(COOL_UNTIL)?);
    context::set_data(
        COOL_UNTIL,
        earlier.max((!cooldown.is_zero()).then(|| context::after(cooldown))),
    )
}

/// For a group of some size, with bounds and a cooldown: handles a policy's message.
pub fn scale(
    message: &Message,
    (size, cooldown): (usize, Option<i64>),
    within_bounds: impl Fn(usize) -> usize,
    resize: impl FnOnce(usize) -> Result<()>,
) -> Result<Option<String>> {
    if message.sender != Sender::Peer {
        return Err(Error::invalid("a group takes no signals: signal one of its scaling policies"));
    }
    let (adjustment, status) = (Adjustment::from_value(&message.body)?, context::status());
    // A check changes nothing, so what it found does not stop the scaling.
    if !matches!(status.split_once('_'), Some((_, "COMPLETE") | ("CHECK", "FAILED"))) {
        return Ok(Some(format!("not scaled: the group is {status}")));
    }
    let wanted = within_bounds(adjustment.size_from(size));
    if wanted == size {
        return Ok(Some(format!("not scaled: the size stays {size}")));
    }
    if context::data::<Option<u64>>(COOL_UNTIL)?.is_some_and(|end| context::now() < end) {
        return Ok(Some("not scaled: the cooldown has not ended".to_owned()));
    }
    resize(wanted)?;
    cool_down(adjustment.cooldown.unwrap_or(0.0).max(cooldown.unwrap_or(0) as f64))?;
    Ok(Some(format!("scaled from {size} to {wanted}")))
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
