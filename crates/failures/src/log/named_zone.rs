//! A time zone in a column's name: `Start (UTC)`, `end_utc`, `Time [UTC+2]` or `Opened (Europe/Paris)`.

use jiff::tz::TimeZone;

use crate::table::{time, words};

#[derive(Clone, Debug)]
pub(super) struct NamedZone {
    pub zone: TimeZone,
    /// False for an abbreviation such as CET or PST, which people also use for the summer's times.
    pub is_exact: bool,
}

impl NamedZone {
    pub(super) fn of(column: &str) -> Option<NamedZone> {
        let exact = |zone| NamedZone { zone, is_exact: true };
        let last = column.rsplit([' ', '(', ')', '[', ']', ',']).find(|part| !part.is_empty())?;
        let offset = last.trim_start_matches("UTC").trim_start_matches("GMT");
        if offset.starts_with(['+', '-']) || last.contains('/') {
            return time::zone(offset).map(exact);
        }
        if words(column).iter().any(|word| word == "utc" || word == "gmt") {
            return Some(exact(TimeZone::UTC));
        }
        // Only in capitals, since `est` and `west` are also words.
        let abbreviation = last.rsplit('_').next().filter(|it| it.len() > 1 && it.len() < column.len())?;
        let region = match abbreviation {
            "ET" => "America/New_York",
            "PT" => "America/Los_Angeles",
            other if other.len() > 2 && other.bytes().all(|byte| byte.is_ascii_uppercase()) => other,
            _ => return None,
        };
        Some(NamedZone { zone: time::zone(region)?, is_exact: false })
    }
}
