//! Ranges of IP addresses.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

/// A range in CIDR form, without the host bits that it may have been written with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Range {
    first: u128,
    length: u32,
    is_v4: bool,
}

impl Range {
    /// Reads `ADDRESS/LENGTH`, or one address alone.
    pub fn parse(text: &str) -> Option<Self> {
        let (address, length) = match text.split_once('/') {
            Some((address, length)) => (address, Some(length.parse().ok()?)),
            None => (text, None),
        };
        let (first, width) = match address.parse().ok()? {
            IpAddr::V4(address) => (address.to_bits().into(), u32::BITS),
            IpAddr::V6(address) => (address.to_bits(), u128::BITS),
        };
        let range = Self { first, length: length.unwrap_or(width), is_v4: width == u32::BITS };
        (range.length <= width).then(|| Self { first: first & !range.host_mask(), ..range })
    }

    /// Whether it is of IPv4.
    pub fn is_v4(&self) -> bool {
        self.is_v4
    }

    /// The length of its prefix.
    pub fn length(&self) -> u32 {
        self.length
    }

    /// Whether the two have an address in common.
    pub fn overlaps(&self, other: &Self) -> bool {
        self.is_v4 == other.is_v4 && self.first <= other.last() && other.first <= self.last()
    }

    /// Whether this text is an address in the range.
    pub fn contains(&self, address: &str) -> bool {
        Self::parse(address).is_some_and(|address| self.overlaps(&address))
    }

    /// The IP version and the bits of the prefix. Two ranges overlap if the text of
    /// one starts with that of the other.
    pub fn bits(&self) -> String {
        let bit = |index| if self.first >> (self.width() - 1 - index) & 1 == 1 { '1' } else { '0' };
        let version = if self.is_v4 { 4 } else { 6 };
        format!("{version}:{}", String::from_iter((0..self.length).map(bit)))
    }

    /// The gateway that Neutron gives a new subnet.
    pub fn default_gateway(&self) -> String {
        self.address(if self.is_v4 { self.last().min(self.first + 1) } else { self.first })
    }

    /// The first and last address of each pool that Neutron gives a new subnet.
    pub fn default_pools(&self, gateway: Option<&str>) -> Vec<(String, String)> {
        let (start, end) = match self.host_mask() {
            0 | 1 => (self.first, self.last()),
            _ => (self.first + 1, self.last() - u128::from(self.is_v4)),
        };
        let gateway = gateway.and_then(Self::parse).map(|gateway| gateway.first);
        let pools = match gateway.filter(|gateway| (start..=end).contains(gateway)) {
            Some(gateway) => [
                (start < gateway).then(|| (start, gateway - 1)),
                (gateway < end).then(|| (gateway + 1, end)),
            ],
            None => [Some((start, end)), None],
        };
        let written = |(start, end)| (self.address(start), self.address(end));
        pools.into_iter().flatten().map(written).collect()
    }

    /// How many addresses there are from one to another, both included.
    pub fn count(start: &str, end: &str) -> Option<u128> {
        let distance = Self::parse(end)?.first.checked_sub(Self::parse(start)?.first)?;
        Some(distance.saturating_add(1))
    }

    fn width(&self) -> u32 {
        if self.is_v4 { u32::BITS } else { u128::BITS }
    }

    fn host_mask(&self) -> u128 {
        u128::MAX.checked_shr(u128::BITS - self.width() + self.length).unwrap_or(0)
    }

    fn last(&self) -> u128 {
        self.first | self.host_mask()
    }

    fn address(&self, bits: u128) -> String {
        match u32::try_from(bits) {
            Ok(bits) if self.is_v4 => Ipv4Addr::from_bits(bits).to_string(),
            _ => Ipv6Addr::from_bits(bits).to_string(),
        }
    }
}

impl fmt::Display for Range {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address(self.first), self.length)
    }
}

/// An address as Neutron writes it. Any other text stays as it is.
pub fn canonical(address: &str) -> String {
    address.parse::<IpAddr>().map_or_else(|_| address.to_owned(), |address| address.to_string())
}

/// Whether the text is an IPv4 address.
pub fn is_v4(address: &str) -> bool {
    address.parse::<Ipv4Addr>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(text: &str) -> Range {
        Range::parse(text).unwrap()
    }

    #[test]
    fn host_bits_and_spelling_do_not_count() {
        assert_eq!(range("172.20.5.0/20").to_string(), "172.20.0.0/20");
        assert_eq!(range("FD00:0007::1/64").to_string(), "fd00:7::/64");
        assert_eq!(range("10.0.0.1").to_string(), "10.0.0.1/32");
        for bad in ["10.0.0.0/33", "::/129", "10.0.0/8", "10.0.0.0/", ""] {
            assert_eq!(Range::parse(bad), None, "{bad}");
        }
    }

    #[test]
    fn ranges_overlap_just_when_the_bits_of_one_start_with_the_others() {
        let all = ["10.0.0.0/8", "10.7.0.0/24", "10.7.1.0/24", "10.7.0.0/23", "::/0", "a07::/16"];
        for (a, b) in all.iter().flat_map(|a| all.iter().map(|b| (range(a), range(b)))) {
            let by_bits = a.bits().starts_with(&b.bits()) || b.bits().starts_with(&a.bits());
            assert_eq!(a.overlaps(&b), by_bits, "{a} {b}");
        }
        assert_eq!(range("10.0.0.0/8").bits(), "4:00001010");
    }

    #[test]
    fn the_default_pools_hold_every_host_but_the_gateway() {
        let pools = |cidr, gateway| {
            let pools = range(cidr).default_pools(gateway);
            Vec::from_iter(pools.iter().map(|(start, end)| format!("{start}-{end}"))).join(" ")
        };
        assert_eq!(pools("10.0.0.0/24", None), "10.0.0.1-10.0.0.254");
        assert_eq!(pools("10.0.0.0/24", Some("10.0.0.1")), "10.0.0.2-10.0.0.254");
        assert_eq!(pools("10.0.0.0/29", Some("10.0.0.3")), "10.0.0.1-10.0.0.2 10.0.0.4-10.0.0.6");
        assert_eq!(pools("fd00::/120", Some("fd00::")), "fd00::1-fd00::ff");
    }
}
