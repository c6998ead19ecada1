//! Which patches need a visit in the next step, so that an outbreak costs what it touches.

use super::{
    Layout, Word,
    neighbors::{BOTTOM_ROW, TOP_ROW},
    plane::scatter,
};
use crate::vector::{Simd, Words};

/// Stirs a patch without reaching the ones above and below.
const INSIDE: u32 = 0b10;

/// The patches that are looked over at once.
const GROUP: usize = u64::BITS as usize;

pub struct Wake {
    /// For each patch, the words that changed in or beside it, or-ed together. That tells whether the change lay in
    /// its top or bottom row, and so concerns the patch above or below.
    stirred: Vec<u32>,
    /// False only if all of that is zero.
    any: bool,
    /// Whether a neighbour that leaves the plane can make something happen, as one that enters it can.
    pub minds_losses: bool,
}

impl Wake {
    pub fn new<S: Simd>(layout: &Layout) -> Self {
        Self { stirred: vec![0; layout.words() / S::LANES + GROUP], any: false, minds_losses: false }
    }

    /// Wakes the patches that hold a neighbour of any of these cells.
    #[inline(always)]
    pub fn around<S: Simd>(&mut self, words: &[Word]) {
        self.stir(words, |stirred, word| {
            stirred[(word.place as usize - 1) / S::LANES] |= word.cells;
            stirred[(word.place as usize + 1) / S::LANES] |= word.cells;
        });
    }

    /// Wakes the patches that hold these cells.
    #[inline(always)]
    pub fn within<S: Simd>(&mut self, words: &[Word]) {
        self.stir(words, |stirred, word| stirred[word.place as usize / S::LANES] |= INSIDE);
    }

    #[inline(always)]
    fn stir(&mut self, words: &[Word], mark: impl Fn(&mut [u32], Word)) {
        // With this many changes hardly a patch would sleep.
        if words.len() > 2 * self.stirred.len() {
            return self.all();
        }
        let stirred = self.stirred.as_mut_slice();
        scatter(words, |word| mark(stirred, word));
        self.any |= !words.is_empty();
    }

    /// Wakes the patch that holds the word at `place`, if `wanted`.
    #[inline(always)]
    pub fn patch<S: Simd>(&mut self, place: usize, wanted: bool) {
        self.stirred[place / S::LANES] |= u32::from(wanted) * INSIDE;
        self.any = true;
    }

    pub fn all(&mut self) {
        self.stirred.fill(INSIDE);
        self.any = true;
    }

    pub fn none(&mut self) {
        self.stirred.fill(0);
        self.any = false;
    }

    /// Lists the patches that are awake in `bits`, and lets them all fall asleep.
    #[inline(always)]
    pub fn take<'a, S: Simd>(&mut self, simd: S, layout: &Layout, bits: &'a mut Vec<u64>) -> Awake<'a> {
        bits.clear();
        let (first, end, row) =
            (layout.places().start / S::LANES, layout.places().end / S::LANES, layout.stride / S::LANES);
        if self.any {
            let end_of_groups = first + (end - first).next_multiple_of(GROUP);
            let groups = |shift: isize| {
                self.stirred[first.wrapping_add_signed(shift)..end_of_groups.wrapping_add_signed(shift)]
                    .as_chunks::<GROUP>()
                    .0
            };
            for ((above, here), below) in groups(-(row as isize)).iter().zip(groups(0)).zip(groups(row as isize)) {
                let mut awake = 0;
                for at in (0..GROUP).step_by(S::LANES) {
                    let reached = simd.load(&above[at..]) & simd.splat(BOTTOM_ROW)
                        | simd.load(&below[at..]) & simd.splat(TOP_ROW);
                    awake |= u64::from((simd.load(&here[at..]) | reached).nonzero()) << at;
                }
                bits.push(awake);
            }
            // The last group may reach into the lower rim.
            bits.last_mut().into_iter().for_each(|last| *last &= u64::MAX >> (end_of_groups - end));
            self.none();
        }
        Awake { first, bits }
    }
}

/// A set of patches.
pub struct Awake<'a> {
    first: usize,
    bits: &'a [u64],
}

impl Awake<'_> {
    #[inline(always)]
    pub fn count(&self) -> usize {
        self.bits.iter().map(|group| group.count_ones() as usize).sum()
    }

    /// Visits the place of each patch's first word.
    #[inline(always)]
    pub fn for_each<S: Simd>(&self, mut visit: impl FnMut(usize)) {
        for (index, mut group) in self.bits.iter().copied().enumerate() {
            while group != 0 {
                visit((self.first + index * GROUP + group.trailing_zeros() as usize) * S::LANES);
                group &= group - 1;
            }
        }
    }
}
