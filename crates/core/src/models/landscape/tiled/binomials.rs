//! Drawing the hosts that the [fields](super::field) take from each cell of a tile.
//!
//! Each cell draws a binomial by inversion. Most get 0, which the first 16 bits of their uniform already show, since the
//! chance of any success is at most hosts × hazard. Only the others draw 32 more bits, and are inverted eight at a time.

use std::cell::RefCell;

use super::{cell_count::CellCount, compartment::LocalGroup};
use crate::{
    Backend,
    backend::dispatch,
    models::landscape::gather::chance_of,
    random::{
        Draws,
        inversion::{FAILED, MAX_MEAN, exp, invert},
    },
    vector::{Portable, Simd, lanes, set_bits},
};

const GROUP: usize = 8;
const LEVELS: f32 = 65536.0;
/// Above this hazard, a success is likelier than a failure, and a cell is drawn by itself.
const MAX_HAZARD: f64 = 0.69;

/// Some cells that may have successes.
#[derive(Clone, Default)]
struct Group {
    hosts: [i32; GROUP],
    hazards: [f32; GROUP],
    levels: [i32; GROUP],
    /// [`FAILED`] for a cell that must be drawn by itself.
    successes: [i32; GROUP],
}

#[derive(Default)]
struct Scratch {
    words: [Vec<u64>; 2],
    candidates: Vec<u16>,
    groups: Vec<Group>,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

/// The draws of one tile under one rule.
pub struct Binomials<'a, C> {
    pub backend: Backend,
    pub counts: &'a mut [C],
    pub draws: &'a mut Draws,
    pub taken: &'a mut Vec<LocalGroup>,
}

impl<C: CellCount> Binomials<'_, C> {
    /// Takes each host out of the counts, with the chance that its cell's hazard gives.
    pub fn take(mut self, hazards: &[f32]) {
        SCRATCH.with_borrow_mut(|scratch| {
            dispatch!(self.backend,
                simd => simd.vectorize(#[inline(always)] || self.take_with(simd, hazards, scratch)),
                else self.take_with(Portable, hazards, scratch));
        });
    }

    #[inline(always)]
    fn take_with<S: Simd>(&mut self, simd: S, hazards: &[f32], scratch: &mut Scratch) {
        let Scratch { words: [first_words, more_words], candidates, groups } = scratch;
        let levels = bytemuck::cast_slice(self.draws.many(self.backend, hazards.len().div_ceil(4), first_words));
        find_candidates(simd, self.counts, hazards, levels, candidates);
        let more: &[u32] = bytemuck::cast_slice(self.draws.many(
            self.backend,
            candidates.len().next_multiple_of(GROUP) / 2,
            more_words,
        ));
        groups.clear();
        groups.resize(more.len() / GROUP, Group::default());
        for (group, cells) in groups.iter_mut().zip(candidates.chunks(GROUP)) {
            for (at, cell) in cells.iter().map(|&cell| usize::from(cell)).enumerate() {
                (group.hosts[at], group.hazards[at], group.levels[at]) =
                    (self.counts[cell].get() as i32, hazards[cell], levels[cell].into());
            }
        }
        for (group, more) in groups.iter_mut().zip(more.as_chunks().0) {
            group.invert(more);
        }
        let mut len = self.taken.len();
        self.taken.resize(len + candidates.len(), LocalGroup::default());
        let taken = self.taken.as_mut_slice();
        for (group, cells) in groups.iter().zip(candidates.chunks(GROUP)) {
            for ((&cell, &found), &hazard) in cells.iter().zip(&group.successes).zip(&group.hazards) {
                let count = &mut self.counts[usize::from(cell)];
                let hosts = if found == FAILED { draw_alone(count.get(), hazard, self.draws) } else { found as u32 };
                count.subtract(hosts);
                taken[len] = LocalGroup { cell, hosts };
                len += usize::from(hosts > 0);
            }
        }
        self.taken.truncate(len);
    }
}

/// Lists the cells whose level, the first 16 bits of their uniform, leaves room for a success.
#[inline(always)]
fn find_candidates<S: Simd>(
    simd: S,
    counts: &[impl CellCount],
    hazards: &[f32],
    levels: &[u16],
    candidates: &mut Vec<u16>,
) {
    const CHUNK: usize = u64::BITS as usize;
    candidates.resize(counts.len(), 0);
    let mut len = 0;
    for first in (0..counts.len()).step_by(CHUNK) {
        let (cells, mut flags) = (counts[first..].iter().zip(&hazards[first..]).zip(&levels[first..]), [0; CHUNK]);
        for (flag, ((&hosts, hazard), &level)) in flags.iter_mut().zip(cells) {
            // The factor 1 + hazard includes every cell that is drawn by itself, whatever its level.
            *flag = u8::from(f32::from(level) < hosts.get() as i32 as f32 * hazard * (1.0 + hazard) * LEVELS);
        }
        for at in set_bits(simd.nonzero_bytes(&flags)) {
            candidates[len] = (first + at) as u16;
            len += 1;
        }
    }
    candidates.truncate(len);
}

impl Group {
    /// `more` continues the uniforms that begin with the levels.
    #[inline(always)]
    fn invert(&mut self, more: &[u32; GROUP]) {
        let (trials, hazards): ([f64; GROUP], [f64; GROUP]) =
            (lanes(|at| self.hosts[at].into()), lanes(|at| self.hazards[at].into()));
        let is_small = |at: usize| (hazards[at] <= MAX_HAZARD) & (trials[at] * hazards[at] < MAX_MEAN);
        let small: [f64; GROUP] = lanes(|at| if is_small(at) { hazards[at] } else { 0.0 });
        let level = |at: usize| f64::from(self.levels[at]) + (f64::from(more[at] as i32) / (1u64 << 32) as f64 + 0.5);
        let (none, growth) = (exp(lanes(|at| -trials[at] * small[at])), exp(small));
        let found = invert(lanes(|at| 1.0 - level(at) / f64::from(LEVELS)), none, trials, lanes(|at| growth[at] - 1.0));
        self.successes = lanes(|at| if small[at] == hazards[at] { found[at] } else { FAILED });
    }
}

#[inline(never)]
fn draw_alone(hosts: u32, hazard: f32, draws: &mut Draws) -> u32 {
    draws.binomial(hosts.into(), chance_of(hazard.into())) as u32
}
