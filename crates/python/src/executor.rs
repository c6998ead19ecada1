//! Implements the runner's `Executor` trait by calling the Python class `TaskDispatcher`.

use std::{io, time::Duration};

use pyo3::{prelude::*, pybacked::PyBackedBytes};

pub struct TaskDispatcher(pub Py<PyAny>);

impl epigrid_runner::Executor for TaskDispatcher {
    fn slots(&self) -> io::Result<usize> {
        Ok(Python::attach(|py| self.0.call_method0(py, "slots")?.extract::<usize>(py))?)
    }

    fn local_threads(&self) -> Option<usize> {
        Python::attach(|py| self.0.getattr(py, "local_threads").ok()?.extract::<usize>(py).ok())
    }

    fn submit(&self, task: Vec<u8>) -> io::Result<()> {
        Ok(Python::attach(|py| self.0.call_method1(py, "submit", (task,)).map(drop))?)
    }

    fn receive(&self, timeout: Duration) -> io::Result<Option<Vec<u8>>> {
        Ok(Python::attach(|py| {
            let reply = self.0.call_method1(py, "receive", (timeout.as_secs_f64(),))?;
            PyResult::Ok(reply.extract::<Option<PyBackedBytes>>(py)?.map(|bytes| bytes.to_vec()))
        })?)
    }
}
