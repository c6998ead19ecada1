//! Binomial variates by inversion, for several lanes at once. A lane's result does not depend on the other lanes.
//!
//! The loops are plain, and the compiler vectorises them inside [`Simd::vectorize`](crate::vector::Simd::vectorize).

use crate::vector::lanes;

/// Binomials with a mean below this are sampled by inversion.
pub const MAX_MEAN: f64 = 96.0;
/// The result when rounding has left the sum of all masses below the fraction. The caller must draw again.
pub const FAILED: i32 = RECIPROCALS.len() as i32;

const RECIPROCALS: [f64; 256] = {
    let (mut table, mut index) = ([0.0; _], 0);
    while index < table.len() {
        table[index] = 1.0 / (index + 1) as f64;
        index += 1;
    }
    table
};

/// The least number of successes at which each distribution function reaches its fraction. `none` is the mass at 0.
#[inline(always)]
pub fn invert<const N: usize>(fractions: [f64; N], none: [f64; N], trials: [f64; N], odds: [f64; N]) -> [i32; N] {
    let (mut excess, mut mass, mut left, mut successes): ([f64; N], _, _, _) =
        (lanes(|lane| -fractions[lane]), none, trials, [0.0; N]);
    // Testing whether all lanes are done costs nearly as much as a term, so it follows every second one.
    for reciprocals in RECIPROCALS.as_chunks::<2>().0 {
        for reciprocal in reciprocals {
            for lane in 0..N {
                excess[lane] += mass[lane];
                successes[lane] += if excess[lane] < 0.0 { 1.0 } else { 0.0 };
                mass[lane] *= left[lane] * odds[lane] * reciprocal;
                left[lane] -= 1.0;
            }
        }
        if excess.iter().fold(true, |is_done, &excess| is_done & (excess >= 0.0)) {
            break;
        }
    }
    lanes(|lane| (successes[lane] + (1u64 << 52) as f64).to_bits() as i32)
}

/// By squaring. `f64::powi` may round differently from one build to the next.
#[inline(always)]
pub fn power<const N: usize>(mut bases: [f64; N], exponents: [u32; N]) -> [f64; N] {
    let mut results = [1.0; N];
    for bit in 0..u32::BITS - exponents.iter().fold(0, |all, exponent| all | exponent).leading_zeros() {
        for lane in 0..N {
            results[lane] *= if u64::from(exponents[lane]) & 1 << bit != 0 { bases[lane] } else { 1.0 };
            bases[lane] *= bases[lane];
        }
    }
    results
}

/// The exponentials of numbers between -700 and 700, to about 12 digits, and to 16 near 0.
#[inline(always)]
pub fn exp<const N: usize>(values: [f64; N]) -> [f64; N] {
    /// Adding this rounds to a whole number, and leaves that plus the exponent's bias in the lowest bits.
    const ROUNDER: f64 = (3u64 << 51) as f64 + 1023.0;
    let rounded: [f64; N] = lanes(|lane| values[lane] * std::f64::consts::LOG2_E + ROUNDER);
    let rest: [f64; N] = lanes(|lane| values[lane] - (rounded[lane] - ROUNDER) * std::f64::consts::LN_2);
    let mut sums = [0.0; N];
    for factorial in [3628800.0, 362880.0, 40320.0, 5040.0, 720.0, 120.0, 24.0, 6.0, 2.0, 1.0, 1.0] {
        for lane in 0..N {
            sums[lane] = sums[lane] * rest[lane] + 1.0 / factorial;
        }
    }
    lanes(|lane| sums[lane] * f64::from_bits(rounded[lane].to_bits() << 52))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponentials_have_twelve_digits() {
        for value in (-7000..7000).map(|tenths| f64::from(tenths) / 10.0) {
            assert!((exp([value])[0] / libm::exp(value) - 1.0).abs() < 1e-12, "{value}");
        }
        assert_eq!(exp([-1e-13]), [libm::exp(-1e-13)]);
    }

    #[test]
    fn a_fraction_that_is_never_reached_fails() {
        assert_eq!(invert([1.0, 0.5, 0.8], [0.2499, 0.25, 0.25], [2.0; 3], [1.0; 3]), [FAILED, 1, 2]);
    }
}
