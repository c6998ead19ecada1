//! The day's movers in the order of their turns.
//!
//! Two counting passes sort by the leading digits of the priorities, which tell nearly everyone apart. The few who
//! share those digits are then compared in full.

use super::{
    super::stream::{Day, Purpose},
    bulk::{self, Sieve, read_ahead, room},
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
    pub fn of<S: Simd>(&mut self, simd: S, day: Day, span: Span, cells: &[u32], sieve: &mut Sieve) -> &[Mover] {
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
        let ignored_bits = simd.enter(
            #[inline(always)]
            || {
                line_up(sorted, keys, cells, span);
                // Wide digits leave fewer ties, but their tables take longer to sum than a small crowd to sort.
                match cells.len() {
                    ..200 => sort_by_leading_bits::<7>(sorted, half_sorted),
                    200..3000 => sort_by_leading_bits::<9>(sorted, half_sorted),
                    _ => sort_by_leading_bits::<MOST_DIGIT_BITS>(sorted, half_sorted),
                }
            },
        );

        let pairs = sorted.iter().zip(sorted.get(1..).unwrap_or_default());
        let tied_with_next = sieve.keep(simd, pairs.map(move |(a, b)| (a.0 ^ b.0) >> ignored_bits == 0));
        for run in tied_with_next.chunk_by(|a, b| a + 1 == *b) {
            sorted[run[0] as usize..][..=run.len()].sort_unstable_by_key(|mover| {
                let cell = span.cell(mover.spot() as u32);
                (day.turn(cell).priority, cell)
            });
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

/// Sorts by two digits of `BITS` each, and says how many bits lie below those.
#[inline(always)]
fn sort_by_leading_bits<const BITS: u32>(movers: &mut [Mover], spare: &mut [Mover]) -> u32 {
    let leading = |mover: Mover| (mover.0 >> (u64::BITS - 2 * BITS)) as usize;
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
    u64::BITS - 2 * BITS
}

/// Puts each mover in the next place for their digit.
#[inline(always)]
fn deal(from: &[Mover], to: &mut [Mover], next: &mut [u32; 1 << MOST_DIGIT_BITS], digit: impl Fn(Mover) -> usize) {
    let mut claim = |mover| {
        let next = &mut next[digit(mover)];
        std::mem::replace(next, *next + 1) as usize
    };
    // All of a batch claim their places before any goes there, for the reason given at `read_ahead`.
    let (batches, rest) = from.as_chunks();
    for &[a, b, c, d] in batches {
        let places = [claim(a), claim(b), claim(c), claim(d)];
        (to[places[0]], to[places[1]], to[places[2]], to[places[3]]) = (a, b, c, d);
    }
    for &mover in rest {
        to[claim(mover)] = mover;
    }
}
