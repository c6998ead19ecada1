//! The portable back end's operations on lane masks, for SSE2 and for plain integers.

use wide::{u8x16, u32x4};

use super::{LANES, Portable, Quad};
use crate::vector::{LANE_INDICES, Simd, Words};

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

#[inline(always)]
pub(super) fn nonzero_bytes(bytes: &[u8; 64]) -> u64 {
    let zero = |&bytes: &[u8; 16]| u64::from(u8x16::from_array(bytes).simd_eq(u8x16::ZERO).to_bitmask());
    !bytes.as_chunks().0.iter().rfold(0, |bits, bytes| bits << 16 | zero(bytes))
}

#[inline(always)]
pub(super) fn nonzero(vector: Quad) -> u32 {
    vector.0.simd_eq(u32x4::ZERO).to_bitmask() ^ 0xF
}

#[inline(always)]
pub(super) fn compress(vector: Quad, mask: u32) -> Quad {
    let route = &ROUTES[mask as usize % ROUTES.len()];
    let halfway = Portable.load(&route.by_one).select(vector.rotated(1), vector);
    Portable.load(&route.by_two).select(halfway.rotated(2), halfway)
}

#[inline(always)]
pub(super) fn expand(vector: Quad, mask: u32) -> Quad {
    let route = &ROUTES[mask as usize % ROUTES.len()];
    let halfway = Portable.load(&route.by_two).rotated(2).select(vector.rotated(2), vector);
    Portable.load(&route.back_by_one).select(halfway.rotated(3), halfway) & Portable.load(&route.start)
}
