//! `epigrid sim` and `epigrid replay`: make a single run, and show it step by step.

mod output;

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use clap::Args;
use epigrid_core::{Role, Run, Seed, Value};
use epigrid_experiment::{DesignPoint, Experiment, Loader, internal};
use epigrid_runner::{Bytes, Runner};
use output::{OutputArgs, RunOutput};
use serde_json::json;

use crate::{
    context::Context,
    error::{Error, Result},
    options::{MachineArgs, Overrides},
    print::{self, counted, row_to_json, say},
    sweep_summary::column_with_role,
};

#[derive(Args)]
pub struct SimArgs {
    /// A model's name, or an experiment file
    #[arg(value_name = "MODEL-or-FILE")]
    source: PathBuf,

    #[command(flatten)]
    overrides: Overrides,

    /// The experiment's seed, which gives the same run as in `epigrid run` [default: the file's, or 0]
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<String>,

    /// The step at which the run is cut short [default: the file's, or 1000]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_steps: Option<String>,

    /// Which point to run, by its position in the file's sweep. An extended folder may number it differently [default: 0]
    #[arg(long, value_name = "P")]
    point: Option<usize>,

    /// Which replica to run
    #[arg(long, value_name = "R", default_value_t = 0)]
    replica: u32,

    /// Use a `run_seed` of a results table, instead of deriving it from seed, point and replica
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seed", "replica"], value_parser = clap::value_parser!(u64).range(..1 << 53))]
    run_seed: Option<u64>,

    #[command(flatten)]
    output_args: OutputArgs,

    #[command(flatten)]
    machine: MachineArgs,
}

#[derive(Args)]
pub struct ReplayArgs {
    /// The results folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,

    /// The run's `point` in the tables
    #[arg(long, value_name = "P", default_value_t = 0)]
    point: u32,

    /// The run's `replica` in the tables
    #[arg(long, value_name = "R", default_value_t = 0)]
    replica: u32,

    #[command(flatten)]
    output_args: OutputArgs,

    #[command(flatten)]
    machine: MachineArgs,
}

pub fn sim(args: SimArgs, context: &Context) -> Result {
    let flags = [("seed", &args.seed), ("max_steps", &args.max_steps)]
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?)));
    let experiment = load(
        &args.source,
        &flags.fold(args.overrides.apply_to(&context.loader), |loader, setting| loader.set(&setting)),
    )?;
    args.output_args.refuse_to_overwrite(&args.source)?;
    internal::warnings(&experiment).into_iter().for_each(print::warn);
    let point = experiment.point(choose_point(&experiment, args.point)?)?;
    let seed = args.run_seed.map_or_else(|| point.run_seed(args.replica), Seed);
    run_and_show(&experiment, &point, seed, &args.output_args, &args.machine, context).map(drop)
}

/// Checks the value of `--point`. Without one, it picks point 0 and tells the user if there are others.
pub fn choose_point(experiment: &Experiment, asked: Option<usize>) -> Result<usize> {
    let (index, points) = (asked.unwrap_or(0), experiment.points());
    if index >= points {
        return Err(Error::BadInput(format!("there is no point {index}: they go from 0 to {}", points - 1)));
    }
    if asked.is_none() && points > 1 {
        say(format_args!("This is point 0 of {points}, with {}. `--point` picks another.", experiment.describe(0)));
    }
    Ok(index)
}

fn load(source: &Path, loader: &Loader) -> Result<Experiment> {
    Ok(if internal::is_model_name(loader, source) {
        loader.model(&source.to_string_lossy())?
    } else {
        loader.file(source)?
    })
}

pub fn replay(args: ReplayArgs, context: &Context) -> Result {
    let mut results = Runner::new(context.loader.clone()).open(&args.folder)?;
    let (point, stored) = results.find_run(args.point, args.replica)?;
    if stored.is_none() {
        say("The folder does not hold this run yet. It would be as follows.");
    }
    let outputs = run_and_show(
        results.experiment(),
        &point,
        point.run_seed(args.replica),
        &args.output_args,
        &args.machine,
        context,
    )?;
    let (columns, model_outputs) = (results.experiment().run_columns(), &results.experiment().schema().run_outputs);
    // The model may have gained an output since the run was stored.
    let matches = |((stored, replayed), column): ((&Value, _), _)| {
        *stored == Value::Null && model_outputs.contains(column) || same_value(stored, replayed)
    };
    match stored {
        Some(stored) if !stored.iter().zip(&outputs).zip(columns).all(matches) => {
            Err(Error::Failed("this run ended otherwise than the one in the folder".into()))
        }
        _ => Ok(()),
    }
}

/// Compares a stored output with a replayed one. An integer in a column of floats was stored as a float.
fn same_value(stored: &Value, replayed: &Value) -> bool {
    match stored {
        Value::Real(stored) => replayed.number().is_some_and(|number| number.to_bits() == stored.to_bits()),
        _ => stored == replayed,
    }
}

/// Makes a run, prints or writes each step, and returns the run's outputs.
fn run_and_show(
    experiment: &Experiment,
    point: &DesignPoint,
    seed: Seed,
    output_args: &OutputArgs,
    machine: &MachineArgs,
    context: &Context,
) -> Result<Vec<Value>> {
    let (scenario, backend, resources) = (point.scenario(), machine.backend(), machine.resources());
    let memory = scenario.memory(backend, experiment.max_steps()).saturating_add(output_args.memory(scenario));
    resources.runs_at_once(Bytes(memory))?;
    let (pool, stop) = (epigrid_runner::internal::thread_pool(&resources)?, context.signals.defer());
    let mut output = RunOutput::open(output_args, scenario, experiment.max_steps(), context.json)?;
    let run = pool.install(|| {
        let mut run = Run::new(scenario, backend, seed, experiment.max_steps());
        loop {
            output.show_step(&run)?;
            if stop.load(Ordering::Relaxed) {
                return Err(Error::Interrupted(format!("Interrupted at step {}.", run.steps())));
            }
            if !run.step() {
                return run
                    .failure()
                    .map(|problem| Error::Failed(format!("the run failed: {problem}")))
                    .map_or(Ok(run), Err);
            }
        }
    })?;

    let mut outputs = Vec::new();
    run.run_row(&mut outputs);
    let named = row_to_json(experiment.run_columns(), &outputs);
    let ending = if run.died_out() { "Died out" } else { "Cut short by max_steps" };
    let infections = column_with_role(experiment, Role::Infections).and_then(|column| named[column].as_u64());
    let infections = counted(infections.unwrap_or(0), "infection");
    let peak = format!("a peak of {} active at step {}", named["peak_active"], named["peak_step"]);
    let ending = format!("{ending} at step {}, after {infections} and {peak}; run_seed {}.", run.steps(), seed.0);
    output.finish(&run, &ending)?;
    if context.json {
        let about = json!({
            "model": scenario.schema().name,
            "seed": experiment.seed(),
            "run_seed": seed.0,
            "backend": backend.name(),
            "params": row_to_json(&experiment.columns(), point.values()),
        });
        print::json(&print::merge_objects(named.into(), about))?;
    }
    Ok(outputs)
}
