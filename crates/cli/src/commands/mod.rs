//! The commands. They parse and print; every rule and number comes from the libraries.

pub mod bench;
pub mod calibrate;
pub mod compare;
pub mod completions;
pub mod folder;
pub mod models;
pub mod report;
pub mod run;
pub mod sim;
pub mod slurm;
pub mod view;
mod views;
