//! The native part of the Python package. It only converts values, calls the runner and maps errors.
//!
//! `package/epigrid/_native.pyi` declares this module's types, and a test checks that the two agree.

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

// The command's allocator, which asks for huge pages and so speeds up large grids.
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
        folder::FolderStatus,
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
        // Rust flushes standard output only when its own `main` returns.
        _ = io::stdout().flush();
        status
    }
}
