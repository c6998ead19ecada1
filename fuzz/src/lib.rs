//! What the fuzz targets share. A reader may refuse any input, but it may not panic, hang or run out of memory.

use std::{io, panic, path::Path, sync::LazyLock, thread};

use epigrid_core::{Backend, Run};
use epigrid_experiment::{Experiment, Loader};
use epigrid_runner::{Resources, Runner};
use toml::Value;

/// An experiment may legally have ten million points, but checking more than this many would look like a hang.
pub const MAX_POINTS: usize = 500;
const LEGAL_POINTS: f64 = 1e7;
const MAX_CELLS: u64 = 1024;
const MAX_MEMORY: u64 = 4 << 20;
const STEPS: u64 = 3;

/// A runner with one thread.
pub static RUNNER: LazyLock<Runner> = LazyLock::new(|| {
    let mut resources = Resources::detect();
    resources.threads = std::num::NonZero::<usize>::MIN;
    Runner::new(Loader::built_in()).resources(resources).force(true)
});

/// libFuzzer aborts at any panic. The Parquet reader turns those of polars into errors, so it must get to see them.
pub fn allow_parquet_panics() {
    let abort = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if thread::current().name() != Some(epigrid_runner::internal::READER_THREAD) {
            abort(info);
        }
    }));
}

/// Like [`with_files`], where every path leads to `file`.
pub fn with_file(text: &str, file: &[u8]) {
    with_files(text, &|_| Ok(file.to_vec()));
}

/// Loads an experiment. If it is valid, writing and reloading it must give the same, and running it must not panic.
pub fn with_files(text: &str, read_file: &dyn Fn(&Path) -> io::Result<Vec<u8>>) {
    let experiment = match RUNNER.loader().text_with_files("fuzzed.toml", text, read_file) {
        Ok(experiment) => experiment,
        Err(error) => return assert!(!error.to_string().is_empty()),
    };
    let read_copy = |path: &Path| {
        let copy = experiment.inputs().iter().find(|input| Path::new(&input.name) == path);
        Ok(copy.ok_or(io::ErrorKind::NotFound)?.bytes.clone())
    };
    for written in [experiment.to_toml(), experiment.to_commented_toml()] {
        let again = RUNNER.loader().text_with_files("written.toml", &written, &read_copy);
        let again = again.unwrap_or_else(|error| panic!("{written}\ndoes not read back: {error}"));
        assert_eq!(
            settings_and_hashes(&again),
            settings_and_hashes(&experiment),
            "{written}\nreads back as another experiment"
        );
    }
    step(&experiment);
}

/// Whether the text has a range or a design that is legal, and too large to be read in a moment.
pub fn is_large(text: &str) -> bool {
    fn has_many_values(value: &Value) -> bool {
        let number = |key| value.get(key).and_then(|number| number.as_float().or(Some(number.as_integer()? as f64)));
        let steps = || Some(((number("to")? - number("from")?) / number("step")?).abs());
        let mut counts = [number("samples"), number("count"), steps()].into_iter().flatten();
        counts.any(|count| (MAX_POINTS as f64..=LEGAL_POINTS).contains(&count))
            || value.as_table().is_some_and(|table| table.values().any(has_many_values))
            || value.as_array().is_some_and(|array| array.iter().any(has_many_values))
    }
    text.parse().is_ok_and(|table| has_many_values(&Value::Table(table)))
}

/// An experiment's settings, and the hashes of its first, middle and last point.
fn settings_and_hashes(experiment: &Experiment) -> (String, [Option<(u64, u128)>; 3]) {
    let hashes = |index| {
        experiment.point(index).ok().map(|point| (point.identity(), epigrid_experiment::internal::fingerprint(&point)))
    };
    let points = experiment.points();
    let settings = (points, experiment.replicas(), experiment.max_steps(), experiment.paired(), experiment.series());
    (format!("{settings:?}"), [0, points / 2, points - 1].map(hashes))
}

/// Runs the middle point for a few steps, if it is small.
fn step(experiment: &Experiment) {
    let Ok(point) = experiment.point(experiment.points() / 2) else { return };
    let (scenario, backend) = (point.scenario(), Backend::fastest());
    if scenario.memory(backend, STEPS) <= MAX_MEMORY && scenario.size().cells() <= MAX_CELLS {
        let mut run = Run::new(scenario, backend, point.run_seed(0), STEPS);
        while run.step() {}
        run.run_row(&mut Vec::new());
    }
}
