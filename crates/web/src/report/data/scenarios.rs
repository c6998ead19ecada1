//! Scenarios of a posterior design: for each combination of the sweep's lists, curves that pool all samples.

use epigrid_core::{Column, ColumnType};
use epigrid_experiment::internal::{date_of_step, has_dates, sample_layout};
use epigrid_runner::{
    Error,
    internal::{PointSeries, SweepSource},
};
use serde_json::{Value as Json, json};

use super::{
    curves::{Line, Thinned, describe},
    truncated,
};

/// With more scenarios in one chart, their colours could not be told apart.
const MAX_SCENARIOS: usize = 6;
const MAX_CHARTS: usize = 9;

/// Returns null unless the design is a posterior whose series were recorded.
pub fn scenarios(source @ SweepSource { experiment, .. }: &SweepSource<'_>, budget: usize) -> Result<Json, Error> {
    let is_wanted = experiment.design() == "posterior" && experiment.series().is_some();
    let Some(layout) = sample_layout(experiment).filter(|_| is_wanted) else { return Ok(Json::Null) };
    let (mut scan, mut pools) = (source.runs.scan()?, [const { None::<PointSeries<'_>> }; MAX_SCENARIOS]);
    // Steps have dates only if every sample starts on the same day, which a fitted `offset` prevents.
    let (first, mut is_dated) = (experiment.point(0)?, has_dates(experiment));
    for (point, &index) in (0..).zip(&source.indices) {
        match pools.get_mut(index % layout.combinations) {
            Some(Some(pool)) => pool.pool(&mut scan, point)?,
            Some(empty) => *empty = Some(PointSeries::read(&mut scan, point)?),
            None => continue,
        }
        is_dated =
            is_dated && date_of_step(experiment.point(index)?.scenario(), 0) == date_of_step(first.scenario(), 0);
    }

    let counts = charted(PointSeries::counts(experiment));
    let mut lines = Vec::new();
    for (combination, pool) in pools.iter().enumerate() {
        let Some(pool) = pool.as_ref().filter(|pool| pool.replicas() > 0) else { continue };
        let thinned @ Thinned { steps, .. } =
            &Thinned::new(source, pool, &counts, budget / (4 * MAX_CHARTS * MAX_SCENARIOS))?;
        let settings =
            experiment.swept(combination).skip(layout.sampled_keys).map(|(key, value)| format!("{key} = {value}"));
        let band = |count: usize| thinned.band(count, Line::Median);
        let date = |&step: &u32| date_of_step(first.scenario(), step.into()).filter(|_| is_dated);
        lines.push(json!({
            "name": truncated(&settings.collect::<Vec<_>>().join(", ")),
            "runs": pool.replicas(),
            "dates": steps.iter().map(date).collect::<Option<Json>>(),
            "steps": steps,
            "bands": (0..counts.len()).map(band).collect::<Json>(),
        }));
    }
    Ok(json!({ "count": layout.combinations, "counts": counts.iter().map(describe).collect::<Json>(), "lines": lines }))
}

/// The expected reports, then the infections and the active cases, and then the measures and forced parameters.
fn charted(mut counts: Vec<Column>) -> Vec<Column> {
    let rank = |count: &Column| match count.name.as_str() {
        name if name.ends_with(".expected") => Some(0),
        "new_infections" | "active" => Some(1),
        _ => (count.kind == ColumnType::Real).then_some(2),
    };
    counts.retain(|count| rank(count).is_some());
    counts.sort_by_key(rank);
    counts.truncate(MAX_CHARTS);
    counts
}
