//! Maps of risk: replaying a folder's runs, and summing where and when their infections happened.

use std::{
    panic::{self, AssertUnwindSafe},
    path::{Path, PathBuf},
    sync::{
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
        mpsc::{self, RecvTimeoutError},
    },
};

use epigrid_core::{Backend, Run};
use epigrid_experiment::DesignPoint;

use crate::{
    analysis::InfectionTotals,
    error::{Error, Result},
    plan::{Progress, Settings, Stage, TICK},
    results::Results,
    store::{self, StoredMaps},
    tables::{MapWriter, TableTarget},
};

/// Which runs and steps to map. By default, all.
#[derive(Clone, Debug, Default)]
pub struct MapRequest {
    /// The points' numbers, or none for all.
    pub points: Vec<u32>,
    /// Only the replicas below this number.
    pub replicas: Option<u32>,
    /// The last step that counts.
    pub by: Option<u64>,
}

/// What was added to a folder.
pub struct WrittenMaps {
    /// What the manifest now says.
    pub stored: StoredMaps,
    /// The rows of the table.
    pub rows: u64,
    /// The table, and then the rasters.
    pub files: Vec<PathBuf>,
}

/// The stored runs of one point, which workers take in turn.
struct PointReplay {
    number: u32,
    point: DesignPoint,
    /// Ranges of consecutive replicas, with the count of the runs before each.
    ranges: Vec<(u64, u32)>,
    runs: u64,
    next: AtomicU64,
}

impl PointReplay {
    fn take_replica(&self) -> Option<u32> {
        let position = Some(self.next.fetch_add(1, Relaxed)).filter(|&position| position < self.runs)?;
        let (before, first) = self.ranges[self.ranges.partition_point(|&(before, _)| before <= position) - 1];
        Some(first + (position - before) as u32)
    }

    /// Replays runs until none is left.
    fn work(&self, results: &Results, by: u64, done: &AtomicU64, cancelled: &AtomicBool) -> Result<InfectionTotals> {
        // Only the tuned kernels log their infections.
        let backend =
            Some(results.settings.backend).filter(|&own| own != Backend::REFERENCE).unwrap_or(Backend::fastest());
        let (scenario, mut run) = (self.point.scenario(), None::<Run>);
        let mut totals = InfectionTotals::new(scenario.size());
        while let Some(replica) = self.take_replica().filter(|_| !cancelled.load(Relaxed)) {
            let seed = self.point.run_seed(replica);
            run.iter_mut().for_each(|run| run.restart(seed));
            let run = run.get_or_insert_with(|| Run::new(scenario, backend, seed, results.experiment().max_steps()));
            totals.runs += 1;
            if !run.trace_infections(
                |run| run.steps() < by && !cancelled.load(Relaxed),
                |step, cell, hosts| totals.add(step, cell, hosts),
            ) {
                let model = &scenario.schema().name;
                return Err(Error::Refused(format!(
                    "the model `{model}` does not say where all its infections happen, so it has no maps"
                )));
            }
            done.fetch_add(1, Relaxed);
        }
        Ok(totals)
    }
}

/// The requested points that have a stored run, by ascending number, and the stored runs of each.
fn for_each_replay(
    results: &Results,
    request: &MapRequest,
    mut visit: impl FnMut(PointReplay) -> Result<()>,
) -> Result<()> {
    let mut scan = results.stored_runs().scan()?;
    for number in (0..results.plan.points.len() as u32)
        .filter(|number| request.points.is_empty() || request.points.contains(number))
    {
        let (mut ranges, mut runs) = (Vec::<(u64, u32)>::new(), 0);
        while let Some(group) = scan.next_of(number)? {
            for replica in group
                .runs
                .iter()
                .map(|run| run.replica)
                .filter(|&replica| request.replicas.is_none_or(|end| replica < end))
            {
                if ranges.last().is_none_or(|&(before, first)| u64::from(replica - first) != runs - before) {
                    ranges.push((runs, replica));
                }
                runs += 1;
            }
        }
        if runs > 0 {
            visit(PointReplay { number, point: results.plan.point(number)?, ranges, runs, next: AtomicU64::new(0) })?;
        } else if !request.points.is_empty() {
            return Err(results.folder.refuse(format!("has no run of point {number} to replay")));
        }
    }
    Ok(())
}

/// Replays the requested runs on all threads, and passes the totals of each point to `consume` in order.
pub fn replay_maps(
    results: &Results,
    request: &MapRequest,
    mut consume: impl FnMut(u32, &DesignPoint, InfectionTotals) -> Result<()>,
) -> Result<()> {
    let (settings, plan, mut progress) = (&results.settings, &results.plan, Progress::new(Stage::Running, 0));
    request.points.iter().try_for_each(|&point| results.index_of(point).map(drop))?;
    results.folder.check_stream(&results.manifest, results.experiment())?;
    for_each_replay(results, request, |replay| {
        progress.total += replay.runs;
        Ok(())
    })?;
    if progress.total == 0 {
        return Err(results.folder.refuse("has no runs to replay"));
    }
    // Totals take their full size only if an outbreak reaches every cell, so one worker may always try.
    let (resources, cells) = (settings.resources(), plan.points.iter().map(|point| point.cells).max().unwrap_or(0));
    let with_totals = resources.memory.0 / (plan.memory.0 + cells * InfectionTotals::BYTES_PER_CELL).max(1);
    let workers = with_totals.clamp(1, resources.runs_at_once(plan.memory)? as u64);
    let (pool, done, cancelled) = (settings.thread_pool()?, AtomicU64::new(0), AtomicBool::new(false));

    let mut replay_together = |replays: Vec<PointReplay>| {
        let (sender, receiver) = mpsc::channel();
        let mut sums: Vec<_> =
            replays.iter().map(|replay| InfectionTotals::new(replay.point.scenario().size())).collect();
        pool.in_place_scope(|scope| {
            for (index, replay) in
                replays.iter().enumerate().flat_map(|own| std::iter::repeat_n(own, own.1.runs.min(workers) as usize))
            {
                let (sender, work) =
                    (sender.clone(), || replay.work(results, request.by.unwrap_or(u64::MAX), &done, &cancelled));
                scope.spawn(move |_| _ = sender.send((index, panic::catch_unwind(AssertUnwindSafe(work)))));
            }
            drop(sender);
            let outcome = loop {
                match receiver.recv_timeout(TICK) {
                    Ok((index, Ok(Ok(totals)))) => sums[index].merge(totals),
                    Ok((_, Ok(Err(error)))) => break Err(error),
                    Ok((_, Err(_))) => break Err(results.folder.refuse("has a run that fails when it is replayed")),
                    Err(RecvTimeoutError::Disconnected) => break Ok(()),
                    Err(RecvTimeoutError::Timeout) => {}
                }
                settings.monitor.report(Progress { done: done.load(Relaxed), ..progress });
                if let Err(error) = settings.monitor.check_stop() {
                    break Err(error);
                }
            };
            outcome.inspect_err(|_| cancelled.store(true, Relaxed))
        })?;
        replays.iter().zip(sums).try_for_each(|(replay, totals)| consume(replay.number, &replay.point, totals))
    };
    // Points with fewer runs than there are workers are replayed side by side.
    let (mut waiting, mut runs) = (Vec::new(), 0);
    for_each_replay(results, request, |replay| {
        if runs + replay.runs > workers {
            replay_together(std::mem::take(&mut waiting))?;
            runs = 0;
        }
        runs += replay.runs;
        waiting.push(replay);
        Ok(())
    })?;
    replay_together(waiting)
}

/// Adds `maps.parquet` to a folder and, `with_rasters`, a GeoTIFF for each point and column.
pub fn write_maps(
    settings: &Settings,
    path: &Path,
    request: &MapRequest,
    with_rasters: bool,
) -> Result<(Results, WrittenMaps)> {
    let (mut results, lock) = Results::open_locked(settings, path)?;
    let (folder, plan) = (results.folder.clone(), results.plan.clone());
    let points =
        if request.points.is_empty() { (0..plan.points.len() as u32).collect() } else { request.points.clone() };
    let is_placed = |&point: &u32| {
        results
            .index_of(point)
            .and_then(|_| plan.point(point))
            .is_ok_and(|point| point.scenario().georeference().is_some())
    };
    let (target, mut stored) =
        (TableTarget::in_results(&folder, lock.staging(), &plan), StoredMaps { by: request.by, points: Vec::new() });
    let mut writer = MapWriter::new(&target, points.iter().any(is_placed))?;
    replay_maps(&results, request, |number, point, totals| {
        stored.points.push([number, totals.runs]);
        writer.add_rows(number, point.scenario(), &totals)?;
        if with_rasters { writer.add_rasters(number, point.scenario(), &totals, request.by) } else { Ok(()) }
    })?;
    let (rows, staged) = (writer.rows, writer.finish()?);
    let files = staged.iter().map(|(name, _)| path.join(name)).collect();
    // Earlier rasters of these points would disagree with the new table.
    let prefixes: Vec<_> = stored.points.iter().map(|[point, _]| format!("maps/point-{point}-")).collect();
    store::remove_tables(&folder, &lock, &mut results.manifest, |name| {
        prefixes.iter().any(|prefix| name.starts_with(prefix))
    })?;
    results.manifest.maps = Some(stored.clone());
    store::add_tables(&folder, &lock, &mut results.manifest, staged)?;
    Ok((results, WrittenMaps { stored, rows, files }))
}
