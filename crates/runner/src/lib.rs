//! Runs experiments on every core, and keeps their results in a folder that survives any stop.
//!
//! Resuming, extending, sharding and adaptive replicas are one mechanism: the runs that are wanted, less the runs that
//! the folder holds. The public tables are always rebuilt from the stored runs, so they cannot tell how those came about.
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

mod calibration;
mod compare;
mod contrast;
mod error;
mod evaluate;
mod execute;
mod inventory;
mod join;
mod machine;
mod overview;
mod plan;
mod precision;
mod results;
mod runner;
mod shard;
mod statistics;
mod store;
mod tables;
mod watch;
#[doc(hidden)]
pub mod wording;

pub use calibration::{Calibrated, CalibrationStatus, Fit, Score};
pub use error::Error;
pub use execute::{Executor, Failure};
pub use machine::{Bytes, Resources};
pub use results::{Results, Status};
pub use runner::{Forecast, Outcome, Runner};
pub use shard::Shard;
#[doc(hidden)]
pub use store::save_report;
#[doc(hidden)]
pub use tables::{CsvWriter, READER_THREAD, read_parquet, to_arrow};
pub use tables::{Format, Table};
pub use watch::{Progress, Stage};
