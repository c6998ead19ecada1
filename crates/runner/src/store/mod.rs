//! The results folder on disk. `docs/reference/format.md` specifies its format.
//!
//! Runs are packed into [`Block`]s, and blocks are stored in private files called *parts*, which form a [`PartSet`].
//! The [`Manifest`] says which experiment they belong to. Only the [`Writer`], which holds the [`Lock`], adds runs.
//! Every file is written atomically, so an interruption at any moment leaves a consistent folder.

mod atomic_write;
mod bit_packing;
mod block;
mod block_layout;
mod checked_read;
#[cfg(test)]
mod fault_tests;
mod file_ownership;
mod folder;
mod format1;
mod geotiff;
mod lock;
mod manifest;
mod manifest_file;
pub mod parquet;
mod part;
mod part_set;
mod report_file;
mod run_group;
mod series_segment;
mod stored_experiment;
mod table_names;
mod writer;

pub use atomic_write::{NewFile, StagedFile, Staging, create_folder, persist};
pub use bit_packing::min_max;
pub use block::{Block, BlockBuilder, RunId, SEGMENT_ROWS, SeriesBytes};
pub use block_layout::BlockLayout;
pub use checked_read::{hex, read_checked};
pub use file_ownership::Outdated;
pub use folder::{Folder, SLURM_LOGS};
pub use geotiff::encode_geotiff;
pub use lock::Lock;
pub use manifest::{FORMAT_VERSION, Manifest, StoredMaps};
use part::BlockScan;
pub use part_set::PartSet;
pub use report_file::save_report;
pub use run_group::{GroupScan, RunGroup, read_outputs};
pub use series_segment::{Segment, read_steps};
pub use table_names::{CALIBRATION_TABLES, Format, SERIES_FOLDER, SWEEP_TABLES, series_stem};
pub use writer::{ExistingContents, StagedTable, Writer, add_tables, remove_tables, update_comments};
