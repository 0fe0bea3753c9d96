//! Quantities, distributions, seeds, intervals and fitting. Nothing here does I/O.

mod distribution;
pub mod fitting;
pub mod inference;
pub mod interval;
pub mod quantity;
mod seed;
pub mod series;
pub mod versions;

pub use distribution::Distribution;
pub use interval::Interval;
pub use quantity::Seconds;
pub use seed::{Rng, Seed};
