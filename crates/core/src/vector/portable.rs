//! The portable back end: four lanes, in the target's baseline instructions (SSE2, NEON, or else plain integers).

use std::ops;

use wide::{u8x16, u32x4};

use super::{LANE_INDICES, Simd, Words};

const LANES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Portable;

#[derive(Clone, Copy)]
pub(crate) struct Quad(u32x4);

/// Masks that compress a vector in two fixed shifts, because SSE2 has no variable shuffle. Lanes that must move an odd
/// distance first move by one, and lanes that must move further then move by two. The masks mark the destinations.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Route {
    start: [u32; LANES],
    by_one: [u32; LANES],
    by_two: [u32; LANES],
    /// The source lanes of the move by one.
    back_by_one: [u32; LANES],
}

const ROUTES: &[Route; 1 << LANES] = &{
    let none = [0; LANES];
    let mut routes = [Route { start: none, by_one: none, by_two: none, back_by_one: none }; 1 << LANES];
    let mut mask = 0;
    while mask < routes.len() {
        let mut rank = 0;
        while rank < mask.count_ones() as usize {
            let (route, lane) = (&mut routes[mask], LANE_INDICES[mask][rank] as usize);
            route.start[lane] = !0;
            if (lane - rank) % 2 == 1 {
                (route.by_one[lane - 1], route.back_by_one[lane]) = (!0, !0);
            }
            if lane - rank >= 2 {
                route.by_two[rank] = !0;
            }
            rank += 1;
        }
        mask += 1;
    }
    routes
};

impl Simd for Portable {
    type Words = Quad;
    const LANES: usize = LANES;

    fn name(self) -> &'static str {
        "portable"
    }

    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        kernel()
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Quad {
        Quad(u32x4::splat(word))
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> Quad {
        Quad(bytemuck::pod_read_unaligned(&bytes[..4 * LANES]))
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        let zero = |&bytes: &[u8; 16]| u64::from(u8x16::from_array(bytes).simd_eq(u8x16::ZERO).to_bitmask());
        !bytes.as_chunks().0.iter().rfold(0, |bits, bytes| bits << 16 | zero(bytes))
    }
}

impl Words for Quad {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        words[..LANES].copy_from_slice(self.0.as_array());
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        Self(self.0 << bits)
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        Self(self.0 >> bits)
    }

    #[inline(always)]
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self) {
        let [first, second] = bytemuck::cast::<_, [u32x4; 2]>(self.0.widening_mul(u32x4::splat(factor)));
        let [even, odd] = Self(first).interleave(Self(second));
        let [low, high] = even.interleave(odd);
        (high.shuffled(), low.shuffled())
    }

    #[inline(always)]
    fn shuffled(self) -> Self {
        if cfg!(target_arch = "x86_64") { Self(self.0.shuffle_consts::<0, 2, 1, 3>()) } else { self }
    }

    #[inline(always)]
    fn rotated(self, by: usize) -> Self {
        Self(match by % LANES {
            0 => self.0,
            1 => self.0.shuffle_consts::<1, 2, 3, 0>(),
            2 => self.0.shuffle_consts::<2, 3, 0, 1>(),
            _ => self.0.shuffle_consts::<3, 0, 1, 2>(),
        })
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        [Self(self.0.interleave_low(other.0)), Self(self.0.interleave_high(other.0))]
    }

    #[inline(always)]
    fn nonzero(self) -> u32 {
        self.0.simd_eq(u32x4::ZERO).to_bitmask() ^ 0xF
    }

    #[inline(always)]
    fn compress(self, mask: u32) -> Self {
        let route = &ROUTES[mask as usize % ROUTES.len()];
        let halfway = Portable.load(&route.by_one).select(self.rotated(1), self);
        Portable.load(&route.by_two).select(halfway.rotated(2), halfway)
    }

    #[inline(always)]
    fn expand(self, mask: u32) -> Self {
        let route = &ROUTES[mask as usize % ROUTES.len()];
        let halfway = Portable.load(&route.by_two).rotated(2).select(self.rotated(2), self);
        Portable.load(&route.back_by_one).select(halfway.rotated(3), halfway) & Portable.load(&route.start)
    }
}

impl ops::BitAnd for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl ops::BitOr for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl ops::BitXor for Quad {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self(self.0 ^ other.0)
    }
}

impl ops::Not for Quad {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        Self(!self.0)
    }
}
