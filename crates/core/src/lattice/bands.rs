//! Domain decomposition: a grid as bands of rows, on which jobs run in turn or in parallel.
//!
//! The edge rows that bands exchange are double-buffered. A step reads only what the previous step wrote, so all bands
//! can step at once without locks.

use rayon::prelude::*;

use super::{Halo, Layout, Scratch, halo::EdgeRows};
use crate::{
    geometry::{Cell, Geometry, Size},
    vector::Simd,
};

/// With fewer tiles than this in a step, handing bands to other threads costs more than it saves.
pub const MIN_PARALLEL_TILES: usize = 1024;

/// The threads for which a grid is cut into bands.
#[derive(Clone, Copy, PartialEq)]
pub enum Cut {
    /// All threads of the current pool may work on the grid.
    ForPool,
    /// The other threads have runs of their own. They can still help, but the bands are not made thinner for them.
    ForOneThread,
}

/// All bands of a grid. `B` is a model's state for one band.
#[derive(Clone)]
pub struct Bands<S, B> {
    pub simd: S,
    pub all: Vec<B>,
    /// Row `y` is in band `y >> row_shift`.
    pub row_shift: u32,
    torus: bool,
    /// The number of planes for which each band exchanges halos.
    slots: usize,
    /// The edge rows that this step writes, by band and then slot.
    latest: Vec<EdgeRows>,
    previous: Vec<EdgeRows>,
}

impl<S: Simd, B: Send> Bands<S, B> {
    pub fn new(simd: S, geometry: Geometry, cut: Cut, slots: usize, band: impl Fn(Layout) -> B + Sync) -> Self {
        let Geometry { size, torus, .. } = geometry;
        let band_rows =
            Layout::band_rows(size, S::LANES, || if cut == Cut::ForPool { rayon::current_num_threads() } else { 1 });
        let layouts = Layout::bands(size, S::LANES, band_rows);
        let all: Vec<_> = match layouts.len() {
            1 => layouts.map(band).collect(),
            _ => layouts.collect::<Vec<_>>().into_par_iter().map(&band).collect(),
        };
        // `for_each` pairs each band with a chunk of the edge rows, and a chunk cannot be empty.
        let slots = slots.max(1);
        let edges = vec![EdgeRows::default(); all.len() * slots];
        Self { simd, all, row_shift: band_rows.ilog2(), torus, slots, latest: edges.clone(), previous: edges }
    }

    /// Whether a batch of this many runs is quicker with [`Cut::ForOneThread`]. A worker is given several runs at once
    /// only if the others have work too.
    pub fn are_too_thin_for(&self, runs: usize, size: Size) -> bool {
        runs > 1 && 1 << self.row_shift < Layout::band_rows(size, S::LANES, || 1)
    }

    pub fn containing(&self, cell: Cell) -> &B {
        &self.all[cell.y >> self.row_shift]
    }

    pub fn containing_mut(&mut self, cell: Cell) -> &mut B {
        &mut self.all[cell.y >> self.row_shift]
    }

    /// Starts a step, including step 0. The bands can now receive the edge rows that were sent since the last swap.
    pub fn swap_halo_buffers(&mut self) {
        std::mem::swap(&mut self.latest, &mut self.previous);
        self.latest.iter_mut().for_each(|edges| edges.changed = false);
    }

    /// Runs `job` on every band. If `parallel`, idle threads of the pool may take bands.
    ///
    /// `job` must be an `#[inline(always)]` closure, or it is compiled without the vector instructions of `S`.
    #[inline(always)]
    pub fn for_each(&mut self, parallel: bool, job: impl Fn(&mut B, &mut Halo<'_>, &mut Scratch) + Sync) {
        let (simd, torus, slots, last) = (self.simd, self.torus, self.slots, self.all.len() - 1);
        let edges_of = |index: usize| &self.previous[index * slots..][..slots];
        let run = |index: usize, band: &mut B, own: &mut [EdgeRows], scratch: &mut Scratch| {
            let above = if index > 0 { Some(index - 1) } else { torus.then_some(last) }.map(edges_of);
            let below = if index < last { Some(index + 1) } else { torus.then_some(0) }.map(edges_of);
            simd.vectorize(
                #[inline(always)]
                || job(band, &mut Halo { torus, above, below, own }, scratch),
            );
        };
        if parallel && last > 0 {
            let bands = self.all.par_iter_mut().zip(self.latest.par_chunks_mut(slots)).enumerate().with_max_len(1);
            bands.for_each(|(index, (band, own))| Scratch::with(|scratch| run(index, band, own, scratch)));
        } else {
            Scratch::with(|scratch| {
                for (index, band) in self.all.iter_mut().enumerate() {
                    run(index, band, &mut self.latest[index * slots..][..slots], scratch);
                }
            });
        }
    }
}
