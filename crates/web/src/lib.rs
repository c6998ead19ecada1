//! The live viewer and the report. Both only display: every rule and number comes from the crates beneath.

mod report;

pub use report::{Report, write_report};
