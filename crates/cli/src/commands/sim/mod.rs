//! `epigrid sim` and `epigrid replay`.

mod views;

use std::{
    path::{Path, PathBuf},
    sync::atomic::Ordering,
};

use clap::Args;
use epigrid_core::{Run, Seed, Value};
use epigrid_experiment::{DesignPoint, Experiment, Loader};
use epigrid_runner::{Bytes, Runner};
use serde_json::json;
use views::{Views, ViewsArgs};

use crate::{
    Context,
    args::{Machine, Overrides},
    error::{Error, Result},
    print::{self, counted, row_to_json, say},
};

#[derive(Args)]
pub struct SimArgs {
    /// A model's name, or an experiment file
    #[arg(value_name = "MODEL-or-FILE")]
    source: PathBuf,

    #[command(flatten)]
    overrides: Overrides,

    /// The experiment's seed. The run is the one that `epigrid run` makes with it [default: the file's, or 0]
    #[arg(long, allow_negative_numbers = true)]
    seed: Option<String>,

    /// The step at which the run is cut short [default: the file's, or 1000]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    max_steps: Option<String>,

    /// Which point to run, by its place in the file's sweep. An extended folder may number it otherwise [default: 0]
    #[arg(long, value_name = "P")]
    point: Option<usize>,

    /// Which replica to run
    #[arg(long, value_name = "R", default_value_t = 0)]
    replica: u32,

    /// Use a `run_seed` of a results table, in place of the one that follows from seed, point and replica
    #[arg(long, value_name = "SEED", conflicts_with_all = ["seed", "replica"], value_parser = clap::value_parser!(u64).range(..1 << 53))]
    run_seed: Option<u64>,

    #[command(flatten)]
    view: ViewsArgs,

    #[command(flatten)]
    machine: Machine,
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
    view: ViewsArgs,

    #[command(flatten)]
    machine: Machine,
}

pub fn sim(args: SimArgs, context: &Context) -> Result {
    let flags = [("seed", &args.seed), ("max_steps", &args.max_steps)]
        .into_iter()
        .filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?)));
    let experiment =
        load(&args.source, &flags.fold(args.overrides.on(&context.loader), |loader, setting| loader.set(&setting)))?;
    args.view.refuse_to_overwrite(&args.source)?;
    let point = experiment.point(choose_point(&experiment, args.point)?)?;
    let seed = args.run_seed.map_or_else(|| point.run_seed(args.replica), Seed);
    show(&experiment, &point, seed, &args.view, &args.machine, context).map(drop)
}

/// The point that `--point` asks for. Without it that is the first, and the user is told if there are others.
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
    Ok(if loader.is_model_name(source) { loader.model(&source.to_string_lossy())? } else { loader.file(source)? })
}

pub fn replay(args: ReplayArgs, context: &Context) -> Result {
    let mut results = Runner::new(context.loader.clone()).open(&args.folder)?;
    let (point, stored) = results.find_run(args.point, args.replica)?;
    if stored.is_none() {
        say("The folder does not hold this run yet. It would be as follows.");
    }
    let outputs = show(results.experiment(), &point, point.run_seed(args.replica), &args.view, &args.machine, context)?;
    let (columns, own) = (results.experiment().run_columns(), &results.experiment().schema().run_outputs);
    // The model may have gained an output since the run was stored.
    let matches = |((stored, replayed), column): ((&Value, _), _)| {
        *stored == Value::Null && own.contains(column) || agree(stored, replayed)
    };
    match stored {
        Some(stored) if !stored.iter().zip(&outputs).zip(columns).all(matches) => {
            Err(Error::Failed("this run ended otherwise than the one in the folder".into()))
        }
        _ => Ok(()),
    }
}

/// A model may report a whole number in a column of floats, where it is stored as a float.
fn agree(stored: &Value, replayed: &Value) -> bool {
    match stored {
        Value::Real(stored) => replayed.number().is_some_and(|number| number.to_bits() == stored.to_bits()),
        _ => stored == replayed,
    }
}

/// Makes a run in sight of the user, and returns its outputs.
fn show(
    experiment: &Experiment,
    point: &DesignPoint,
    seed: Seed,
    view: &ViewsArgs,
    machine: &Machine,
    context: &Context,
) -> Result<Vec<Value>> {
    let (scenario, backend, resources) = (point.scenario(), machine.backend(), machine.resources());
    let memory = scenario.memory(backend, experiment.max_steps()).saturating_add(view.memory(scenario));
    resources.runs_at_once(Bytes(memory))?;
    let (pool, stop) = (epigrid_runner::internal::thread_pool(&resources)?, context.signals.defer());
    let mut views = Views::open(view, scenario, experiment.max_steps(), context.json)?;
    let run = pool.install(|| {
        let mut run = Run::new(scenario, backend, seed, experiment.max_steps());
        loop {
            views.show_step(&run)?;
            if stop.load(Ordering::Relaxed) {
                return Err(Error::Interrupted(format!("Interrupted at step {}.", run.steps())));
            }
            if !run.step() {
                return Ok(run);
            }
        }
    })?;

    let mut outputs = Vec::new();
    run.run_row(&mut outputs);
    let named = row_to_json(experiment.run_columns(), &outputs);
    let ending = if run.died_out() { "Died out" } else { "Cut short by max_steps" };
    let infections = counted(named["total_infections"].as_u64().unwrap_or(0), "infection");
    let peak = format!("a peak of {} active at step {}", named["peak_active"], named["peak_step"]);
    views.finish(
        &run,
        &format!("{ending} at step {}, after {infections} and {peak}; run_seed {}.", run.steps(), seed.0),
    )?;
    if context.json {
        let about = json!({
            "model": scenario.schema().name,
            "seed": experiment.seed(),
            "run_seed": seed.0,
            "backend": backend.name(),
            "params": row_to_json(&experiment.columns(), point.values()),
        });
        print::json(&print::joined(named.into(), about))?;
    }
    Ok(outputs)
}
