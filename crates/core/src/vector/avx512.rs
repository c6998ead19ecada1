//! The AVX-512 back end: sixteen lanes. The compiler itself fuses pairs of bit operations into ternary logic.

use std::arch::x86_64::*;

use super::{BitTable, Simd, Words, bit_operators};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Avx512(());

impl Avx512 {
    pub fn detect() -> Option<Self> {
        let present = is_x86_feature_detected!("avx512f")
            && is_x86_feature_detected!("avx512bw")
            && is_x86_feature_detected!("avx512dq")
            && is_x86_feature_detected!("avx512vl")
            && is_x86_feature_detected!("avx2")
            && is_x86_feature_detected!("fma")
            && is_x86_feature_detected!("f16c")
            && is_x86_feature_detected!("bmi1")
            && is_x86_feature_detected!("bmi2")
            && is_x86_feature_detected!("popcnt");
        present.then_some(Self(()))
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Zmm(__m512i);

impl Simd for Avx512 {
    type Words = Zmm;
    const LANES: usize = 16;

    fn name(self) -> &'static str {
        "avx512"
    }

    #[inline(always)]
    fn vectorize<R>(self, kernel: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
        fn enabled<R>(kernel: impl FnOnce() -> R) -> R {
            kernel()
        }
        // SAFETY: `detect` found each of these features, and those that AVX-512F implies.
        unsafe { enabled(kernel) }
    }

    #[inline(always)]
    fn splat(self, word: u32) -> Zmm {
        // SAFETY: `detect` found AVX-512F.
        Zmm(unsafe { _mm512_set1_epi32(word as i32) })
    }

    #[inline(always)]
    fn load_bytes(self, bytes: &[u8]) -> Zmm {
        // SAFETY: `detect` found AVX-512F, and the slicing checks that there are 64 bytes to read.
        Zmm(unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) })
    }

    #[inline(always)]
    fn load_even_words(self, bytes: &[u8]) -> Zmm {
        let (first, second) = (self.load_bytes(bytes).0, self.load_bytes(&bytes[64..]).0);
        // SAFETY: `detect` found AVX-512F.
        Zmm(unsafe { _mm512_permutex2var_epi32(first, self.count_from(0).shl(1).0, second) })
    }

    #[inline(always)]
    fn look_up_bits(self, table: &BitTable, indices: Zmm) -> u32 {
        let (places, shifts) = (indices.shr(5) & self.splat(table.len() as u32 - 1), indices & self.splat(31));
        // SAFETY: `detect` found AVX-512F, and every place is below the length of the table.
        let words =
            unsafe { _mm512_srlv_epi32(_mm512_i32gather_epi32::<4>(places.0, table.as_ptr().cast()), shifts.0) };
        (Zmm(words) & self.splat(1)).nonzero()
    }

    #[inline(always)]
    fn nonzero_bytes(self, bytes: &[u8; 64]) -> u64 {
        // SAFETY: `detect` found AVX-512BW.
        unsafe { _mm512_cmpneq_epi8_mask(self.load_bytes(bytes).0, _mm512_setzero_si512()) }
    }
}

impl Words for Zmm {
    #[inline(always)]
    fn store(self, words: &mut [u32]) {
        // SAFETY: the vector exists, so AVX-512F was detected; the slicing checks that there are 16 words to write.
        unsafe { _mm512_storeu_si512(words[..16].as_mut_ptr().cast(), self.0) }
    }

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_add_epi32(self.0, other.0) })
    }

    #[inline(always)]
    fn shl(self, bits: u32) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_sll_epi32(self.0, _mm_cvtsi32_si128(bits as i32)) })
    }

    #[inline(always)]
    fn shr(self, bits: u32) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_srl_epi32(self.0, _mm_cvtsi32_si128(bits as i32)) })
    }

    #[inline(always)]
    fn mul_wide_shuffled(self, factor: u32) -> (Self, Self) {
        // SAFETY: the vector exists, so AVX-512F was detected.
        unsafe {
            let factor = _mm512_set1_epi32(factor as i32);
            let even = _mm512_castsi512_ps(_mm512_mul_epu32(self.0, factor));
            let odd = _mm512_castsi512_ps(_mm512_mul_epu32(_mm512_srli_epi64::<32>(self.0), factor));
            let high = _mm512_shuffle_ps::<0b11_01_11_01>(even, odd);
            let low = _mm512_shuffle_ps::<0b10_00_10_00>(even, odd);
            (Self(_mm512_castps_si512(high)), Self(_mm512_castps_si512(low)))
        }
    }

    #[inline(always)]
    fn shuffled(self) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_shuffle_epi32::<0b11_01_10_00>(self.0) })
    }

    #[inline(always)]
    fn select(self, set: Self, clear: Self) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_ternarylogic_epi32::<0b1100_1010>(self.0, set.0, clear.0) })
    }

    #[inline(always)]
    fn pinned(self) -> Self {
        #[inline]
        #[target_feature(enable = "avx512f")]
        fn pin(mut vector: __m512i) -> __m512i {
            // SAFETY: it has no instructions.
            unsafe { std::arch::asm!("/* {} */", inout(zmm_reg) vector, options(nomem, nostack, preserves_flags)) };
            vector
        }
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { pin(self.0) })
    }

    #[inline(always)]
    fn rotated(self, by: usize) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_permutexvar_epi32(Avx512(()).count_from(by as u32).0, self.0) })
    }

    #[inline(always)]
    fn interleave(self, other: Self) -> [Self; 2] {
        let low = Avx512(()).load(&[0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23]);
        let high = low.add(Avx512(()).splat(8));
        // SAFETY: the vector exists, so AVX-512F was detected.
        unsafe {
            [
                Self(_mm512_permutex2var_epi32(self.0, low.0, other.0)),
                Self(_mm512_permutex2var_epi32(self.0, high.0, other.0)),
            ]
        }
    }

    #[inline(always)]
    fn nonzero(self) -> u32 {
        // SAFETY: the vector exists, so AVX-512F was detected.
        u32::from(unsafe { _mm512_test_epi32_mask(self.0, self.0) })
    }

    #[inline(always)]
    fn compress(self, mask: u32) -> Self {
        // Merging, not zeroing, spares some processors a false dependency on the destination register.
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_mask_compress_epi32(self.0, mask as u16, self.0) })
    }

    #[inline(always)]
    fn expand(self, mask: u32) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_maskz_expand_epi32(mask as u16, self.0) })
    }

    #[inline(always)]
    fn majority(self, b: Self, c: Self) -> Self {
        // SAFETY: the vector exists, so AVX-512F was detected.
        Self(unsafe { _mm512_ternarylogic_epi32::<0b1110_1000>(self.0, b.0, c.0) })
    }
}

bit_operators!(Zmm: BitAnd bitand _mm512_and_si512, BitOr bitor _mm512_or_si512, BitXor bitxor _mm512_xor_si512);

impl std::ops::Not for Zmm {
    type Output = Self;

    #[inline(always)]
    fn not(self) -> Self {
        self ^ Avx512(()).splat(!0)
    }
}
