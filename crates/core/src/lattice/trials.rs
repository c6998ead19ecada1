//! Deciding for many cells at once whether each one's uniform is below its chance.
//!
//! The plain form is [`stream::happens`](super::stream::happens). Here, 32 cells compare a digit in one operation.
//! Each digit settles half of them, so most words need just the four digits of one Philox block. Before each block the
//! words that are still undecided are packed side by side, whatever patch they came from, so that Philox works on full
//! vectors.
//!
//! Drawing, comparing and packing are separate passes. Many cloud machines never let a load overtake a store whose
//! address is not yet known, and in a single pass each vector would wait there for the whole of the one before.

use super::{Layout, Odds, Plane, Word, odds::Term, stream::DIGITS_PER_BLOCK};
use crate::{
    Site,
    vector::{MOST_LANES, Simd, Words},
};

/// The words that are settled together: enough to fill the vectors of later blocks, and few enough for the L1 cache.
const BATCH: usize = 512;

/// The mask of the lanes with undecided cells.
const UNDECIDED: usize = 0;
/// The mask of the lanes with hits.
const HIT: usize = 1;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([u32; BATCH + 2 * MOST_LANES]);

impl Default for Lanes {
    fn default() -> Self {
        Self([0; _])
    }
}

impl Lanes {
    // The remainders change nothing, but spare the bounds checks.
    #[inline(always)]
    fn get<S: Simd>(&self, simd: S, at: usize) -> S::Words {
        simd.load(&self.0[at % BATCH..])
    }

    #[inline(always)]
    fn put(&mut self, at: usize, words: impl Words) {
        words.store(&mut self.0[at % BATCH..]);
    }
}

/// A queue of words whose cells await a draw.
#[derive(Default)]
pub struct Trials {
    len: usize,
    places: Lanes,
    numbers: Lanes,
    undecided: Lanes,
    counts: [Lanes; 3],
    digits: [Lanes; DIGITS_PER_BLOCK as usize],
    /// From each vector's position on, masks of its lanes.
    masks: Lanes,
    selected: Lanes,
    /// The value of each [`Term`] for the vector in hand.
    terms: Lanes,
}

impl Trials {
    /// Whether the queue must be settled before more is added.
    #[inline(always)]
    pub fn is_full(&self) -> bool {
        self.len == BATCH
    }

    /// Queues `cells` of the patch at `place`, with their counts of neighbours. Returns whether there were any.
    #[inline(always)]
    pub fn add_patch<S: Simd>(
        &mut self,
        simd: S,
        layout: &Layout,
        place: usize,
        cells: S::Words,
        count: [S::Words; 3],
    ) -> bool {
        let (mask, at) = (cells.nonzero(), self.len);
        self.places.put(at, simd.count_from(place as u32));
        self.numbers.put(at, simd.count_from(layout.number(place as u32)));
        self.undecided.put(at, cells);
        for (bits, queue) in count.into_iter().zip(&mut self.counts) {
            queue.put(at, bits);
        }
        self.masks.0[at % BATCH + UNDECIDED] = mask;
        self.len = at + S::LANES;
        mask != 0
    }

    /// Draws with flat odds for every cell of a plane, whose rim must be empty, and appends the hits.
    #[inline(always)]
    pub fn draw_plane<S: Simd>(
        &mut self,
        simd: S,
        plane: &Plane,
        layout: &Layout,
        site: Site,
        odds: &Odds,
        hits: &mut Vec<Word>,
    ) {
        for place in layout.places().step_by(S::LANES) {
            self.add_patch(simd, layout, place, simd.load(&plane.words()[place..]), [simd.splat(0); 3]);
            if self.is_full() {
                self.settle(simd, site, odds, hits);
            }
        }
        self.settle(simd, site, odds, hits);
    }

    /// Draws with flat odds for the cells of some words, and appends the hits.
    #[inline(always)]
    pub fn draw_words<S: Simd>(
        &mut self,
        simd: S,
        words: &[Word],
        layout: &Layout,
        site: Site,
        odds: &Odds,
        hits: &mut Vec<Word>,
    ) {
        for batch in words.chunks(BATCH) {
            for (at, word) in batch.iter().enumerate() {
                (self.places.0[at], self.numbers.0[at]) = (word.place, layout.number(word.place));
                self.undecided.0[at] = word.cells;
            }
            self.len = batch.len();
            self.undecided.0[self.len..][..S::LANES].fill(0);
            for at in (0..self.len).step_by(S::LANES) {
                self.masks.0[at + UNDECIDED] = self.undecided.get(simd, at).nonzero();
            }
            self.settle(simd, site, odds, hits);
        }
    }

    /// Empties the queue, and appends the cells whose event happens to `hits`. A place may come more than once.
    #[inline(never)]
    pub fn settle<S: Simd>(&mut self, simd: S, site: Site, odds: &Odds, hits: &mut Vec<Word>) {
        simd.enter(
            #[inline(always)]
            || {
                for (block, terms) in (0..).zip(odds.terms.as_chunks().0) {
                    self.pack(simd);
                    if self.len == 0 || odds.foregone.is_some() {
                        break;
                    }
                    self.draw(simd, site, block);
                    let undecided = self.compare(simd, terms);
                    self.collect(simd, hits);
                    if !undecided {
                        break;
                    }
                }
                if odds.foregone == Some(true) {
                    hits.extend((0..self.len).map(|at| Word { place: self.places.0[at], cells: self.undecided.0[at] }));
                }
                self.len = 0;
            },
        );
    }

    /// Lists the positions in the queue that one of each vector's masks has a bit for.
    #[inline(always)]
    fn select<S: Simd>(&mut self, simd: S, mask: usize) -> usize {
        let (mut at, mut selected, len, mut first) = (0, 0, self.len.min(BATCH), simd.splat(0));
        while at < len {
            let keep = self.masks.0[at % BATCH + mask];
            self.selected.put(selected, simd.lanes_in(keep).add(first));
            first = first.add(simd.splat(S::LANES as u32));
            (at, selected) = (at + S::LANES, selected + keep.count_ones() as usize);
        }
        selected.min(BATCH)
    }

    /// Moves the words with undecided cells to the front of the queue, and drops the rest.
    #[inline(always)]
    fn pack<S: Simd>(&mut self, simd: S) {
        self.len = self.select(simd, UNDECIDED);
        let [k0, k1, k2] = &mut self.counts;
        for (to, &from) in self.selected.0[..self.len].iter().enumerate() {
            for queue in [&mut self.places, &mut self.numbers, &mut self.undecided, &mut *k0, &mut *k1, &mut *k2] {
                queue.0[to] = queue.0[from as usize % BATCH];
            }
        }
        simd.splat(0).store(&mut self.undecided.0[self.len..]);
    }

    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, site: Site, block: u32) {
        let (mut at, len) = (0, self.len);
        while at + S::LANES < len {
            let [first, second] =
                site.blocks(simd, [self.numbers.get(simd, at), self.numbers.get(simd, at + S::LANES)], block);
            for (digit, lanes) in self.digits.iter_mut().enumerate() {
                lanes.put(at, first[digit]);
                lanes.put(at + S::LANES, second[digit]);
            }
            at += 2 * S::LANES;
        }
        if at < len {
            let [last] = site.blocks(simd, [self.numbers.get(simd, at)], block);
            for (digit, lanes) in self.digits.iter_mut().enumerate() {
                lanes.put(at, last[digit]);
            }
        }
    }

    /// Compares the drawn digits with the thresholds', and leaves the hits in place of the first digit.
    /// Returns whether any cell is still undecided.
    #[inline(always)]
    fn compare<S: Simd>(&mut self, simd: S, terms: &[[Term; 4]; DIGITS_PER_BLOCK as usize]) -> bool {
        let (mut at, mut any, len, table) = (0, 0, self.len.min(BATCH), &mut self.terms.0);
        simd.splat(0).store(&mut table[Term::Zero as usize..]);
        simd.splat(!0).store(&mut table[Term::One as usize..]);
        while at < len {
            let (k0, k1, k2) =
                (self.counts[0].get(simd, at), self.counts[1].get(simd, at), self.counts[2].get(simd, at));
            let (mut undecided, mut hit) = (self.undecided.get(simd, at), simd.splat(0));
            k0.store(&mut table[Term::Odd as usize..]);
            (!k0).store(&mut table[Term::Even as usize..]);
            let term = |term: Term| simd.load(&table[term as usize..]);
            for (digits, &[a, b, c, d]) in self.digits.iter().zip(terms) {
                let limit = term(a) ^ k1 & term(b) ^ k2 & (term(c) ^ k1 & term(d));
                let decided = undecided & (digits.get(simd, at) ^ limit);
                hit = hit | decided & limit;
                undecided = undecided ^ decided;
            }
            self.undecided.put(at, undecided);
            self.digits[0].put(at, hit);
            self.masks.0[at % BATCH + UNDECIDED] = undecided.nonzero();
            self.masks.0[at % BATCH + HIT] = hit.nonzero();
            any |= undecided.nonzero();
            at += S::LANES;
        }
        any != 0
    }

    #[inline(always)]
    fn collect<S: Simd>(&mut self, simd: S, hits: &mut Vec<Word>) {
        let count = self.select(simd, HIT);
        let (places, cells) = (&self.places.0, &self.digits[0].0);
        let word = |&at: &u32| Word { place: places[at as usize % BATCH], cells: cells[at as usize % BATCH] };
        hits.extend(self.selected.0[..count].iter().map(word));
    }
}
