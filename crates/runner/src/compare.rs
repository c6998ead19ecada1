//! Adding `effects.parquet` to a folder.

use std::path::Path;

use crate::{
    Format, Results, Runner, Table,
    error::Result,
    store::{self, Lock},
    tables,
};

impl Runner {
    /// Compares each point of a folder with the one at which the swept key `name` is `value` and all else is the same,
    /// and writes `effects.parquet` there. Returns the folder, and the rows of the first `most_points` points.
    pub fn compare(&self, path: &Path, (name, value): (&str, &str), most_points: usize) -> Result<(Results, Table)> {
        let mut results = self.open(path)?;
        let (baselines, folder) = (results.experiment().baselines(name, value)?, results.folder.clone());
        let lock = Lock::acquire(&folder, &self.watch)?;
        if folder.manifest()?.is_none_or(|(manifest, _)| manifest != results.manifest) {
            // A writer came and went between the reading and the lock.
            drop(lock);
            return self.compare(path, (name, value), most_points);
        }
        let (staging, experiment) = (lock.staging(), results.plan.digest());
        let target = tables::Target { folder: path, staging, format: Format::Parquet, experiment };
        let (built, head) = tables::effects(results.stored_runs(), &baselines, most_points, &target)?;
        results.manifest.baseline = Some((name.into(), value.into()));
        store::add_table(&folder, &lock, &mut results.manifest, built)?;
        Ok((results, head))
    }
}

impl Results {
    /// The swept key and the value that `effects.parquet` compares with, if the folder has that table for these runs.
    pub(crate) fn baseline(&self) -> Option<(String, String)> {
        self.manifest.baseline.clone().filter(|_| self.path().join("effects.parquet").exists())
    }
}
