//! The numbers of a calibration's report: the fit against the data, and the posterior.

use epigrid_core::Value;
use epigrid_experiment::Prior;
use serde_json::{Value as Json, json};

use super::{about, estimates, label, rounded, spread};
use crate::{Calibrated, Fit, Score, Table, error::Result};

const MOST_BINS: usize = 40;
/// The most particles, days and generations that a chart can use.
const MOST_DOTS: usize = 1500;

impl Calibrated {
    /// Like [`Results::overview`](crate::Results::overview), given the result of [`Self::fit`].
    #[doc(hidden)]
    pub fn overview(&self, fit: &Fit, room: usize) -> Result<Json> {
        let (calibration, status) = (self.calibration(), self.status());
        let (posterior, marginals, generations) = (self.posterior(), self.marginals(), self.generations());
        let most = MOST_DOTS.min(room / 4 / (calibration.priors.len() + 8));
        let some = |table: &Table, column: usize| -> Json {
            let rows = if table.rows.is_empty() { Vec::new() } else { spread(table.rows.len(), most) };
            rows.into_iter().map(|row| rounded(table.rows[row][column].number())).collect()
        };
        let weight = calibration.priors.len();
        let of_prior = |(place, prior): (usize, &Prior)| {
            let weighted = posterior.rows.iter().filter_map(|row| row[place].number().zip(row[weight].number()));
            let weighted: Vec<_> = weighted.collect();
            let values = || weighted.iter().map(|(value, _)| *value);
            let reach = [values().fold(prior.to, f64::min), values().fold(prior.from, f64::max)];
            let quantile = |name| rounded(marginals.rows.get(place).and_then(|row| marginals.get(row, name).number()));
            let whole = histogram(prior, [prior.from, prior.to], &weighted);
            let close = if reach[0] < reach[1] { histogram(prior, reach, &weighted) } else { whole.clone() };
            json!({
                "name": label(&prior.name),
                "from": prior.from,
                "to": prior.to,
                "isLog": prior.log,
                "isWhole": prior.whole,
                "quantiles": (["q05", "q50", "q95"].map(quantile)),
                "histograms": [whole, close],
                "values": some(&posterior, place),
            })
        };
        let generation_columns = generations.columns.iter().enumerate();
        Ok(json!({
            "experiment": about::experiment(self.experiment(), &self.manifest, room / 5)?,
            "calibration": {
                "counted": label(&calibration.counts.name),
                "matched": label(&calibration.matched.name),
                "particles": status.particles,
                "effectiveSampleSize": status.effective_sample_size.round(),
                "priors": calibration.priors.iter().enumerate().map(of_prior).collect::<Json>(),
                "weights": some(&posterior, weight),
                "fit": fit_to_json(fit, most),
                "generations": generation_columns.map(|(at, column)| (column.name.as_str(), some(&generations, at))).collect::<Json>(),
            },
        }))
    }
}

/// The posterior's weight and the prior's in bins that reach from one value to another, evenly on the prior's scale.
fn histogram(prior: &Prior, [from, to]: [f64; 2], weighted: &[(f64, f64)]) -> Json {
    let map = |value: f64| if prior.log { libm::log(value) } else { value };
    // As in the prior, a whole number has the stretch up to the next.
    let extra = f64::from(prior.whole);
    let edge = |bin: usize| {
        let share = bin as f64 / MOST_BINS as f64;
        match (prior.log, prior.whole) {
            (true, true) => (from * libm::pow((to + 1.0) / from, share)).round(),
            (true, false) => from * libm::pow(to / from, share),
            (false, true) => (from + bin as f64 * ((to + 1.0 - from) / MOST_BINS as f64).ceil()).min(to + 1.0),
            (false, false) => from + (to - from) * share,
        }
    };
    let mut edges: Vec<_> = (0..=MOST_BINS).map(edge).collect();
    edges.dedup();
    let mut weights = vec![0.0; edges.len().max(2) - 1];
    for &(value, weight) in weighted {
        let bin = edges.partition_point(|&edge| edge <= value).clamp(1, weights.len()) - 1;
        weights[bin] += weight;
    }
    let before = |bin: &[f64]| (map(bin[1]) - map(bin[0])) / (map(prior.to + extra) - map(prior.from));
    json!({
        "edges": edges,
        "posterior": weights.into_iter().map(|weight| rounded(Some(weight))).collect::<Json>(),
        "prior": edges.windows(2).map(|bin| rounded(Some(before(bin)))).collect::<Json>(),
    })
}

/// Of a long fit, some of the days and some of the counts, which may be far between.
fn fit_to_json(fit: &Fit, most: usize) -> Json {
    let (table, counts) = (&fit.table, |row: &&Vec<Value>| fit.table.get(row, "observed").number().is_some());
    let every = [table.rows.len(), table.rows.iter().filter(counts).count()].map(|rows| rows.div_ceil(most).max(1));
    let (mut rows, mut counted) = (Vec::new(), 0usize);
    for (day, row) in table.rows.iter().enumerate() {
        if day.is_multiple_of(every[0])
            || day + 1 == table.rows.len()
            || counts(&row) && counted.is_multiple_of(every[1])
        {
            rows.push(row);
        }
        counted += usize::from(counts(&row));
    }
    let column = |name| rows.iter().map(move |row| table.get(row, name));
    let score =
        |score: Score| json!({ "observations": score.observations, "inside": score.inside, "miss": score.miss });
    json!({
        "days": table.rows.len(),
        "steps": column("step").map(|step| rounded(step.number())).collect::<Json>(),
        "dates": column("date").map(Value::text).collect::<Option<Json>>(),
        "observed": column("observed").map(|count| rounded(count.number())).collect::<Json>(),
        "isHeldOut": column("held_out").map(|flag| *flag == Value::Bool(true)).collect::<Json>(),
        "band": estimates(rows.iter().map(|row| ["q50", "q05", "q95"].map(|name| table.get(row, name).number()))),
        "fitted": fit.fitted.map(score),
        "heldOut": fit.held_out.map(score),
    })
}
