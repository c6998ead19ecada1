//! The steps that a sweep and a merge share: inspect the folder, open it for writing, and finally rebuild its tables.

use std::{path::Path, sync::Arc};

use rayon::ThreadPool;

use super::Failure;
use crate::{
    analysis::{RunCounts, StoredRuns},
    error::Result,
    plan::{Plan, Settings, Shard, match_points},
    results::Results,
    store::{ExistingContents, FORMAT_VERSION, Folder, Lock, Manifest, Outdated, PartSet, Writer},
    tables::{TableTarget, build_tables},
};

/// What a sweep or a merge added, and the resulting folder.
#[non_exhaustive]
pub struct Outcome {
    /// The results folder.
    pub results: Results,
    /// The runs that this call added.
    pub runs_new: u64,
    /// The sum of cells × steps over the added runs.
    pub cell_steps_new: u128,
    /// The number of stored files that were replaced because they were damaged or held another experiment's runs.
    pub damaged_parts: usize,
    /// The first few of the runs that panicked. They are missing from the folder.
    pub failures: Vec<Failure>,
}

/// How a folder compares with a plan, before anything is changed.
pub struct Inspection {
    pub manifest: Option<Manifest>,
    /// The stored runs to build on. There are none in a new folder, or with `force`.
    pub parts: Option<PartSet>,
    pub counts: RunCounts,
    pub outdated: Outdated,
}

impl Inspection {
    /// Also gives the plan's points the numbers that they have in the folder. It may write to `scratch`.
    pub fn new(settings: &Settings, folder: &Folder, plan: &mut Plan, scratch: &Path) -> Result<Self> {
        let &Settings { shard, force, ref monitor, .. } = settings;
        let stored = folder.manifest_for_writing(plan, force)?;
        let Some((manifest, copies_agree)) = stored.clone().filter(|_| !force) else {
            let manifest = stored.map(|(manifest, _)| manifest);
            folder.check_for_name_clashes(manifest.as_ref(), &plan.experiment)?;
            let counts = RunCounts::scan(plan, &PartSet::default(), monitor)?;
            return Ok(Self { manifest, parts: None, counts, outdated: Outdated::Results });
        };
        let differs = |difference: String| folder.refuse_other_experiment(difference);
        if manifest.calibration {
            return Err(folder.refuse("holds a calibration, not a sweep; choose another `--out`"));
        }
        if manifest.shard() != shard {
            let name = |shard: Option<Shard>| shard.map_or("the whole".into(), |shard| format!("shard {shard}"));
            return Err(differs(format!("it is {}, not {}", name(manifest.shard()), name(shard))));
        }
        let (experiment, order) = folder.experiment(&manifest, &settings.loader)?;
        let indices = match_points(&experiment, &plan.experiment, monitor)?.map_err(differs)?;
        folder.check_stream(&manifest, &plan.experiment)?;
        plan.renumber(&order.iter().map(|&index| indices[index as usize]).collect::<Vec<_>>());

        let parts = folder.parts(&manifest, plan, scratch, monitor)?;
        let counts = RunCounts::scan(plan, &parts, monitor)?;
        let has_every_run = counts.runs_missing == 0 && parts.damaged.is_empty() && counts.foreign.is_empty();
        let stored = (copies_agree && has_every_run).then_some(&experiment);
        let outdated = folder.outdated(&manifest, stored, plan, monitor)?;
        Ok(Self { manifest: Some(manifest), parts: Some(parts), counts, outdated })
    }
}

/// A locked folder to which runs are being added.
pub struct FolderUpdate<'a> {
    settings: &'a Settings,
    plan: Arc<Plan>,
    pub writer: Writer,
    pub counts: RunCounts,
    runs_before: u64,
    cell_steps_before: u128,
    damaged_parts: usize,
}

impl<'a> FolderUpdate<'a> {
    pub fn begin(
        settings: &'a Settings,
        folder: &Folder,
        lock: Lock,
        inspection: Inspection,
        plan: &Arc<Plan>,
    ) -> Result<Self> {
        let Inspection { manifest, parts, mut counts, .. } = inspection;
        let foreign_parts = std::mem::take(&mut counts.foreign).len();
        let damaged_parts = foreign_parts + parts.as_ref().map_or(0, |parts| parts.damaged.len());
        let is_old_format = manifest.as_ref().is_some_and(|manifest| manifest.format_version < FORMAT_VERSION);
        let existing = ExistingContents { manifest, parts, needs_rewrite: is_old_format || foreign_parts > 0 };
        let writer = Writer::begin(folder, lock, existing, plan.clone(), settings.shard, &settings.monitor)?;
        let (runs_before, cell_steps_before) = (counts.runs, counts.cell_steps);
        Ok(Self { settings, plan: plan.clone(), writer, counts, runs_before, cell_steps_before, damaged_parts })
    }

    /// Brings `counts` up to date with the runs that the writer has committed.
    pub fn recount(&mut self) -> Result<()> {
        RunCounts::scan(&self.plan, &self.writer.parts, &self.settings.monitor).map(|counts| self.counts = counts)
    }

    /// Builds the tables from the stored runs, and unlocks the folder.
    pub fn finish(self, threads: &ThreadPool, failures: Vec<Failure>) -> Result<Outcome> {
        let Self { settings, plan, mut writer, counts, damaged_parts, .. } = self;
        let target = TableTarget::in_results(&writer.folder, writer.staging(), &plan);
        let runs = StoredRuns { plan: &plan, counts: &counts, parts: &writer.parts, monitor: &settings.monitor };
        let tables = build_tables(runs, &target, threads, settings.resources().memory)?;
        writer.publish(tables, counts.runs_missing == 0)?;
        let runs_new = counts.runs.saturating_sub(self.runs_before);
        let cell_steps_new = counts.cell_steps.saturating_sub(self.cell_steps_before);
        let results = Results::new(settings, writer.folder, writer.manifest, plan, writer.parts, counts);
        Ok(Outcome { results, runs_new, cell_steps_new, damaged_parts, failures })
    }
}
