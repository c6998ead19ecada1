//! The results folder on disk.
//!
//! Runs are kept in private, checksummed [`Parts`], and the [`Manifest`] says which experiment they belong to. Every
//! file is written under a temporary name, synced and renamed, so a stop at any instant leaves a folder that is true,
//! if unfinished. `docs/results.md` gives the format.

mod disk;
#[cfg(test)]
mod fault_tests;
mod folder;
mod lock;
mod manifest;
mod merge;
mod parts;
mod record;
mod report;
mod runs;
mod writer;

pub use disk::{NewFile, Staged, Staging, create_folder, read_sealed, remove};
pub use folder::{Folder, Lack};
pub use lock::Lock;
pub use manifest::Manifest;
pub use merge::Merge;
pub use parts::{Parts, Vouched};
pub use record::{Batch, put_number, put_step};
pub use report::{remove_report, save_report};
pub use runs::Runs;
pub use writer::{Writer, add_table, reword};
