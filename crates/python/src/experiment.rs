//! Loads an experiment from a file, or from TOML that the package generated from a dict.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
};

use epigrid_core::{Role, Shape};
use epigrid_experiment::{Loader, internal};
use epigrid_runner::Runner;
use pyo3::{prelude::*, pybacked::PyBackedBytes};

use crate::{background::run_interruptibly, error::from_input};

#[pyclass(frozen, module = "epigrid._native")]
pub struct Experiment(pub epigrid_experiment::Experiment);

#[pymethods]
impl Experiment {
    /// Reads `text`, or the file `name` if there is no text. Input files are looked up in `files` first, then on disk.
    #[new]
    fn new(
        py: Python<'_>,
        name: PathBuf,
        text: Option<String>,
        files: HashMap<PathBuf, PyBackedBytes>,
        overrides: Vec<String>,
        removals: Vec<String>,
        for_likelihood: bool,
    ) -> PyResult<Self> {
        let plain = Runner::new(Loader::built_in()).loader().clone();
        let plain = if for_likelihood { internal::for_likelihood(plain) } else { plain };
        let loader = overrides.iter().fold(plain, |loader, setting| loader.set(setting));
        let loader = removals.iter().fold(loader, |loader, name| internal::unset(loader, name));
        let load = move || {
            let read = |path: &Path| match path.file_name().and_then(|name| files.get(Path::new(name))) {
                Some(file) => Ok(file.to_vec()),
                None => internal::read_input(path),
            };
            match text {
                Some(text) => loader.text_with_files(&name.to_string_lossy(), &text, &read),
                None => loader.file_with_files(&name, &read),
            }
        };
        run_interruptibly(py, load)?.map(Self).map_err(|error| from_input(&error))
    }

    /// Whether the text is meant as a model, and not as a file.
    #[staticmethod]
    fn is_model_name(text: PathBuf) -> bool {
        internal::is_model_name(&Loader::built_in(), &text)
    }

    fn warnings(&self, py: Python<'_>) -> Vec<String> {
        py.detach(|| internal::warnings(&self.0))
    }

    fn model_warnings(&self, py: Python<'_>) -> Vec<String> {
        py.detach(|| internal::model_warnings(&self.0))
    }

    #[getter]
    fn has_series(&self) -> bool {
        self.0.series().is_some()
    }

    #[getter]
    fn model(&self) -> &str {
        &self.0.schema().name
    }

    #[getter]
    fn points(&self) -> usize {
        self.0.points()
    }

    #[getter]
    fn max_steps(&self) -> u64 {
        self.0.max_steps()
    }

    /// The name of the run column that holds the attack rate.
    #[getter]
    fn attack_rate_column(&self) -> Option<&str> {
        self.0.run_columns().iter().find(|column| column.role == Some(Role::AttackRate)).map(|column| &*column.name)
    }

    /// The keys of the sweep.
    #[getter]
    fn swept(&self) -> Vec<&str> {
        self.0.swept(0).map(|(name, _)| name).collect()
    }

    #[getter]
    fn states(&self) -> Vec<&str> {
        self.0.schema().states.iter().map(|state| state.name.as_str()).collect()
    }

    #[getter]
    fn legend(&self) -> Vec<Look> {
        let schema = self.0.schema();
        let look = |(look, label): (&epigrid_core::Look, u8)| Look {
            name: look.name.clone(),
            label,
            symbol: look.symbol,
            color: look.color.0.into(),
            ink: look.ink.0.into(),
            shape: match look.shape {
                Shape::Square => "square",
                Shape::Plus => "plus",
                Shape::CrossedCircle => "crossed_circle",
                _ => "circle",
            },
        };
        schema.legend.iter().zip(schema.labels()).map(look).collect()
    }
}

/// How one kind of cell appears in arrays, text and pictures.
#[pyclass(frozen, get_all, module = "epigrid._native")]
pub struct Look {
    name: String,
    label: u8,
    symbol: char,
    color: (u8, u8, u8),
    ink: (u8, u8, u8),
    shape: &'static str,
}
