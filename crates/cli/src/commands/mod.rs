//! The commands. They parse and print; every rule and number comes from the libraries.

pub mod bench;
pub mod calibrate;
pub mod compare;
pub mod completions;
pub mod export;
pub mod merge;
pub mod models;
pub mod report;
pub mod run;
pub mod sim;
pub mod slurm;
pub mod status;
pub mod view;
