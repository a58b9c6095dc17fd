//! Times, time zones and cron expressions, as far as constraints check them.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

/// ISO 8601 as loosely as Heat reads it: any precision from a year down, with or
/// without separators.
static ISO_8601: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let pattern = r"(?x-u) ^ (?<year>\d{4})
        (?: (?<month>-\d\d?|\d\d)
          (?: (?<day>-\d\d?|\d\d)
            (?: [\x20T] (?<hour>\d\d) (?: :? (?<minute>\d\d) )?
              (?: :? (?<second>\d\d?) (?: [.,]\d+ )? )?
              (?: Z | (?<sign>[-+]) (?<hours>\d\d) :? (?<minutes>\d\d)? )?
        )? )? )? $";
    Regex::new(pattern).ok()
});

/// The time in UTC.
pub(super) fn parse_time(text: &str) -> Option<DateTime> {
    let found = ISO_8601.as_ref()?.captures(text)?;
    let part = |name: &str, absent: i8| {
        found.name(name).map_or(Some(absent), |m| m.as_str().trim_start_matches('-').parse().ok())
    };
    let year = found.name("year")?.as_str().parse().ok().filter(|year| *year > 0)?;
    // Six digits alone could be YYYYMM or YYMMDD.
    if text.len() == 6 && !text.contains('-') {
        return None;
    }
    let (month, day) = (part("month", 1)?, part("day", 1)?);
    let (hour, minute, second) = (part("hour", 0)?, part("minute", 0)?, part("second", 0)?);
    let local = DateTime::new(year, month, day, hour, minute, second, 0).ok()?;
    let ahead = i64::from(part("hours", 0)?) * 60 + i64::from(part("minutes", 0)?);
    let sign = if found.name("sign").is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    (ahead < 24 * 60).then(|| local.saturating_sub(jiff::SignedDuration::from_mins(sign * ahead)))
}

pub(super) fn is_future(text: &str) -> bool {
    parse_time(text.trim()).is_some_and(|time| time > Offset::UTC.to_datetime(Timestamp::now()))
}

pub(super) fn is_time_zone(name: &str) -> bool {
    TimeZone::get(name).is_ok_and(|zone| zone.iana_name() == Some(name))
}

const MONTHS: &str = "jan feb mar apr may jun jul aug sep oct nov dec";
const WEEKDAYS: &str = "sun mon tue wed thu fri sat";
const SHORTHANDS: &str = "@yearly @annually @monthly @weekly @daily @midnight @hourly";

/// The least and greatest number of each field, and the names that may stand for numbers.
const FIELDS: [(u32, u32, &str); 7] = [
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, "l"),
    (1, 12, MONTHS),
    (0, 7, WEEKDAYS),
    (0, 59, ""),
    (1970, 2099, ""),
];

/// Five fields, and optionally the second and the year.
pub(super) fn is_cron(text: &str) -> bool {
    let text = text.to_lowercase();
    let fields: Vec<_> = text.split_whitespace().collect();
    let valid = |(field, kind): (&&str, (u32, u32, &str))| {
        field.split(',').all(|item| is_cron_item(item, kind))
    };
    SHORTHANDS.split(' ').any(|shorthand| shorthand == text)
        || ((5..=7).contains(&fields.len()) && fields.iter().zip(FIELDS).all(valid))
}

fn is_cron_item(item: &str, (least, most, names): (u32, u32, &str)) -> bool {
    let within =
        |text: &str, least, most| text.parse().is_ok_and(|n: u32| (least..=most).contains(&n));
    let point =
        |text: &str| within(text, least, most) || names.split_whitespace().any(|name| name == text);
    let (range, step) = item.split_once('/').unwrap_or((item, "1"));
    let range = match range.split_once('#') {
        Some((day, nth)) if names == WEEKDAYS && within(nth, 1, 5) => day,
        _ if names == WEEKDAYS => range.strip_prefix('l').unwrap_or(range),
        _ if names == "l" => range.strip_suffix('w').unwrap_or(range),
        _ => range,
    };
    let any = range == "*" || (item == "?" && matches!(names, "l" | WEEKDAYS));
    within(step, 1, u32::MAX) && (any || range.splitn(2, '-').all(point))
}
