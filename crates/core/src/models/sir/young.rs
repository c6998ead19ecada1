//! The cases of a young outbreak, as a list. See [`throws`](super::throws).
//!
//! They are out of their band's plane of the susceptible, and the band knows nothing else of them: it still counts them
//! as susceptible. When the outbreak grows up, the bands take over the cohorts.

use std::ops::Range;

use super::{
    band::{Band, Counts},
    cohorts::Stage,
    rules::{Rules, State},
    throws::{Hits, LONGEST_ILLNESS, MOST_CASES},
};
use crate::{
    Seed,
    geometry::{Cell, Geometry},
    lattice::Layout,
    vector::Simd,
};

/// The bytes that the list can take. Each case has at most eight hits in the last step.
pub fn memory(rules: &Rules) -> u64 {
    2 * 9 * rules.geometry.size.cells().min(MOST_CASES as u64) * size_of::<Case>() as u64
}

/// A [`Cell`] in half the room.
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

pub struct Young {
    /// In the order in which they caught it. The entries from `len` on are only room.
    cases: Vec<Case>,
    len: usize,
    /// For each step modulo their number, how many of the cases are contagious by then, or have been.
    contagious_by: [usize; LONGEST_ILLNESS],
    infected: Range<usize>,
    step: u64,
    hits: Hits,
    /// A cell's row, shifted down by this, is its band.
    band_shift: u32,
}

/// Cases who go through their stages together.
pub struct Cohort<'a> {
    pub cases: &'a [Case],
    pub stage: Stage,
    /// The step in which they leave the stage.
    pub due: u64,
}

impl Young {
    pub fn new<S: Simd>(rules: &Rules) -> Self {
        let band_shift = Layout::band_rows(rules.geometry.size, S::LANES).ilog2();
        Self {
            cases: Vec::new(),
            len: 0,
            contagious_by: [0; _],
            infected: 0..0,
            step: 0,
            hits: Hits::new(rules.spread.p_infect),
            band_shift,
        }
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

    /// Whether column `x` has held a case.
    pub fn has_reached(&self, x: usize) -> bool {
        // Without an early exit, this becomes vector code.
        self.cases().iter().fold(false, |any, case| any | (case.x == x as u32))
    }

    pub fn restart(&mut self, seed: Seed) {
        self.len = 0;
        self.hits.restart(seed);
    }

    /// Notes a first case, unless there are too many already for the run to be young.
    pub fn note_first(&mut self, cell: Cell) {
        if self.len <= MOST_CASES {
            self.cases.truncate(self.len);
            self.cases.push(Case::new(cell));
            self.len += 1;
        }
    }

    /// Takes the first cases over from their bands.
    pub fn begin<S: Simd>(&mut self, rules: &Rules, bands: &mut [Band<S>]) {
        self.cases().iter().map(Case::cell).for_each(|cell| bands[cell.y >> self.band_shift].release(cell));
        (self.step, self.infected) = (0, 0..self.len);
        self.contagious_by.fill(0);
        self.contagious_by[..=rules.latent_steps as usize].fill(self.len);
    }

    /// Makes a step, and brings the `counts` of the whole grid up to date.
    #[inline(always)]
    pub fn step<S: Simd>(&mut self, simd: S, rules: &Rules, step: u64, bands: &mut [Band<S>], counts: &mut Counts) {
        let (before, band_shift) = ((self.infected.clone(), self.len), self.band_shift);
        match bands {
            [only] => self.throw(simd, rules.geometry, only.taker()),
            _ => self.throw(simd, rules.geometry, |cell| bands[cell.y >> band_shift].taker()(cell)),
        }
        self.step = step;
        self.contagious_by[slot(step + rules.latent_steps)] = self.len;
        self.infected =
            self.contagious_by[slot(step.wrapping_sub(rules.infectious_steps))]..self.contagious_by[slot(step)];

        let caught = (self.len - before.1) as u64;
        let (contagious, recovered) =
            ((self.infected.end - before.0.end) as u64, (self.infected.start - before.0.start) as u64);
        counts.shift(State::Susceptible, State::Exposed, caught);
        counts.shift(State::Exposed, State::Infected, contagious);
        counts.shift(State::Infected, State::Recovered, recovered);
        counts.new_infections = caught;
        counts.changed = caught + recovered + if rules.latent_steps > 0 { contagious } else { 0 };
    }

    /// Appends those who are hit, if `take` finds them susceptible.
    #[inline(always)]
    fn throw<S: Simd>(&mut self, simd: S, geometry: Geometry, mut take: impl FnMut(Cell) -> bool) {
        let (offsets, mut caught) = (geometry.offsets(), 0);
        let (tries, shift) = (self.infected.len() * offsets.len(), offsets.len().ilog2());
        if self.cases.len() < self.len + tries {
            self.cases.resize(self.len + tries, Case::default());
        }
        let (cases, room) = self.cases.split_at_mut(self.len);
        let infected = &cases[self.infected.clone()];
        self.hits.among_next(
            simd,
            tries,
            #[inline(always)]
            |hit| {
                if let Some(cell) = geometry.offset(infected[hit >> shift].cell(), offsets[hit & (offsets.len() - 1)]) {
                    // No branch could foresee whether they were susceptible.
                    room[caught] = Case::new(cell);
                    caught += usize::from(take(cell));
                }
            },
        );
        self.len += caught;
    }

    /// Those who have recovered, and then the others, oldest first.
    pub fn cohorts(&self, rules: &Rules) -> (&[Case], impl Iterator<Item = Cohort<'_>>) {
        let (now, mut start) = (self.step, self.infected.start);
        let cohorts = ((now + 1).saturating_sub(rules.infectious_steps)..=now + rules.latent_steps).map(move |from| {
            let end = self.contagious_by[slot(from)];
            let cases = &self.cases[std::mem::replace(&mut start, end)..end];
            match from <= now {
                true => Cohort { cases, stage: Stage::Infected, due: from + rules.infectious_steps },
                false => Cohort { cases, stage: Stage::Exposed, due: from },
            }
        });
        (&self.cases[..self.infected.start], cohorts)
    }
}

#[inline(always)]
fn slot(step: u64) -> usize {
    step as usize % LONGEST_ILLNESS
}
