//! Helpers that the tests of studies share. Each file uses only some.
#![allow(dead_code)]

use std::{io, path::Path};

use epigrid_core::{Backend, Column, Run, Value};
use epigrid_experiment::{Experiment, InputError, Loader};

/// Loads an experiment that may name these files.
pub fn try_load(loader: Loader, text: &str, files: &[(&str, &str)]) -> Result<Experiment, InputError> {
    let read = |path: &Path| {
        let file = files.iter().find(|(name, _)| Path::new(name) == path);
        file.map(|(_, text)| text.as_bytes().to_vec()).ok_or(io::ErrorKind::NotFound.into())
    };
    loader.text_with_files("e.toml", text, &read)
}

#[track_caller]
pub fn load_with(text: &str, files: &[(&str, &str)]) -> Experiment {
    try_load(Loader::built_in(), text, files).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
pub fn load(text: &str) -> Experiment {
    load_with(text, &[])
}

#[track_caller]
pub fn assert_refused(text: &str, files: &[(&str, &str)], expected: &str) {
    let error = try_load(Loader::built_in(), text, files).err().unwrap_or_else(|| panic!("accepted:\n{text}"));
    assert!(error.to_string().contains(expected), "expected {expected:?} in:\n{error}");
}

pub fn start(experiment: &Experiment, point: usize, replica: u32) -> Run {
    let point = experiment.point(point).unwrap();
    Run::new(point.scenario(), Backend::fastest(), point.run_seed(replica), experiment.max_steps())
}

/// A run that has been taken to its end, with the row of each step.
pub struct Finished {
    pub run: Run,
    rows: Vec<Vec<Value>>,
    step_columns: Vec<Column>,
    run_columns: Vec<Column>,
}

pub fn finish(experiment: &Experiment, mut run: Run) -> Finished {
    let mut rows = Vec::new();
    while rows.is_empty() || run.step() {
        rows.push(Vec::new());
        run.step_row(rows.last_mut().unwrap());
    }
    Finished {
        run,
        rows,
        step_columns: experiment.schema().step_columns(),
        run_columns: experiment.run_columns().to_vec(),
    }
}

/// The first run of an experiment.
#[track_caller]
pub fn run(text: &str) -> Finished {
    first_run(&load(text))
}

pub fn first_run(experiment: &Experiment) -> Finished {
    finish(experiment, start(experiment, 0, 0))
}

impl Finished {
    /// A column of the steps. Null is NaN.
    pub fn series(&self, name: &str) -> Vec<f64> {
        let position = self.step_columns.iter().position(|column| column.name == name).expect(name);
        self.rows.iter().map(|row| row[position].number().unwrap_or(f64::NAN)).collect()
    }

    pub fn output(&self, name: &str) -> Option<f64> {
        let mut row = Vec::new();
        self.run.run_row(&mut row);
        assert_eq!(row.len(), self.run_columns.len());
        row[self.run_columns.iter().position(|column| column.name == name).expect(name)].number()
    }
}

/// Fails unless `hits` of `tries` is within four standard errors of `chance`.
#[track_caller]
pub fn assert_share(hits: f64, tries: f64, chance: f64) {
    let error = (chance * (1.0 - chance) / tries).sqrt();
    assert!((hits / tries - chance).abs() <= 4.0 * error + 1e-12, "{hits} of {tries} is not {chance} ± {error}");
}

pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    (mean, (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (values.len() - 1) as f64).sqrt())
}

/// Fails unless the mean is within four standard errors of `expected`.
#[track_caller]
pub fn assert_mean(values: &[f64], expected: f64) {
    let (mean, sd) = mean_and_sd(values);
    let error = sd / (values.len() as f64).sqrt();
    assert!((mean - expected).abs() <= 4.0 * error + 1e-12, "{mean} ± {error} is not {expected}");
}

/// A CSV matrix with the value of each row and column.
pub fn matrix((height, width): (usize, usize), value: impl Fn(usize, usize) -> f64) -> String {
    let row = |y| (0..width).map(|x| value(y, x).to_string()).collect::<Vec<_>>().join(",") + "\n";
    (0..height).map(row).collect()
}

/// Makes the first point's replicas, and returns what `read` takes from each once it has ended.
pub fn each_run<T>(experiment: &Experiment, replicas: u32, mut read: impl FnMut(&Run) -> T) -> Vec<T> {
    let (point, mut run) = (experiment.point(0).unwrap(), start(experiment, 0, 0));
    let one = |replica| {
        run.restart(point.run_seed(replica));
        while run.step() {}
        read(&run)
    };
    (0..replicas).map(one).collect()
}
