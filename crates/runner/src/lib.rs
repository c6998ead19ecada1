//! Runs experiments on every core, and keeps their results in a folder that can be resumed after any interruption.
//!
//! Resuming, extending, sharding and adaptive replicas share one mechanism: list the runs that are wanted, subtract the
//! runs that the folder holds, and make the rest. The tables are then rebuilt from the stored runs, so they are the
//! same however the work was split up.
//!
//! ```
//! use epigrid_experiment::Loader;
//! use epigrid_runner::Runner;
//!
//! # let folder = tempfile::tempdir()?;
//! let loader = Loader::built_in();
//! let experiment = loader.text("example", "model = 'sir'\nreplicas = 10\n[sweep]\np_infect = [0.05, 0.1]")?;
//! let outcome = Runner::new(loader).run(&experiment, folder.path())?;
//! assert_eq!(outcome.results.status().runs, 20);
//! assert!(folder.path().join("runs.parquet").exists());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Layers
//!
//! A module may import only the modules above it in this list. `tests/layers.rs` checks that.
//!
//! 1. `error`: the error type.
//! 1. `plan`: what to run (points, batches, shards) and under which settings (threads, memory, progress, stopping).
//! 1. `store`: the results folder on disk, with its manifest, stored runs, lock and file formats.
//! 1. `analysis`: which runs are missing, and statistics of the stored runs.
//! 1. `tables`: building the public tables from the stored runs.
//! 1. `results`: [`Results`], an opened results folder.
//! 1. `execute`: making runs on this machine or through an executor, and adding them to a folder.
//! 1. `calibration`: fitting parameters to observed counts.
//! 1. `runner`: [`Runner`], the entry point.
//! 1. `internal`: what epigrid's other crates need beyond the public API.

mod analysis;
mod calibration;
mod error;
mod execute;
#[doc(hidden)]
pub mod internal;
mod plan;
mod results;
mod runner;
mod store;
mod tables;

pub use calibration::{Calibrated, CalibrationStatus, Fit, Score};
pub use error::Error;
pub use execute::{Failure, Forecast, Outcome};
pub use plan::{Bytes, Executor, Progress, Resources, Shard, Stage};
pub use results::{Results, Status};
pub use runner::Runner;
pub use store::Format;
pub use tables::Table;
