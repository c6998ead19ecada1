//! Marginal means: the points' means, averaged within bins of one parameter or of two, over all other parameters.

use epigrid_experiment::Experiment;
use epigrid_runner::internal::Moments;
use serde_json::{Value as Json, json};

use super::{estimates_json, output_limits::OutputLimits, parameter::Parameter, rounded};

/// Only this many parameters are paired, because the number of pairs grows quadratically.
const MAX_PAIRED: usize = 8;
const MAX_BINS: usize = 100;

pub struct MarginalMeans<'a> {
    experiment: &'a Experiment,
    parameters: &'a [Parameter],
    outputs: usize,
    has_intervals: bool,
    margins: Vec<Margin>,
    levels: Vec<usize>,
}

struct Margin {
    /// The position of each parameter, and its number of bins.
    axes: Vec<(usize, usize)>,
    /// The moments of each output in each cell. The last axis changes fastest.
    cells: Vec<Moments>,
}

impl<'a> MarginalMeans<'a> {
    pub fn new(experiment: &'a Experiment, parameters: &'a [Parameter], outputs: usize, budget: usize) -> Self {
        let (count, paired) = (parameters.len(), parameters.len().min(MAX_PAIRED));
        let levels = |parameter: usize| parameters[parameter].levels();
        // A grid fills every bin. Samples need bins that are wide enough to catch several.
        let (is_grid, max_levels) = (experiment.design() == "grid", (0..count).map(levels).max().unwrap_or(0));
        let samples = max_levels.max(experiment.points() / 8);
        let (for_one, for_two) =
            if is_grid { (MAX_BINS, usize::MAX) } else { ((samples.isqrt() / 2).clamp(5, 40), (samples / 5).max(16)) };
        let for_one = for_one.min(budget / 4 / (3 * outputs * count).max(1)).max(2);
        let for_two = for_two.min(budget / (outputs * paired * paired.saturating_sub(1) / 2).max(1)).max(4);
        let single = |one| vec![(one, if levels(one) <= 12 { levels(one) } else { levels(one).min(for_one) })];
        let pair = |(one, other)| {
            // A parameter with few levels leaves more cells to the other.
            let bins = |own, other| levels(own).min(for_two / levels(other).min(for_two.isqrt())).min(MAX_BINS);
            vec![(one, bins(one, other)), (other, bins(other, one))]
        };
        let pairs = (0..paired).flat_map(|one| (one + 1..paired).map(move |other| (one, other)));
        let margin = |axes: Vec<(usize, usize)>| Margin {
            cells: vec![Moments::default(); axes.iter().map(|axis| axis.1).product::<usize>() * outputs],
            axes,
        };
        let margins = (0..count).map(single).chain(pairs.map(pair)).map(margin).collect();
        // Points that share a sample are alike, so their scatter would give too narrow an interval.
        let has_intervals = is_grid || max_levels == experiment.points();
        Self { experiment, parameters, outputs, has_intervals, margins, levels: Vec::new() }
    }

    /// Adds the mean of each output at the point with this index.
    pub fn add(&mut self, index: usize, means: impl Iterator<Item = Option<f64>> + Clone) {
        self.levels.clear();
        self.levels.extend(self.parameters.iter().map(|parameter| parameter.level(self.experiment, index)));
        for Margin { axes, cells } in &mut self.margins {
            let cell = axes.iter().fold(0, |cell, &(parameter, bins)| {
                cell * bins + self.parameters[parameter].bin(self.levels[parameter], bins)
            });
            for (moments, mean) in cells[cell * self.outputs..].iter_mut().zip(means.clone()) {
                mean.into_iter().for_each(|mean| moments.add(mean));
            }
        }
    }

    pub fn finish(self, limits: &[OutputLimits]) -> Json {
        let to_json = |Margin { axes, cells }: &Margin| {
            let of_output = |output: usize| {
                let cells = cells[output..]
                    .iter()
                    .step_by(self.outputs)
                    .map(|moments| limits[output].clip(moments.estimate(false)));
                match axes.len() {
                    1 if self.has_intervals => estimates_json(cells),
                    1 => estimates_json(cells.map(|[mean, ..]| [mean, None, None])),
                    _ => json!({ "mean": cells.map(|[mean, ..]| rounded(mean)).collect::<Json>() }),
                }
            };
            json!({
                "parameters": axes.iter().map(|axis| axis.0).collect::<Json>(),
                "bins": axes.iter().map(|&(parameter, bins)| self.parameters[parameter].bins_to_json(bins)).collect::<Json>(),
                "outputs": (0..self.outputs).map(of_output).collect::<Json>(),
            })
        };
        self.margins.iter().map(to_json).collect()
    }
}
