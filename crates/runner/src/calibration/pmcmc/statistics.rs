//! Weights, resampling, and the estimates that the sampler makes from its chains.

/// Sets `weights` to the exponentials of `logs`, scaled so that the highest is 1. Returns the logarithm of their mean
/// before that scaling, or `None` if all are 0.
pub fn to_weights(logs: &[f64], weights: &mut [f64]) -> Option<f64> {
    let highest = Some(logs.iter().copied().fold(f64::NEG_INFINITY, f64::max)).filter(|highest| highest.is_finite())?;
    weights.iter_mut().zip(logs).for_each(|(weight, log)| *weight = libm::exp(log - highest));
    Some(highest + libm::log(mean(weights)))
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}

fn variance(values: &[f64]) -> f64 {
    let center = mean(values);
    values.iter().map(|value| (value - center) * (value - center)).sum::<f64>() / (values.len() - 1) as f64
}

/// The value that has this share of the others below it. It sorts the values, of which there must be some.
pub fn quantile(values: &mut [f64], share: f64) -> f64 {
    values.sort_unstable_by(f64::total_cmp);
    values[((values.len() as f64 * share) as usize).min(values.len() - 1)]
}

/// Kish's effective sample size.
pub fn effective_size(weights: &[f64]) -> f64 {
    let (sum, squares) =
        weights.iter().fold((0.0, 0.0), |(sum, squares), weight| (sum + weight, squares + weight * weight));
    sum * sum / squares
}

/// Systematic resampling: `count` indices in ascending order, each as often as its weight says, give or take one.
pub fn resample(weights: &[f64], count: usize, uniform: f64) -> impl Iterator<Item = usize> {
    let (spacing, last) =
        (weights.iter().sum::<f64>() / count as f64, weights.iter().rposition(|&weight| weight > 0.0).unwrap_or(0));
    let (mut index, mut end) = (0, weights[0]);
    (0..count).map(move |draw| {
        while end <= (draw as f64 + uniform) * spacing && index < last {
            index += 1;
            end += weights[index];
        }
        index
    })
}

/// The rise in temperature, up to `most`, that halves the effective size of draws with these log-likelihoods. Returns it
/// with their weights.
pub fn tempering_step(log_likelihoods: &[f64], most: f64) -> (f64, Vec<f64>) {
    let weights_at = |rise: f64| {
        let (logs, mut weights): (Vec<_>, _) =
            (log_likelihoods.iter().map(|log| rise * log).collect(), vec![1.0; log_likelihoods.len()]);
        to_weights(&logs, &mut weights);
        weights
    };
    let (mut low, mut high) = (1e-30f64, most);
    for _ in 0..40 {
        let middle = (low * high).sqrt();
        let is_gentle = effective_size(&weights_at(middle)) >= log_likelihoods.len() as f64 / 2.0;
        (low, high) = if is_gentle { (middle, high) } else { (low, middle) };
    }
    (high, weights_at(high))
}

/// The effective sample size of chains of equal length, from how much their means differ. It is 0 for stuck chains.
pub fn effective_size_of_chains(chains: &[Vec<f64>]) -> f64 {
    let (means, variances): (Vec<_>, Vec<_>) = chains.iter().map(|chain| (mean(chain), variance(chain))).unzip();
    chains.len() as f64 * (mean(&variances) / variance(&means).max(f64::MIN_POSITIVE)).min(chains[0].len() as f64)
}

/// By how many standard errors the later halves of the chains differ from their earlier halves.
pub fn drift(chains: &[Vec<f64>]) -> f64 {
    let halves = chains.iter().map(|chain| chain.split_at(chain.len() / 2));
    let changes: Vec<_> = halves.map(|(earlier, later)| mean(later) - mean(earlier)).collect();
    mean(&changes).abs() / (variance(&changes) / changes.len() as f64).sqrt()
}

/// The logarithm of a normalising constant, by bridge sampling (Meng and Wong 1996). The arguments are the logarithms of
/// the unnormalised density over the proposal's, at draws from each. Those of the target are worth `effective` draws.
pub fn bridge(at_target: &[f64], at_proposal: &[f64], effective: f64) -> f64 {
    let (share, mut estimate) =
        (effective / (effective + at_proposal.len() as f64), quantile(&mut at_target.to_vec(), 0.5));
    for _ in 0..200 {
        let ratio = |log: &f64| libm::exp((log - estimate).min(500.0));
        let mean_of =
            |logs: &[f64], term: &dyn Fn(f64) -> f64| logs.iter().map(ratio).map(term).sum::<f64>() / logs.len() as f64;
        let mixture = |ratio: f64| share * ratio + 1.0 - share;
        let (above, below) =
            (mean_of(at_proposal, &|ratio| ratio / mixture(ratio)), mean_of(at_target, &|ratio| 1.0 / mixture(ratio)));
        estimate += libm::log(above.max(1e-300) / below);
    }
    estimate
}
