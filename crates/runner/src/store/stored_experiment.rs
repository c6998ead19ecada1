//! Loading the experiment and the runs that a folder's manifest describes.

use std::{fs, io, path::Path};

use epigrid_experiment::{Experiment, Loader, internal, internal::repair_format1_text};
use xxhash_rust::xxh3::xxh3_64;

use super::{Folder, Manifest, PartSet, folder::EXPERIMENT, format1, hex};
use crate::{
    error::Result,
    plan::{Monitor, Plan, Settings, Shard},
};

impl Folder {
    /// The experiment that a manifest holds, and the index of each of its points by number.
    pub fn experiment(&self, manifest: &Manifest, loader: &Loader) -> Result<(Experiment, Vec<u32>)> {
        let read_input = |path: &Path| {
            let checksum = manifest.inputs.get(path.to_string_lossy().as_ref()).ok_or(io::ErrorKind::NotFound)?;
            let copies = [self.input_copy(checksum), self.path().join(path)];
            let intact = copies.iter().flat_map(fs::read).find(|bytes| hex(xxh3_64(bytes)) == *checksum);
            intact.ok_or_else(|| io::Error::other("the folder's copies are lost or damaged"))
        };
        let name = self.path().join(EXPERIMENT).display().to_string();
        let repaired = (manifest.format_version == 1).then(|| repair_format1_text(&manifest.experiment));
        let text = repaired.as_ref().unwrap_or(&manifest.experiment);
        let experiment = internal::without_overrides(loader).text_with_files(&name, text, &read_input)?;
        // If this release lacks the folder's stream, the runs can still be read, but `check_stream` refuses new ones.
        let experiment = internal::with_stream(&experiment, manifest.stream_version).unwrap_or(experiment);
        let mismatch = || self.refuse("has a manifest whose points are not its experiment's");
        let order = manifest.order(experiment.points()).ok_or_else(mismatch)?;
        Ok((experiment, order))
    }

    /// Opens the parts. `plan` must number its points as the folder does. Format 1 is converted under `scratch`.
    pub fn parts(&self, manifest: &Manifest, plan: &Plan, scratch: &Path, monitor: &Monitor) -> Result<PartSet> {
        if manifest.format_version == 1 {
            let converted = format1::convert(&self.private(), plan, scratch, monitor)?;
            // A writer that has migrated the folder meanwhile may have removed parts before they were read.
            if self.manifest()?.is_none_or(|(now, _)| now.format_version == 1) {
                return Ok(converted);
            }
        }
        PartSet::open(&self.private(), monitor)
    }

    /// The plan that the folder's runs were made for, with the folder's shard, stream version and point numbers.
    pub fn stored_plan(&self, manifest: &Manifest, settings: &Settings) -> Result<Plan> {
        let (experiment, order) = self.experiment(manifest, &settings.loader)?;
        let mut plan = Plan::new(&experiment, manifest.shard().unwrap_or(Shard::WHOLE), settings)?;
        plan.stream_version = manifest.stream_version;
        plan.renumber(&order);
        Ok(plan)
    }

    /// Switches an experiment to the random stream of the stored runs, if its model still has that stream.
    pub fn with_stored_stream(&self, experiment: &Experiment, force: bool) -> Experiment {
        let stored = self.manifest().ok().flatten().filter(|_| !force);
        stored
            .and_then(|(stored, _)| internal::with_stream(experiment, stored.stream_version))
            .unwrap_or(experiment.clone())
    }

    /// Refuses to add to runs that drew other random numbers than this release would.
    pub fn check_stream(&self, manifest: &Manifest, experiment: &Experiment) -> Result<()> {
        match (manifest.stream_version, experiment.schema().stream_version) {
            (stored, own) if stored == own => Ok(()),
            (stored, own) => Err(self
                .refuse(format!("has `stream_version` {stored} of `{}`, and this release has {own}", manifest.model))),
        }
    }
}
