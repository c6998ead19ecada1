//! Joining the folders of shards into the folder that one run of the whole would have left.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use crate::{
    Outcome, Results, Runner, Shard,
    census::Census,
    error::{Error, Result},
    plan::{Plan, locate_points},
    store::{Batch, Folder, Lock, Merge, Writer},
};

impl Runner {
    /// Joins shards into `out`. Each of `folders` is a shard's folder, or one that has such folders in it.
    ///
    /// Unless `partial`, every shard must be there and finished.
    pub fn merge(&self, folders: &[PathBuf], out: &Path, partial: bool) -> Result<Outcome> {
        let paths = self.shard_folders(folders)?;
        let Some(first) = paths.first().map(|path| self.open(path)).transpose()? else {
            return Err(Error::Refused("no shard has been started, so there is nothing to merge".into()));
        };
        first.folder.check_stream(&first.manifest, first.experiment())?;
        let count = first.plan.shard.count();
        // Shards are opened one at a time, and again later: a thousand of them would hold too many files open.
        let mut finished = vec![false; count as usize];
        for path in &paths {
            let shard = self.open(path)?;
            self.numbers_in(&first.plan, first.path(), &shard)?;
            if shard.plan.shard.count() != count {
                return Err(shard.folder.refuse(format!(
                    "is shard {}, but {} is one of {count}",
                    shard.plan.shard,
                    first.path().display()
                )));
            }
            finished[shard.plan.shard.index() as usize] |= shard.census.runs_missing == 0;
        }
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
        let mut plan = Plan::survey(first.experiment(), Shard::WHOLE, self.backend, &self.watch)?;
        plan.renumber(&first.plan.order().collect::<Vec<_>>());
        let lock = Lock::acquire(&folder)?;
        let found = whole.inspect(&folder, &mut plan)?;
        let (before, had_runs) = (found.before(), found.parts.is_some());
        let mut writer = whole.begin(&folder, lock, found, &plan)?;
        for path in &paths {
            let mut shard = self.open(path)?;
            self.copy(&self.numbers_in(&plan, first.path(), &shard)?, &mut shard, &mut writer)?;
        }
        writer.commit()?;
        if had_runs {
            writer.parts.compact_all(&folder.staging(), &self.watch)?;
        }
        let census = Census::take(&plan, &mut writer.parts, &self.watch)?;
        Ok(before.outcome(whole.finish(writer, Arc::new(plan), census)?, Vec::new()))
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

    /// The number in `plan` of each of a shard's points. Refuses a shard of another experiment.
    fn numbers_in(&self, plan: &Plan, plan_path: &Path, shard: &Results) -> Result<Vec<u32>> {
        let differs = |difference| {
            shard.folder.refuse(format!("is of another experiment than {}: {difference}", plan_path.display()))
        };
        locate_points(&plan.experiment, shard.experiment(), &self.watch)?.map_err(differs)?;
        let indices = locate_points(shard.experiment(), &plan.experiment, &self.watch)?.map_err(differs)?;
        shard.folder.check_stream(&shard.manifest, &plan.experiment)?;
        let number_of_index = plan.numbers_by_index();
        Ok(shard.plan.order().map(|index| number_of_index[indices[index as usize] as usize]).collect())
    }

    fn copy(&self, numbers: &[u32], shard: &mut Results, writer: &mut Writer) -> Result<()> {
        let (mut merge, mut batch) = (Merge::new(&mut shard.parts)?, Batch::default());
        while let Some((mut header, bytes)) = merge.current() {
            self.watch.check()?;
            if let Some(&number) = numbers.get(header.key.point as usize) {
                header.key.point = number;
                batch.clear();
                batch.add(header.key, header.steps, |copy| copy.extend_from_slice(bytes));
                writer.add(&batch, &self.watch)?;
            }
            merge.advance()?;
        }
        Ok(())
    }
}
