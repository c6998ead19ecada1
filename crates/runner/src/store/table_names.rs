//! The file names of the tables. A *stem* is a name without its extension, such as `runs` or `series/part-00000`.

use epigrid_experiment::{Experiment, internal};

pub const SERIES_FOLDER: &str = "series";
pub const SWEEP_TABLES: [&str; 7] = ["runs", "summary", "curves", "sensitivity", "effects", "effects_pooled", "maps"];
/// Only a calibration with a likelihood has the last two.
pub const CALIBRATION_TABLES: [&str; 5] = ["posterior", "fit", "generations", "states", "histories"];

/// A file format for tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// What results folders hold.
    Parquet,
    /// Comma-separated text, with nulls left empty.
    Csv,
}

impl Format {
    fn extension(self) -> &'static str {
        match self {
            Self::Parquet => ".parquet",
            Self::Csv => ".csv",
        }
    }

    pub(crate) fn file_name(self, stem: &str) -> String {
        format!("{stem}{}", self.extension())
    }

    /// Whether `name` is a series file, or one of the tables in `stems`, in this format.
    pub(crate) fn is_table_name(self, name: &str, stems: &[&str]) -> bool {
        name.strip_suffix(self.extension()).is_some_and(|stem| {
            match stem.strip_prefix(SERIES_FOLDER).and_then(|rest| rest.strip_prefix("/part-")) {
                Some(number) => number.parse::<u32>().is_ok(),
                None => stems.contains(&stem),
            }
        })
    }
}

pub fn series_stem(file: usize) -> String {
    format!("{SERIES_FOLDER}/part-{file:05}")
}

/// The tables in a finished folder of this experiment. Of the series, only the first file is listed.
pub fn expected_stems(experiment: &Experiment) -> Vec<String> {
    if let Some(calibration) = experiment.calibration() {
        return CALIBRATION_TABLES
            .into_iter()
            .take(if calibration.has_likelihood() { 5 } else { 3 })
            .map(String::from)
            .collect();
    }
    let mut stems = vec!["runs".into(), "summary".into()];
    stems.extend(experiment.series().into_iter().flat_map(|_| ["curves".into(), series_stem(0)]));
    stems.extend(internal::saltelli(experiment).map(|_| "sensitivity".into()));
    stems
}
