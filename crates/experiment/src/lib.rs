//! Reads and checks epigrid's experiment files, and says which runs they ask for.
//!
//! ```
//! use epigrid_experiment::Loader;
//!
//! let text = "model = 'sir'\nreplicas = 10\n[sweep]\np_infect = { from = 0.2, to = 0.3, step = 0.025 }";
//! let experiment = Loader::built_in().set("size=64").text("example.toml", text)?;
//! assert_eq!(experiment.points(), 5);
//! assert_eq!(experiment.point(4)?.scenario().params().real("p_infect"), 0.3);
//! # Ok::<(), epigrid_experiment::InputError>(())
//! ```
//!
//! These are the private modules, from the bottom up. Each imports only from those listed before it.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `error` | Errors that point at a line of a file, or at a flag. |
//! | `document` | TOML as a tree with source positions: parsing, editing and writing. |
//! | `unicode` | Decoding and normalising text. |
//! | `table` | CSV and Parquet tables, and the numbers and dates in their cells. |
//! | `files` | Opening the maps and tables that an experiment names, in any file format. |
//! | `settings` | `seed`, `replicas`, `max_steps`, `paired` and `[output]`. |
//! | `params` | The keys that can be given a value, and the forms that a value can take. |
//! | `time_series` | A series of counts or factors in a table. |
//! | `counts` | An observed series, and the days that each of its rows covers. |
//! | `sweep` | `[params]`, `[sweep]` and `[design]`, expanded into points. |
//! | `custom` | `[states]` and `[[rules]]`. |
//! | `study` | `[forcing]`, `[measures]`, `[[calibrate.observe]]`, and the parameters that only expressions use. |
//! | `calibration` | `[calibrate]`: its settings and the priors. |
//! | `experiment` | The checked [`Experiment`], its points and seeds, and comparisons of two experiments. |
//! | `loader` | The [`Loader`], which applies `--set` and calls all the readers in order. |

mod calibration;
mod counts;
mod custom;
mod document;
mod error;
mod experiment;
mod files;
mod loader;
mod params;
mod settings;
mod study;
mod sweep;
mod table;
mod time_series;
mod unicode;

pub use calibration::{Calibration, priors::Prior};
pub use counts::Counts;
pub use error::InputError;
pub use experiment::{Experiment, point::DesignPoint};
pub use files::Input;
pub use loader::{Loader, template::template};
pub use settings::{Precision, Replicas, Series};

/// The former name of [`DesignPoint`].
#[deprecated(note = "use `DesignPoint`")]
pub type Point = DesignPoint;

/// What epigrid's other crates need beyond the public API. Anything here may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::{
        calibration::{
            observed_series,
            priors::{prior_can_widen, prior_cdf, prior_column, prior_has_edge, prior_position, prior_quantile},
            scale_and_offset, series_of,
        },
        counts::{Observation, ObservedSeries, Window, distance::Distance},
        document::repair_format1_text,
        experiment::{
            Trial,
            baseline::{Baselines, SampleLayout, sample_layout, split_condition},
            calibration_diff::{calibration_conflict, calibration_identity},
            calibration_table, date_of_step,
            diff::{is_same_experiment, sweep_conflict, why_point_is_gone},
            fixed_in_calibration, has_dates, model_warnings,
            point::fingerprint,
            saltelli, swept_columns, trial, trial_at_point, warnings, with_stream,
        },
        files::read_input,
        loader::{
            editable_point::EditablePoint, for_likelihood, is_model_name, unset, with_parquet, without_overrides,
        },
        sweep::{Saltelli, histories::History, random_index},
    };
}
