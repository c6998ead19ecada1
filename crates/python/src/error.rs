//! Converts Rust errors into the package's exceptions.

use std::fmt::Display;

use epigrid_runner::{Error, Failure, internal::list_of_failures};
use pyo3::{exceptions::PyKeyboardInterrupt, import_exception, prelude::*};

import_exception!(epigrid._errors, InputError);
import_exception!(epigrid._errors, FolderError);
import_exception!(epigrid._errors, RunError);

/// Command-line terms that appear in messages, and their Python equivalents.
const PYTHON_TERMS: [(&str, &str); 4] = [
    ("`--force`", "`force=True`"),
    ("`--out`", "`out`"),
    ("`epigrid run`", "`epigrid.run`"),
    ("`epigrid calibrate`", "`epigrid.calibrate`"),
];

pub fn input_error(message: impl Display) -> PyErr {
    InputError::new_err(
        PYTHON_TERMS.iter().fold(message.to_string(), |text, (shell, python)| text.replace(shell, python)),
    )
}

/// Also attaches the message and its location separately, so that Python can reword a location in generated text.
pub fn from_input(error: &epigrid_experiment::InputError) -> PyErr {
    let Some(place) = error.place() else { return input_error(error.message()) };
    let raised = input_error(error);
    let noted = Python::attach(|py| raised.value(py).setattr("_parts", (error.message(), place)));
    noted.err().unwrap_or(raised)
}

pub fn from_runner(error: Error) -> PyErr {
    match error {
        Error::Input(error) => from_input(&error),
        Error::Refused(message) => input_error(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        // An exception from the executor is raised unchanged.
        Error::Io { source, .. } if source.get_ref().is_some_and(|inner| inner.is::<PyErr>()) => source.into(),
        other => FolderError::new_err(other.to_string()),
    }
}

pub fn raise_if_any_failed(failures: &[Failure]) -> PyResult<()> {
    let lines = list_of_failures(failures);
    if failures.is_empty() { Ok(()) } else { Err(RunError::new_err(format!("some runs failed{lines}"))) }
}
