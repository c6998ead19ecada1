//! Helpers that the test files share. Each uses only some.
#![allow(dead_code)]

pub mod custom;

use std::{
    io::Write,
    sync::{Arc, LazyLock, Once},
};

use epigrid_core::{
    Actions, Backend, Map, Model, Move, ParamError, Params, Run, Scenario, Seed, Value, models, ndarray::Array2,
};
use proptest::prelude::*;

/// A scenario from settings such as `"width=9 boundary=torus"`.
pub fn scenario(model: &str, settings: &str) -> Scenario {
    scenario_with(model, settings, []).unwrap()
}

/// A scenario from settings, and from values that text cannot spell.
pub fn scenario_with<const N: usize>(
    model: &str,
    settings: &str,
    values: [(&str, Value); N],
) -> Result<Scenario, ParamError> {
    scenario_of(models::find(model).unwrap().as_ref(), settings, values)
}

/// The same for any model.
pub fn scenario_of<const N: usize>(
    model: &dyn Model,
    settings: &str,
    values: [(&str, Value); N],
) -> Result<Scenario, ParamError> {
    let mut params = Params::defaults(model.schema());
    for (name, value) in values {
        params.set(name, value)?;
    }
    for setting in settings.split_whitespace() {
        let (name, value) = setting.split_once('=').unwrap();
        params.set(name, value.into()).unwrap();
    }
    Scenario::new(model, params)
}

/// The `map` parameter, from the model's character for each `(row, column)`.
pub fn map(model: &str, shape: (usize, usize), symbol: impl Fn((usize, usize)) -> char) -> (&'static str, Value) {
    let legend = models::find(model).unwrap().schema().legend.clone();
    let look = |at| legend.iter().position(|look| look.symbol == symbol(at)).unwrap() as u8;
    ("map", Value::Map(Arc::new(Map::new("map.txt", Array2::from_shape_fn(shape, look)))))
}

/// A scenario that starts from a map, a string to a row.
pub fn scenario_on(model: &str, settings: &str, rows: &[&str]) -> Scenario {
    let map = map(model, (rows.len(), rows[0].len()), |(y, x)| rows[y].as_bytes()[x].into());
    scenario_with(model, settings, [map]).unwrap()
}

pub fn start(scenario: &Scenario, seed: u64, max_steps: u64) -> Run {
    Run::new(scenario, Backend::fastest(), Seed(seed), max_steps)
}

/// The grid in the model's characters, a string to a row.
pub fn text(scenario: &Scenario, run: &Run) -> Vec<String> {
    let symbol = |&look: &u8| scenario.schema().legend[usize::from(look)].symbol;
    run.grid().rows().into_iter().map(|row| row.iter().map(symbol).collect()).collect()
}

/// A column of the latest step's row.
pub fn stat(scenario: &Scenario, run: &Run, name: &str) -> Value {
    let mut row = Vec::new();
    run.step_row(&mut row);
    row.swap_remove(scenario.schema().step_columns().iter().position(|column| column.name == name).unwrap())
}

/// A column of the run's row.
pub fn output(scenario: &Scenario, run: &Run, name: &str) -> Value {
    let mut row = Vec::new();
    run.run_row(&mut row);
    row.swap_remove(scenario.schema().run_columns().iter().position(|column| column.name == name).unwrap())
}

/// One output of each of `runs` finished runs, with seeds from 0.
pub fn outputs(scenario: &Scenario, runs: u64, max_steps: u64, name: &str) -> Vec<f64> {
    outputs_from(0, scenario, runs, max_steps, name)
}

/// The first unpaired seed.
pub const UNPAIRED: u64 = 1 << Seed::RANDOM_BITS;

/// The same with seeds from `first`.
pub fn outputs_from(first: u64, scenario: &Scenario, runs: u64, max_steps: u64, name: &str) -> Vec<f64> {
    let column = scenario.schema().run_columns().iter().position(|column| column.name == name).unwrap();
    let (mut run, mut row) = (start(scenario, 0, max_steps), Vec::new());
    let one = |seed| {
        run.restart(Seed(seed));
        while run.step() {}
        row.clear();
        run.run_row(&mut row);
        row[column].number().unwrap()
    };
    (first..first + runs).map(one).collect()
}

/// Fails unless the mean is within four standard errors of `expected`, which chance alone breaks once in 16,000.
#[track_caller]
pub fn assert_mean(samples: &[f64], expected: f64) {
    let n = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / n;
    let error = (samples.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / (n - 1.0) / n).sqrt();
    println!("measured {mean:.6} ± {error:.6}, expected {expected:.6}");
    assert!((mean - expected).abs() <= 4.0 * error, "{mean} ± {error} is not {expected}");
}

/// Fails unless `hits` of `tries` is within four standard errors of `chance`.
#[track_caller]
pub fn assert_share(hits: u64, tries: u64, chance: f64) {
    let (share, error) = (hits as f64 / tries as f64, (chance * (1.0 - chance) / tries as f64).sqrt());
    assert!((share - chance).abs() <= 4.0 * error, "{hits} of {tries} is {share}, not {chance} ± {error}");
}

/// Something done to a run from outside.
#[derive(Clone, Debug)]
pub enum Event {
    Set(&'static str, f64),
    Act {
        infect: u64,
        vaccinate: f64,
    },
    Move(Move),
    /// Infects these `(row, column)`s just before the step.
    InfectCells(Vec<(usize, usize)>),
    /// Puts some diagonals of the grid in a state.
    Assign {
        state: &'static str,
        every: usize,
    },
    /// Goes on with a copy of the run.
    Copy,
    Reseed(u64),
}

/// All that can be seen of a run: each step's row and grid, and the run's row.
#[derive(PartialEq)]
pub struct Trace {
    pub steps: Vec<(Vec<Value>, Array2<u8>)>,
    pub outputs: Vec<Value>,
}

impl Trace {
    fn record(&mut self, run: &Run) {
        let mut row = Vec::new();
        run.step_row(&mut row);
        self.steps.push((row, run.grid()));
    }
}

/// Takes a run to its end, with each event at its step.
pub fn trace(run: &mut Run, events: &[(u64, Event)]) -> Trace {
    let mut trace = Trace { steps: Vec::new(), outputs: Vec::new() };
    loop {
        trace.record(run);
        let (mut actions, next) = (Actions::default(), run.steps() + 1);
        for (_, event) in events.iter().filter(|(step, _)| *step == next) {
            match *event {
                Event::Set(name, value) => run.set(name, value.into()).unwrap(),
                Event::Act { infect, vaccinate } => (actions.infect, actions.vaccinate) = (infect, vaccinate),
                Event::Move(change) => actions.moves.push(change),
                Event::Copy => *run = run.copy().unwrap(),
                Event::Reseed(seed) => run.reseed(seed),
                Event::Assign { state, every } => {
                    let mask =
                        Array2::from_shape_fn(run.grid().dim(), |(y, x)| (y + x + next as usize).is_multiple_of(every));
                    run.assign(mask.view(), state).unwrap();
                    trace.record(run);
                }
                Event::InfectCells(ref cells) => {
                    run.infect_cells(cells.iter().copied());
                    trace.record(run);
                }
            }
        }
        if !run.step_with(&actions) {
            run.run_row(&mut trace.outputs);
            return trace;
        }
    }
}

/// The back ends to test, starting with the reference. Prints them, and fails if the processor supports one that is missing.
pub fn backends() -> Vec<Backend> {
    #[cfg(target_arch = "x86_64")]
    let optional = [
        ("avx2", is_x86_feature_detected!("avx2") && is_x86_feature_detected!("bmi2")),
        ("avx512", is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl")),
    ];
    #[cfg(not(target_arch = "x86_64"))]
    let optional = [("avx2", false), ("avx512", false)];
    let named =
        |wanted: bool| optional.iter().filter(move |(_, supported)| *supported == wanted).map(|(name, _)| *name);

    let backends: Vec<_> = Backend::available().collect();
    let names: Vec<_> = backends.iter().map(|backend| backend.name()).collect();
    let expected: Vec<_> = ["reference", "portable"].into_iter().chain(named(true)).collect();
    assert_eq!(names, expected, "the back ends under test are not those that the processor supports");
    static PRINTED: Once = Once::new();
    PRINTED.call_once(|| {
        let lacking: Vec<_> = named(false).collect();
        // The test harness would hide the output of `eprintln!`.
        let line = format!("Back ends tested: {names:?}. Not on this processor: {lacking:?}.\n");
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    });
    backends
}

/// Fails unless every back end, on 1, 2 and 7 threads and in a simulation that has been used, equals the reference.
#[track_caller]
pub fn assert_all_agree(scenario: &Scenario, seed: u64, max_steps: u64, events: &[(u64, Event)]) {
    static POOLS: LazyLock<[rayon::ThreadPool; 3]> = LazyLock::new(|| {
        [1, 2, 7].map(|threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap())
    });
    let expected = trace(&mut Run::new(scenario, Backend::REFERENCE, Seed(seed), max_steps), events);
    for backend in backends().into_iter().skip(1) {
        let mut run = Run::new(scenario, backend, Seed(!seed), max_steps);
        trace(&mut run, events);
        for pool in POOLS.iter() {
            let found = pool.install(|| {
                run.restart(Seed(seed));
                trace(&mut run, events)
            });
            let case = format!(
                "{backend} on {} threads, seed {seed}, {:?}",
                pool.current_num_threads(),
                scenario.params().values()
            );
            for (step, (found, expected)) in found.steps.iter().zip(&expected.steps).enumerate() {
                assert_eq!(found.0, expected.0, "step {step}: {case}");
                assert!(found.1 == expected.1, "the grid at step {step}: {case}");
            }
            assert_eq!(found.outputs, expected.outputs, "{case}");
        }
    }
}

/// [`assert_all_agree`] on the thin bands of a machine with 128 threads. A batch of runs there must agree too.
#[track_caller]
pub fn assert_thin_bands_agree(scenario: &Scenario, seed: u64, max_steps: u64, events: &[(u64, Event)]) {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(128).build().unwrap();
    pool.install(|| {
        assert_all_agree(scenario, seed, max_steps, events);
        let mut batch = Run::first_of_batch(scenario, Backend::fastest(), &[Seed(seed); 2], max_steps);
        assert!(trace(&mut batch, events) == trace(&mut start(scenario, seed, max_steps), events));
    });
}

/// Settings for property tests that try the same cases on every machine.
pub fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(20_260_101);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Default::default()
    }
}

pub fn chance() -> impl Strategy<Value = f64> {
    prop_oneof![1 => Just(0.0), 1 => Just(1.0), 1 => 0.0..0.004, 4 => 0.0..1.0]
}

/// `name=value`, or nothing in about half of the cases.
pub fn maybe<T: std::fmt::Display + std::fmt::Debug>(
    name: &'static str,
    value: impl Strategy<Value = T> + 'static,
) -> BoxedStrategy<String> {
    proptest::option::of(value)
        .prop_map(move |value| value.map(|value| format!("{name}={value}")).unwrap_or_default())
        .boxed()
}
