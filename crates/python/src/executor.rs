//! The package's `Dispatch` as the runner's executor.

use std::{io, time::Duration};

use pyo3::{prelude::*, pybacked::PyBackedBytes};

pub struct Dispatch(pub Py<PyAny>);

impl epigrid_runner::Executor for Dispatch {
    fn slots(&self) -> io::Result<usize> {
        Ok(Python::attach(|py| self.0.call_method0(py, "slots")?.extract::<usize>(py))?)
    }

    fn submit(&self, task: Vec<u8>) -> io::Result<()> {
        Ok(Python::attach(|py| self.0.call_method1(py, "submit", (task,)).map(drop))?)
    }

    fn receive(&self, patience: Duration) -> io::Result<Option<Vec<u8>>> {
        Ok(Python::attach(|py| {
            let reply = self.0.call_method1(py, "receive", (patience.as_secs_f64(),))?;
            PyResult::Ok(reply.extract::<Option<PyBackedBytes>>(py)?.map(|bytes| bytes.to_vec()))
        })?)
    }
}
