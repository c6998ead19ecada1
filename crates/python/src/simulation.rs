//! A single run that Python steps by hand.

use std::{
    sync::{Arc, Mutex, PoisonError},
    time::Instant,
};

use epigrid_core::{Column, Run, Scenario, Value, ndarray::ArrayView2};
use epigrid_runner::Bytes;
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyByteArray, PyDict},
};

use crate::{
    background::{SIGNAL_CHECK_INTERVAL, run_interruptibly},
    error::{RunError, from_input, from_runner, input_error},
    experiment::Experiment,
    machine::Machine,
};

#[pyclass(module = "epigrid._native")]
pub struct Simulation {
    /// The mutex only makes the class `Sync`, as PyO3 requires. Every method takes `&mut self`, so it is never locked.
    run: Mutex<Run>,
    scenario: Scenario,
    run_columns: Arc<[Column]>,
    machine: Machine,
}

#[pymethods]
impl Simulation {
    /// The package has checked that the experiment has this point.
    #[new]
    fn new(py: Python<'_>, experiment: &Experiment, point: usize, replica: u32, machine: &Machine) -> PyResult<Self> {
        let (experiment, machine) = (&experiment.0, *machine);
        let point = experiment.point(point).map_err(|error| from_input(&error))?;
        let (scenario, seed, max_steps) = (point.scenario().clone(), point.run_seed(replica), experiment.max_steps());
        machine.resources.runs_at_once(Bytes(scenario.memory(machine.backend, max_steps))).map_err(from_runner)?;
        let pool = machine.cached_pool(py)?;
        let start = move || pool.install(|| Run::new(point.scenario(), machine.backend, seed, max_steps));
        let (run, run_columns) = (run_interruptibly(py, start)?.into(), experiment.run_columns().into());
        Ok(Self { run, scenario, run_columns, machine })
    }

    /// Returns false if the run ended before it had made all the steps.
    fn step(&mut self, py: Python<'_>, mut steps: u64) -> PyResult<bool> {
        let (pool, run) = (self.machine.cached_pool(py)?, self.run());
        while steps > 0 && !run.has_ended() {
            py.detach(|| {
                pool.install(|| {
                    let started = Instant::now();
                    while run.step() {
                        steps -= 1;
                        if steps == 0 || started.elapsed() > SIGNAL_CHECK_INTERVAL {
                            break;
                        }
                    }
                })
            });
            py.check_signals()?;
        }
        run.failure().map_or(Ok(steps == 0), |problem| Err(RunError::new_err(format!("the run failed: {problem}"))))
    }

    /// Sets parameters from text. If any value is invalid, none is set.
    fn set(&mut self, values: Vec<(String, Option<String>)>) -> PyResult<()> {
        let values = values.iter().map(|(name, value)| (name.as_str(), value.as_deref().map(parse_value).into()));
        self.run().set_all(values).map_err(input_error)
    }

    fn copy(&mut self, seed: Option<u64>) -> PyResult<Self> {
        let mut run = self.run().copy().ok_or_else(|| input_error("this model cannot be copied"))?;
        seed.inspect(|&seed| run.reseed(seed));
        Ok(Self {
            run: run.into(),
            scenario: self.scenario.clone(),
            run_columns: self.run_columns.clone(),
            machine: self.machine,
        })
    }

    /// `mask` has a byte for each cell, row after row.
    fn assign(&mut self, py: Python<'_>, mask: &[u8], shape: (usize, usize), state: &str) -> PyResult<()> {
        let (pool, run) = (self.machine.cached_pool(py)?, self.run());
        let mask = ArrayView2::from_shape(shape, mask).map_err(input_error)?.mapv(|byte| byte != 0);
        py.detach(|| pool.install(|| run.assign(mask.view(), state))).map_err(input_error)
    }

    fn run_seed(&mut self) -> u64 {
        self.run().seed().0
    }

    /// The cells' labels, row after row, and the number of rows.
    fn grid<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyByteArray>, usize)> {
        let (pool, labels, run) = (self.machine.cached_pool(py)?, self.scenario.schema().labels(), self.run());
        let grid = py.detach(move || pool.install(move || Run::grid(run).mapv_into(|look| labels[usize::from(look)])));
        Ok((PyByteArray::new(py, grid.as_slice().unwrap_or_default()), grid.nrows()))
    }

    /// The bytes of the people in each state, row and column, and that shape.
    fn counts<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyByteArray>, (usize, usize, usize))> {
        let (pool, run) = (self.machine.cached_pool(py)?, self.run());
        let counts = py.detach(move || pool.install(move || Run::counts(run).mapv(u32::to_ne_bytes)));
        Ok((PyByteArray::new(py, counts.as_slice().unwrap_or_default().as_flattened()), counts.dim()))
    }

    fn stats<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (columns, run) = (self.scenario.schema().step_columns(), self.run());
        let mut row = vec![run.steps().into()];
        run.step_row(&mut row);
        to_dict(py, ["step"].into_iter().chain(names(&columns)), &row)
    }

    fn outputs<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let mut row = Vec::new();
        self.run().run_row(&mut row);
        to_dict(py, names(&self.run_columns), &row)
    }

    fn has_ended(&mut self) -> bool {
        self.run().has_ended()
    }
}

impl Simulation {
    fn run(&mut self) -> &mut Run {
        self.run.get_mut().unwrap_or_else(PoisonError::into_inner)
    }
}

fn parse_value(text: &str) -> Value {
    text.parse().map(Value::Int).or_else(|_| text.parse().map(Value::Real)).unwrap_or_else(|_| text.into())
}

fn names(columns: &[Column]) -> impl Iterator<Item = &str> {
    columns.iter().map(|column| column.name.as_str())
}

fn to_dict<'a, 'py>(
    py: Python<'py>,
    names: impl Iterator<Item = &'a str>,
    row: &[Value],
) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (name, value) in names.zip(row) {
        let value = match *value {
            Value::Bool(flag) => flag.into_py_any(py),
            Value::Int(int) => int.into_py_any(py),
            Value::Real(real) => real.into_py_any(py),
            _ => value.text().into_py_any(py),
        };
        dict.set_item(name, value?)?;
    }
    Ok(dict)
}
