//! The search, on problems whose answers are known exactly.

use std::sync::{Arc, atomic::AtomicBool};

use epigrid_core::Backend;
use epigrid_experiment::Loader;

use super::{SearchConfig, SearchState, distance::Simulator, run_generations};
use crate::{
    calibration::{
        particles::{Marginal, effective_size},
        search_rng::SearchRng,
    },
    execute::WorkerPool,
    plan::{Monitor, Resources, thread_pool},
};

type DistanceFn = Arc<dyn Fn(&[f64], u64, f64, &AtomicBool) -> (Option<f64>, u128) + Send + Sync>;

/// The finished search, and the cell-steps of the runs that it used. Runs past the end of a generation do not count.
fn search(config: SearchConfig, distance_of: DistanceFn) -> (SearchState, u128) {
    let resources = Resources { threads: 2.try_into().unwrap(), ..Resources::detect() };
    let (threads, monitor) = (thread_pool(&resources).unwrap(), Monitor::default());
    let (pool, mut search) =
        (WorkerPool { backend: Backend::fastest(), threads, workers: 2, monitor }, SearchState::default());
    let cell_steps = run_generations(
        &mut search,
        config,
        |proposals, numbers, progress, consume| {
            let distance_of = distance_of.clone();
            let make_run = proposals
                .with_distance(move |shares, seed, tolerance, cancel| distance_of(shares, seed, tolerance, cancel));
            pool.run_in_order(numbers, make_run, progress, consume)
        },
        |_| Ok(()),
    )
    .unwrap();
    search.end_generation(config.particles);
    (search, cell_steps)
}

/// The data are a point with normal noise, and the third parameter has no effect. So the posterior is that normal
/// plus a uniform disc of the tolerance, and the prior. Without the weights, the normal would come out too narrow.
#[test]
fn weights_give_the_exact_posterior() {
    const NOISE: f64 = 0.03;
    let distance_of = |shares: &[f64], seed, _, _: &AtomicBool| {
        let mut rng = SearchRng::new(seed, 0, 0);
        let [x, y] = [shares[0] - 0.3, shares[0] + shares[1] - 0.9].map(|mean| mean + NOISE * rng.normal());
        (Some(x.hypot(y)), 0)
    };
    let (search, _) =
        search(SearchConfig { seed: 1, dimensions: 3, particles: 3000, max_runs: 120_000 }, Arc::new(distance_of));
    let (population, tolerance) = (&search.population, search.tolerance().unwrap());
    let (size, spread) = (effective_size(population), NOISE.hypot(tolerance / 2.0));
    assert!(tolerance < NOISE && size > 1000.0, "tolerance {tolerance}, effective size {size}");
    let exact = [[0.3, spread], [0.6, spread * 2f64.sqrt()], [0.5, 12f64.sqrt().recip()]];
    for (index, [exact_mean, exact_deviation]) in exact.into_iter().enumerate() {
        let [mean, deviation] =
            Marginal::new(population, population.iter().map(|one| one.shares[index])).mean_and_deviation();
        // Four standard errors each.
        assert!((mean - exact_mean).abs() < 4.0 * exact_deviation / size.sqrt(), "mean {index} is {mean}");
        assert!(
            (deviation / exact_deviation - 1.0).abs() < 4.0 / (2.0 * size).sqrt(),
            "deviation {index} is {deviation}"
        );
    }
}

#[test]
fn a_search_gets_across_a_plateau_of_equal_distances() {
    let distance_of = |shares: &[f64], _, _, _: &AtomicBool| (Some(f64::from(shares[0] > 0.01)), 0);
    let (search, _) =
        search(SearchConfig { seed: 1, dimensions: 1, particles: 100, max_runs: 100_000 }, Arc::new(distance_of));
    assert!(search.tolerance() == Some(0.0) && search.runs() < 10_000, "{:?}", search.generations);
}

#[test]
fn giving_runs_up_early_saves_steps_and_changes_nothing() {
    let text = "model = 'sir'\nparams = { size = 24, initial_infected = 5 }\n[calibrate]\ndata = 'd'\nstep = 't'\ncount = 'n'\npriors.p_infect = { from = 0, to = 1 }";
    let data: String = (0..40).map(|step| format!("\n{step},{}", step.min(40 - step))).collect();
    let experiment = Loader::built_in().text_with_files("e", text, &|_| Ok(format!("t,n{data}").into())).unwrap();
    let [(early, early_steps), (whole, whole_steps)] = [true, false].map(|gives_up| {
        let simulator = Simulator::new(&experiment, Backend::fastest());
        let distance_of = move |shares: &[f64], seed, tolerance, cancel: &AtomicBool| {
            let mut run = simulator.start(shares, seed, cancel).unwrap();
            let distance = run.distance(if gives_up { tolerance } else { f64::INFINITY });
            (distance, run.cell_steps())
        };
        search(SearchConfig { seed: 1, dimensions: 1, particles: 50, max_runs: 3000 }, Arc::new(distance_of))
    });
    assert!(early == whole && early.generations.len() > 4);
    assert!(early_steps < whole_steps * 9 / 10, "{early_steps} against {whole_steps}");
}
