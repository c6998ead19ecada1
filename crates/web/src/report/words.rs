//! The report's warnings, and the commands that repeat its runs.

use std::path::{Path, PathBuf};

use epigrid_experiment::Experiment;
use epigrid_runner::{
    CalibrationStatus, Shard, Status,
    wording::{counted, grouped},
};
use serde_json::Value as Json;

/// What a folder is called, without the path to it, which is no business of whoever gets the report. A shard goes by the
/// folder that it lies in.
pub fn name_of(folder: &Path) -> String {
    let whole = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut names = whole.iter().rev().map(|name| name.to_string_lossy());
    names.find(|name| Shard::from_folder_name(name).is_none()).unwrap_or_default().into()
}

pub fn warnings(status: &Status, experiment: &Experiment) -> Vec<String> {
    let replicas = experiment.replicas();
    let share = |part: u64, whole: u64, noun: &str| format!("{} of {}", grouped(part), counted(whole, noun));
    let of_points = |part| share(part, experiment.points() as u64, "point");
    let mut warnings = Vec::new();
    if status.runs_missing > 0 {
        warnings.push(format!(
            "The folder is unfinished: it has {}{}, and lacks some at {}. Quick runs finish first, so the means may be \
             biased.",
            share(status.runs, status.runs + status.runs_missing, "run"),
            if replicas.precision.is_some() { " or more" } else { "" },
            of_points(status.points_unfinished)
        ));
    } else if !status.complete && status.damaged.is_empty() {
        warnings.push("The folder is unfinished: it has every run, but its tables are not yet written.".into());
    }
    warnings.extend(state_of_files(status.being_written, &status.damaged));
    if let Some(shard) = status.shard {
        warnings.push(format!("This is only shard {shard} of the experiment. `epigrid merge` joins the shards."));
    }
    if status.runs_cut_short > 0 {
        warnings.push(format!(
            "`max_steps` = {} cut short {}. Their outputs are as they stood at that step.",
            experiment.max_steps(),
            share(status.runs_cut_short, status.runs, "run")
        ));
    }
    if let Some(rule) = replicas.precision.as_ref().filter(|_| status.points_not_converged > 0) {
        warnings.push(format!(
            "{} did not converge: after {}, `{}` is not known within ± {}.",
            of_points(status.points_not_converged),
            counted(replicas.max.into(), "replica"),
            rule.of,
            rule.within
        ));
    }
    warnings
}

pub fn calibration_warnings(status: &CalibrationStatus) -> Vec<String> {
    let unfinished = (!status.complete && status.damaged.is_empty()).then(|| {
        let (runs, most) = (grouped(status.runs), counted(status.max_runs, "run"));
        format!("The calibration is unfinished: it has made {runs} of {most}, so its posterior may be too wide.")
    });
    unfinished.into_iter().chain(state_of_files(status.being_written, &status.damaged)).collect()
}

fn state_of_files(being_written: bool, damaged: &[PathBuf]) -> impl Iterator<Item = String> {
    let damage = damaged.first().map(|first| {
        format!(
            "Files of the folder are damaged or missing: {} in all, such as `{}`. Only what is whole is shown. Running \
             the experiment again mends them.",
            damaged.len(),
            first.file_name().unwrap_or_default().display()
        )
    });
    being_written
        .then(|| "The folder was still being written when this report was made.".into())
        .into_iter()
        .chain(damage)
}

/// A line for a shell, in which each of `words` stays one word.
fn command(words: &[&str]) -> String {
    // Only a word with a null character cannot be quoted, and no name of a file or argument has one.
    shlex::try_join(["epigrid"].iter().chain(words).copied()).unwrap_or_default()
}

pub fn commands(name: &str, status: &Status, overview: &Json) -> Vec<String> {
    let (out, shard) = (format!("results/{name}"), status.shard.map(|shard| shard.to_string()));
    let folder = status.shard.map_or(out.clone(), |shard| format!("{out}/{}", shard.folder_name()));
    let run =
        ["run", "experiment.toml", "--out", &out].into_iter().chain(shard.iter().flat_map(|shard| ["--shard", shard]));
    let compare = overview["effects"]["baseline"].as_str().map(|key| command(&["compare", &folder, "--baseline", key]));
    [command(&run.collect::<Vec<_>>())].into_iter().chain(compare).chain([command(&["report", &folder])]).collect()
}

pub fn calibration_commands(name: &str) -> Vec<String> {
    let out = format!("results/{name}");
    vec![command(&["calibrate", "experiment.toml", "--out", &out]), command(&["report", &out])]
}
