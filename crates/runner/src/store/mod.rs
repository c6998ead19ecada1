//! The results folder on disk.
//!
//! Runs are kept as [`Block`]s of packed columns in private, checksummed [`Parts`], and the [`Manifest`] says which
//! experiment they belong to. Every file is written under a temporary name, synced and renamed, so a stop at any
//! instant leaves a folder that is consistent, if unfinished. `docs/format.md` gives the format.

mod block;
mod disk;
#[cfg(test)]
mod fault_tests;
mod folder;
mod format1;
mod group;
mod layout;
mod lock;
mod manifest;
mod packing;
mod part;
mod parts;
mod public_files;
mod report;
mod segment;
mod writer;

pub use block::{Block, BlockBuilder, RunId, SEGMENT_ROWS, SeriesBytes};
pub use disk::{NewFile, Staged, Staging, create_folder, read_sealed};
pub use folder::Folder;
pub use group::{Group, GroupScan, read_outputs};
pub use layout::Layout;
pub use lock::Lock;
pub use manifest::{FORMAT_VERSION, Manifest, hex};
pub use packing::bounds;
pub use part::BlockScan;
pub use parts::Parts;
pub use public_files::Outdated;
pub use report::save_report;
pub use segment::{Segment, read_steps};
pub use writer::{Earlier, Writer, add_table, reword};
