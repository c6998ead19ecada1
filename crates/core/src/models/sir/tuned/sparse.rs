//! The sparse path: a small outbreak as one list of cases, in order of infection.
//!
//! Stages have fixed lengths, so the recovered, the infected and the exposed are consecutive ranges of the list. A case
//! is removed from its band's susceptible plane, which prevents a second infection. The band has no other record of the
//! case, and counts it as susceptible until the switch to the dense path.

use std::ops::Range;

use super::{
    band::{Band, Counts},
    cohorts::Stage,
    geometric_skips::SkipSampler,
};
use crate::{
    Seed,
    geometry::{Cell, Geometry},
    lattice::Bands,
    models::sir::{
        rules::Rules,
        stream::{MAX_SPARSE_CASES, SPARSE_ILLNESS_LIMIT},
    },
    vector::Simd,
};

/// An upper bound on the list's bytes. In the last sparse step each case can infect eight more.
pub fn memory(rules: &Rules) -> u64 {
    2 * 9 * rules.geometry.size.cells().min(MAX_SPARSE_CASES as u64) * size_of::<Case>() as u64
}

/// A [`Cell`] in half the bytes.
#[derive(Clone, Copy, Default)]
pub struct Case {
    y: u32,
    x: u32,
}

impl Case {
    #[inline(always)]
    fn new(cell: Cell) -> Self {
        Self { y: cell.y as u32, x: cell.x as u32 }
    }

    #[inline(always)]
    pub fn cell(&self) -> Cell {
        Cell { y: self.y as usize, x: self.x as usize }
    }
}

#[derive(Clone)]
pub struct SparseOutbreak {
    /// The entries from `len` on are spare space.
    cases: Vec<Case>,
    len: usize,
    /// A ring buffer by step: how many of the cases have become contagious by that step.
    contagious_by: [usize; SPARSE_ILLNESS_LIMIT],
    infected: Range<usize>,
    step: u64,
    pub skips: SkipSampler,
}

impl SparseOutbreak {
    pub fn new(rules: &Rules) -> Self {
        let skips = SkipSampler::new(rules.transmission.p_infect);
        Self { cases: Vec::new(), len: 0, contagious_by: [0; _], infected: 0..0, step: 0, skips }
    }

    pub fn cases(&self) -> &[Case] {
        &self.cases[..self.len]
    }

    pub fn infected(&self) -> &[Case] {
        &self.cases[self.infected.clone()]
    }

    pub fn exposed(&self) -> &[Case] {
        &self.cases[self.infected.end..self.len]
    }

    pub fn has_reached_column(&self, x: usize) -> bool {
        // Without an early exit, the compiler vectorises this loop.
        self.cases().iter().fold(false, |any, case| any | (case.x == x as u32))
    }

    pub fn restart(&mut self, seed: Seed) {
        self.len = 0;
        self.skips.restart(seed, 0);
    }

    /// Records an initial case, unless there are already too many for the sparse path.
    pub fn add_initial_case(&mut self, cell: Cell) {
        if self.len <= MAX_SPARSE_CASES {
            self.cases.truncate(self.len);
            self.cases.push(Case::new(cell));
            self.len += 1;
        }
    }

    /// Starts the sparse path, by taking the initial cases out of their bands.
    pub fn begin<S: Simd>(&mut self, rules: &Rules, bands: &mut Bands<S, Band<S>>) {
        self.cases().iter().map(Case::cell).for_each(|cell| bands.containing_mut(cell).remove_initial_case(cell));
        (self.step, self.infected) = (0, 0..self.len);
        self.contagious_by.fill(0);
        self.contagious_by[..=rules.latent_steps as usize].fill(self.len);
    }

    /// Makes a step, and updates the `counts` of the whole grid.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, rules: &Rules, step: u64, bands: &mut Bands<S, Band<S>>, counts: &mut Counts) {
        let (simd, row_shift, old_infected, old_len) = (bands.simd, bands.row_shift, self.infected.clone(), self.len);
        match bands.all.as_mut_slice() {
            [only] => self.infect_neighbors(simd, rules.geometry, only.susceptible_remover()),
            bands => self
                .infect_neighbors(simd, rules.geometry, |cell| bands[cell.y >> row_shift].susceptible_remover()(cell)),
        }
        self.step = step;
        self.contagious_by[slot(step + rules.latent_steps)] = self.len;
        self.infected =
            self.contagious_by[slot(step.wrapping_sub(rules.infectious_steps))]..self.contagious_by[slot(step)];

        let infections = (self.len - old_len) as u64;
        let (contagious, recovered) =
            ((self.infected.end - old_infected.end) as u64, (self.infected.start - old_infected.start) as u64);
        counts.advance(rules, infections, contagious, recovered);
    }

    /// Makes each infected case's trial at each neighbour. A neighbour who is hit while susceptible joins the list.
    #[inline(always)]
    fn infect_neighbors<S: Simd>(
        &mut self,
        simd: S,
        geometry: Geometry,
        mut remove_susceptible: impl FnMut(Cell) -> bool,
    ) {
        let (offsets, mut infections) = (geometry.offsets(), 0);
        let (trials, shift) = (self.infected.len() * offsets.len(), offsets.len().ilog2());
        if self.cases.len() < self.len + trials {
            self.cases.resize(self.len + trials, Case::default());
        }
        let (cases, spare) = self.cases.split_at_mut(self.len);
        let infected = &cases[self.infected.clone()];
        self.skips.for_each_success(
            simd,
            trials,
            #[inline(always)]
            |hit| {
                if let Some(cell) = geometry.offset(infected[hit >> shift].cell(), offsets[hit & (offsets.len() - 1)]) {
                    // Branchless, because the processor cannot predict whether the neighbour is susceptible.
                    spare[infections] = Case::new(cell);
                    infections += usize::from(remove_susceptible(cell));
                }
            },
        );
        self.len += infections;
    }

    /// The cases as cohorts, oldest first: each with its stage, the step in which it leaves that stage, and its cells.
    pub fn cohorts(&self, rules: &Rules) -> impl Iterator<Item = (Stage, u64, impl Iterator<Item = Cell>)> {
        let (now, mut start) = (self.step, self.infected.start);
        let recovered = (Stage::Recovered, u64::MAX, &self.cases[..start]);
        let onsets = (now + 1).saturating_sub(rules.infectious_steps)..=now + rules.latent_steps;
        let ill = onsets.map(move |onset| {
            let end = self.contagious_by[slot(onset)];
            let cases = &self.cases[std::mem::replace(&mut start, end)..end];
            match onset <= now {
                true => (Stage::Infected, onset + rules.infectious_steps, cases),
                false => (Stage::Exposed, onset, cases),
            }
        });
        std::iter::once(recovered).chain(ill).map(|(stage, due, cases)| (stage, due, cases.iter().map(Case::cell)))
    }
}

#[inline(always)]
fn slot(step: u64) -> usize {
    step as usize % SPARSE_ILLNESS_LIMIT
}
