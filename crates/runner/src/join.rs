//! Joining the folders of shards into the folder that one run of the whole would have left.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use epigrid_experiment::Experiment;

use crate::{
    Outcome, Results, Runner, Shard,
    error::{Error, Result},
    inventory::Inventory,
    plan::{Plan, locate_points},
    store::{Folder, Lock, Manifest, Writer},
};

impl Runner {
    /// Joins shards into `out`. Each of `folders` is a shard's folder, or one that has such folders in it.
    ///
    /// Unless `partial`, every shard must be there and finished.
    pub fn merge(&self, folders: &[PathBuf], out: &Path, partial: bool) -> Result<Outcome> {
        let paths = self.shard_folders(folders)?;
        let mut shards = paths.iter().map(|path| {
            let folder = Folder::new(path);
            let (manifest, _) = folder.sweep_manifest()?;
            self.open_runs(folder, manifest)
        });
        let Some(first) = shards.next().transpose()? else {
            return Err(Error::Refused("no shard has been started, so there is nothing to merge".into()));
        };
        let count = first.plan.shard.count();
        let mut finished = vec![false; count as usize];
        let mut admit = |shard: &Results| {
            self.match_points(&first, &shard.folder, &shard.manifest, shard.experiment())?;
            if shard.plan.shard.count() != count {
                return Err(shard.folder.refuse(format!(
                    "is shard {}, but {} is one of {count}",
                    shard.plan.shard,
                    first.path().display()
                )));
            }
            finished[shard.plan.shard.index() as usize] |= shard.inventory.runs_missing == 0;
            Ok(())
        };
        admit(&first)?;
        // Each is closed until it is copied: a thousand of them would hold too many files open.
        shards.try_for_each(|shard| admit(&shard?))?;
        let lacking: Vec<_> =
            Shard::all(count).filter(|shard| !finished[shard.index() as usize]).map(Shard::folder_name).collect();
        if !lacking.is_empty() && !partial {
            let shown = lacking
                .iter()
                .take(20)
                .cloned()
                .chain((lacking.len() > 20).then(|| "…".into()))
                .collect::<Vec<_>>()
                .join(", ");
            let message = format!(
                "{} of {count} shards are missing or unfinished: {shown}. Run them, or merge the rest with `--partial`",
                lacking.len()
            );
            return Err(Error::Refused(message));
        }

        let (folder, whole) = (Folder::new(out), self.clone().shard(None));
        folder.refuse_foreign()?;
        if paths.iter().any(|path| path.canonicalize().ok() == out.canonicalize().ok()) {
            return Err(folder.refuse("is one of the folders to merge; choose another `--out`"));
        }
        let mut plan = Plan::survey(first.experiment(), Shard::WHOLE, self)?;
        plan.renumber(&first.plan.order().collect::<Vec<_>>());
        let lock = Lock::acquire(&folder, &self.watch)?;
        let found = whole.inspect(&folder, &mut plan, lock.staging().path())?;
        let (before, had_runs, plan) = (found.before(), found.parts.is_some(), Arc::new(plan));
        let threads = self.available().pool()?;
        let (mut writer, _) = whole.begin(&folder, lock, found, &plan)?;
        for path in &paths {
            self.copy(&first, &Folder::new(path), &plan, &mut writer)?;
        }
        writer.commit()?;
        if had_runs {
            writer.compact_all()?;
        }
        let inventory = Inventory::scan(&plan, &writer.parts, &self.watch)?;
        Ok(before.outcome(whole.finish(writer, plan, inventory, &threads)?, Vec::new()))
    }

    /// The folders of the shards that have been started.
    fn shard_folders(&self, folders: &[PathBuf]) -> Result<Vec<PathBuf>> {
        let mut paths = Vec::new();
        for folder in folders {
            let inside: Vec<_> =
                self.shards_in(folder)?.into_iter().map(|shard| folder.join(shard.folder_name())).collect();
            let is_shard = folder.file_name().and_then(|name| Shard::from_folder_name(name.to_str()?)).is_some();
            if inside.is_empty() && !is_shard {
                paths.push(folder.clone());
            }
            for path in inside.into_iter().chain(is_shard.then(|| folder.clone())) {
                if self.is_started(&path)? {
                    paths.push(path);
                }
            }
        }
        Ok(paths)
    }

    /// The index in `first` of each point of a shard's experiment. Refuses a shard of another experiment.
    fn match_points(
        &self,
        first: &Results,
        shard: &Folder,
        manifest: &Manifest,
        experiment: &Experiment,
    ) -> Result<Vec<u32>> {
        let differs = |difference| {
            shard.refuse(format!("is of another experiment than {}: {difference}", first.path().display()))
        };
        locate_points(first.experiment(), experiment, &self.watch)?.map_err(differs)?;
        let indices = locate_points(experiment, first.experiment(), &self.watch)?.map_err(differs)?;
        shard.check_stream(manifest, first.experiment())?;
        Ok(indices)
    }

    /// Hands a shard's blocks to the writer, under the numbers that `whole` gives their points.
    fn copy(&self, first: &Results, shard: &Folder, whole: &Plan, writer: &mut Writer) -> Result<()> {
        // Read anew, since a shard is not locked and may have been started over.
        let (manifest, _) = shard.sweep_manifest()?;
        let (experiment, order) = shard.experiment(&manifest, &self.loader)?;
        let (indices, by_index) = (self.match_points(first, shard, &manifest, &experiment)?, whole.numbers_by_index());
        let numbers: Vec<_> = order.iter().map(|&index| by_index[indices[index as usize] as usize]).collect();
        let own = whole.with_numbers(&numbers);
        let parts = shard.parts(&manifest, &own, writer.staging().path(), &self.watch)?;
        let mut scan = parts.scan()?;
        while let Some(key) = scan.next_key() {
            for mut block in scan.take(key)?.into_iter().filter(|block| own.identity(key.point) == Some(block.identity))
            {
                self.watch.check()?;
                block.key.point = numbers[key.point as usize];
                block.load_series()?;
                writer.add(vec![block])?;
            }
        }
        Ok(())
    }
}
