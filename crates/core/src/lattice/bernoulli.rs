//! Bit-sliced Bernoulli sampling: for many cells at once, decides whether each cell's uniform is below its threshold.
//!
//! The plain form is [`stream::happens`](super::stream::happens), which compares the two numbers digit by digit.
//!
//! - *Bit slicing:* one operation compares a digit for all 32 cells of each word.
//! - *Lazy digits:* each digit decides half of the remaining cells, so most words need only the four digits of one
//!   Philox block. A *round* draws one more block for each word that still has undecided cells.
//! - *Stream compaction:* before each round those words are packed side by side, whichever tiles they came from, so
//!   that Philox works on full vectors. Undoing the packing, last round first, returns each hit to its tile.

use super::{
    CellList, CellSlice, Layout, Plane, Thresholds,
    active_set::ActiveSet,
    cell_list::Tile,
    pending_words::{CAPACITY, FLUSH_WORDS, PendingWords, ROUNDS, RoundTerms, WordBuffer},
    stream::DIGITS_PER_BLOCK,
};
use crate::{
    Site,
    random::{Chance, VectorSite},
    vector::{MAX_LANES, Simd, Words, set_bits},
};

/// The outcome of one round.
#[derive(Default)]
struct Round {
    words: usize,
    hits: WordBuffer,
    /// At the index of each vector, the mask of its lanes that went on to the next round.
    undecided_lanes: WordBuffer,
}

/// The buffers for sampling. Each `sample_` method appends the cells whose trial succeeds to `hits`.
pub struct BernoulliSampler {
    tiles: [Tile; CAPACITY],
    pending: PendingWords,
    rounds: [Round; ROUNDS],
}

impl Default for BernoulliSampler {
    fn default() -> Self {
        Self { tiles: [Tile::default(); _], pending: PendingWords::default(), rounds: Default::default() }
    }
}

/// A kind of trial in one band: the address of its random numbers, and its probabilities.
pub struct Trial<'a> {
    pub site: Site,
    pub thresholds: &'a Thresholds,
    pub layout: &'a Layout,
}

/// A sampler that is being filled. The lengths are kept outside the sampler so that they stay in registers.
struct Input<'a, S> {
    simd: S,
    sampler: &'a mut BernoulliSampler,
    trial: &'a Trial<'a>,
    word_numbers: &'a [u32],
    hits: &'a mut CellList,
    tiles: usize,
    words: usize,
}

impl<S: Simd> Input<'_, S> {
    /// Adds the `cells` of the tile at `offset`, with their neighbour counts. Returns whether there were any.
    #[inline(always)]
    fn add(&mut self, offset: usize, cells: S::Words, counts: [S::Words; 3]) -> bool {
        let lanes = cells.nonzero();
        let word_numbers = self.simd.lane_indices(lanes).add(self.simd.splat(self.word_numbers[offset / S::LANES]));
        self.sampler.pending.pack(self.words, lanes, word_numbers, cells, counts);
        self.sampler.tiles[self.tiles % CAPACITY] = Tile { offset: offset as u32, lanes };
        self.tiles += usize::from(lanes != 0);
        self.words += S::count_lanes(lanes);
        lanes != 0
    }

    #[inline(always)]
    fn flush_if_full(&mut self) {
        if self.words >= FLUSH_WORDS {
            self.flush();
        }
    }

    #[inline(always)]
    fn flush(&mut self) {
        if self.words > 0 {
            self.sampler.sample_pending(self.simd, self.tiles, self.words, self.trial, self.hits);
        }
        (self.tiles, self.words) = (0, 0);
    }
}

impl BernoulliSampler {
    #[inline(always)]
    fn input<'a, S: Simd>(&'a mut self, simd: S, trial: &'a Trial<'a>, hits: &'a mut CellList) -> Input<'a, S> {
        Input { simd, sampler: self, trial, word_numbers: &trial.layout.first_word_numbers, hits, tiles: 0, words: 0 }
    }

    /// Samples the cells that `at_risk` returns, with their neighbour counts, for the offset of each active tile. A
    /// tile with no cell at risk becomes inactive. Returns the number of tiles visited.
    #[inline(always)]
    pub fn sample_active_tiles<S: Simd>(
        &mut self,
        simd: S,
        active: &mut ActiveSet,
        trial: &Trial<'_>,
        hits: &mut CellList,
        mut at_risk: impl FnMut(usize) -> (S::Words, [S::Words; 3]),
    ) -> usize {
        if trial.thresholds.is_never() {
            return 0;
        }
        let (mut input, mut visited) = (self.input(simd, trial, hits), 0);
        for (first, active_bits) in active.groups(simd) {
            let mut still_active = 0;
            for bit in set_bits(*active_bits) {
                let offset = (first as u32 as usize + bit) * S::LANES;
                let (cells, counts) = at_risk(offset);
                still_active |= u64::from(input.add(offset, cells, counts)) << bit;
            }
            visited += std::mem::replace(active_bits, still_active).count_ones() as usize;
            input.flush_if_full();
        }
        input.flush();
        visited
    }

    /// Samples every cell of `plane` with the same probability. The halo must be empty.
    #[inline(always)]
    pub fn sample_plane<S: Simd>(
        &mut self,
        simd: S,
        plane: &Plane,
        layout: &Layout,
        site: Site,
        chance: Chance,
        hits: &mut CellList,
    ) {
        if chance == Chance::NEVER {
            return;
        }
        let trial = Trial { site, thresholds: &Thresholds::constant(chance), layout };
        let mut input = self.input(simd, &trial, hits);
        for offset in layout.offsets().step_by(S::LANES) {
            input.add(offset, plane.tile(simd, offset), [simd.splat(0); 3]);
            input.flush_if_full();
        }
        input.flush();
    }

    /// Samples the listed cells. The trial's thresholds must be [constant](Thresholds::constant).
    #[inline(always)]
    pub fn sample_list<S: Simd>(&mut self, simd: S, cells: CellSlice<'_>, trial: &Trial<'_>, hits: &mut CellList) {
        let mut input = self.input(simd, trial, hits);
        cells.for_each(
            simd,
            #[inline(always)]
            |offset, cells| {
                input.add(offset, cells, [simd.splat(0); 3]);
                input.flush_if_full();
            },
        );
        input.flush();
    }

    #[inline(never)]
    fn sample_pending<S: Simd>(&mut self, simd: S, tiles: usize, words: usize, trial: &Trial<'_>, hits: &mut CellList) {
        simd.vectorize(
            #[inline(always)]
            || {
                let decided = match trial.thresholds.fixed_outcome {
                    Some(false) => return,
                    Some(true) => &self.pending.undecided,
                    None => {
                        self.run_rounds(simd, words, trial);
                        &self.rounds[0].hits
                    }
                };
                let cells = CellSlice { tiles: &self.tiles[..tiles], words: &decided.0[..words + MAX_LANES] };
                hits.extend_compacted(simd, cells);
            },
        );
    }

    /// Decides all pending words, and collects their hits in `rounds[0]`.
    #[inline(always)]
    fn run_rounds<S: Simd>(&mut self, simd: S, mut words: usize, trial: &Trial<'_>) {
        let (mut rounds, generator) = (0, trial.site.vectorized(simd));
        while words > 0 && rounds < ROUNDS {
            words = self.run_round(simd, words, &generator, trial.thresholds, rounds);
            rounds += 1;
        }
        for later in (1..rounds).rev() {
            let [.., round, later] = &mut self.rounds[..=later] else { continue };
            let (mut at, mut from) = (0, 0);
            while at < round.words {
                let lanes = round.undecided_lanes.0[at % CAPACITY];
                round.hits.put(at, round.hits.get(simd, at) | later.hits.get(simd, from).expand(lanes));
                (at, from) = (at + S::LANES, from + S::count_lanes(lanes));
            }
        }
    }

    /// Draws a block for each pending word. The words that stay undecided remain pending, and their number is returned.
    #[inline(always)]
    fn run_round<S: Simd>(
        &mut self,
        simd: S,
        words: usize,
        generator: &VectorSite<S>,
        thresholds: &Thresholds,
        round: usize,
    ) -> usize {
        let (mut at, mut kept, block) = (0, 0, round as u32);
        let terms = thresholds.of_round(round);
        self.pending.undecided.put(words, simd.splat(0));
        // Two vectors at once hide the latency of Philox's multiplies.
        while at + S::LANES < words {
            let word_numbers =
                [self.pending.word_numbers.get(simd, at), self.pending.word_numbers.get(simd, at + S::LANES)];
            let [first, second] = generator.blocks(word_numbers, block);
            kept += self.compare(simd, round, (at, kept), first, terms);
            kept += self.compare(simd, round, (at + S::LANES, kept), second, terms);
            at += 2 * S::LANES;
        }
        if at < words {
            let [last] = generator.blocks([self.pending.word_numbers.get(simd, at)], block);
            kept += self.compare(simd, round, (at, kept), last, terms);
        }
        self.rounds[round].words = words;
        kept
    }

    /// [`PendingWords::compare`], whose outcome is kept in the round. Returns how many words stay undecided.
    #[inline(always)]
    fn compare<S: Simd>(
        &mut self,
        simd: S,
        round: usize,
        (at, to): (usize, usize),
        digits: [S::Words; DIGITS_PER_BLOCK as usize],
        terms: &RoundTerms,
    ) -> usize {
        let ((hits, lanes), round) = (self.pending.compare(simd, (at, to), digits, terms), &mut self.rounds[round]);
        round.hits.put(at, hits);
        round.undecided_lanes.0[at % CAPACITY] = lanes;
        S::count_lanes(lanes)
    }
}
