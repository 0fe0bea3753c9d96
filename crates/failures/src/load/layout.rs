//! Decides which columns of a load file hold what: from the user's keys, a known format, or the columns' looks.

use mendbench_files::InputError;

use super::LoadSpec;
use super::dialect::Dialect;
use super::labels::Labels;
use super::meaning::{Meaning, Pace};
use super::rows::Rows;
use super::series::{Series, joined, ticking};
use crate::log::columns::{Columns, Content};
use crate::log::times::{TimeField, parse_unit};
use crate::table::{Format, Row, Selection, Table, time};

/// Plain times that are all this large may be dates: a spreadsheet's serial days, or 20240313.
const LEAST_DATE: f64 = 10_000.0;

pub(super) struct Layout {
    pub dialect: Option<&'static str>,
    pub format: Format,
    pub time: TimeField,
    /// Whether the times are what a clock showed, in a zone that they do not state.
    pub is_local: bool,
    pub meaning: Meaning,
    pub is_guess: bool,
    /// The name of the values' column.
    pub heading: String,
    pub labels: Labels,
    /// Whether the user's conditions leave every series in.
    pub is_whole: bool,
}

impl Layout {
    pub(super) fn new(table: &Table, spec: &LoadSpec, selection: &mut Selection) -> Result<Layout, InputError> {
        let columns = Columns::new(table);
        let dialect = Dialect::of(table);
        let stated = Meaning::stated(table, spec)?;
        let dialect = dialect.filter(|it| stated.is_none_or(|stated| stated == it.meaning));
        dialect.iter().try_for_each(|dialect| dialect.select(table, selection))?;
        let time = time_field(&columns, spec, dialect.as_ref().map(|dialect| dialect.time))?;
        let mut taken = time.all_columns();
        let known = stated.or(dialect.as_ref().map(|dialect| dialect.meaning));
        let meaning = match known {
            Some(meaning) => meaning,
            None => {
                let labels = Labels::of(&columns, spec.series.as_deref(), &taken)?;
                Meaning::guess(&columns, &taken, pace(&selection.sample(table), &time, &labels, spec)?)?
            }
        };
        let meaning = meaning.in_unit_of_cells(table, spec)?;
        taken.extend(meaning.column());
        let mut labels = Labels::of(&columns, spec.series.as_deref(), &taken)?;
        if meaning == Meaning::Requests {
            labels.columns.clear();
        }
        let last_cell = |column: &usize| table.filled(*column).last();
        let last_time = time.all_columns().iter().filter_map(last_cell).collect::<Vec<_>>().join(" ");
        Ok(Layout {
            dialect: dialect.map(|dialect| dialect.name),
            format: table.format,
            is_local: time::lacks_zone(&last_time) && time.unit().is_none() && table.format != Format::Requests,
            time,
            meaning,
            is_guess: known.is_none(),
            heading: meaning.column().map_or_else(String::new, |column| columns.name(column).to_owned()),
            is_whole: spec.conditions.is_empty(),
            labels,
        })
    }
}

fn time_field(columns: &Columns<'_>, spec: &LoadSpec, usual: Option<usize>) -> Result<TimeField, InputError> {
    let likeliest = usual.map_or_else(|| columns.likeliest_starts(), |usual| vec![usual]);
    let parts = match (&spec.time, likeliest.as_slice()) {
        (Some(names), _) => columns.named(names)?,
        (None, &[only]) => vec![only],
        (None, []) if !columns.table.has_header() && (1..=2).contains(&columns.iter().count()) => vec![0],
        (None, _) => {
            let choices = columns.table.choices(0..columns.table.columns().len());
            return Err(InputError::new("it is not clear which column holds the time")
                .cure(format!("name it with `time: NAME`; the columns are {choices}")));
        }
    };
    let column = columns.get(parts[0]);
    let states_no_unit = column.content == Content::Numbers && column.unit.or(column.epoch_unit).is_none();
    let numbers = columns.table.numbers(parts[0]);
    let mut times = columns.table.filled(parts[0]).filter_map(|cell| numbers.parse(cell).ok());
    let is_seconds = states_no_unit && times.any(|time| time < LEAST_DATE);
    TimeField::instant(columns, &parts, parse_unit(spec.unit.as_deref())?.or(is_seconds.then_some(1.0)))
}

/// Rows may tick like a clock together, or within each series.
fn pace(sample: &[&Row], time: &TimeField, labels: &Labels, spec: &LoadSpec) -> Result<Pace, InputError> {
    let mut rows = Rows::new(time, spec)?;
    for row in sample {
        // The reading proper reports a bad row.
        rows.add(row, time, None, &labels.columns).ok();
    }
    let mut series: Vec<Series> = rows.series.into_values().collect();
    series.iter_mut().for_each(|series| series.samples.sort_by_key(|sample| sample.at));
    let are_long = 3 * series.len() <= sample.len();
    let together = ticking(&[joined(&series)]);
    if together.is_regular || (are_long && ticking(&series).is_regular) {
        return Ok(Pace::Sampled);
    }
    Ok(if together.step < time::SECOND { Pace::Hurried } else { Pace::Uneven })
}
