//! How well a posterior's runs match the data.

use epigrid_experiment::{Prior, internal, internal::Observation};

use super::particles::{Marginal, Particle};
use crate::tables::Table;

/// How well the posterior's runs match the data.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fit {
    /// A row for each step, from the first row of the data to the end of `project`: `step`, `date`, `observed`,
    /// `held_out`, `q05`, `q50` and `q95`. With `observe` tables it has these for each `series`, and `q25` and `q75`.
    pub table: Table,
    /// With `observe` tables, the same quantiles of each step's counts, measures and forced parameters, by `name`.
    pub states: Option<Table>,
    /// With `observe` tables, the random numbers of each particle's run up to the last fitted step.
    pub histories: Option<Table>,
    /// The scores on the fitted and on the held-out counts of each series.
    #[doc(hidden)]
    pub by_series: Vec<[Option<Score>; 2]>,
    /// The score on the fitted counts of the first series. There is none before the first run.
    pub fitted: Option<Score>,
    /// The score on the held-out counts, if there are any.
    pub held_out: Option<Score>,
    /// Whether the runs match the counts, in a sentence.
    pub verdict: String,
    /// What the user should know before trusting the result, as sentences.
    pub warnings: Vec<String>,
}

/// How well the runs match some of the counts.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Score {
    /// The number of counts.
    pub observations: usize,
    /// The number of counts that lie between `q05` and `q95`.
    pub inside: usize,
    /// The sum of the counts' distances from `q50`, as a fraction of their total.
    pub miss: f64,
    /// The mean weighted interval score of the median and the 50 % and 90 % bands, with `observe` tables.
    pub wis: Option<f64>,
    /// Like `miss`, for the distances from the band between `q05` and `q95`.
    pub(super) outside: f64,
    /// The `miss` that Poisson noise in the counts would cause by itself.
    pub(super) noise: f64,
}

impl Score {
    /// Scores these rows, after summing them `block` at a time.
    pub(super) fn new(rows: &[Observation], block: usize, bands: &[[f64; 3]]) -> Option<Self> {
        let mut score = Self { observations: 0, inside: 0, miss: 0.0, wis: None, outside: 0.0, noise: 0.0 };
        let mut total = 0.0;
        for rows in rows.chunks(block).filter(|_| !bands.is_empty()) {
            let observed: f64 = rows.iter().map(|row| row.count).sum();
            let [low, median, high] =
                [0, 1, 2].map(|quantile| rows.iter().map(|row| bands[row.day as usize][quantile]).sum::<f64>());
            score.observations += 1;
            score.inside += usize::from((low..=high).contains(&observed));
            score.miss += (observed - median).abs();
            score.outside += (low - observed).max(observed - high).max(0.0);
            score.noise += observed.abs().sqrt();
            total += observed.abs();
        }
        // Avoid dividing by zero if all counts are 0.
        let total = if total > 0.0 { total } else { 1.0 };
        let [miss, outside, noise] = [score.miss, score.outside, score.noise].map(|sum| sum / total);
        (score.observations > 0).then_some(Self { miss, outside, noise, ..score })
    }
}

/// Whether the runs match the counts, in a sentence.
pub(super) fn verdict(has_runs: bool, fits: bool, predicts: Option<bool>) -> &'static str {
    match (fits, predicts) {
        _ if !has_runs => "There are no runs to judge the fit by yet.",
        (false, _) => "The model does not fit the data.",
        (true, Some(false)) => "The model fits the data, but does not predict the held-out counts.",
        (true, None) => "The model fits the data.",
        (true, Some(true)) => "The model fits the data, and predicts the held-out counts.",
    }
}

/// Warns if the posterior is concentrated at one end of its prior, and is as dense at the very edge as further in.
pub(super) fn prior_edge_warning(population: &[Particle], index: usize, prior: &Prior) -> Option<String> {
    /// The posterior's median must be this near to the end. The prior's median is at 0.5.
    const NEAR_THE_END: f64 = 0.22;
    /// The least weight in the first third of the way to the median. A flat density has a sixth there.
    const DENSE: f64 = 0.125;
    let is_piled = |end: usize| {
        let distances = population.iter().map(|particle| (particle.shares[index] - end as f64).abs());
        let from_end = Marginal::new(population, distances);
        let median = from_end.quantile(0.5);
        median.is_some_and(|median| median < NEAR_THE_END && from_end.weight_below(median / 3.0) >= DENSE)
    };
    let end = (0..2).find(|&end| internal::prior_has_edge(prior)[end] && is_piled(end))?;
    let advice = if internal::prior_can_widen(prior)[end] {
        "The data may want it further out; widen the prior"
    } else {
        "It can go no further. Unless that value is plausible, the model lacks something and makes up for it here"
    };
    let (side, value) = [("lower", prior.from), ("upper", prior.to)][end];
    Some(format!("The posterior of `{}` piles up at the {side} edge of its prior, {value}. {advice}.", prior.name))
}
