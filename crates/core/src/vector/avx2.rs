//! The AVX2 back end: eight lanes, on x86 processors since about 2013.

use std::arch::x86_64::*;

use super::{BitTable, LANE_INDICES, Simd, Words, bit_operators};

/// For each mask of eight lanes, 8 plus the rank of each set lane among the set lanes, and 0 for the other lanes.
const RANKS: &[[u8; 8]; 256] = &{
    let mut table = [[0; 8]; 256];
    let mut mask = 0;
    while mask < 256 {
        let mut rank = 0;
        while rank < (mask as u8).count_ones() {
            table[mask][LANE_INDICES[mask][rank as usize] as usize] = 8 + rank as u8;
            rank += 1;
        }
        mask += 1;
    }
    table
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx2(());

impl Avx2 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Ymm(__m256i);

impl Simd for Avx2 {
    type Words = Ymm;
    const LANES: usize = 8;

    fn name(self) -> &'static str {
        "avx2"
    }

    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx2,bmi1,bmi2,popcnt")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found each of these features.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Ymm {
        // SAFETY: `detect` found AVX2.
        Ymm(unsafe { _mm256_set1_epi32(word as i32) })
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> Ymm {
        // SAFETY: `detect` found AVX2, and the slicing checks that there are 32 bytes to read.
        Ymm(unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) })
    }

    #[inline(always)]
    fn load_even_words(self, bytes: &[u8]) -> Ymm {
        let (first, second) = (self.load_bytes(bytes).0, self.load_bytes(&bytes[32..]).0);
        // SAFETY: `detect` found AVX2.
        Ymm(unsafe {
            _mm256_castps_si256(_mm256_shuffle_ps::<0b10_00_10_00>(
                _mm256_castsi256_ps(first),
                _mm256_castsi256_ps(second),
            ))
        })
    }

    #[inline(always)]
    fn lane_indices(self, mask: u32) -> Ymm {
        let lanes = i64::from_le_bytes(LANE_INDICES[mask as usize % 256]);
        // SAFETY: `detect` found AVX2.
        Ymm(unsafe { _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(lanes)) })
    }

    #[inline(always)]
    fn look_up_bits(self, table: &BitTable, indices: Ymm) -> u32 {
        let (places, shifts) = (indices.shr(5) & self.splat(table.len() as u32 - 1), !indices & self.splat(31));
        // SAFETY: `detect` found AVX2, and every place is below the length of the table.
        unsafe {
            let words = _mm256_i32gather_epi32::<4>(table.as_ptr().cast(), places.0);
            _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_sllv_epi32(words, shifts.0))) as u32
        }
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        let mut without = 0;
        for first in [0, 32] {
            let half = self.load_bytes(&bytes[first..]);
            // SAFETY: `detect` found AVX2.
            let zero = unsafe { _mm256_movemask_epi8(_mm256_cmpeq_epi8(half.0, _mm256_setzero_si256())) };
            without |= u64::from(zero as u32) << first;
        }
        !without
    }
}

impl Words for Ymm {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        // SAFETY: the vector exists, so AVX2 was detected; the slicing checks that there are 8 words to write.
        unsafe { _mm256_storeu_si256(words[..8].as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_add_epi32(self.0, other.0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_sll_epi32(self.0, _mm_cvtsi32_si128(bits as i32)) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_srl_epi32(self.0, _mm_cvtsi32_si128(bits as i32)) })
    }

    #[inline(always)]
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self) {
        // SAFETY: the vector exists, so AVX2 was detected.
        unsafe {
            let factor = _mm256_set1_epi32(factor as i32);
            let even = _mm256_castsi256_ps(_mm256_mul_epu32(self.0, factor));
            let odd = _mm256_castsi256_ps(_mm256_mul_epu32(_mm256_srli_epi64::<32>(self.0), factor));
            let high = _mm256_shuffle_ps::<0b11_01_11_01>(even, odd);
            let low = _mm256_shuffle_ps::<0b10_00_10_00>(even, odd);
            (Self(_mm256_castps_si256(high)), Self(_mm256_castps_si256(low)))
        }
    }

    #[inline(always)]
    fn shuffled(self) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_shuffle_epi32::<0b11_01_10_00>(self.0) })
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx2")]
        fn pin(mut vector: __m256i) -> __m256i {
            // SAFETY: it has no instructions.
            unsafe { std::arch::asm!("/* {} */", inout(ymm_reg) vector, options(nomem, nostack, preserves_flags)) };
            vector
        }
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { pin(self.0) })
    }

    #[inline(always)]
    fn rotated(self, by: usize) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_permutevar8x32_epi32(self.0, Avx2(()).count_from(by as u32).0) })
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        // SAFETY: the vector exists, so AVX2 was detected.
        unsafe {
            let (low, high) = (_mm256_unpacklo_epi32(self.0, other.0), _mm256_unpackhi_epi32(self.0, other.0));
            [Self(_mm256_permute2x128_si256::<0x20>(low, high)), Self(_mm256_permute2x128_si256::<0x31>(low, high))]
        }
    }

    #[inline(always)]
    fn nonzero(self) -> u32 {
        // SAFETY: the vector exists, so AVX2 was detected.
        let zero =
            unsafe { _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_cmpeq_epi32(self.0, _mm256_setzero_si256()))) };
        zero as u32 ^ 0xFF
    }

    #[inline(always)]
    fn compress(self, mask: u32) -> Self {
        let lanes = i64::from_le_bytes(LANE_INDICES[mask as usize % 256]);
        // SAFETY: the vector exists, so AVX2 was detected.
        Self(unsafe { _mm256_permutevar8x32_epi32(self.0, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(lanes))) })
    }

    #[inline(always)]
    fn expand(self, mask: u32) -> Self {
        // SAFETY: the vector exists, so AVX2 was detected.
        unsafe {
            let ranks = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(bytemuck::cast(RANKS[mask as usize % 256])));
            // The permutation reads only the low three bits of a rank, and `sign` clears a lane where that is 0.
            Self(_mm256_sign_epi32(_mm256_permutevar8x32_epi32(self.0, ranks), ranks))
        }
    }
}

bit_operators!(Ymm: BitAnd bitand _mm256_and_si256, BitOr bitor _mm256_or_si256, BitXor bitxor _mm256_xor_si256);

impl std::ops::Not for Ymm {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Avx2(()).splat(!0)
    }
}
