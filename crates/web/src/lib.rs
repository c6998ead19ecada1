//! The live viewer and the report. Both only display: every rule and number comes from the crates beneath.

mod report;
mod viewer;

pub use report::{Report, write_calibration_report, write_report};
#[doc(hidden)]
pub use viewer::Viewer;
