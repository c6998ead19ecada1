//! Hazards for every cell, for the steps in which contacts are about as many as cells.
//!
//! A rule's *field* is the convolution of its sources. Each tile finishes its own part, which so stays in the cache. It
//! adds up the fields of rules that lead from the same state to the same state, and draws one binomial for each cell.

use super::{cell_count::CellCount, tile::Tile};
use crate::{
    backend::dispatch,
    models::landscape::{
        convolution::{Convolution, Plane, Pyramid, Window},
        hosts::Step,
        population::Position,
        rules::Contact,
        stream::Purpose,
    },
    random::Draws,
    vector::Simd,
};

/// The strengths of all cells, and the convolution's coarser grids.
pub struct SourcePlanes {
    pub plane: Plane,
    pub pyramid: Pyramid,
}

/// One rule's term of the hazards.
pub struct Field<'a> {
    pub rule: usize,
    /// The rule that fires for this one, which is the first of those whose fields are added up.
    pub fired_as: usize,
    pub contact: &'a Contact,
    /// The sources' weights are taken relative to this, to stay within the range of 32-bit floats.
    pub most_weight: f64,
    /// Under frequency mixing, 1 / Σₖ Nₖ Kⱼₖ for each cell j.
    pub shares: Option<&'a Plane>,
    /// `None` for a local kernel, whose field is just the strengths of the tile's own cells.
    pub convolved: Option<(&'a Convolution, SourcePlanes)>,
}

impl Field<'_> {
    /// Finds the strengths of a tile's row from `first` on, which must be zero, and multiplies them by their shares.
    #[inline(always)]
    pub fn find_strengths(
        &self,
        tile: &Tile<impl CellCount>,
        first: Position,
        strengths: &mut [f32],
        draws: &mut Draws,
    ) {
        for &(state, weight) in self.contact.sources.iter().filter(|&&(state, _)| tile.states[state].total > 0) {
            let (counts, weight) =
                (&tile.states[state].counts[tile.tiling.cell_of(first).into()..], weight / self.most_weight);
            if self.contact.dispersion.is_some() {
                for (strength, hosts) in strengths.iter_mut().zip(counts).filter(|(_, hosts)| hosts.get() > 0) {
                    *strength += self.contact.strength(hosts.get().into(), weight, draws) as f32;
                }
            } else {
                for (strength, hosts) in strengths.iter_mut().zip(counts) {
                    *strength += weight as f32 * hosts.get() as i32 as f32;
                }
            }
        }
        let shares = self.shares.map_or(&[][..], |shares| &shares.row(first.y as usize)[first.x as usize..]);
        for (strength, share) in strengths.iter_mut().zip(shares) {
            *strength *= share;
        }
    }

    /// Adds the field to the hazards of a tile's cells. Call it before any rule has fired in the tile.
    pub fn add_to(&self, step: &Step<'_>, tile: &Tile<impl CellCount>, hazards: &mut [f32], buffer: &mut Vec<f32>) {
        let (corner, end) = tile.tiling.bounds(tile.number);
        let sums = Window::new(corner.y as usize..end.y as usize, corner.x as usize..end.x as usize, buffer);
        dispatch!(step.context.backend,
            simd => simd.vectorize(#[inline(always)] || self.add_by_window(step, tile, hazards, sums)),
            else self.add_by_window(step, tile, hazards, sums));
    }

    #[inline(always)]
    fn add_by_window(&self, step: &Step<'_>, tile: &Tile<impl CellCount>, hazards: &mut [f32], mut sums: Window<'_>) {
        /// A finite rate keeps 0 × rate at 0.
        const MAX_RATE: f64 = 1e30;
        const ROWS_AHEAD: usize = 8;
        if let Some((convolution, SourcePlanes { plane, pyramid })) = &self.convolved {
            convolution.finish(plane, pyramid, &mut sums);
        }
        let (rate, mut draws) =
            (step.transitions[self.rule].far * self.most_weight, step.draws(Purpose::Spread(self.rule), tile.number));
        for y in sums.rows.clone() {
            let first = Position { y: y as u32, ..tile.corner };
            if self.convolved.is_none() {
                self.shares.inspect(|shares| shares.prefetch(y + ROWS_AHEAD, sums.columns.clone()));
                sums.row(y).fill(0.0);
                self.find_strengths(tile, first, sums.row(y), &mut draws);
            }
            // Rounding can leave a sum just below 0, far from any source.
            let cells = hazards[tile.tiling.cell_of(first).into()..].iter_mut().zip(sums.row(y));
            match &self.contact.susceptibility {
                None => {
                    for (hazard, sum) in cells {
                        *hazard += rate.min(MAX_RATE) as f32 * sum.max(0.0);
                    }
                }
                Some(raster) => {
                    for ((hazard, sum), x) in cells.zip(first.x..) {
                        *hazard +=
                            (rate * raster.at(Position { x, ..first }.cell())).min(MAX_RATE) as f32 * sum.max(0.0);
                    }
                }
            }
        }
    }
}
