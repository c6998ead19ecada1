//! Making runs, and adding them to a results folder.
//!
//! `sweep`, `evaluate`, `merge` and `risk_maps` are the operations. The first two give their batches to the `scheduler`,
//! which uses either this machine's `worker_pool` or, with an executor, the `remote_dispatcher`. Each `worker` of a pool takes
//! batches from the shared `work_queue`, and has a `recorder` that makes the runs and decides what is kept of them.
//! A calibration uses the same workers and executors, through `numbered_jobs`.

mod backlog;
mod block_recorder;
mod evaluate;
mod failure;
mod folder_update;
mod merge;
mod numbered_jobs;
mod ordered_runs;
mod recorder;
mod remote_dispatcher;
mod remote_task;
mod risk_maps;
mod scheduler;
mod sweep;
mod task_memory;
mod work_queue;
mod worker;
mod worker_pool;

pub use evaluate::evaluate;
pub(crate) use failure::fail_with;
pub use failure::{Failure, list_of_failures};
pub use folder_update::Outcome;
pub use merge::merge_shards;
pub use numbered_jobs::{Consumer, JobRunner, Jobs, kind_of_jobs, perform_jobs};
pub use remote_task::perform_task;
pub use risk_maps::{MapRequest, WrittenMaps, replay_maps, write_maps};
pub use sweep::{Forecast, forecast_sweep, run_sweep};
pub use worker_pool::WorkerPool;
