//! Works out what the rows of a load file mean, and turns them into steps.

use std::path::Path;

use mendbench_files::InputError;
use mendbench_stats::interval::select_quantile;
use mendbench_stats::quantity::{format_number, format_seconds, unit_seconds};

use super::formatted::{CellError, Formatted};
use super::{Load, LoadSpec};
use crate::log::columns::{Columns, Content};
use crate::log::times::{BadRow, BothWays, Calendar, TimeField, parse_unit};
use crate::table::time::{self, Dates, to_seconds};
use crate::table::{NumberError, Options, Table, is_missing, words};

const LEVELS: &[&str] = &["rate", "rps", "qps", "tps", "load", "demand", "value", "utilisation", "utilization"];
const COUNTS: &[&str] = &["count", "requests", "reqs", "hits", "invocations", "calls", "arrivals", "queries"];
const FILLERS: &[&str] = &["request", "req", "total", "num", "number", "of", "avg", "mean", "cpu", "per", "http"];
/// The default window is the first of these, in seconds, that holds enough requests on average.
const WINDOWS: [f64; 11] = [1.0, 2.0, 5.0, 10.0, 15.0, 30.0, 60.0, 120.0, 300.0, 900.0, 3600.0];
/// Counting this many at random has a standard error of a seventh.
const ENOUGH_REQUESTS: f64 = 50.0;
/// Plain times that are all this large may be dates: a spreadsheet's serial days, or 20240313.
const LEAST_DATE: f64 = 10_000.0;
/// A gap of this many usual ones is worth a word.
const LONG_GAP: f64 = 10.0;
/// The share of rows that may lack a value, as after a missed scrape.
const MOST_BLANK: f64 = 0.05;
const MAX_WINDOWS: f64 = 20_000_000.0;
const SAY_WHICH: &str = "name the column with `value: NAME` if it holds the load or `count: NAME` if it counts \
    requests, or write `per_request: true` if each row is one request";

#[derive(Clone, Copy)]
enum Meaning {
    Requests,
    /// The load is the column's value over `per` seconds.
    Level {
        column: usize,
        per: f64,
    },
    Count {
        column: usize,
    },
    /// A running total, which may start again from zero.
    Counter {
        column: usize,
    },
}

struct Record {
    at: BothWays,
    value: f64,
    line: usize,
}

pub(super) fn read(path: &Path, spec: &LoadSpec) -> Result<Load, InputError> {
    read_table(path, spec).map_err(|error| error.in_file(path))
}

fn read_table(path: &Path, spec: &LoadSpec) -> Result<Load, InputError> {
    let options = Options {
        records: spec.records.clone(),
        separator: spec.separator,
        header: spec.header,
        decimal: spec.decimal,
    };
    let table = Table::open(path, &options)?;
    if table.sample().is_empty() {
        return Err(InputError::new("the file has no rows").cure("check that the export finished"));
    }
    let columns = Columns::new(&table);
    let time = time_field(&columns, spec)?;
    let meaning = in_unit_of_cells(meaning(&columns, &time, spec)?, &table, spec)?;
    let name = |column: usize| format!("`{}`", columns.name(column));
    let (column, what) = match meaning {
        Meaning::Requests => (None, String::new()),
        Meaning::Level { column, per: 1.0 } => (Some(column), format!("the levels in {}", name(column))),
        Meaning::Level { column, .. } => (Some(column), format!("the rates in {}, as rates a second", name(column))),
        Meaning::Count { column } => (Some(column), format!("the counts in {}, as rates a second", name(column))),
        Meaning::Counter { column } => (Some(column), format!("the rises of {}, as rates a second", name(column))),
    };
    let (heading, has_labels) = (column.map(|column| columns.name(column).to_owned()), table.columns().len() > 2);
    let mut records = read_records(table, &time, column, spec)?;
    let blank: Vec<_> = records.extract_if(.., |record| record.value.is_nan()).map(|record| record.line).collect();
    let all = blank.len() + records.len();
    let what = match (blank.first().copied(), meaning) {
        (None, _) => what,
        (Some(line), Meaning::Count { .. }) => {
            return Err(InputError::new("this row has no count").at_line(line).cure("fill it in, with 0 for none"));
        }
        (Some(line), _) if blank.len() > 1 && blank.len() as f64 > MOST_BLANK * all as f64 => {
            let error =
                InputError::new(format!("{} of {all} rows have no value, which could hide a peak", blank.len()));
            return Err(error.at_line(line).cure("fill them in, or remove them so that the last level holds"));
        }
        (Some(line), _) => format!("{what}; rows with no value, such as line {line}, are passed over"),
    };
    records.sort_by_key(|record| record.at[0]);
    let origin = records.first().map_or(0, |first| first.at[0]);
    let rows: Vec<_> = records.iter().map(|record| (to_seconds(record.at[0] - origin), record.value)).collect();
    if rows.last().is_none_or(|last| last.0 == 0.0) {
        return Err(InputError::new("a load needs rows at two different times or more")
            .cure("for a constant load, write `load: { rate: 100 }`"));
    }
    let ((steps, length), reading) = match meaning {
        Meaning::Requests => {
            let window = spec.window.map_or_else(|| default_window(&rows), |window| window.0);
            let (count, windows) = (format_number(rows.len() as f64), format_seconds(window));
            (counted(&rows, window)?, format!("{count} requests, as rates a second in windows of {windows}"))
        }
        _ if spec.window.is_some() => {
            return Err(InputError::new(format!("`window` is for a row for each request, but this file gives {what}"))
                .cure("remove `window`, or write `per_request: true`"));
        }
        Meaning::Count { .. } => {
            if spec.count.is_none() {
                check_counts(&rows, &heading.unwrap_or_default())?;
            }
            (rates(&rows), what)
        }
        Meaning::Counter { .. } => {
            check_one_series(&records, has_labels)?;
            ((rises(&rows), rows[rows.len() - 1].0), what)
        }
        Meaning::Level { per, .. } => {
            check_one_series(&records, has_labels)?;
            let usual = usual_gap(&rows);
            let longest = rows.array_windows().map(|[one, next]| next.0 - one.0).fold(0.0, f64::max);
            let what = match longest > LONG_GAP * usual {
                true => format!("{what}; one level holds through a gap of {}", format_seconds(longest)),
                false => what,
            };
            ((rows.iter().map(|&(at, level)| (at, level / per)).collect(), rows[rows.len() - 1].0 + usual), what)
        }
    };
    Ok(Load { steps, length, repeats: spec.repeat, file: Some(path.into()), reading })
}

/// Several series, such as one for each pod, must not pass for one because their values happen to agree.
fn check_one_series(records: &[Record], has_labels: bool) -> Result<(), InputError> {
    let repeats = || records.array_windows().filter(|[one, next]| one.at == next.at);
    let is_several = has_labels && 2 * repeats().count() >= records.len();
    match repeats().find(|[one, next]| is_several || one.value != next.value) {
        None => Ok(()),
        Some([one, next]) => Err(InputError::new(format!("this row has the time of line {}", one.line))
            .at_line(next.line)
            .cure("add the series up into one, or write `per_request: true` if each row is one request")),
    }
}

/// Dashboards give rates and running totals the same names as counts.
fn check_counts(rows: &[(f64, f64)], name: &str) -> Result<(), InputError> {
    let mut rises: Vec<_> = rows.array_windows().map(|[one, next]| next.1 - one.1).filter(|&rise| rise > 0.0).collect();
    let falls = rows.array_windows().filter(|[one, next]| next.1 < one.1).count();
    let only_rises = rises.len() >= 3 && 10 * falls <= rises.len();
    let (looks, key) = if only_rises
        && (words(name).contains(&"total".into()) || rows[0].1 > 10.0 * select_quantile(&mut rises, 0.5))
    {
        ("only rises, so it may be a running total", "counter")
    } else if rows.iter().any(|row| row.1.fract() != 0.0) {
        ("has fractions, so it may be a rate a second", "value")
    } else {
        return Ok(());
    };
    Err(InputError::new(format!("`{name}` {looks}")).cure(format!(
        "if so, write `{key}: {name}` in the load; if it counts the requests of each row, `count: {name}`"
    )))
}

/// The rate between each two readings of a running total. One that fell has started again from zero.
fn rises(totals: &[(f64, f64)]) -> Vec<(f64, f64)> {
    let rate = |[one, next]: &[(f64, f64); 2]| {
        (one.0, if next.1 < one.1 { next.1 } else { next.1 - one.1 } / (next.0 - one.0))
    };
    totals.array_windows().filter(|[one, next]| next.0 > one.0).map(rate).collect()
}

fn time_field(columns: &Columns<'_>, spec: &LoadSpec) -> Result<TimeField, InputError> {
    let parts = match (&spec.time, columns.likeliest_starts().as_slice()) {
        (Some(names), _) => columns.named(names)?,
        (None, &[only]) => vec![only],
        (None, []) if !columns.table.has_header() && columns.iter().count() <= 2 => vec![0],
        (None, _) => {
            let choices = columns.table.choices(0..columns.table.columns().len());
            return Err(InputError::new("it is not clear which column holds the time")
                .cure(format!("name it with `time: NAME`; the columns are {choices}")));
        }
    };
    let column = columns.get(parts[0]);
    let states_no_unit = column.content == Content::Numbers && column.unit.or(column.epoch_unit).is_none();
    let numbers = columns.table.numbers(parts[0]);
    let mut times = columns.table.sample().iter().filter_map(|row| numbers.parse(row.get(parts[0])).ok());
    let is_seconds = states_no_unit && times.any(|time| time < LEAST_DATE);
    TimeField::instant(columns, &parts, parse_unit(spec.unit.as_deref())?.or(is_seconds.then_some(1.0)))
}

fn meaning(columns: &Columns<'_>, time: &TimeField, spec: &LoadSpec) -> Result<Meaning, InputError> {
    let table = columns.table;
    match (&spec.value, &spec.count, &spec.counter, spec.per_request) {
        (Some(name), None, None, false) => return Ok(Meaning::Level { column: table.column(name)?, per: 1.0 }),
        (None, Some(name), None, false) => return Ok(Meaning::Count { column: table.column(name)? }),
        (None, None, Some(name), false) => return Ok(Meaning::Counter { column: table.column(name)? }),
        (None, None, None, true) => return Ok(Meaning::Requests),
        (None, None, None, false) => {}
        _ => {
            return Err(
                InputError::new("`value`, `count`, `counter` and `per_request` exclude one another").cure("keep one")
            );
        }
    }
    let numeric = columns.iter().filter(|column| column.content == Content::Numbers).map(|column| column.index);
    let numeric: Vec<_> = numeric.filter(|index| !time.columns.contains(index)).collect();
    let mut named: Vec<_> = numeric.iter().filter_map(|&column| by_name(column, columns.name(column))).collect();
    if named.is_empty() {
        let others = (0..table.columns().len()).filter(|index| !time.columns.contains(index));
        let by_unit = |column| Formatted::of(table, column).per.map(|per| Meaning::Level { column, per });
        let formatted = others.filter(|&column| Formatted::is_in(table, column));
        named.extend(formatted.filter_map(|column| by_unit(column).or_else(|| by_name(column, columns.name(column)))));
    }
    let has_only_times = columns.iter().all(|it| it.content == Content::Empty || time.columns.contains(&it.index));
    match (named.as_slice(), numeric.len()) {
        (&[only], _) => Ok(only),
        ([], 0) if !is_evenly_spaced(table, time, spec)? => Ok(Meaning::Requests),
        ([], 0) if has_only_times => {
            Err(InputError::new("this file has only times, and they tick like a clock, so its load may be missing")
                .cure("export the values too, or write `per_request: true` if each row is one request"))
        }
        ([], 1..) if table.columns().len() > 2 && !is_evenly_spaced(table, time, spec)? => Ok(Meaning::Requests),
        _ => {
            let choices = table.choices((0..table.columns().len()).filter(|index| !time.columns.contains(index)));
            Err(InputError::new(format!("it is not clear which of the columns {choices} gives the load"))
                .cure(SAY_WHICH))
        }
    }
}

/// Cells that say `req/s` are rates, whatever their column is called.
fn in_unit_of_cells(meaning: Meaning, table: &Table, spec: &LoadSpec) -> Result<Meaning, InputError> {
    let (Meaning::Level { column, .. } | Meaning::Count { column } | Meaning::Counter { column }) = meaning else {
        return Ok(meaning);
    };
    match (Formatted::of(table, column).per, spec.count.as_ref().or(spec.counter.as_ref())) {
        (None, _) => Ok(meaning),
        (Some(per), None) => Ok(Meaning::Level { column, per }),
        (Some(_), Some(name)) => {
            Err(InputError::new(format!("`{name}` holds rates, and not counts")).cure(format!("write `value: {name}`")))
        }
    }
}

/// What a column holds, if its whole name says so: `rps`, `request_count`, `requests per minute`.
fn by_name(column: usize, name: &str) -> Option<Meaning> {
    let mut words = words(name);
    if words == ["rpm"] {
        return Some(Meaning::Level { column, per: 60.0 });
    }
    // A dashboard names a column by its Prometheus query.
    if ["sum(rate(", "sum(irate(", "rate(", "irate("].iter().any(|it| name.starts_with(it)) && name.ends_with(')') {
        let names_requests = words.iter().any(|word| COUNTS.contains(&word.as_str()));
        return (names_requests && name.matches("rate(").count() == 1).then_some(Meaning::Level { column, per: 1.0 });
    }
    let per = words.last().and_then(|last| unit_seconds(last)).filter(|_| words.len() > 1);
    words.truncate(words.len() - usize::from(per.is_some()));
    let has = |vocabulary: &[&str]| words.iter().any(|word| vocabulary.contains(&word.as_str()));
    let is_known = |word: &String| [LEVELS, COUNTS, FILLERS].iter().any(|known| known.contains(&word.as_str()));
    match (words.iter().all(is_known), per) {
        (true, Some(per)) if has(&["per"]) || name.contains('/') => Some(Meaning::Level { column, per }),
        (true, None) if has(LEVELS) => Some(Meaning::Level { column, per: 1.0 }),
        (true, None) if has(COUNTS) => Some(Meaning::Count { column }),
        _ => None,
    }
}

/// Whether the first rows look like samples taken by a clock, which requests never do.
fn is_evenly_spaced(table: &Table, time: &TimeField, spec: &LoadSpec) -> Result<bool, InputError> {
    let mut calendar = calendar(spec)?;
    let times = table.sample().iter().filter_map(|row| time.read(row, &mut calendar).ok().flatten());
    let mut rows: Vec<_> = times.map(|at| (to_seconds(at[0]), 0.0)).collect();
    rows.sort_by(|a, b| a.0.total_cmp(&b.0));
    let usual = usual_gap(&rows);
    let even = rows.array_windows().filter(|[one, next]| (next.0 - one.0 - usual).abs() <= 0.1 * usual).count();
    Ok(5 * even >= 4 * rows.len().saturating_sub(1))
}

fn calendar(spec: &LoadSpec) -> Result<Calendar, InputError> {
    let zone = |name: &String| {
        time::zone(name)
            .ok_or_else(|| InputError::new(format!("unknown zone `{name}`")).cure("write it like Europe/Paris"))
    };
    let zone = spec.zone.as_ref().map(zone).transpose()?;
    Ok(Calendar::new(Dates { order: spec.date_order, zone, year: spec.year }))
}

/// Every row, with NaN for a missing value. The order of day and month is settled, in the first of each row's times.
fn read_records(
    table: Table,
    time: &TimeField,
    column: Option<usize>,
    spec: &LoadSpec,
) -> Result<Vec<Record>, InputError> {
    let (mut calendar, mut records) = (calendar(spec)?, Vec::new());
    let column = column.map(|column| (column, Formatted::of(&table, column)));
    table.for_each_row(|row| {
        let bad = |cause: String, cure: &str| InputError::new(cause).at_line(row.line()).cure(cure);
        if let Some(fault) = row.fault() {
            return Err(bad(fault.cause.clone(), fault.cure));
        }
        let at = time.read(row, &mut calendar).and_then(|at| at.ok_or_else(|| time.missing()));
        let at = at.map_err(|BadRow { cause, cure }| bad(cause, &cure))?;
        let value = match column.map(|(column, format)| (row.get(column), format.parse(row.get(column)))) {
            None => 1.0,
            Some((cell, _)) if is_missing(cell) => f64::NAN,
            Some((_, Ok(value))) if value >= 0.0 => value,
            Some((cell, Ok(_))) => return Err(bad(format!("the load `{cell}` is negative"), "correct it")),
            Some((cell, Err(error @ CellError::Number(NumberError::Ambiguous)))) => {
                return Err(bad(format!("`{cell}` {error}"), "say which with `decimal: comma` or `decimal: point`"));
            }
            Some((cell, Err(error))) => return Err(bad(format!("`{cell:.60}` {error}"), "write a plain number")),
        };
        records.push(Record { at, value, line: row.line() });
        Ok(())
    })?;
    // Only the gaps matter, and within one day they are the same in either order.
    let shift = |record: &Record| record.at[0] - record.at[1];
    let gaps_differ = records.iter().any(|record| shift(record) != shift(&records[0]));
    if let (None, true, Some((date, line))) = (calendar.dates.order, gaps_differ, &calendar.ambiguous) {
        return Err(InputError::new(format!("`{date}` can be read with the day first or with the month first"))
            .at_line(*line)
            .cure("say which with `date_order: day-first` or `date_order: month-first`"));
    }
    let way = usize::from(calendar.dates.order == Some(time::DateOrder::MonthFirst));
    records.iter_mut().for_each(|record| record.at = [record.at[way]; 2]);
    Ok(records)
}

/// The median gap between different times, which is how long the last row is taken to last.
fn usual_gap(rows: &[(f64, f64)]) -> f64 {
    let mut gaps: Vec<_> = rows.array_windows().map(|[one, next]| next.0 - one.0).filter(|&gap| gap > 0.0).collect();
    if gaps.is_empty() { 0.0 } else { select_quantile(&mut gaps, 0.5) }
}

fn default_window(requests: &[(f64, f64)]) -> f64 {
    let wanted = ENOUGH_REQUESTS * requests[requests.len() - 1].0 / requests.len() as f64;
    WINDOWS.into_iter().find(|&window| window >= wanted).unwrap_or(WINDOWS[WINDOWS.len() - 1])
}

/// The rate in each window, and the whole length. The last window is stretched or cut to end with the last request.
fn counted(requests: &[(f64, f64)], window: f64) -> Result<(Vec<(f64, f64)>, f64), InputError> {
    let length = requests[requests.len() - 1].0;
    if length / window > MAX_WINDOWS {
        return Err(InputError::new(format!("{} make too many windows", format_seconds(length)))
            .cure("use a longer `window`, or check the first and the last time"));
    }
    let last = ((length / window).round() as usize).saturating_sub(1);
    let mut counts = vec![0.0; last + 1];
    requests.iter().for_each(|request| counts[last.min((request.0 / window) as usize)] += 1.0);
    let step = |(index, count): (usize, f64)| {
        let from = index as f64 * window;
        (from, count / if index == last { length - from } else { window })
    };
    Ok((counts.into_iter().enumerate().map(step).collect(), length))
}

/// Counts as rates. Rows of one time add up, and nothing arrives in an interval that has no row.
fn rates(counts: &[(f64, f64)]) -> (Vec<(f64, f64)>, f64) {
    let usual = usual_gap(counts);
    let sums = counts.chunk_by(|one, next| one.0 == next.0).map(|rows| (rows[0].0, rows.iter().map(|row| row.1).sum()));
    let mut sums = sums.peekable();
    let mut steps = Vec::new();
    while let Some((at, count)) = sums.next() {
        let (count, gap): (f64, f64) = (count, sums.peek().map_or(usual, |next| next.0 - at));
        match gap > 1.5 * usual {
            true => steps.extend([(at, count / usual), (at + usual, 0.0)]),
            false => steps.push((at, count / gap)),
        }
    }
    (steps, counts[counts.len() - 1].0 + usual)
}
