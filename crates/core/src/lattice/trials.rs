//! Deciding for many cells at once whether each one's uniform is below its chance.
//!
//! The plain form is [`stream::happens`](super::stream::happens). Here, 32 cells compare a digit in one operation.
//! Each digit settles half of them, so most words need just the four digits of one Philox block. For each block the
//! words that are still undecided are packed side by side, whatever patch they came from, so that Philox works on full
//! vectors. Then the packing is undone, last round first, which carries every hit back to its patch. No step of this
//! handles a single word.

use super::{
    CellList, Cells, Layout, Odds, Plane, Wake,
    cells::Patch,
    odds::Term,
    stream::{DIGITS, DIGITS_PER_BLOCK},
    wake::GROUP,
};
use crate::{
    Site,
    random::VectorSite,
    vector::{MAX_LANES, Simd, Words, set_bits},
};

/// So many words are settled together: enough to fill the vectors of later blocks, and few enough for the L1 cache.
const ENOUGH: usize = 384;
/// The room for them. A whole group of patches is added between two looks at their number.
const BATCH: usize = (ENOUGH + GROUP * MAX_LANES).next_power_of_two();

const ROUNDS: usize = (DIGITS / DIGITS_PER_BLOCK) as usize;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes([u32; BATCH + MAX_LANES]);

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

/// The words that await their next block.
#[derive(Default)]
struct Waiting {
    numbers: Lanes,
    undecided: Lanes,
    counts: [Lanes; 3],
}

impl Waiting {
    /// Packs some lanes in at `at`. The `numbers` are packed already.
    #[inline(always)]
    fn put<W: Words>(&mut self, at: usize, lanes: u32, numbers: W, undecided: W, counts: [W; 3]) {
        self.numbers.put(at, numbers);
        self.undecided.put(at, undecided.compress(lanes));
        for (bits, queue) in counts.into_iter().zip(&mut self.counts) {
            queue.put(at, bits.compress(lanes));
        }
    }
}

/// What one block has decided.
#[derive(Default)]
struct Round {
    words: usize,
    hits: Lanes,
    /// At each vector's position, the mask of its lanes that went on to the next round.
    went_on: Lanes,
}

/// A queue of patches whose cells await a draw.
pub struct Trials {
    patches: [Patch; BATCH],
    waiting: Waiting,
    rounds: [Round; ROUNDS],
    /// The value of each [`Term`] for the vector in hand.
    terms: Lanes,
}

impl Default for Trials {
    fn default() -> Self {
        let mut terms = Lanes::default();
        terms.0[Term::One as usize..][..MAX_LANES].fill(!0);
        let (patches, rounds) = ([Patch::default(); _], Default::default());
        Self { patches, waiting: Waiting::default(), rounds, terms }
    }
}

/// What cells are drawn for, and in which band.
pub struct Event<'a> {
    pub site: Site,
    pub odds: &'a Odds,
    pub layout: &'a Layout,
}

/// The queue while it is filled. Its lengths stand apart, so that they stay in registers.
struct Batch<'a, S> {
    simd: S,
    trials: &'a mut Trials,
    event: &'a Event<'a>,
    numbers: &'a [u32],
    hits: &'a mut CellList,
    patches: usize,
    words: usize,
}

impl<S: Simd> Batch<'_, S> {
    /// Queues `cells` of the patch at `place`, with their counts of neighbours. Returns whether there were any.
    #[inline(always)]
    fn add(&mut self, place: usize, cells: S::Words, counts: [S::Words; 3]) -> bool {
        let lanes = cells.nonzero();
        let numbers = self.simd.lane_indices(lanes).add(self.simd.splat(self.numbers[place / S::LANES]));
        self.trials.waiting.put(self.words, lanes, numbers, cells, counts);
        self.trials.patches[self.patches % BATCH] = Patch { place: place as u32, lanes };
        self.patches += usize::from(lanes != 0);
        self.words += S::count_lanes(lanes);
        lanes != 0
    }

    #[inline(always)]
    fn settle_if_enough(&mut self) {
        if self.words >= ENOUGH {
            self.settle();
        }
    }

    #[inline(always)]
    fn settle(&mut self) {
        if self.words > 0 {
            self.trials.settle(self.simd, self.patches, self.words, self.event, self.hits);
        }
        (self.patches, self.words) = (0, 0);
    }
}

/// Each way of drawing appends the cells whose event happens to `hits`.
impl Trials {
    #[inline(always)]
    fn batch<'a, S: Simd>(&'a mut self, simd: S, event: &'a Event<'a>, hits: &'a mut CellList) -> Batch<'a, S> {
        Batch { simd, trials: self, event, numbers: &event.layout.numbers, hits, patches: 0, words: 0 }
    }

    /// Draws for the cells that `at_risk` finds, with their counts of neighbours, in each patch that is awake.
    /// A patch without any falls asleep. Returns how many were visited.
    #[inline(always)]
    pub fn draw_awake<S: Simd>(
        &mut self,
        simd: S,
        wake: &mut Wake,
        event: &Event<'_>,
        hits: &mut CellList,
        mut at_risk: impl FnMut(usize) -> (S::Words, [S::Words; 3]),
    ) -> usize {
        if event.odds.is_never() {
            return 0;
        }
        let (mut batch, mut visited) = (self.batch(simd, event, hits), 0);
        for (first, awake) in wake.groups(simd) {
            let mut still_awake = 0;
            for bit in set_bits(*awake) {
                let place = (first as u32 as usize + bit) * S::LANES;
                let (cells, counts) = at_risk(place);
                still_awake |= u64::from(batch.add(place, cells, counts)) << bit;
            }
            visited += std::mem::replace(awake, still_awake).count_ones() as usize;
            batch.settle_if_enough();
        }
        batch.settle();
        visited
    }

    /// Draws with flat odds for every cell of a plane, whose rim must be empty.
    #[inline(always)]
    pub fn draw_plane<S: Simd>(&mut self, simd: S, plane: &Plane, event: &Event<'_>, hits: &mut CellList) {
        let mut batch = self.batch(simd, event, hits);
        for place in event.layout.places().step_by(S::LANES) {
            batch.add(place, plane.patch(simd, place), [simd.splat(0); 3]);
            batch.settle_if_enough();
        }
        batch.settle();
    }

    /// Draws with flat odds for the cells of a list.
    #[inline(always)]
    pub fn draw_cells<S: Simd>(&mut self, simd: S, cells: Cells<'_>, event: &Event<'_>, hits: &mut CellList) {
        let mut batch = self.batch(simd, event, hits);
        cells.for_each(
            simd,
            #[inline(always)]
            |place, cells| {
                batch.add(place, cells, [simd.splat(0); 3]);
                batch.settle_if_enough();
            },
        );
        batch.settle();
    }

    #[inline(never)]
    fn settle<S: Simd>(&mut self, simd: S, patches: usize, words: usize, event: &Event<'_>, hits: &mut CellList) {
        simd.vectorize(
            #[inline(always)]
            || {
                let decided = match event.odds.foregone {
                    Some(false) => return,
                    Some(true) => &self.waiting.undecided,
                    None => {
                        self.decide(simd, words, event);
                        &self.rounds[0].hits
                    }
                };
                let cells = Cells { patches: &self.patches[..patches], words: &decided.0[..words + MAX_LANES] };
                hits.extend_and_tidy(simd, cells);
            },
        );
    }

    /// Leaves the hits of all the waiting words in the first round.
    #[inline(always)]
    fn decide<S: Simd>(&mut self, simd: S, mut words: usize, event: &Event<'_>) {
        let (mut rounds, generator) = (0, event.site.vectorized(simd));
        while words > 0 && rounds < ROUNDS {
            words = self.play(simd, words, &generator, event.odds, rounds);
            rounds += 1;
        }
        for later in (1..rounds).rev() {
            let [.., round, later] = &mut self.rounds[..=later] else { continue };
            let (mut at, mut from) = (0, 0);
            while at < round.words {
                let lanes = round.went_on.0[at % BATCH];
                round.hits.put(at, round.hits.get(simd, at) | later.hits.get(simd, from).expand(lanes));
                (at, from) = (at + S::LANES, from + S::count_lanes(lanes));
            }
        }
    }

    /// Draws a block for each waiting word, and keeps and counts those that it leaves undecided.
    #[inline(always)]
    fn play<S: Simd>(&mut self, simd: S, words: usize, generator: &VectorSite<S>, odds: &Odds, round: usize) -> usize {
        let (mut at, mut kept, block) = (0, 0, round as u32);
        let terms = &odds.terms.as_chunks().0[round];
        self.waiting.undecided.put(words, simd.splat(0));
        // Two vectors at once hide the latency of Philox's multiplies.
        while at + S::LANES < words {
            let numbers = [self.waiting.numbers.get(simd, at), self.waiting.numbers.get(simd, at + S::LANES)];
            let [first, second] = generator.blocks(numbers, block);
            kept += self.compare(simd, round, (at, kept), first, terms);
            kept += self.compare(simd, round, (at + S::LANES, kept), second, terms);
            at += 2 * S::LANES;
        }
        if at < words {
            let [last] = generator.blocks([self.waiting.numbers.get(simd, at)], block);
            kept += self.compare(simd, round, (at, kept), last, terms);
        }
        self.rounds[round].words = words;
        kept
    }

    /// Compares the digits that were drawn for the words from `at` on with their thresholds'. The words that stay
    /// undecided move forward to `to`, and their number is returned.
    #[inline(always)]
    fn compare<S: Simd>(
        &mut self,
        simd: S,
        round: usize,
        (at, to): (usize, usize),
        digits: [S::Words; DIGITS_PER_BLOCK as usize],
        terms: &[[Term; 4]; DIGITS_PER_BLOCK as usize],
    ) -> usize {
        let (waiting, round, table) = (&mut self.waiting, &mut self.rounds[round], &mut self.terms.0);
        let [k0, k1, k2] = &waiting.counts;
        let (k0, k1, k2) = (k0.get(simd, at), k1.get(simd, at), k2.get(simd, at));
        let (mut undecided, mut hits) = (waiting.undecided.get(simd, at), simd.splat(0));
        k0.store(&mut table[Term::Odd as usize..]);
        (!k0).store(&mut table[Term::Even as usize..]);
        for (digit, &[a, b, c, d]) in digits.into_iter().zip(terms) {
            let term = |term: Term| &table[term as usize..];
            let (a, b, c, d) = (simd.load(term(a)), simd.load(term(b)), simd.load(term(c)), simd.load(term(d)));
            let limit = a ^ k1 & b ^ k2 & (c ^ k1 & d);
            let decided = undecided & (digit ^ limit);
            hits = hits | decided & limit;
            undecided = undecided ^ decided;
        }
        let lanes = undecided.nonzero();
        waiting.put(to, lanes, waiting.numbers.get(simd, at).compress(lanes), undecided, [k0, k1, k2]);
        round.hits.put(at, hits);
        round.went_on.0[at % BATCH] = lanes;
        S::count_lanes(lanes)
    }
}
