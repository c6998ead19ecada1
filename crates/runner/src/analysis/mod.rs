//! What can be computed from stored runs: which runs are missing, and the statistics of those that are there.
//!
//! Every statistic comes out the same on every machine.

mod infection_totals;
mod intervals;
mod mean_comparison;
mod numeric_output;
mod quantiles;
mod run_counts;
mod sobol;
mod stopping_rule;
mod stored_runs;

pub use infection_totals::{InfectionTotals, MAP_COLUMNS, MapValues, UNREACHED};
pub use intervals::Moments;
pub(crate) use intervals::wilson_interval;
pub(crate) use mean_comparison::MeanComparison;
pub use numeric_output::NumericOutput;
pub(crate) use quantiles::{EmpiricalDistribution, quantile};
pub(crate) use run_counts::RunCounts;
pub(crate) use sobol::sobol_indices;
pub use stored_runs::{RunScan, StoredRuns};
