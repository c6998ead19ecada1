//! Which patches need a visit in the next step, so that an outbreak costs what it touches.

use super::{
    Cells, Layout,
    neighbors::{BOTTOM_ROW, TOP_ROW},
    stream::{WORD_COLUMNS, WORD_ROWS},
};
use crate::vector::{MAX_LANES, Simd, Words};

/// Stirs a patch without reaching the ones above and below.
const INSIDE: u32 = 0b10;

/// The patches that are looked over at once.
pub(super) const GROUP: usize = u64::BITS as usize;

pub struct Wake {
    /// A bit for each patch of the band.
    awake: Vec<u64>,
    /// The bits of the last group that are patches of the band, and not of its rim.
    last_group: u64,
    /// The number of the band's first patch in its planes, and how many patches it has in a row and in all.
    first: usize,
    row: usize,
    patches: usize,
    /// For each patch of a plane, a column of cells that stands for those that changed in or beside it. That tells
    /// whether the change lay in its top or bottom row, and so concerns the patch above or below.
    stirred: Vec<u32>,
    /// False only if all of that is zero.
    any_stirred: bool,
    /// Whether a neighbour that leaves the plane can make something happen, as one that enters it can.
    pub minds_losses: bool,
}

impl Wake {
    pub fn new<S: Simd>(layout: &Layout) -> Self {
        let patches = layout.places().len() / S::LANES;
        Self {
            awake: vec![0; patches.div_ceil(GROUP)],
            last_group: u64::MAX >> (patches.next_multiple_of(GROUP) - patches),
            first: layout.places().start / S::LANES,
            row: layout.stride / S::LANES,
            patches,
            stirred: vec![0; layout.words() / S::LANES + GROUP],
            any_stirred: false,
            minds_losses: false,
        }
    }

    /// Whether so many patches change that hardly any would sleep.
    #[inline(always)]
    fn is_swamped_by(&self, cells: Cells<'_>) -> bool {
        cells.patch_count() > self.patches * 5 / 8
    }

    /// Wakes the patches that hold a neighbour of any of these cells, and visits the cells on the way.
    #[inline(always)]
    pub fn around<S: Simd>(&mut self, simd: S, cells: Cells<'_>, mut visit: impl FnMut(usize, S::Words)) {
        if self.is_swamped_by(cells) {
            self.all();
            return cells.for_each(simd, visit);
        }
        self.any_stirred = true;
        let stirred = self.stirred.as_mut_slice();
        cells.for_each(
            simd,
            #[inline(always)]
            |place, cells| {
                visit(place, cells);
                let (top, bottom) = (cells & simd.splat(TOP_ROW), cells & simd.splat(BOTTOM_ROW));
                let mut words = [0; MAX_LANES];
                cells.store(&mut words);
                let [left, here, right] = &mut stirred[place / S::LANES - 1..=place / S::LANES + 1] else { return };
                *left |= words[0] & u32::from(u8::MAX);
                *here |= INSIDE | u32::from(top.nonzero() != 0) | u32::from(bottom.nonzero() != 0) << (WORD_ROWS - 1);
                *right |= words[S::LANES - 1] >> ((WORD_COLUMNS - 1) * WORD_ROWS);
            },
        );
    }

    /// Wakes the patches that hold a neighbour of some cells in the column that is byte number `byte` of a plane.
    #[inline(always)]
    pub fn around_column<S: Simd>(&mut self, byte: usize, cells: u8) {
        for beside in [byte - 1, byte + 1] {
            self.stirred[beside / WORD_COLUMNS / S::LANES] |= u32::from(cells);
        }
        self.any_stirred = true;
    }

    /// Wakes the patches that hold these cells.
    #[inline(always)]
    pub fn within<S: Simd>(&mut self, cells: Cells<'_>) {
        if self.is_swamped_by(cells) {
            return self.all();
        }
        cells.patches.iter().for_each(|patch| self.patch::<S>(patch.place as usize, true));
    }

    /// Wakes the patch that holds the word at `place`, if `wanted`.
    #[inline(always)]
    pub fn patch<S: Simd>(&mut self, place: usize, wanted: bool) {
        let patch = place / S::LANES - self.first;
        self.awake[patch / GROUP] |= u64::from(wanted) << (patch % GROUP);
    }

    pub fn all(&mut self) {
        self.awake.fill(u64::MAX);
        self.awake.last_mut().into_iter().for_each(|last| *last = self.last_group);
    }

    pub fn none(&mut self) {
        self.awake.fill(0);
        self.stirred.fill(0);
        self.any_stirred = false;
    }

    /// For each [`GROUP`] of patches, the number of the first in its planes, and a bit for each that is awake. Clearing
    /// a bit lets that patch sleep.
    #[inline(always)]
    pub(super) fn groups<S: Simd>(&mut self, simd: S) -> impl Iterator<Item = (usize, &mut u64)> {
        if std::mem::take(&mut self.any_stirred) {
            self.wake_the_stirred(simd);
        }
        (self.first..).step_by(GROUP).zip(&mut self.awake)
    }

    #[inline(always)]
    fn wake_the_stirred<S: Simd>(&mut self, simd: S) {
        let groups = |first: usize| self.stirred[first..].as_chunks::<GROUP>().0;
        let (above, here, below) = (groups(self.first - self.row), groups(self.first), groups(self.first + self.row));
        for (((awake, above), here), below) in self.awake.iter_mut().zip(above).zip(here).zip(below) {
            for at in (0..GROUP).step_by(S::LANES) {
                let reached =
                    simd.load(&above[at..]) & simd.splat(BOTTOM_ROW) | simd.load(&below[at..]) & simd.splat(TOP_ROW);
                *awake |= u64::from((simd.load(&here[at..]) | reached).nonzero()) << at;
            }
        }
        self.awake.last_mut().into_iter().for_each(|last| *last &= self.last_group);
        self.stirred.fill(0);
    }
}
