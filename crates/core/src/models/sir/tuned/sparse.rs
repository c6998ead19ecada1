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
    lattice::{
        Bands,
        stream::{WORD_COLUMNS, WORD_ROWS},
    },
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

/// A cell's row in the high half, and its column in the low half, as a [`Packing`] numbers it.
#[derive(Clone, Copy, Default)]
struct Case(u64);

/// The column of a [`Case`] is `origin + y / 8 * pitch + x`.
///
/// On a closed grid of one band, that is the index of the cell's byte in a plane. A neighbour is then one addition
/// away, and needs no check against the edges, because no one in the halo is susceptible. On other grids
/// `origin` and `pitch` are 0.
#[derive(Clone, Copy, Default)]
struct Packing {
    origin: u32,
    pitch: u32,
}

impl Packing {
    #[inline(always)]
    fn case(self, Cell { y, x }: Cell) -> Case {
        Case((y as u64) << 32 | u64::from(self.origin + (y / WORD_ROWS) as u32 * self.pitch + x as u32))
    }

    #[inline(always)]
    fn cell(self, Case(case): Case) -> Cell {
        let y = (case >> 32) as u32;
        Cell { y: y as usize, x: (case as u32 - self.origin - y / WORD_ROWS as u32 * self.pitch) as usize }
    }

    /// What takes a case to each of its neighbours, by its row within its word.
    fn moves(self, geometry: Geometry) -> [[u64; 8]; WORD_ROWS] {
        let mut moves = [[0; _]; _];
        for (y, moves) in (WORD_ROWS..).zip(&mut moves) {
            for (delta, &(dy, dx)) in moves.iter_mut().zip(geometry.offsets()) {
                let to = Cell { y: y.wrapping_add_signed(dy), x: 1usize.wrapping_add_signed(dx) };
                *delta = self.case(to).0.wrapping_sub(self.case(Cell { y, x: 1 }).0);
            }
        }
        moves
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
    packing: Packing,
    moves: [[u64; 8]; WORD_ROWS],
}

impl SparseOutbreak {
    pub fn new<S>(rules: &Rules, bands: &[Band<S>]) -> Self {
        let packing = match bands {
            [Band { layout, .. }] if !rules.geometry.torus && layout.words() < u32::MAX as usize / WORD_COLUMNS => {
                Packing { origin: layout.row_bytes(0).start as u32, pitch: (layout.stride * WORD_COLUMNS) as u32 }
            }
            _ => Packing::default(),
        };
        let (skips, moves) = (SkipSampler::new(rules.transmission.p_infect), packing.moves(rules.geometry));
        Self { cases: Vec::new(), len: 0, contagious_by: [0; _], infected: 0..0, step: 0, skips, packing, moves }
    }

    pub fn total_cases(&self) -> usize {
        self.len
    }

    /// The cells of a range of the cases.
    #[inline(always)]
    pub fn cells(&self, cases: Range<usize>) -> impl Iterator<Item = Cell> {
        self.cases[cases].iter().map(|&case| self.packing.cell(case))
    }

    pub fn infected(&self) -> impl Iterator<Item = Cell> {
        self.cells(self.infected.clone())
    }

    pub fn exposed(&self) -> impl Iterator<Item = Cell> {
        self.cells(self.infected.end..self.len)
    }

    #[inline(always)]
    pub fn has_reached_column(&self, x: usize) -> bool {
        // Without an early exit, the compiler vectorises this loop.
        self.cells(0..self.len).fold(false, |any, cell| any | (cell.x as u32 == x as u32))
    }

    pub fn restart(&mut self, seed: Seed) {
        self.len = 0;
        self.skips.restart(seed, 0);
    }

    /// Records an initial case, unless there are already too many for the sparse path.
    pub fn add_initial_case(&mut self, cell: Cell) {
        if self.len <= MAX_SPARSE_CASES {
            self.cases.truncate(self.len);
            self.cases.push(self.packing.case(cell));
            self.len += 1;
        }
    }

    /// Starts the sparse path, by taking the initial cases out of their bands.
    pub fn begin<S: Simd>(&mut self, rules: &Rules, bands: &mut Bands<S, Band<S>>) {
        self.cells(0..self.len).for_each(|cell| bands.containing_mut(cell).remove_initial_case(cell));
        (self.step, self.infected) = (0, 0..self.len);
        self.contagious_by.fill(0);
        self.contagious_by[..=rules.latent_steps as usize].fill(self.len);
    }

    /// Makes a step, and updates the `counts` of the whole grid.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, rules: &Rules, step: u64, bands: &mut Bands<S, Band<S>>, counts: &mut Counts) {
        let (simd, row_shift, old_infected, old_len) = (bands.simd, bands.row_shift, self.infected.clone(), self.len);
        let (geometry, moves) = (rules.geometry, &self.moves);
        let mut trials = Trials {
            simd,
            neighbors: geometry.offsets().len(),
            cases: &mut self.cases,
            len: self.len,
            infected: self.infected.clone(),
            skips: &mut self.skips,
        };
        self.len += match bands.all.as_mut_slice() {
            [only] if self.packing.pitch > 0 => {
                let susceptible = only.susceptible_mut().bytes_mut();
                trials.infect(
                    #[inline(always)]
                    |Case(case), neighbor| {
                        let case = case.wrapping_add(moves[(case >> 32) as usize % WORD_ROWS][neighbor % 8]);
                        let (column, bit) =
                            (&mut susceptible[case as u32 as usize], 1 << ((case >> 32) % WORD_ROWS as u64));
                        Some((Case(case), std::mem::replace(column, *column & !bit) & bit != 0))
                    },
                )
            }
            [only] => trials.infect_cells(geometry, only.susceptible_remover()),
            bands => trials.infect_cells(geometry, |cell| bands[cell.y >> row_shift].susceptible_remover()(cell)),
        };
        self.step = step;
        self.contagious_by[slot(step + rules.latent_steps)] = self.len;
        self.infected =
            self.contagious_by[slot(step.wrapping_sub(rules.infectious_steps))]..self.contagious_by[slot(step)];

        let infections = (self.len - old_len) as u64;
        let (contagious, recovered) =
            ((self.infected.end - old_infected.end) as u64, (self.infected.start - old_infected.start) as u64);
        counts.advance(rules, infections, contagious, recovered);
    }

    /// The cases as cohorts, oldest first: each with its stage, the step in which it leaves that stage, and its cells.
    pub fn cohorts(&self, rules: &Rules) -> impl Iterator<Item = (Stage, u64, impl Iterator<Item = Cell>)> {
        let (now, mut start) = (self.step, self.infected.start);
        let recovered = (Stage::Recovered, u64::MAX, 0..start);
        let onsets = (now + 1).saturating_sub(rules.infectious_steps)..=now + rules.latent_steps;
        let ill = onsets.map(move |onset| {
            let end = self.contagious_by[slot(onset)];
            let cases = std::mem::replace(&mut start, end)..end;
            match onset <= now {
                true => (Stage::Infected, onset + rules.infectious_steps, cases),
                false => (Stage::Exposed, onset, cases),
            }
        });
        std::iter::once(recovered).chain(ill).map(|(stage, due, cases)| (stage, due, self.cells(cases)))
    }
}

/// The trials of one step: each infected case makes one at each neighbour.
struct Trials<'a, S> {
    simd: S,
    neighbors: usize,
    /// The entries from `len` on are spare space.
    cases: &'a mut Vec<Case>,
    len: usize,
    infected: Range<usize>,
    skips: &'a mut SkipSampler,
}

impl<S: Simd> Trials<'_, S> {
    /// Lists the neighbours who are hit while susceptible after the other cases, and returns their number.
    ///
    /// `hit` gets a case and the index of its neighbour. If there is such a cell, it removes it from the susceptible,
    /// and returns it with whether it was one of them.
    #[inline(always)]
    fn infect(&mut self, mut hit: impl FnMut(Case, usize) -> Option<(Case, bool)>) -> usize {
        let (neighbors, mut infections) = (self.neighbors, 0);
        let (trials, shift) = (self.infected.len() * neighbors, neighbors.ilog2());
        if self.cases.len() < self.len + trials {
            self.cases.resize(self.len + trials, Case::default());
        }
        let (cases, spare) = self.cases.split_at_mut(self.len);
        let infected = &cases[self.infected.clone()];
        self.skips.for_each_success(
            self.simd,
            trials,
            #[inline(always)]
            |trial| {
                if let Some((case, was_susceptible)) = hit(infected[trial >> shift], trial & (neighbors - 1)) {
                    // Branchless, because the processor cannot predict whether the neighbour is susceptible.
                    spare[infections] = case;
                    infections += usize::from(was_susceptible);
                }
            },
        );
        infections
    }

    /// [`Self::infect`] for cases that are plain cells.
    #[inline(always)]
    fn infect_cells(&mut self, geometry: Geometry, mut remove_susceptible: impl FnMut(Cell) -> bool) -> usize {
        let (plain, offsets) = (Packing::default(), geometry.offsets());
        self.infect(
            #[inline(always)]
            |case, neighbor| {
                let cell = geometry.offset(plain.cell(case), offsets[neighbor])?;
                Some((plain.case(cell), remove_susceptible(cell)))
            },
        )
    }
}

#[inline(always)]
fn slot(step: u64) -> usize {
    step as usize % SPARSE_ILLNESS_LIMIT
}
