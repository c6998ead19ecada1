//! Merging the folders of shards into the folder that one run of the whole experiment would have written.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_experiment::Experiment;

use super::folder_update::{FolderUpdate, Inspection, Outcome};
use crate::{
    error::{Error, Result},
    plan::{Plan, Settings, Shard, match_points},
    results::Results,
    store::{Folder, Lock, Manifest, Writer},
};

pub fn merge_shards(settings: &Settings, folders: &[PathBuf], out: &Path, partial: bool) -> Result<Outcome> {
    let shards = started_shards(folders)?;
    let first = check_shards(settings, &shards, partial)?;
    let folder = Folder::new(out);
    folder.refuse_unrelated_folder()?;
    if shards.iter().any(|shard| shard.path().canonicalize().ok() == out.canonicalize().ok()) {
        return Err(folder.refuse("is one of the folders to merge; choose another `--out`"));
    }
    let mut plan = Plan::new(first.experiment(), Shard::WHOLE, settings)?;
    plan.renumber(&first.plan.order().collect::<Vec<_>>());
    let lock = Lock::acquire(&folder, &settings.monitor)?;
    let inspection = Inspection::new(settings, &folder, &mut plan, lock.staging().path())?;
    let (had_runs, plan, threads) = (inspection.parts.is_some(), Arc::new(plan), settings.thread_pool()?);
    let mut update = FolderUpdate::begin(settings, &folder, lock, inspection, &plan)?;
    shards.iter().try_for_each(|shard| copy_blocks(&first, shard, &plan, &mut update.writer))?;
    update.writer.commit()?;
    if had_runs {
        update.writer.compact_all()?;
    }
    update.recount()?;
    update.finish(&threads, Vec::new())
}

/// The shard folders among `paths` or inside them, except those in which no run was started.
fn started_shards(paths: &[PathBuf]) -> Result<Vec<Folder>> {
    let mut started = Vec::new();
    for path in paths {
        let inside = Folder::new(path).shards()?;
        let is_shard = path.file_name().and_then(|name| Shard::from_folder_name(name.to_str()?)).is_some();
        if inside.is_empty() && !is_shard {
            started.push(Folder::new(path));
        }
        let inside = inside.into_iter().map(|shard| Folder::new(&path.join(shard.folder_name())));
        for folder in inside.chain(is_shard.then(|| Folder::new(path))) {
            started.extend(folder.manifest()?.map(|_| folder));
        }
    }
    Ok(started)
}

/// Checks that the shards belong together and, unless `partial` is set, that all are finished. Returns the first one.
fn check_shards(settings: &Settings, folders: &[Folder], partial: bool) -> Result<Results> {
    const MAX_LISTED: usize = 20;
    // Only the first shard stays open, because a thousand shards would hold too many files open.
    let mut shards =
        folders.iter().map(|folder| Results::open_runs(settings, folder.clone(), folder.sweep_manifest()?.0));
    let Some(first) = shards.next().transpose()? else {
        return Err(Error::Refused("no shard has been started, so there is nothing to merge".into()));
    };
    let count = first.plan.shard.count();
    let mut finished = vec![false; count as usize];
    let mut check = |results: &Results| {
        let (shard, first_path) = (results.plan.shard, first.path().display());
        point_indices_in(&first, &results.folder, &results.manifest, results.experiment())?;
        if shard.count() != count {
            return Err(results.folder.refuse(format!("is shard {shard}, but {first_path} is one of {count}")));
        }
        finished[shard.index() as usize] |= results.counts.runs_missing == 0;
        Ok(())
    };
    check(&first)?;
    shards.try_for_each(|shard| check(&shard?))?;
    let unfinished = Shard::all(count).filter(|shard| !finished[shard.index() as usize]);
    let mut names: Vec<_> = unfinished.map(Shard::folder_name).collect();
    let missing = names.len();
    if missing == 0 || partial {
        return Ok(first);
    }
    if missing > MAX_LISTED {
        names.splice(MAX_LISTED.., ["…".into()]);
    }
    Err(Error::Refused(format!(
        "{missing} of {count} shards are missing or unfinished: {}. Run them, or merge the rest with `--partial`",
        names.join(", ")
    )))
}

/// The index in `first` of each point of a shard's experiment. Refuses a shard of another experiment.
fn point_indices_in(first: &Results, shard: &Folder, manifest: &Manifest, experiment: &Experiment) -> Result<Vec<u32>> {
    let (first_path, monitor) = (first.path().display(), &first.settings.monitor);
    let differs = |difference| shard.refuse(format!("is of another experiment than {first_path}: {difference}"));
    match_points(first.experiment(), experiment, monitor)?.map_err(differs)?;
    let indices = match_points(experiment, first.experiment(), monitor)?.map_err(differs)?;
    shard.check_stream(manifest, first.experiment()).map(|()| indices)
}

/// Passes a shard's blocks to the writer, with their points renumbered as in the `merged` plan.
fn copy_blocks(first: &Results, shard: &Folder, merged: &Plan, writer: &mut Writer) -> Result<()> {
    // The manifest is read again, because the shard is not locked and may have been restarted since it was checked.
    let ((manifest, _), Settings { loader, monitor, .. }) = (shard.sweep_manifest()?, &first.settings);
    let (experiment, order) = shard.experiment(&manifest, loader)?;
    let (indices, by_index) = (point_indices_in(first, shard, &manifest, &experiment)?, merged.numbers_by_index());
    let numbers: Vec<_> = order.iter().map(|&index| by_index[indices[index as usize] as usize]).collect();
    let plan = merged.with_numbers(&numbers);
    let parts = shard.parts(&manifest, &plan, writer.staging().path(), monitor)?;
    let mut scan = parts.scan()?;
    while let Some(key) = scan.next_key() {
        for mut block in scan.take(key)?.into_iter().filter(|block| block.belongs_to(&plan)) {
            monitor.check_stop()?;
            block.key.point = numbers[key.point as usize];
            block.load_series()?;
            writer.add(vec![block])?;
        }
    }
    Ok(())
}
