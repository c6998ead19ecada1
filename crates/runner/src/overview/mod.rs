//! The numbers that a report shows: a folder of any size, reduced to about as many as there is room for.
//!
//! Means by parameter and the sizes of outbreaks are over every run. What is given point by point is given for an even
//! spread of the points when not all fit, and each part says how many it has. `Data` in the web crate's
//! `assets/report/data.js` describes the result.

mod about;
mod analyses;
mod calibration;
mod curves;
mod margins;
mod parameter;
mod points;
mod sizes;

use curves::CurveSet;
use margins::Margins;
use parameter::Parameter;
use points::Points;
use serde_json::{Value as Json, json};
use sizes::Sizes;

use crate::{
    Results,
    error::Result,
    inventory::for_each_row,
    statistics::{Moments, Output},
    tables::Sensitivity,
};

impl Results {
    /// What a report shows, in about `room` numbers at most. Only the web crate of the same release can rely on its shape.
    #[doc(hidden)]
    pub fn overview(&mut self, room: usize) -> Result<Json> {
        let (plan, watch) = (self.plan.clone(), self.runner.watch.clone());
        let (experiment, outputs) = (&plan.experiment, Output::all(&plan.experiment));
        let percent = |share: usize| room * share / 100;
        let parameters = Parameter::all(experiment, &watch)?;
        let mut points = Points::new(&plan, &parameters, outputs.len(), percent(30));
        // The page can slice a grid that it has whole. Of anything else it needs means by parameter.
        let is_whole_grid = experiment.design() == "grid" && points.kept().len() == experiment.points();
        let mut margins = (!is_whole_grid).then(|| Margins::new(experiment, &parameters, outputs.len(), percent(20)));
        let mut curves = CurveSet::new(&plan, points.kept(), percent(40), self.runner.available())?;
        let mut sensitivity = Sensitivity::new(experiment);

        // The bins depend on how far the runs went, which takes a pass of its own.
        let mut sizes = Sizes::new(&outputs, points.kept(), percent(10));
        let mut groups = self.stored_runs().groups()?;
        for point in 0..plan.points.len() as u32 {
            groups.for_each_run(point, |_, row| {
                sizes.survey(row);
                Ok(())
            })?;
        }

        let mut overall = vec![Moments::default(); outputs.len()];
        let mut groups = self.stored_runs().groups()?;
        for (point, planned) in (0..).zip(&plan.points) {
            let (mut moments, mut replicas) = (vec![Moments::default(); outputs.len()], 0);
            while let Some(group) = groups.next_of(point)? {
                replicas += group.runs.len() as u32;
                for_each_row(&plan, &group, |_, row| {
                    for ((output, own), overall) in outputs.iter().zip(&mut moments).zip(&mut overall) {
                        if let Some(value) = output.of(row) {
                            own.add(value);
                            overall.add(value);
                        }
                    }
                    sizes.add(point, row);
                    Ok(())
                })?;
                curves.iter_mut().for_each(|curves| curves.add(&group));
            }
            let means = || moments.iter().map(|moments| (moments.count > 0.0).then_some(moments.mean));
            sensitivity.iter_mut().for_each(|sensitivity| sensitivity.set_means(planned.index, means()));
            margins.iter_mut().for_each(|margins| margins.add(planned.index as usize, means()));
            curves.iter_mut().try_for_each(|curves| curves.end_point(&watch))?;
            points.add(point, replicas, &moments);
        }

        let sensitivity = sensitivity.map(|means| analyses::sensitivity(experiment, &means, percent(5), &watch));
        Ok(json!({
            "experiment": about::experiment(experiment, &self.manifest, percent(20))?,
            "outputs": about::outputs(experiment, &outputs, &overall),
            "parameters": points.parameters(),
            "isWholeGrid": is_whole_grid,
            "points": points.finish(&outputs, &self.inventory),
            "margins": margins.map(Margins::finish),
            "sizes": sizes.finish(),
            "curves": curves.map(CurveSet::finish),
            "sensitivity": sensitivity.transpose()?,
            "effects": analyses::effects(self, outputs.len(), percent(5))?,
        }))
    }
}

/// A number to six digits, or to the nearest whole one if that has more.
fn rounded(number: Option<f64>) -> Json {
    const EXACT_BELOW: f64 = (1u64 << 53) as f64;
    let short = |number: f64| match number.abs() < 1e6 && number.fract() != 0.0 {
        true => format!("{number:.5e}").parse().unwrap_or(number),
        false => number.round(),
    };
    match number.map(short) {
        Some(whole) if whole.fract() == 0.0 && whole.abs() < EXACT_BELOW => (whole as i64).into(),
        other => other.into(),
    }
}

/// Means and the ends of their intervals, as three lists.
fn estimates(estimates: impl Iterator<Item = [Option<f64>; 3]>) -> Json {
    let mut lists = [const { Vec::new() }; 3];
    for estimate in estimates {
        lists.iter_mut().zip(estimate).for_each(|(list, number)| list.push(rounded(number)));
    }
    ["mean", "low", "high"].into_iter().zip(lists).collect()
}

/// A name or a value of the user's, cut to a length that a page can show.
fn label(text: &str) -> String {
    const LONGEST: usize = 200;
    text.char_indices().nth(LONGEST).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// Up to `most` of the numbers below `count`, in order.
///
/// They are the multiples of a stride near the golden section, which spread evenly along every axis of a grid. Every
/// hundredth point of a grid with a hundred columns would lie in one column.
fn spread(count: usize, most: usize) -> Vec<usize> {
    fn common_divisor(a: usize, b: usize) -> usize {
        if b == 0 { a } else { common_divisor(b, a % b) }
    }
    let stride =
        ((count as f64 * 0.618_034) as usize..).find(|&stride| common_divisor(count, stride) == 1).unwrap_or(1);
    let multiple = |times: usize| (times as u64 * stride as u64 % count as u64) as usize;
    let mut chosen: Vec<_> = (0..most.clamp(1, count)).map(multiple).collect();
    chosen.sort_unstable();
    chosen
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_spread_of_a_grid_visits_every_row_and_column() {
        let chosen = spread(100 * 100, 400);
        let distinct = |key: fn(&usize) -> usize| chosen.iter().map(key).collect::<HashSet<_>>().len();
        assert_eq!([distinct(|at| *at), distinct(|at| at / 100), distinct(|at| at % 100)], [400, 100, 100]);
        assert_eq!([spread(1, 5), spread(6, 6), spread(6, 0)], [vec![0], vec![0, 1, 2, 3, 4, 5], vec![0]]);
    }
}
