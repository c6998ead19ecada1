//! The evidence, by bridge sampling between the kept draws and a distribution that is fitted to them.

use super::{Phase, Sampler, points};
use crate::calibration::pmcmc::{
    chains::{Draw, Outcome, chance_of_natural},
    proposal::Student,
    statistics::bridge,
    target::Coordinates,
};

impl Sampler {
    /// The kept draws of the even chains, or of the odd ones.
    fn half(&self, parity: usize) -> Vec<Draw> {
        self.kept.iter().flat_map(|chains| chains.iter().skip(parity).step_by(2)).flatten().cloned().collect()
    }

    /// It is fitted to half of the chains, since a fit to the draws that it is compared with would bias the evidence.
    pub(super) fn evidence_proposal(&self) -> (Coordinates, Student) {
        let (coordinates, draws) =
            (Coordinates::ALL[usize::from(chance_of_natural(&self.kernels) > 0.5)], self.half(0));
        (
            coordinates,
            self.kernels[coordinates as usize].students[0].refit(
                &points(&draws, coordinates),
                &vec![1.0; draws.len()],
                0.01,
            ),
        )
    }

    pub(super) fn estimate_evidence(&mut self, outcomes: &[Outcome]) {
        let (coordinates, student) = self.evidence_proposal();
        let log_ratio = |draw: &Draw| {
            draw.log_likelihood + draw.point.log_prior(coordinates) - student.log_density(draw.point.at(coordinates))
        };
        let at_proposal: Vec<_> =
            outcomes.iter().map(|outcome| outcome.draws.first().map_or(f64::NEG_INFINITY, log_ratio)).collect();
        let at_posterior: Vec<_> = self.half(1).iter().map(log_ratio).collect();
        self.log_evidence =
            Some(bridge(&at_posterior, &at_proposal, self.effective_size() / 2.0)).filter(|log| log.is_finite());
        self.phase = Phase::Converged;
    }
}
