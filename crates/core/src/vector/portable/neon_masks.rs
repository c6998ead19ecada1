//! The portable back end's operations on lane masks, for NEON. Unlike SSE2, it has a variable shuffle (`tbl`), but no
//! instruction that takes a bit from each lane.

use std::arch::aarch64::*;

use bytemuck::cast;
use wide::{u8x16, u32x4};

use super::{LANES, Quad};
use crate::vector::LANE_INDICES;

/// For each byte of a result, the byte to take. An index beyond the vector gives zero.
type Shuffle = [[u8; 4]; LANES];

/// For each mask, the shuffle that compresses a vector, and the one that expands it.
const SHUFFLES: &[[Shuffle; 1 << LANES]; 2] = &{
    const BYTES: Shuffle = [[0, 1, 2, 3], [4, 5, 6, 7], [8, 9, 10, 11], [12, 13, 14, 15]];
    let [mut compress, mut expand] = [[[[u8::MAX; 4]; LANES]; 1 << LANES]; 2];
    let mut mask = 0;
    while mask < compress.len() {
        let mut rank = 0;
        while rank < mask.count_ones() as usize {
            let lane = LANE_INDICES[mask][rank] as usize;
            (compress[mask][rank], expand[mask][lane]) = (BYTES[lane], BYTES[rank]);
            rank += 1;
        }
        mask += 1;
    }
    [compress, expand]
};

#[inline(always)]
fn shuffle(vector: Quad, indices: Shuffle) -> Quad {
    Quad(cast(cast::<_, u8x16>(vector.0).shuffle_zeroing(cast(indices))))
}

/// The load deals the bytes out to four vectors, so that consecutive bytes share a lane. Their four bits are joined in
/// both halves of that lane, and a narrowing shift then keeps one half of each.
#[inline(always)]
pub(super) fn nonzero_bytes(bytes: &[u8; 64]) -> u64 {
    // SAFETY: the aarch64 targets of Linux, macOS and Windows all include NEON, and the load reads exactly 64 bytes.
    unsafe {
        let uint8x16x4_t(a, b, c, d) = vld4q_u8(bytes.as_ptr());
        let bit = |bytes, place: u8| vandq_u8(vtstq_u8(bytes, bytes), vdupq_n_u8(0x11 << place));
        let fours = vorrq_u8(vorrq_u8(bit(a, 0), bit(b, 1)), vorrq_u8(bit(c, 2), bit(d, 3)));
        vget_lane_u64::<0>(vreinterpret_u64_u8(vshrn_n_u16::<4>(vreinterpretq_u16_u8(fours))))
    }
}

#[inline(always)]
pub(super) fn nonzero(vector: Quad) -> u32 {
    (!vector.0.simd_eq(u32x4::ZERO)).to_bitmask()
}

#[inline(always)]
pub(super) fn compress(vector: Quad, mask: u32) -> Quad {
    shuffle(vector, SHUFFLES[0][mask as usize % (1 << LANES)])
}

#[inline(always)]
pub(super) fn expand(vector: Quad, mask: u32) -> Quad {
    shuffle(vector, SHUFFLES[1][mask as usize % (1 << LANES)])
}
