//! The day's movers in the order of their turns.
//!
//! Two counting passes sort by the leading digits of the priorities, which is enough to tell nearly all apart.
//! The few that it is not are then compared in full.

use super::{
    super::stream::{Day, Purpose},
    bulk::{self, read_ahead, room},
    span::Span,
};
use crate::vector::{Simd, Words};

/// Every count of open cells divides this, so a choice can be cut down to so many values and still pick the same cell.
pub const CHOICES: usize = 840;
const CHOICE_BITS: u32 = 10;
/// The widest digit: two of them are all that a [`Mover`] keeps of a priority.
const MOST_DIGIT_BITS: u32 = (32 - CHOICE_BITS) / 2;

/// From the top: the leading bits of someone's priority, their choice, and the spot where they stand.
#[derive(Clone, Copy, Default)]
pub struct Mover(u64);

impl Mover {
    #[inline(always)]
    pub fn spot(self) -> usize {
        self.0 as u32 as usize
    }

    /// Their choice, as a share of [`CHOICES`].
    #[inline(always)]
    pub fn choice(self) -> usize {
        (self.0 >> 32) as usize % (1 << CHOICE_BITS)
    }
}

#[derive(Default)]
pub struct Order {
    keys: Vec<u32>,
    half_sorted: Vec<Mover>,
    sorted: Vec<Mover>,
}

impl Order {
    /// The people who stand in `cells`, first to last.
    pub fn of<S: Simd>(&mut self, simd: S, day: Day, span: Span, cells: &[u32]) -> &[Mover] {
        let keys = bulk::draw(
            simd,
            (day.site(Purpose::Move), 0),
            cells,
            &mut self.keys,
            #[inline(always)]
            |[priority, choice, ..]| {
                priority & simd.splat(!0 << CHOICE_BITS) | choice.mul_wide_shuffled(CHOICES as u32).0.shuffled()
            },
        );
        let (half_sorted, sorted) = (room(&mut self.half_sorted, cells.len()), room(&mut self.sorted, cells.len()));
        simd.enter(
            #[inline(always)]
            || line_up(sorted, keys, cells, span),
        );
        let in_full = |mover: &Mover| {
            let cell = span.cell(mover.spot() as u32);
            (day.turn(cell).priority, cell)
        };
        // Wide digits leave fewer ties, but their tables take longer to sum than a small crowd to sort.
        match cells.len() {
            ..200 => sort::<7>(sorted, half_sorted, in_full),
            200..3000 => sort::<9>(sorted, half_sorted, in_full),
            _ => sort::<MOST_DIGIT_BITS>(sorted, half_sorted, in_full),
        }
        sorted
    }
}

#[inline(always)]
fn line_up(movers: &mut [Mover], keys: &[u32], cells: &[u32], span: Span) {
    for ((mover, &key), &cell) in movers.iter_mut().zip(keys).zip(cells) {
        *mover = Mover(u64::from(key) << 32 | u64::from(span.spot(cell)));
    }
}

fn sort<const BITS: u32>(movers: &mut [Mover], spare: &mut [Mover], in_full: impl Fn(&Mover) -> (u32, u32)) {
    let leading = |mover: Mover| (mover.0 >> (64 - 2 * BITS)) as usize;
    let (high, low) = (|mover| leading(mover) >> BITS, |mover| leading(mover) % (1 << BITS));

    let [mut next_high, mut next_low] = [[0u32; 1 << MOST_DIGIT_BITS]; 2];
    read_ahead(movers, |mover| {
        next_high[high(mover)] += 1;
        next_low[low(mover)] += 1;
    });
    for counts in [&mut next_high, &mut next_low] {
        counts[..1 << BITS].iter_mut().fold(0, |before, count| before + std::mem::replace(count, before));
    }
    deal(movers, spare, &mut next_low, low);
    deal(spare, movers, &mut next_high, high);

    let mut rest = movers;
    while let Some(first) = rest.windows(2).position(|pair| leading(pair[0]) == leading(pair[1])) {
        let len = rest[first..].iter().take_while(|&&mover| leading(mover) == leading(rest[first])).count();
        let tied;
        (tied, rest) = rest[first..].split_at_mut(len);
        tied.sort_unstable_by_key(&in_full);
    }
}

/// Puts each mover in the next place for their digit.
#[inline(always)]
fn deal(from: &[Mover], to: &mut [Mover], next: &mut [u32; 1 << MOST_DIGIT_BITS], digit: impl Fn(Mover) -> usize) {
    let mut claim = |mover| {
        let next = &mut next[digit(mover)];
        std::mem::replace(next, *next + 1) as usize
    };
    // All of a batch claim their places before any goes there, for the reason given at `READ_AHEAD`.
    let (batches, rest) = from.as_chunks::<4>();
    for &batch in batches {
        for (place, mover) in batch.map(&mut claim).into_iter().zip(batch) {
            to[place] = mover;
        }
    }
    for &mover in rest {
        to[claim(mover)] = mover;
    }
}
