//! `epigrid bench`: measures each model's speed, by back end and thread count.

use std::{
    num::NonZero,
    time::{Duration, Instant},
};

use clap::Args;
use epigrid_core::{Backend, Run, Scenario, Seed};
use epigrid_runner::{Bytes, Resources};
use serde_json::json;

use crate::{
    context::Context,
    error::{Error, Result},
    options::MachineArgs,
    print::{self, counted, say, with_si_prefix},
};

#[derive(Args)]
pub struct BenchArgs {
    /// The model to measure [default: each]
    model: Option<String>,

    /// The side of the grid
    #[arg(long, value_name = "N", default_value_t = 1024)]
    size: u32,

    /// The minimum duration of each measurement
    #[arg(long, default_value_t = 0.5, value_parser = parse_seconds)]
    seconds: f64,

    #[command(flatten)]
    machine: MachineArgs,
}

fn parse_seconds(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|seconds| (0.0..=3600.0).contains(seconds)).ok_or("expected a number from 0 to 3600")
}

pub fn bench(args: &BenchArgs, context: &Context) -> Result {
    let chosen = args.model.as_deref().map(|name| context.loader.find_model(name)).transpose()?;
    let backends = args.machine.backend.map_or_else(|| Backend::available().collect(), |backend| vec![backend]);
    let all = args.machine.resources();
    let doubling = (0..).map_while(|power| NonZero::new(1 << power).filter(|&threads| threads < all.threads));
    let threads: Vec<_> = doubling.chain([all.threads]).collect();

    let header = ["model".into(), "back end".into()]
        .into_iter()
        .chain(threads.iter().map(|threads| counted(threads.get() as u64, "thread")));
    let (mut rows, mut objects) = (vec![header.collect::<Vec<_>>()], Vec::new());
    for model in chosen.map_or(context.loader.models(), std::slice::from_ref) {
        let name = &model.schema().name;
        let scenario = Scenario::busy(model.as_ref(), args.size).map_err(Error::bad_input)?;
        say(format_args!("Measuring {name}…"));
        for &backend in &backends {
            let mut row = vec![name.clone(), backend.to_string()];
            for &threads in &threads {
                let mut resources = all;
                resources.threads = threads;
                let rate = measure(&scenario, backend, resources, Duration::from_secs_f64(args.seconds))?;
                objects.push(json!({
                    "model": name,
                    "backend": backend.name(),
                    "threads": threads,
                    "cell_steps_per_second": rate,
                }));
                row.push(with_si_prefix(rate));
            }
            rows.push(row);
        }
    }
    if context.json {
        return Ok(print::json(&json!({ "size": args.size, "results": objects }))?);
    }
    print::table(&rows, 2)?;
    Ok(print::line(format_args!("\nCell-steps a second, on one grid of {0} × {0} with cases all over it.", args.size))?)
}

/// Returns cell-steps a second. Every back end repeats the same short runs for `duration`, and restarts are not timed.
fn measure(scenario: &Scenario, backend: Backend, resources: Resources, duration: Duration) -> Result<f64> {
    const STEPS: u64 = 10;
    resources.runs_at_once(Bytes(scenario.memory(backend, STEPS)))?;
    Ok(epigrid_runner::internal::thread_pool(&resources)?.install(|| {
        let (mut run, began) = (Run::new(scenario, backend, Seed(0), STEPS), Instant::now());
        let (mut steps, mut stepping) = (0, Duration::ZERO);
        for seed in 1.. {
            let started = Instant::now();
            while run.step() {}
            (steps, stepping) = (steps + run.steps(), stepping + started.elapsed());
            if began.elapsed() >= duration {
                break;
            }
            run.restart(Seed(seed));
        }
        steps as f64 * scenario.size().cells() as f64 / stepping.as_secs_f64()
    }))
}
