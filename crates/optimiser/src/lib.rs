//! Chooses where to measure a noisy function next, so as to find its least value within constraints.
//!
//! It is Bayesian optimisation with Gaussian processes: a broad one that finds the basins, and near ones that follow
//! the best basin and its strongest rival to their floors. Every answer is a function of the seed and the observations.

mod acquisition;
mod basin;
mod cholesky;
mod domain;
mod fitting;
mod kernel;
mod optimiser;
pub mod pareto;
mod process;
mod surrogate;
mod warp;

pub use domain::{Dimension, Domain, Point};
pub use optimiser::{Batch, Optimiser};

/// What some runs at one point gave. Observations are taken to rest on equally many runs.
#[derive(Clone, Debug)]
pub struct Observation {
    pub point: Point,
    /// Observations with the same number had the same seeds, and so may share their luck.
    pub seeds: usize,
    /// One or two, of which less is better. NaN is unknown, and infinity is worse than any other.
    pub costs: Vec<f64>,
    /// One for each constraint, which is met at zero or below.
    pub excesses: Vec<f64>,
}
