//! Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3" (2011).

use crate::vector::{Simd, Words};

const ROUNDS: u32 = 10;
const FACTORS: [u32; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];

#[inline(always)]
fn round_key(key: [u32; 2], round: u32) -> [u32; 2] {
    [key[0].wrapping_add(KEY_STEPS[0].wrapping_mul(round)), key[1].wrapping_add(KEY_STEPS[1].wrapping_mul(round))]
}

#[inline]
pub(super) fn block(mut c: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    for round in 0..ROUNDS {
        let key = round_key(key, round);
        let (a, b) = (u64::from(c[0]) * u64::from(FACTORS[0]), u64::from(c[2]) * u64::from(FACTORS[1]));
        c = [(b >> 32) as u32 ^ c[1] ^ key[0], b as u32, (a >> 32) as u32 ^ c[3] ^ key[1], a as u32];
    }
    c
}

/// Each round's key, in every lane.
pub(super) type RoundKeys<W> = [[W; 2]; ROUNDS as usize];

#[inline(always)]
pub(super) fn round_keys<S: Simd>(simd: S, key: [u32; 2]) -> RoundKeys<S::Words> {
    let mut keys = [[simd.splat(key[0]), simd.splat(key[1])]; ROUNDS as usize];
    for round in 1..keys.len() {
        keys[round] =
            [keys[round - 1][0].add(simd.splat(KEY_STEPS[0])), keys[round - 1][1].add(simd.splat(KEY_STEPS[1]))];
    }
    keys
}

/// [`block`] in every lane of `N` vectors. Interleaving them hides the latency of the multiplies.
#[inline(always)]
pub(super) fn blocks<W: Words, const N: usize>(counters: [[W; 4]; N], keys: &RoundKeys<W>) -> [[W; 4]; N] {
    all_rounds(
        counters,
        #[inline(always)]
        |round, _| keys[round],
    )
}

/// Like [`blocks`], but each lane has its own key.
#[inline(always)]
pub(super) fn blocks_with_keys<S: Simd, const N: usize>(
    simd: S,
    counters: [[S::Words; 4]; N],
    mut keys: [[S::Words; 2]; N],
) -> [[S::Words; 4]; N] {
    for key in &mut keys {
        key[1] = key[1].shuffled();
    }
    all_rounds(
        counters,
        #[inline(always)]
        |round, vector| {
            let [low, high] = &mut keys[vector];
            if round > 0 {
                // The barriers keep the compiler from working out all rounds' keys first, and running out of registers.
                (*low, *high) =
                    (low.add(simd.splat(KEY_STEPS[0])).pinned(), high.add(simd.splat(KEY_STEPS[1])).pinned());
            }
            [*low, *high]
        },
    )
}

/// `key` gives the key of each round in turn, for one of the `N` vectors.
///
/// A wide multiply permutes the lanes of its result, and Philox moves each product to the other half of the counter.
/// Keeping words 2 and 3 in permuted order and words 0 and 1 in plain order therefore avoids any shuffle in the rounds.
/// The second word of a key must be in permuted order too.
#[inline(always)]
fn all_rounds<W: Words, const N: usize>(
    mut counters: [[W; 4]; N],
    mut key: impl FnMut(usize, usize) -> [W; 2],
) -> [[W; 4]; N] {
    shuffle_upper_half(&mut counters);
    // The rounds are unrolled so that the compiler can hoist their loop-invariant parts out of the caller's loop.
    macro_rules! rounds {
        ($($round:literal)+) => {$(
            for (vector, c) in counters.iter_mut().enumerate() {
                let [key0, key1] = key($round, vector);
                let (a, b) = (c[0].mul_wide_shuffled(FACTORS[0]), c[2].mul_wide_shuffled(FACTORS[1]));
                *c = [b.0 ^ (c[1] ^ key0), b.1, a.0 ^ (c[3] ^ key1), a.1];
                // Without this barrier, the compiler would finish one vector before it starts the next.
                if N > 1 && $round >= 2 {
                    *c = [c[0].pinned(), c[1].pinned(), c[2].pinned(), c[3].pinned()];
                }
            }
        )+};
    }
    rounds!(0 1 2 3 4 5 6 7 8 9);
    shuffle_upper_half(&mut counters);
    counters
}

#[inline(always)]
fn shuffle_upper_half<W: Words>(counters: &mut [[W; 4]]) {
    for c in counters {
        (c[2], c[3]) = (c[2].shuffled(), c[3].shuffled());
    }
}

#[cfg(test)]
mod tests {
    use super::block;

    /// The known answers that the authors publish with Random123.
    #[test]
    fn gives_the_published_answers() {
        assert_eq!(block([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(block([!0; 4], [!0; 2]), [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]);
        assert_eq!(
            block([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
        );
    }
}
