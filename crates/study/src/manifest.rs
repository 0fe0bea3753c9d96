//! The study as resolved: everything but the runs that is needed to analyse and report them.

use std::{fs::File, io::Read, path::Path};

use indexmap::IndexMap;
use mendbench_failures::{Fit, InputClass};
use mendbench_files::{InputError, Scalar};
use mendbench_stats::Seed;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::{
    Candidate, Inventory, Measure, Objective, Requirement, Shard, as_quantity, subject::portable, tuning::Plan,
};

/// The subject of results that come from another tool.
pub(crate) const TABLE: &str = "table";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub name: String,
    /// The key under `subject:`, or `table` for results from another tool.
    pub subject: String,
    pub description: String,
    /// A hash of all that decides what a run gives. The number of runs and the goals are not part of it.
    pub fingerprint: String,
    pub seed: u64,
    pub runs: usize,
    /// The length of a run, where the subject has one.
    pub duration: Option<f64>,
    /// Whether run *i* of every candidate had the same input.
    pub paired: bool,
    /// Whether the subject can be run against a failure log.
    pub takes_failures: bool,
    /// Whether the runs disturb a real system, one at a time.
    #[serde(default)]
    pub live: bool,
    /// The values of the parameters that neither a candidate nor an environment sets.
    pub parameters: IndexMap<String, Scalar>,
    pub candidates: Vec<Candidate>,
    pub environments: Vec<EnvironmentRecord>,
    pub measures: Vec<Measure>,
    /// Candidates are ranked by the first.
    pub objectives: Vec<Objective>,
    pub require: Vec<String>,
    /// Set when the runs are those of a search, in which candidates get unequal shares.
    pub tuning: Option<Plan>,
    /// Set when the folder holds only one part of the runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// The files that put the recommended candidate to use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub pick_files: Vec<String>,
    pub notes: Vec<String>,
    /// The SHA-256 of each file that was read.
    pub inputs: IndexMap<String, String>,
    /// The files of the programs that its runs start.
    #[serde(default, skip_serializing_if = "Inventory::is_empty")]
    pub inventory: Inventory,
    /// The study file as written.
    pub study: serde_json::Value,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct EnvironmentRecord {
    pub name: String,
    pub description: String,
    /// Its load, and how that was read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub load: Option<String>,
    pub set: IndexMap<String, Scalar>,
    pub input: Option<InputClass>,
    /// Whether each run meets another trace.
    pub varies: bool,
    /// Whether its failures come from a file of the user's.
    pub has_own_data: bool,
    pub notes: Vec<String>,
    pub fit: Option<Fit>,
}

impl Manifest {
    pub(crate) fn requirements(&self) -> Result<Vec<Requirement>, InputError> {
        self.require.iter().map(|text| Requirement::parse(text)).collect()
    }

    /// Whether mendbench did the runs itself.
    pub fn has_seeds(&self) -> bool {
        self.subject != TABLE
    }

    /// The seed that results show for a run, and that outside programs are given.
    pub fn portable_seed(&self, environment: usize, run: usize) -> u32 {
        portable(self.run_seeds(environment, run).0)
    }

    /// The seeds of a run's subject and of its trace. They depend on nothing but these three things.
    pub fn run_seeds(&self, environment: usize, run: usize) -> (Seed, Seed) {
        let root = Seed(self.seed).named(&self.environments[environment].name).child(run as u64);
        (root.child(0), root.child(1))
    }

    /// A parameter's value as a number, for objectives and requirements. `None` if there is no such parameter.
    pub(crate) fn number(
        &self,
        environment: usize,
        candidate: &Candidate,
        name: &str,
    ) -> Option<Result<f64, InputError>> {
        let layers = [&candidate.parameters, &self.environments[environment].set, &self.parameters];
        let value = layers.into_iter().find_map(|layer| layer.get(name))?;
        Some(as_quantity(value).ok_or_else(|| {
            InputError::new(format!("`{name}` is `{value}` for {}, which is not a number", candidate.label))
                .cure("use only numeric parameters in objectives and requirements")
        }))
    }
}

pub(crate) fn hash_file(path: &Path) -> Result<String, InputError> {
    let hash = || {
        let (mut file, mut hasher, mut buffer) = (File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
        loop {
            match file.read(&mut buffer)? {
                0 => return Ok(hex::encode(hasher.finalize())),
                length => hasher.update(&buffer[..length]),
            }
        }
    };
    hash().map_err(|error| InputError::io("read this file", path, &error))
}

pub fn hash_json(value: &serde_json::Value) -> String {
    hex::encode(Sha256::digest(value.to_string()))
}
