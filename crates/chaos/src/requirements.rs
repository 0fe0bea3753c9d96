//! Requirements on an experiment's measures, judged as those of a study with one candidate are.

use mendbench_files::{FORMAT, InputError};
use mendbench_study::{
    Candidate, Confidence, EnvironmentRecord, Manifest, Measure, Requirement, Results, Unit,
    analysis::{RequirementCheck, Summary},
};

use crate::{Outcome, Recovery, Verdict};

const HELD: &str = "held";

pub struct Requirements(Manifest);

impl Requirements {
    /// Refuses now what could not be judged after the runs.
    pub fn new(texts: &[String], confidence: Confidence) -> Result<Requirements, InputError> {
        let measures = vec![
            Measure::new(HELD, Unit::Flag, "the hypothesis held"),
            Measure::new("recovered", Unit::Flag, "the system healed without the rollbacks"),
            Measure::new("recovery_time", Unit::Seconds, "from the fault to the start of the hold"),
            Measure::new("detection_time", Unit::Seconds, "from the fault until a probe had failed")
                .absent_when("had no outage that healed"),
        ];
        for text in texts {
            Requirement::parse(text)?.checked_against(&measures)?;
        }
        let requirements = Requirements(Manifest {
            format: FORMAT,
            subject: "chaos".into(),
            live: true,
            confidence,
            candidates: vec![Candidate::new(Default::default())],
            environments: vec![EnvironmentRecord::default()],
            measures,
            require: texts.to_vec(),
            ..Manifest::default()
        });
        requirements.check(&[]).map(|_| requirements)
    }

    /// Whether any is about more than the checks of the hypothesis.
    pub fn need_recovery(&self) -> bool {
        let of_samples = || self.0.measures.iter().filter(|measure| measure.name != HELD);
        self.0.require.iter().any(|text| of_samples().any(|measure| text.contains(&measure.name)))
    }

    pub fn check(&self, outcomes: &[Outcome]) -> Result<Vec<RequirementCheck>, InputError> {
        if self.0.require.is_empty() {
            return Ok(Vec::new());
        }
        let mut results = Results::new(Manifest { runs: outcomes.len(), ..self.0.clone() });
        for (run, outcome) in outcomes.iter().enumerate() {
            results.insert(0, 0, run, &as_run(outcome));
        }
        Ok(Summary::of(&results, None)?.cell(0, 0).requirements.clone())
    }
}

fn as_run(outcome: &Outcome) -> mendbench_study::Outcome {
    if !outcome.verdict.is_evaluated() {
        return mendbench_study::Outcome::failed("no_verdict", outcome.findings.join(". "));
    }
    let time = outcome.recovery.time();
    let detection_time = match outcome.recovery {
        Recovery::Recovered { detection_time: Some(seconds), .. } => seconds,
        _ => f64::NAN,
    };
    mendbench_study::Outcome::measured([
        (HELD, f64::from(outcome.verdict == Verdict::Holds)),
        ("recovered", if time.is_nan() { f64::NAN } else { f64::from(time.is_finite()) }),
        ("recovery_time", time),
        ("detection_time", detection_time),
    ])
}
