//! The command's errors as the package's exceptions.

use std::fmt::Display;

use epigrid_runner::{Error, Failure, internal::list_of_failures};
use pyo3::{exceptions::PyKeyboardInterrupt, import_exception, prelude::*};

import_exception!(epigrid._errors, InputError);
import_exception!(epigrid._errors, FolderError);
import_exception!(epigrid._errors, RunError);

/// What messages call things on the command line, and what they are in Python.
const SPELLINGS: [(&str, &str); 4] = [
    ("`--force`", "`force=True`"),
    ("`--out`", "`out`"),
    ("`epigrid run`", "`epigrid.run`"),
    ("`epigrid calibrate`", "`epigrid.calibrate`"),
];

pub fn refusal(message: impl Display) -> PyErr {
    InputError::new_err(SPELLINGS.iter().fold(message.to_string(), |text, (shell, python)| text.replace(shell, python)))
}

/// It keeps the message and the place apart too, for the package to reword places in text that it wrote itself.
pub fn from_input(error: &epigrid_experiment::InputError) -> PyErr {
    let Some(place) = error.place() else { return refusal(error.message()) };
    let raised = refusal(error);
    let noted = Python::attach(|py| raised.value(py).setattr("_parts", (error.message(), place)));
    noted.err().unwrap_or(raised)
}

pub fn from_runner(error: Error) -> PyErr {
    match error {
        Error::Input(error) => from_input(&error),
        Error::Refused(message) => refusal(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        // An executor's own exception comes back as it was.
        Error::Io { source, .. } if source.get_ref().is_some_and(|inner| inner.is::<PyErr>()) => source.into(),
        other => FolderError::new_err(other.to_string()),
    }
}

pub fn require_none(failures: &[Failure]) -> PyResult<()> {
    let lines = list_of_failures(failures);
    if failures.is_empty() { Ok(()) } else { Err(RunError::new_err(format!("some runs failed{lines}"))) }
}
