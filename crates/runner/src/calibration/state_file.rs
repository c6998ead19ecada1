//! Saving and loading the state of a search, as JSON with a checksum.

use std::io;

use epigrid_experiment::internal;

use super::{calibration_of, fit, population::SearchState};
use crate::{
    error::{IoContext, Result},
    plan::Plan,
    store::{Folder, Manifest, Staging, hex, read_checked},
};

/// A hash of everything that determines the search.
pub fn identity(plan: &Plan) -> Result<String> {
    Ok(hex(internal::calibration_identity(calibration_of(&plan.experiment)?, plan.experiment_hash())))
}

pub fn save(search: &SearchState, folder: &Folder, staging: &Staging) -> Result<()> {
    let json = serde_json::to_vec(search).map_err(io::Error::from).context("write", &folder.calibration_state())?;
    staging.write_with_checksum(folder.calibration_state(), &json)
}

/// Returns `None` if the state is missing, is damaged, or belongs to another experiment.
pub fn load(folder: &Folder, manifest: &Manifest, plan: &Plan) -> Result<Option<SearchState>> {
    let (calibration, expected) = (calibration_of(&plan.experiment)?, identity(plan)?);
    let fits = |search: &SearchState| {
        search.identity.as_ref().map_or(manifest.format_version == 1, |stored| *stored == expected)
            && search.is_valid(calibration.priors.len())
            && search.bands.as_ref().is_none_or(|bands| [0, fit::days(calibration)].contains(&bands.len()))
    };
    Ok(read_checked(&folder.calibration_state())?.and_then(|json| serde_json::from_slice(&json).ok()).filter(fits))
}
