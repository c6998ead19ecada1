//! The list of hits under scatter sampling.
//!
//! Most hits land on no one who can be infected. A loop without branches therefore first reads one cell for each hit,
//! ignoring the grid's edges, and the exact rule is applied only to the hits that pass.

use super::infection_set::InfectionSet;
use crate::{
    Site,
    models::town::{state::State, transmission::Scatter},
    vector::{Simd, set_bits},
};

/// The cases that draw together: enough to fill the vectors of later blocks, and few enough for the L1 cache.
pub const BATCH: usize = 512;
/// A block holds the targets of up to four hits.
const CAPACITY: usize = 4 * BATCH;
const GROUP: usize = u64::BITS as usize;

/// What the cases of all bands share in one step.
pub struct Step<'a> {
    /// The grid at the start of the step.
    pub cells: &'a [State],
    pub infections: &'a InfectionSet,
    /// `None` under gather sampling, or if no one can be infected.
    pub scatter: Option<&'a Scatter>,
    pub last_infectable_state: State,
    /// Whether several threads take bands.
    pub is_parallel: bool,
    pub cases: Site,
    pub breakthroughs: Site,
}

pub struct Hits {
    /// Each hit's case, and the word that gives its target.
    pub draws: [[u32; CAPACITY]; 2],
    /// Each hit's number among those of its case.
    pub ordinals: [u32; CAPACITY],
    /// What each hit lands on.
    targets: [State; CAPACITY],
}

impl Hits {
    pub fn new() -> Self {
        Self { draws: [[0; CAPACITY]; 2], ordinals: [0; CAPACITY], targets: [State::Empty; CAPACITY] }
    }

    /// Adds the people whom the first `len` hits infect to the step's set.
    pub fn land<S: Simd>(&mut self, simd: S, len: usize, step: &Step<'_>) {
        let (Self { draws: [cases, words], ordinals, targets }, Some(scatter)) = (self, step.scatter) else { return };
        // In a function of its own, this loop keeps all its values in registers.
        simd.vectorize(
            #[inline(always)]
            || {
                scatter.look_up_ignoring_edges(
                    step.cells,
                    cases,
                    words,
                    &mut targets[..len.next_multiple_of(Scatter::UNROLL)],
                )
            },
        );
        targets[len..len.next_multiple_of(GROUP)].fill(State::Empty);
        simd.vectorize(
            #[inline(always)]
            || {
                for (first, targets) in (0..len).step_by(GROUP).zip(targets.as_chunks::<GROUP>().0) {
                    let mut at_risk = [0; GROUP];
                    for (at_risk, &state) in at_risk.iter_mut().zip(targets) {
                        *at_risk = u8::from(state <= step.last_infectable_state);
                    }
                    for hit in set_bits(simd.nonzero_bytes(&at_risk)).map(|lane| first + lane) {
                        let ordinal = ordinals[hit] as usize;
                        if let Some(cell) =
                            scatter.infectee(step.cells, cases[hit], ordinal, words[hit], step.breakthroughs)
                        {
                            step.infections.insert(cell, step.is_parallel);
                        }
                    }
                }
            },
        );
    }
}
