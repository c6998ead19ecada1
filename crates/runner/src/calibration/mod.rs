//! Fitting a model to observed counts, by approximate Bayesian computation with sequential Monte Carlo (ABC-SMC).
//!
//! The *population* is the runs (*particles*) that have come nearest to the data so far, and the *tolerance* is the
//! distance of its worst particle. A *generation* proposes runs until a population's worth of them have beaten that
//! particle, and keeps the better half of old and new together. So the tolerance falls as fast as the model allows
//! (after Lenormand, Jabot and Deffuant 2013). The folder stores this state, so an interruption changes no result.

mod abc_smc;
mod calibrate;
mod calibrated;
mod diagnostics;
mod distance;
mod fit;
mod memory_check;
mod population;
mod proposal;
mod state_file;
#[cfg(test)]
mod tests;

pub use calibrate::{calibrate, forecast};
pub use calibrated::{Calibrated, CalibrationStatus};
use epigrid_experiment::{Calibration, Experiment};
pub use fit::{Fit, Score};

use crate::error::{Error, Result};

fn calibration_of(experiment: &Experiment) -> Result<&Calibration> {
    experiment.calibration().ok_or_else(|| {
        Error::Refused("there is nothing to calibrate: that takes a `[calibrate]` table and no `[design]`. This experiment is for `epigrid run`".into())
    })
}
