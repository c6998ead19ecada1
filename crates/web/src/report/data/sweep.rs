//! The data of a sweep's report. Each section gets a percentage of the budget.

use epigrid_runner::{
    Error, Results,
    internal::{Moments, Sensitivity, SweepSource, sweep_source},
};
use serde_json::{Value as Json, json};

use super::{
    analyses, curves, descriptions, maps, marginal_means::MarginalMeans, outbreak_sizes::OutbreakSizes,
    output_limits::OutputLimits, parameter::Parameter, point_means::PointMeans, scenarios,
};

pub fn sweep_data(results: &Results, budget: usize) -> Result<Json, Error> {
    let source @ &SweepSource { experiment, runs, ref indices, ref outputs, .. } = &sweep_source(results)?;
    let percent = |percent| budget * percent / 100;
    let parameters = Parameter::all(experiment, runs)?;
    let mut points = PointMeans::new(source, &parameters, percent(30));
    // The page can slice a grid if it has every point. Any other sweep needs marginal means.
    let is_whole_grid = experiment.design() == "grid" && points.kept.len() == experiment.points();
    let mut margins = (!is_whole_grid).then(|| MarginalMeans::new(experiment, &parameters, outputs.len(), percent(20)));
    let mut sensitivity = Sensitivity::new(runs);
    let mut sizes = OutbreakSizes::new(source, &points.kept, percent(10))?;

    let (mut overall, mut scan) = (vec![Moments::default(); outputs.len()], runs.scan()?);
    let mut limits: Vec<_> = outputs.iter().map(OutputLimits::of).collect();
    for (point, &index) in (0..).zip(indices) {
        let (mut moments, mut replicas) = (vec![Moments::default(); outputs.len()], 0);
        scan.for_each_run(point, |_, row| {
            replicas += 1;
            for (position, output) in outputs.iter().enumerate() {
                if let Some(value) = output.value_in(row) {
                    moments[position].add(value);
                    overall[position].add(value);
                    limits[position].observe(value);
                }
            }
            sizes.add(point, row);
            Ok(())
        })?;
        let means = || moments.iter().map(Moments::mean);
        sensitivity.iter_mut().for_each(|sensitivity| sensitivity.set_means(point, means()));
        margins.iter_mut().for_each(|margins| margins.add(index, means()));
        points.add(point, replicas, &moments);
    }

    let sensitivity = sensitivity.map(|means| analyses::sensitivity(source, &means, percent(5)));
    Ok(json!({
        "experiment": descriptions::experiment(experiment, source.versions, percent(20))?,
        "outputs": descriptions::outputs(experiment, outputs, &overall),
        "parameters": points.parameters(),
        "isWholeGrid": is_whole_grid,
        "points": points.finish(outputs, &limits, runs),
        "margins": margins.map(|margins| margins.finish(&limits)),
        "sizes": sizes.finish(),
        "curves": curves::curves(source, &points.kept, percent(40))?,
        "scenarios": scenarios::scenarios(source, percent(10))?,
        "sensitivity": sensitivity.transpose()?,
        "maps": maps::maps(results, percent(40))?,
        "effects": analyses::effects(results, source, percent(5))?,
    }))
}
