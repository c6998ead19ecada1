//! Matching the points of a stored experiment with those of an experiment that extends it.

use epigrid_experiment::{Experiment, internal};

use super::Monitor;
use crate::error::{Error, Result};

/// The index in `now` of each point of `earlier`. The inner error says why `now` does not extend `earlier`.
pub fn match_points(earlier: &Experiment, now: &Experiment, monitor: &Monitor) -> Result<Result<Vec<u32>, String>> {
    if let Some(conflict) = internal::sweep_conflict(now, earlier) {
        return Ok(Err(conflict));
    }
    if internal::is_same_experiment(now, earlier) {
        return Ok(Ok((0..now.points() as u32).collect()));
    }
    let sorted = |experiment: &Experiment| {
        let fingerprint = |index| {
            monitor
                .check_stop()
                .and_then(|()| Ok((internal::fingerprint(&experiment.point(index)?).to_le_bytes(), index as u32)))
        };
        let mut points = (0..experiment.points()).map(fingerprint).collect::<Result<Vec<_>>>()?;
        points.sort_unstable();
        Ok::<_, Error>(points)
    };
    // A design can contain the same point twice. Merging the sorted lists pairs such duplicates in order.
    let (mut candidates, mut found) = (sorted(now)?.into_iter().peekable(), vec![None; earlier.points()]);
    for (fingerprint, index) in sorted(earlier)? {
        while candidates.next_if(|candidate| candidate.0 < fingerprint).is_some() {}
        found[index as usize] = candidates.next_if(|candidate| candidate.0 == fingerprint).map(|candidate| candidate.1);
    }
    let or_why =
        |(index, found): (usize, Option<u32>)| found.ok_or_else(|| internal::why_point_is_gone(now, earlier, index));
    Ok(found.into_iter().enumerate().map(or_why).collect())
}
