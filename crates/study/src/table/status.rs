//! How a results table says that a run failed.

use mendbench_failures::table::{Row, Table, folded, is_missing, truth};
use mendbench_files::InputError;

use crate::Outcome;

#[rustfmt::skip]
const WENT_WELL: &[&str] = &[
    "ok", "okay", "0", "200", "true", "yes", "success", "successful", "succeeded", "pass", "passed", "done",
    "complete", "completed", "finished", "valid", "good", "green", "✓", "✔",
];
const WENT_WRONG: &[&str] =
    &["fail", "failed", "failure", "error", "timeout", "timed_out", "crash", "crashed", "killed", "aborted"];
/// Columns that are a status if they hold these words and no others.
const STATUS_NAMES: [&str; 4] = ["result", "outcome", "state", "verdict"];
const EXIT_CODE_NAMES: [&str; 3] = ["exit_code", "exit_status", "return_code"];
const TRUE_IF_WELL: [&str; 8] = ["success", "successful", "succeeded", "ok", "pass", "passed", "completed", "valid"];

/// How one column tells.
#[derive(Clone, Copy)]
enum Sign {
    Word,
    Truth { if_failed: bool },
}

pub(super) struct Status {
    signs: Vec<(usize, String, Sign)>,
    message: Option<usize>,
}

impl Status {
    /// A column that `is_free` rejects is a measure or a parameter, whatever it is called.
    pub fn of(table: &Table, is_free: impl Fn(usize) -> bool) -> Status {
        let mut signs: Vec<_> = table.find("status").map(|column| (column, Sign::Word)).into_iter().collect();
        let mut add = |names: &[&str], sign: Sign, fits: fn(&str) -> bool| {
            let found = names.iter().filter_map(|name| table.find(name));
            signs.extend(found.filter(|&it| is_free(it) && table.filled(it).all(fits)).map(|it| (it, sign)));
        };
        add(&STATUS_NAMES, Sign::Word, |cell| is_word(cell) && (went_well(cell) || is_among(cell, WENT_WRONG)));
        add(&EXIT_CODE_NAMES, Sign::Word, |cell| cell.parse::<i32>().is_ok());
        add(&TRUE_IF_WELL, Sign::Truth { if_failed: false }, |cell| truth(cell).is_some());
        // A `failed` of 0 and 1 may count requests.
        add(WENT_WRONG, Sign::Truth { if_failed: true }, |cell| is_word(cell) && truth(cell).is_some());
        let named = |(column, sign): (usize, Sign)| (column, table.columns()[column].clone(), sign);
        Status { signs: signs.into_iter().map(named).collect(), message: table.find("message") }
    }

    pub fn signs(&self) -> impl Iterator<Item = usize> {
        self.signs.iter().map(|(column, ..)| *column)
    }

    pub fn columns(&self) -> impl Iterator<Item = usize> {
        self.signs().chain(self.message)
    }

    pub fn failure(&self, row: &Row) -> Option<Outcome> {
        let message = self.message.map_or("", |column| row.get(column));
        self.signs.iter().find_map(|(column, name, sign)| {
            let cell = row.get(*column);
            match *sign {
                Sign::Word if is_missing(cell) || went_well(cell) => None,
                Sign::Word => Some(Outcome::failed(&cell.to_lowercase(), message)),
                Sign::Truth { if_failed } => (truth(cell) == Some(if_failed))
                    .then(|| Outcome::failed("failed", format!("`{name}` is {cell}. {message}").trim_end())),
            }
        })
    }

    /// A status in which no word is known must not fail every run.
    pub fn refuse_unknown_words(&self, rows: &[Row]) -> Result<(), InputError> {
        for (column, name, _) in self.signs.iter().filter(|(_, name, _)| folded(name) == "status") {
            let is_known = |cell: &str| is_missing(cell) || went_well(cell);
            let cells = || rows.iter().map(|row| row.get(*column));
            if let Some(unknown) = cells().find(|cell| !is_among(cell, WENT_WRONG))
                && !cells().any(is_known)
            {
                return Err(InputError::new(format!(
                    "`{unknown:.40}` in `{name}` may mean that a run went well or not"
                ))
                .cure("write `ok` for the runs that went well, or rename the column"));
            }
        }
        Ok(())
    }
}

fn went_well(cell: &str) -> bool {
    is_among(cell, WENT_WELL)
}

fn is_among(cell: &str, words: &[&str]) -> bool {
    words.contains(&folded(cell).as_str())
}

fn is_word(cell: &str) -> bool {
    cell.starts_with(char::is_alphabetic)
}
