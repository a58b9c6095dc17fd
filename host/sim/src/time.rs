//! Instants, in the several forms that the services print them.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::{Deserialize, Serialize};

/// Microseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Time(pub i64);

impl Time {
    pub fn now() -> Self {
        Self(Timestamp::now().as_microsecond())
    }

    /// Reads ISO 8601. Without an offset it is UTC.
    pub fn parse(text: &str) -> Option<Self> {
        let civil = || Offset::UTC.to_timestamp(text.parse::<DateTime>().ok()?).ok();
        Some(Self(text.parse::<Timestamp>().ok().or_else(civil)?.as_microsecond()))
    }

    pub fn plus_ms(self, milliseconds: u64) -> Self {
        Self(self.0.saturating_add_unsigned(milliseconds.saturating_mul(1000)))
    }

    pub fn plus_seconds(self, seconds: u64) -> Self {
        self.plus_ms(seconds.saturating_mul(1000))
    }

    pub fn seconds(self) -> i64 {
        self.0 / 1_000_000
    }

    /// `2026-01-31T23:59:59Z`
    pub fn zulu(self) -> String {
        format!("{:.0}", self.timestamp())
    }

    /// `2026-01-31T23:59:59.123456Z`
    pub fn precise_zulu(self) -> String {
        format!("{:.6}", self.timestamp())
    }

    /// `2026-01-31T23:59:59.123456`
    pub fn naive(self) -> String {
        format!("{:.6}", Offset::UTC.to_datetime(self.timestamp()))
    }

    fn timestamp(self) -> Timestamp {
        Timestamp::from_microsecond(self.0).unwrap_or(Timestamp::MAX)
    }
}
