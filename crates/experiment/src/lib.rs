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

mod baseline;
mod calibration;
mod change;
mod copy_name;
mod csv;
mod custom;
mod design;
mod document;
mod draft;
mod error;
mod experiment;
mod format1_text;
mod inputs;
mod interventions;
mod keys;
mod loader;
mod npy;
mod overrides;
mod point;
mod range;
mod settings;
mod sweep;
mod template;
mod text;
mod writing;

pub use calibration::{Calibration, Counts, Prior};
#[doc(hidden)]
pub use calibration::{Distance, Observation, Trial, Window};
#[doc(hidden)]
pub use design::{Saltelli, random_index};
#[doc(hidden)]
pub use draft::Draft;
pub use error::InputError;
pub use experiment::Experiment;
#[doc(hidden)]
pub use format1_text::repair_format1_text;
pub use inputs::Input;
pub use loader::Loader;
pub use point::DesignPoint;
pub use settings::{Precision, Replicas, Series};
pub use template::template;

/// The former name of [`DesignPoint`].
#[deprecated(note = "use `DesignPoint`")]
pub type Point = DesignPoint;
