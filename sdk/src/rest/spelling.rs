//! Whether two values mean the same, though a service writes one of them another way.

use std::net::IpAddr;

use serde_json::Value;

/// Whether a live value has all that was asked for. Lists have no order, and a
/// map may hold more than was written.
pub fn satisfies(live: &Value, wanted: &Value) -> bool {
    match (live, wanted) {
        (Value::Array(live), Value::Array(wanted)) => {
            live.len() <= wanted.len()
                && wanted.iter().all(|wanted| live.iter().any(|live| satisfies(live, wanted)))
                && live.iter().all(|live| wanted.iter().any(|wanted| satisfies(live, wanted)))
        }
        (Value::Object(_), Value::Object(wanted)) => {
            wanted.iter().all(|(name, wanted)| satisfies(&live[name], wanted))
        }
        (Value::String(live), Value::String(wanted)) => {
            let is_same_range = range(live).is_some_and(|it| Some(it) == range(wanted));
            let is_mac = live.len() == 17 && live.split(':').count() == 6;
            live == wanted || is_same_range || (is_mac && live.eq_ignore_ascii_case(wanted))
        }
        // Services convert `"1400"` and `"true"`.
        (Value::Number(_) | Value::Bool(_), Value::String(wanted)) => {
            wanted.eq_ignore_ascii_case(&live.to_string())
        }
        (Value::String(live), Value::Number(wanted)) => *live == wanted.to_string(),
        (Value::Null, Value::String(wanted)) => wanted.is_empty(),
        (Value::Number(live), Value::Number(wanted)) => {
            live == wanted || (live.is_f64() != wanted.is_f64() && live.as_f64() == wanted.as_f64())
        }
        _ => live == wanted,
    }
}

/// An IP address or range, as its width, the length of its prefix, and the bits of that.
fn range(text: &str) -> Option<(u32, u32, u128)> {
    let (address, length) = text.split_once('/').map_or((text, None), |(a, b)| (a, Some(b)));
    let (bits, width) = match address.parse().ok()? {
        IpAddr::V4(address) => (u128::from(address.to_bits()), u32::BITS),
        IpAddr::V6(address) => (address.to_bits(), u128::BITS),
    };
    let length = length.map_or(Some(width), |length| length.parse().ok())?;
    Some((width, length, bits.checked_shr(width.checked_sub(length)?).unwrap_or(0)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn another_spelling_is_no_drift() {
        for (live, wanted) in [
            (json!(["a", "b"]), json!(["b", "a", "a"])),
            (json!([{"ip_address": "fd00::1", "mac": "m"}]), json!([{"ip_address": "FD00:0::1"}])),
            (json!("172.20.0.0/20"), json!("172.20.5.0/20")),
            (json!("fa:16:3e:00:00:0a"), json!("FA:16:3E:00:00:0A")),
            (json!(1400), json!("1400")),
            (json!(true), json!("True")),
            (json!(null), json!("")),
        ] {
            assert!(satisfies(&live, &wanted), "{live} {wanted}");
        }
    }

    #[test]
    fn a_missing_or_extra_item_is_drift() {
        for (live, wanted) in [
            (json!(["a"]), json!(["a", "b"])),
            (json!(["a", "b"]), json!(["a", "a"])),
            (json!([{"s": 1, "ip": 1}, {"s": 1, "ip": 2}]), json!([{"s": 1}])),
            (json!(["a"]), json!(null)),
            (json!("Web"), json!("web")),
        ] {
            assert!(!satisfies(&live, &wanted), "{live} {wanted}");
        }
    }
}
