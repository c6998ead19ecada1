//! One run, which the caller steps.

use std::{
    sync::{Mutex, PoisonError},
    time::Instant,
};

use epigrid_core::{Column, Run, Scenario, Value};
use epigrid_runner::Bytes;
use pyo3::{
    IntoPyObjectExt,
    prelude::*,
    types::{PyByteArray, PyDict},
};

use crate::{
    background::{GLANCE, interruptibly},
    error::{from_input, from_runner, refusal},
    experiment::Experiment,
    machine::Machine,
};

#[pyclass(module = "epigrid._native")]
pub struct Simulation {
    /// Python wants its objects to be `Sync`. It hands out `&mut self` to one thread at a time, so this is never locked.
    run: Mutex<Run>,
    scenario: Scenario,
    run_columns: Vec<Column>,
    machine: Machine,
    #[pyo3(get)]
    run_seed: u64,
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
        let pool = machine.lasting_pool(py)?;
        let start = move || pool.install(|| Run::new(point.scenario(), machine.backend, seed, max_steps));
        let (run, run_columns) = (interruptibly(py, start)?.into(), experiment.run_columns().to_vec());
        Ok(Self { run, scenario, run_columns, machine, run_seed: seed.0 })
    }

    /// Returns whether it made them all.
    fn step(&mut self, py: Python<'_>, mut steps: u64) -> PyResult<bool> {
        let (pool, run) = (self.machine.lasting_pool(py)?, self.run());
        while steps > 0 && !run.has_ended() {
            py.detach(|| {
                pool.install(|| {
                    let started = Instant::now();
                    while run.step() {
                        steps -= 1;
                        if steps == 0 || started.elapsed() > GLANCE {
                            break;
                        }
                    }
                })
            });
            py.check_signals()?;
        }
        Ok(steps == 0)
    }

    /// Takes all the values, which are spelt out as text, or none.
    fn set(&mut self, values: Vec<(String, String)>) -> PyResult<()> {
        let mut trial = self.scenario.params().clone();
        for (name, value) in &values {
            let schema = trial.schema();
            if schema.find_param(name).is_some_and(|index| !schema.params[index].live) {
                // The run refuses it whatever the value, in its own words.
                return self.run().set(name, Value::Null).map_err(refusal);
            }
            trial.set(name, spelt(value)).map_err(refusal)?;
        }
        values.iter().try_for_each(|(name, value)| self.run().set(name, spelt(value)).map_err(refusal))
    }

    /// The cells' labels, row after row, and the number of rows.
    fn grid<'py>(&mut self, py: Python<'py>) -> PyResult<(Bound<'py, PyByteArray>, usize)> {
        let (pool, labels, run) = (self.machine.lasting_pool(py)?, self.scenario.schema().labels(), self.run());
        let grid = py.detach(move || pool.install(move || Run::grid(run).mapv_into(|look| labels[usize::from(look)])));
        Ok((PyByteArray::new(py, grid.as_slice().unwrap_or_default()), grid.nrows()))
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

fn spelt(text: &str) -> Value {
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
