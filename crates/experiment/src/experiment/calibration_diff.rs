//! Compares a calibration with an earlier version, to decide whether its stored search is still valid and say why not.

use epigrid_core::Value;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{
    Experiment,
    diff::{Difference, NamedValues, differences, model_conflict, named_values},
};
use crate::{calibration::Calibration, counts::Counts, params::encode_value};

/// Describes a change that would alter the result of the calibration `earlier`. `max_runs` may change.
pub fn calibration_conflict(now: &Experiment, earlier: &Experiment) -> Option<String> {
    let first_difference = |was, is| differences(&was, &is).first().map(Difference::describe);
    let params = |experiment: &Experiment| named_values(experiment, &experiment.columns(), 0);
    let (is, was) = (now.calibration()?, earlier.calibration()?);
    model_conflict(now, earlier)
        .or_else(|| changed_prior(is, was))
        .or_else(|| first_difference(settings(was), settings(is)))
        .or_else(|| is.series().iter().zip(was.series()).find_map(|(own, old)| changed_count((is, own), (was, old))))
        .or_else(|| first_difference(until(was), until(is)))
        .or_else(|| first_difference(params(earlier), params(now)))
}

/// A hash of everything that determines a search, given a hash of the experiment's point. Results folders store it.
pub fn calibration_identity(calibration: &Calibration, point_hash: u64) -> u64 {
    let priors = calibration.priors.iter();
    let priors = priors.flat_map(|prior| [(*prior.name).into(), prior.from.into(), prior.to.into(), prior.log.into()]);
    let named = calibration.priors.iter().filter_map(|prior| Some(prior.distribution.as_ref()?.text.as_str().into()));
    let settings = named.chain(settings(calibration).into_values()).chain(until(calibration).into_values());
    // Adding 0 turns -0 into 0.
    let counts = calibration.counts.series.rows.iter().flat_map(|row| [Value::Int(row.day), (row.count + 0.0).into()]);
    let mut bytes = day_label(calibration, 0).into_bytes();
    let with_periods = calibration.series().iter().map(|counts| &counts.series).filter(|series| series.has_periods);
    let windows = with_periods.flat_map(|series| &series.rows).flat_map(|row| {
        [row.window.before.map(Value::Int).into(), Value::Int(row.window.last), (row.count + 0.0).into()]
    });
    priors.chain(settings).chain(counts).chain(windows).for_each(|value| encode_value(&mut bytes, &value));
    xxh3_64_with_seed(&bytes, point_hash)
}

fn settings(calibration: &Calibration) -> NamedValues {
    let settings = [
        ("match", calibration.matched.name.as_str().into()),
        ("scale", calibration.scale.into()),
        ("offset", Value::Int(calibration.offset)),
        ("cumulative", calibration.counts.series.is_cumulative.into()),
        ("aggregate", Value::Int(calibration.counts.series.aggregate)),
        ("distance", calibration.counts.series.distance.name().into()),
        ("project", Value::Int(calibration.project)),
        ("particles", (calibration.particles as u64).into()),
    ];
    settings.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// The setting `until`, which is null if no row is held out.
fn until(calibration: &Calibration) -> NamedValues {
    let ends =
        calibration.series().iter().map(|counts| &counts.series).filter(|series| series.until < series.last_day());
    let mut ends: Vec<_> = ends.map(|series| day_label(calibration, series.until)).collect();
    ends.dedup();
    [("until".into(), (!ends.is_empty()).then(|| ends.join(" and ")).as_deref().into())].into()
}

/// A day's date, or its step if the data have no dates.
fn day_label(calibration: &Calibration, day: i64) -> String {
    calibration.counts.series.date(day).unwrap_or_else(|| format!("step {}", day + calibration.offset))
}

fn changed_prior(now: &Calibration, earlier: &Calibration) -> Option<String> {
    let [was, is] = [earlier, now].map(|one| one.priors.iter().map(|prior| &prior.name).collect::<Vec<_>>());
    if was != is {
        return Some(format!("the `priors` were {was:?} and are now {is:?}"));
    }
    let (was, is) = earlier.priors.iter().zip(&now.priors).find(|(was, is)| was.to_toml() != is.to_toml())?;
    Some(format!("the prior of `{}` was {} and is now {}", is.name, was.to_toml(), is.to_toml()))
}

fn changed_count((now, own): (&Calibration, &Counts), (earlier, old): (&Calibration, &Counts)) -> Option<String> {
    let [was, is] = [earlier, now].map(|one| day_label(one, 0));
    if was != is {
        return Some(format!("the `data` began on {was} and now begin on {is}"));
    }
    let series = [&old.series, &own.series];
    let counts = |day| series.map(|series| series.on(day).map(|row| row.count));
    let Some(day) = (0..=series[0].last_day().max(series[1].last_day())).find(|&day| counts(day)[0] != counts(day)[1])
    else {
        return (series[0].rows != series[1].rows).then(|| format!("the rows of `{}` now cover other days", own.name));
    };
    let [was, is] = counts(day).map(|count| count.map_or("missing".into(), |count| count.to_string()));
    Some(format!("in the `data`, the count of {} was {was} and is now {is}", day_label(now, day)))
}
