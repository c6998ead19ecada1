//! The bands of a grid, and the jobs that are done on all of them.

use super::{
    band::{Band, Counts, Step},
    rules::{Rules, State},
    young::Young,
};
use crate::{
    Seed,
    geometry::Cell,
    lattice::{Borders, Layout, Rim, Scratch},
    random::Chance,
    vector::Simd,
};

pub struct Grid<S> {
    pub simd: S,
    pub bands: Vec<Band<S>>,
    pub borders: Borders,
    pub counts: Counts,
}

/// Work on one band. It is a trait, not a closure, so that it can be inlined where the instruction set is enabled.
pub trait Job: Sync {
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch);
}

impl<S: Simd> Grid<S> {
    pub fn new(simd: S, rules: &Rules) -> Self {
        let layouts = Layout::bands(rules.geometry.size, S::LANES);
        let bands: Vec<_> = layouts.map(|layout| Band::new(simd, layout, rules)).collect();
        Self { simd, borders: Borders::new(bands.len(), 1, rules.geometry.torus), bands, counts: Counts::default() }
    }

    /// Does a job on every band and sums their counts. Idle threads may take bands if `shared`.
    #[inline(always)]
    pub fn each_band(&mut self, shared: bool, job: impl Job) {
        let simd = self.simd;
        self.borders.each_band(&mut self.bands, shared, |band, mut rims, scratch| {
            simd.vectorize(
                #[inline(always)]
                || job.run(band, rims.of(0), scratch),
            );
        });
        self.sum_counts();
    }

    #[inline(always)]
    pub fn sum_counts(&mut self) {
        self.counts = Counts::default();
        self.bands.iter().for_each(|band| self.counts.add(&band.counts));
    }

    fn band_of(&self, cell: Cell) -> usize {
        cell.y / self.bands[0].layout.rows.len()
    }

    pub fn state(&self, cell: Cell) -> State {
        self.bands[self.band_of(cell)].state(cell)
    }

    pub fn band_mut(&mut self, cell: Cell) -> &mut Band<S> {
        let index = self.band_of(cell);
        &mut self.bands[index]
    }
}

pub struct Populate<'a>(pub &'a Rules, pub Seed);
pub struct Begin<'a>(pub &'a Rules);
pub struct Adopt<'a>(pub &'a Rules, pub &'a Young);
pub struct Act<'a>(pub &'a Step<'a>, pub Chance);

impl Job for Populate<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, _: Rim<'_>, scratch: &mut Scratch) {
        band.populate(self.0, self.1, scratch);
    }
}

impl Job for Begin<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.begin(self.0, rim, scratch);
    }
}

impl Job for Adopt<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.adopt(self.0, self.1, rim, scratch);
    }
}

impl Job for &Step<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.step(self, rim, scratch);
    }
}

impl Job for Act<'_> {
    #[inline(always)]
    fn run<S: Simd>(&self, band: &mut Band<S>, rim: Rim<'_>, scratch: &mut Scratch) {
        band.act(self.0, self.1, rim, scratch);
    }
}
