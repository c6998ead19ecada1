//! The native part of the Python package. It converts, calls the runner and maps errors.
//!
//! `package/epigrid/_native.pyi` declares what is here, and a test holds it to that.

mod background;
mod calibrated;
mod error;
mod executor;
mod experiment;
mod folder;
mod frame;
mod machine;
mod runner;
mod simulation;

use pyo3::prelude::*;

// As in the command.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[pymodule]
mod _native {
    use std::{
        ffi::OsString,
        io::{self, Write},
    };

    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::{
        calibrated::Calibrated,
        experiment::{Experiment, Look},
        folder::Folder,
        frame::{Frame, read_parquet},
        machine::Machine,
        runner::Runner,
        simulation::Simulation,
    };

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn init(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        epigrid::silence_parquet_panics();
        Ok(())
    }

    /// Runs the `epigrid` command, and returns its exit status.
    #[pyfunction]
    fn main(py: Python<'_>, launcher: Vec<String>, args: Vec<OsString>) -> u8 {
        let status = py.detach(|| epigrid::main_as(launcher, args, epigrid::Loader::built_in()));
        // Rust would do this at the end of a program of its own.
        _ = io::stdout().flush();
        status
    }
}
