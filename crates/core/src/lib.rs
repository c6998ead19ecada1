//! Grid epidemic models, their random streams and their SIMD kernels. This crate does no file I/O.
//!
//! A [`Model`] declares a [`Schema`] and turns [`Params`] into a [`Point`], which creates [`Simulation`]s. A [`Run`]
//! steps a simulation, applies interventions, and derives the statistics that all models share.
//!
//! ```
//! use epigrid_core::{Backend, Params, Run, Scenario, Seed, Value, models};
//!
//! let sir = models::find("sir").unwrap();
//! let mut params = Params::defaults(sir.schema());
//! params.set("p_infect", Value::Real(0.2))?;
//! let scenario = Scenario::new(sir.as_ref(), params)?;
//!
//! let mut run = Run::new(&scenario, Backend::fastest(), Seed(1), 1000);
//! while run.step() {}
//! assert!(run.died_out());
//! # Ok::<(), epigrid_core::ParamError>(())
//! ```

#[cfg(target_endian = "big")]
compile_error!("bit planes are read both as bytes and as words, which assumes a little-endian machine");

mod backend;
mod campaign;
mod column_values;
mod distribution;
mod driver;
mod expression;
mod geometry;
mod georeference;
mod lattice;
mod map;
mod memo;
mod model;
pub mod models;
pub mod names;
mod params;
mod random;
mod raster;
mod sampling;
mod schema;
mod state_set;
mod study;
mod value;
mod vector;

pub use backend::{Backend, BackendError};
#[doc(hidden)]
pub use column_values::ColumnValues;
pub use driver::{Intervention, Run, Scenario};
pub use geometry::{Cell, Geometry, Size};
pub use map::{Map, Maps};
pub use model::{Actions, Model, Move, Point, Simulation, Tally};
pub use ndarray;
pub use params::{ParamError, Params};
pub use random::{Seed, Sequence, Site};
pub use raster::Raster;
pub use schema::{Color, Column, Look, Param, Role, Schema, Shape, State};
pub use value::{ColumnType, Domain, Value};

/// What epigrid's other crates need beyond the public API. Anything here may change in any release.
#[doc(hidden)]
#[allow(missing_docs)]
pub mod internal {
    pub use crate::{
        distribution::{Distribution, Family},
        driver::{Ensemble, Past},
        expression::{Expression, ExpressionError, Formula, Scope},
        georeference::{GeoKeys, Georeference, MapUnit},
        models::{
            definition::{Contact, KernelKind, Mixing},
            landscape::{Landscape, Summary as LandscapeSummary},
        },
        study::{
            Counted, Delay, Factor, Noise, Report, Statistic, StudyBuilder, describe_forcing, describe_measures,
            describe_reports,
        },
    };
}
