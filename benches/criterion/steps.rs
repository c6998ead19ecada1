//! Cell-steps a second of each model, by grid size, back end and thread count.

use std::time::{Duration, Instant};

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use epigrid_core::{Backend, Run, Scenario, Seed, models};

const STEPS: u64 = 10;
/// The reference would take minutes on larger grids.
const LARGEST_FOR_REFERENCE: u32 = 512;

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(300))
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut thread_counts = vec![1, rayon::current_num_threads()];
    thread_counts.dedup();
    for model in models::all() {
        let mut group = criterion.benchmark_group(&model.schema().name);
        group.sampling_mode(SamplingMode::Flat);
        for side in [128, 512, 2048] {
            let scenario = Scenario::busy(model.as_ref(), side).expect("every model takes these sizes");
            group.throughput(Throughput::Elements(scenario.size().cells() * STEPS));
            for backend in
                Backend::available().filter(|&backend| backend != Backend::REFERENCE || side <= LARGEST_FOR_REFERENCE)
            {
                for &threads in &thread_counts {
                    let pool =
                        rayon::ThreadPoolBuilder::new().num_threads(threads).build().expect("threads can be started");
                    let id = BenchmarkId::new(format!("{backend}/{threads} threads"), side);
                    group.bench_function(id, |bencher| {
                        bencher.iter_custom(|runs| pool.install(|| time_steps(&scenario, backend, runs)))
                    });
                }
            }
        }
    }
    criterion.final_summary();
}

/// The time of the first steps of some runs, without their starts.
fn time_steps(scenario: &Scenario, backend: Backend, runs: u64) -> Duration {
    let mut run = Run::new(scenario, backend, Seed(0), STEPS);
    let one = |seed| {
        run.restart(Seed(seed));
        let started = Instant::now();
        while run.step() {}
        assert_eq!(run.steps(), STEPS, "the run died out, so it did less than is counted");
        started.elapsed()
    };
    (0..runs).map(one).sum()
}
