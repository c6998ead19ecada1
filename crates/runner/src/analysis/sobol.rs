//! Sobol sensitivity indices, estimated from the samples of a Saltelli design.
//!
//! The estimators are those that Saltelli and others (2010) recommend: theirs for the first-order index, and Jansen's
//! for the total index. An interval is the middle 95 % of a bootstrap over the samples.

use epigrid_core::Value;
use epigrid_experiment::internal::random_index;
use rand::Rng;
use rand_pcg::Pcg64;

use super::EmpiricalDistribution;
use crate::{error::Result, plan::Monitor};

const RESAMPLES: usize = 500;

/// For each parameter: the first-order index, the total index, and the ends of their intervals. A sample lists the
/// output at its two base points, and then at one mixed point for each parameter.
pub(crate) fn sobol_indices(samples: &[Vec<f64>], parameters: usize, monitor: &Monitor) -> Result<Vec<[Value; 6]>> {
    let Some(estimates) = indices(&samples.iter().collect::<Vec<_>>(), parameters) else {
        return Ok(vec![[const { Value::Null }; 6]; parameters]);
    };
    let mut rng = Pcg64::new(0, u128::from_be_bytes(*b"sobol bootstraps"));
    let mut spreads = vec![<[EmpiricalDistribution; 2]>::default(); parameters];
    for _ in 0..RESAMPLES {
        monitor.check_stop()?;
        let resample: Vec<_> = samples.iter().map(|_| &samples[random_index(rng.next_u64(), samples.len())]).collect();
        for (spread, [first, total]) in spreads.iter_mut().zip(indices(&resample, parameters).unwrap_or_default()) {
            spread[0].add(first);
            spread[1].add(total);
        }
    }
    let row = |([first, total], spread): ([f64; 2], &mut [EmpiricalDistribution; 2])| {
        let mut end = |index: usize, share| spread[index].sorted().map(|sorted| sorted.quantile(share)).into();
        [first.into(), total.into(), end(0, 0.025), end(0, 0.975), end(1, 0.025), end(1, 0.975)]
    };
    Ok(estimates.into_iter().zip(&mut spreads).map(row).collect())
}

/// Each parameter's first-order and total index, unless the output does not vary.
fn indices(samples: &[&Vec<f64>], parameters: usize) -> Option<Vec<[f64; 2]>> {
    let average =
        |term: &dyn Fn(&[f64]) -> f64| samples.iter().map(|sample| term(sample)).sum::<f64>() / samples.len() as f64;
    // Averaging relative to one of the values makes the variance of a constant output exactly 0.
    let origin = samples.first()?[0];
    let mean = origin + average(&|f| (f[0] - origin + (f[1] - origin)) / 2.0);
    let variance = average(&|f| ((f[0] - mean).powi(2) + (f[1] - mean).powi(2)) / 2.0);
    let of = |row: usize| {
        [
            average(&|f| (f[1] - mean) * (f[row] - f[0])) / variance,
            average(&|f| (f[row] - f[0]).powi(2)) / (2.0 * variance),
        ]
    };
    (variance > 0.0).then(|| (2..parameters + 2).map(of).collect())
}
