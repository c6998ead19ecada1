//! Imports and far contacts in a lockstep.

use super::record::{MAX_RUNS, Records};
use crate::{
    Cell, Seed, Size,
    lattice::background::{self, Background, STRIP_ROWS},
    models::sir::{
        rules::{Rules, State},
        stream::Purpose,
        tuned::band::Counts,
    },
    vector::{MAX_LANES, Simd, Words},
};

/// The runs that can still have an import or a far contact, each with its index and counts.
#[derive(Default)]
pub struct BackgroundRuns(pub Vec<(usize, Counts)>);

impl BackgroundRuns {
    /// Visits the Poisson hits of `step` with their runs. A run's record ends when its hazard is too high for those.
    #[inline(always)]
    pub fn sample<S: Simd>(
        &mut self,
        simd: S,
        rules: &Rules,
        step: u64,
        records: &mut Records,
        mut hit: impl FnMut(usize, Cell),
    ) {
        let size = rules.geometry.size;
        let lowest_draws = self.lowest_draws(simd, size, step, records);
        for at in (0..self.0.len()).rev() {
            let (run, Counts { ref states, .. }) = self.0[at];
            let record = &mut records.runs[run];
            match rules.transmission.background(states) {
                Background::PoissonHits(hazard) => {
                    if background::may_hit(lowest_draws[at], hazard * (STRIP_ROWS * size.width) as f64) {
                        let site = Purpose::PoissonHits.site(record.seed, step);
                        background::for_each_poisson_hit(site, size, 0..size.height, hazard, |cell| hit(run, cell));
                    }
                }
                Background::PerCell(_) => record.last_step = record.last_step.min(step - 1),
                Background::None => {}
            }
            let has_cases = states[State::Exposed as usize] + states[State::Infected as usize] > 0;
            if record.last_step < step || !has_cases && !rules.transmission.can_reignite(states, false) {
                self.0.swap_remove(at);
            }
        }
    }

    /// For each run, at most the lowest of its strips' first draws. That shows of most steps that they have no hit.
    #[inline(always)]
    fn lowest_draws<S: Simd>(&self, simd: S, size: Size, step: u64, records: &Records) -> [u32; MAX_RUNS] {
        let mut keys = [[0; MAX_RUNS]; 2];
        for (at, &(run, _)) in self.0.iter().enumerate() {
            [keys[0][at], keys[1][at]] = bytemuck::cast(records.runs[run].seed.0);
        }
        let (site, mut lowest) = (Purpose::PoissonHits.site(Seed(0), step), [u32::MAX; MAX_RUNS]);
        for at in (0..self.0.len()).step_by(S::LANES) {
            let (low, high) = (simd.load(&keys[0][at..]), simd.load(&keys[1][at..]));
            for strip in (0..size.height.div_ceil(STRIP_ROWS) as u32).step_by(2) {
                let addresses = [[low, high, simd.splat(strip)], [low, high, simd.splat(strip + 1)]];
                for [first, ..] in site.blocks_with_keys(simd, addresses, 0) {
                    let mut draws = [0; MAX_LANES];
                    first.store(&mut draws);
                    lowest[at..][..S::LANES].iter_mut().zip(draws).for_each(|(low, draw)| *low = draw.min(*low));
                }
            }
        }
        lowest
    }

    /// Brings the counts to `step`, once its infections are recorded.
    #[inline(always)]
    pub fn advance(&mut self, rules: &Rules, step: u64, records: &Records) {
        for (run, counts) in &mut self.0 {
            records.advance(rules, *run, step, counts);
        }
    }
}
