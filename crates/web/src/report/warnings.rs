//! The report's warnings about an unfinished or damaged folder.

use std::path::PathBuf;

use epigrid_experiment::Experiment;
use epigrid_runner::{
    CalibrationStatus, Status,
    internal::{counted, grouped},
};

pub fn sweep_warnings(status: &Status, experiment: &Experiment) -> Vec<String> {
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
    warnings.extend(file_warnings(status.being_written, &status.damaged));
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
        let made = match status.max_runs {
            u64::MAX => counted(status.runs, "run"),
            limit => format!("{} of {}", grouped(status.runs), counted(limit, "run")),
        };
        format!("The calibration is unfinished: it has made {made}, so its posterior may be too wide.")
    });
    unfinished.into_iter().chain(file_warnings(status.being_written, &status.damaged)).collect()
}

fn file_warnings(being_written: bool, damaged: &[PathBuf]) -> impl Iterator<Item = String> {
    let damage = damaged.first().map(|first| {
        format!(
            "Files of the folder are damaged or missing: {} in all, such as `{}`. Only what is whole is shown. Running \
             the experiment again mends them.",
            damaged.len(),
            first.file_name().unwrap_or_default().display()
        )
    });
    let writing = being_written.then(|| "The folder was still being written when this report was made.".into());
    writing.into_iter().chain(damage)
}
