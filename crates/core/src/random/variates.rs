//! Binomial, Poisson, gamma and hypergeometric variates.
//!
//! They are part of random streams, so they are written here on `libm`: a library's samplers change between releases.

use std::f64::consts::TAU;

use super::{Site, inversion};
use crate::{Backend, backend::dispatch, vector::Simd};

/// Below this mean, a Poisson distribution is sampled by inversion.
const MIN_REJECTION_MEAN: f64 = 10.0;

/// Above this chance, the mass at 0 is found by squaring. That would magnify the rounding of 1 - p too much for a tiny p.
pub(super) const MIN_SQUARED_CHANCE: f64 = 1e-4;

/// Up to this distance from the mode, a product is quicker than logarithms. It cannot overflow below 2^40 trials.
const MAX_FACTORS: f64 = 24.0;

/// A numbered stream of a [`Site`]'s random bits, 64 at a time. Its blocks take the position of places.
pub(crate) struct Draws {
    site: Site,
    stream: u32,
    next_block: u32,
    spare: Option<u64>,
}

/// A uniform number in [0, 1).
#[inline(always)]
pub(crate) fn to_unit(bits: u64) -> f64 {
    (bits >> 11) as i64 as f64 / (1u64 << 53) as f64
}

/// A uniform integer below `limit`.
#[inline(always)]
pub(crate) fn to_below(bits: u64, limit: u64) -> u64 {
    ((u128::from(bits) * u128::from(limit)) >> 64) as u64
}

impl Draws {
    pub fn new(site: Site, stream: u32) -> Self {
        Self { site, stream, next_block: 0, spare: None }
    }

    /// Stream 0, after so many words.
    #[inline]
    pub(super) fn after(site: Site, words: u32) -> Self {
        let mut draws = Self { next_block: words / 2, ..Self::new(site, 0) };
        if words % 2 == 1 {
            draws.bits();
        }
        draws
    }

    #[inline]
    pub(super) fn words_taken(&self) -> u32 {
        2 * self.next_block - u32::from(self.spare.is_some())
    }

    #[inline]
    fn block(&mut self) -> [u64; 2] {
        let block = self.site.block(self.next_block, self.stream);
        self.next_block = self.next_block.wrapping_add(1);
        bytemuck::cast(block)
    }

    #[inline]
    pub fn bits(&mut self) -> u64 {
        self.spare.take().unwrap_or_else(|| {
            let [first, second] = self.block();
            self.spare = Some(second);
            first
        })
    }

    /// `count` words from the next whole blocks. They are the same on every back end.
    pub fn many<'a>(&mut self, backend: Backend, count: usize, buffer: &'a mut Vec<u64>) -> &'a [u64] {
        /// Vectors make this many words at a time, in about the time that scalar code takes for a few.
        const BATCH: usize = 64;
        const FEW: usize = 8;
        let padded = count.next_multiple_of(BATCH);
        if buffer.len() < padded {
            buffer.resize(padded, 0);
        }
        let (site, first, stream) = (self.site, self.next_block, self.stream);
        let words = bytemuck::cast_slice_mut(&mut buffer[..padded]);
        dispatch!(if count > FEW { backend } else { Backend::REFERENCE }, simd => {
            simd.vectorize(#[inline(always)] || site.fill_block(simd, first, stream, words));
            self.next_block = first.wrapping_add(count.div_ceil(2) as u32);
        }, else {
            buffer.as_chunks_mut().0.iter_mut().take(count.div_ceil(2)).for_each(|pair| *pair = self.block());
        });
        &buffer[..count]
    }

    #[inline]
    pub fn uniform(&mut self) -> f64 {
        to_unit(self.bits())
    }

    #[inline]
    pub fn below(&mut self, limit: u64) -> u64 {
        to_below(self.bits(), limit)
    }

    /// Keeps each set bit with this chance, which must be below 1. A word settles one binary digit for all bits at once.
    pub fn keep_bits(&mut self, mut open: u64, mut chance: f64) -> u64 {
        let mut kept = 0;
        while open != 0 && chance > 0.0 {
            let (settled, digit) = (open & self.bits(), chance >= 0.5);
            kept |= if digit { settled } else { 0 };
            (open, chance) = (open ^ settled, 2.0 * chance - f64::from(digit));
        }
        kept
    }

    /// The successes among `trials` with this chance.
    #[inline]
    pub fn binomial(&mut self, trials: u64, chance: f64) -> u64 {
        if trials == 0 || chance <= 0.0 {
            0
        } else if chance >= 1.0 {
            trials
        } else if chance > 0.5 {
            trials - self.binomial_of_rare(trials, 1.0 - chance)
        } else {
            self.binomial_of_rare(trials, chance)
        }
    }

    fn binomial_of_rare(&mut self, trials: u64, p: f64) -> u64 {
        let n = trials as f64;
        if n * p >= inversion::MAX_MEAN {
            return self.binomial_by_rejection(n, p);
        }
        // The chance of any success is at most the mean, which settles most draws without an exponential.
        let uniform = self.uniform();
        if uniform >= n * p {
            return 0;
        }
        let none = match p > MIN_SQUARED_CHANCE {
            true => inversion::power([1.0 - p], [trials as u32]),
            false => [libm::exp(n * libm::log1p(-p))],
        };
        match inversion::invert([1.0 - uniform], none, [n], [p / (1.0 - p)]) {
            [inversion::FAILED] => self.binomial_of_rare(trials, p),
            [successes] => successes as u64,
        }
    }

    /// BTRS, from Hörmann, "The generation of binomial random variates" (1993).
    fn binomial_by_rejection(&mut self, n: f64, p: f64) -> u64 {
        let sd = (n * p * (1.0 - p)).sqrt();
        let b = 1.15 + 2.53 * sd;
        let a = -0.0873 + 0.0248 * b + 0.01 * p;
        loop {
            let (u, v) = (self.uniform() - 0.5, self.uniform());
            let margin = 0.5 - u.abs();
            let real = (2.0 * a / margin + b) * u + n * p + 0.5;
            if !(0.0..n + 1.0).contains(&real) {
                continue;
            }
            if margin >= 0.07 && v <= 0.92 - 4.2 / b {
                return real as u64;
            }
            let (k, mode, odds) = (real as u64 as f64, ((n + 1.0) * p) as u64 as f64, p / (1.0 - p));
            let height = v * (2.83 + 5.1 / b) * sd / (a / (margin * margin) + b);
            if (k - mode).abs() <= MAX_FACTORS && n < (1u64 << 40) as f64 {
                // The ratio of two masses is a product, as in the same paper's BTRD.
                let (mut above, mut below, mut value) = (1.0, 1.0, k.min(mode) + 1.0);
                while value <= k.max(mode) {
                    (above, below, value) = (above * ((n - value + 1.0) * odds), below * value, value + 1.0);
                }
                match if k > mode { height * below <= above } else { height * above <= below } {
                    true => return real as u64,
                    false => continue,
                }
            }
            let log_ratio_to_mode = (mode + 0.5) * libm::log((mode + 1.0) / (odds * (n - mode + 1.0)))
                + (n + 1.0) * libm::log1p((k - mode) / (n - k + 1.0))
                + (k + 0.5) * libm::log(odds * (n - k + 1.0) / (k + 1.0))
                + (stirling_error(mode) + stirling_error(n - mode) - stirling_error(k) - stirling_error(n - k));
            if libm::log(height) <= log_ratio_to_mode {
                return real as u64;
            }
        }
    }

    /// Large means use PTRS, from Hörmann, "The transformed rejection method for generating Poisson random variables"
    /// (1993).
    pub fn poisson(&mut self, mean: f64) -> u64 {
        if mean < MIN_REJECTION_MEAN {
            let uniform = self.uniform();
            return if uniform >= mean { 0 } else { invert_poisson(1.0 - uniform, mean) };
        }
        let b = 0.931 + 2.53 * mean.sqrt();
        let a = -0.059 + 0.02483 * b;
        loop {
            let (u, v) = (self.uniform() - 0.5, self.uniform());
            let margin = 0.5 - u.abs();
            let real = (2.0 * a / margin + b) * u + mean + 0.43;
            if margin >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2.0) {
                return real as u64;
            }
            if real < 0.0 || margin < 0.013 && v > margin {
                continue;
            }
            let k = real as u64 as f64;
            let excess = k + 1.0 - mean;
            let log_mass =
                (k + 0.5) * libm::log1p(-excess / (k + 1.0)) + excess - 0.5 * libm::log(TAU * mean) - stirling_error(k);
            if libm::log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (margin * margin) + b)) <= log_mass {
                return real as u64;
            }
        }
    }

    /// A gamma variate with scale 1, by Marsaglia and Tsang, "A simple method for generating gamma variables" (2000).
    pub fn gamma(&mut self, shape: f64) -> f64 {
        if shape < 1.0 {
            return self.gamma(shape + 1.0) * libm::pow(1.0 - self.uniform(), 1.0 / shape);
        }
        let d = shape - 1.0 / 3.0;
        loop {
            let normal = super::polar_normal(|| self.uniform());
            let root = 1.0 + normal / (9.0 * d).sqrt();
            let (cube, square, uniform) = (root * root * root, normal * normal, self.uniform());
            let is_surely_accepted = uniform < 1.0 - 0.0331 * square * square;
            if root > 0.0
                && (is_surely_accepted || libm::log(uniform) < 0.5 * square + d * (1.0 - cube + libm::log(cube)))
            {
                return d * cube;
            }
        }
    }

    /// Chooses `wanted` members of some groups at random without replacement, and replaces each group's size by the
    /// number chosen from it (a multivariate hypergeometric variate).
    ///
    /// This is quickselect on random keys that are never drawn: binomials say how many keys lie below each pivot.
    pub fn choose_among(&mut self, sizes: &mut [u32], mut wanted: u64) {
        let mut total: u64 = sizes.iter().map(|&size| u64::from(size)).sum();
        if total <= wanted {
            return;
        }
        if wanted <= total.min(sizes.len() as u64) / 2 {
            return self.choose_few_among(sizes, wanted as usize, total);
        }
        let mut open: Vec<_> = sizes.iter_mut().map(std::mem::take).enumerate().collect();
        let mut lower = Vec::new();
        while wanted > 0 {
            let pivot = wanted as f64 / total as f64;
            lower.clear();
            lower.extend(open.iter().map(|&(_, size)| self.binomial(size.into(), pivot) as u32));
            let below: u64 = lower.iter().map(|&count| u64::from(count)).sum();
            for ((group, size), &count) in open.iter_mut().zip(&lower) {
                (sizes[*group], *size) =
                    if below <= wanted { (sizes[*group] + count, *size - count) } else { (sizes[*group], count) };
            }
            (wanted, total) = if below <= wanted { (wanted - below, total - below) } else { (wanted, below) };
            open.retain(|&(_, size)| size > 0);
        }
    }

    /// With fewer wanted than there are groups, it is quicker to number the members and draw different numbers.
    fn choose_few_among(&mut self, sizes: &mut [u32], wanted: usize, total: u64) {
        let mut numbers = Vec::with_capacity(wanted);
        while numbers.len() < wanted {
            numbers.resize_with(wanted, || self.below(total));
            numbers.sort_unstable();
            numbers.dedup();
        }
        let (mut numbers, mut end) = (numbers.into_iter().peekable(), 0);
        for size in sizes {
            end += u64::from(*size);
            *size = std::iter::from_fn(|| numbers.next_if(|&number| number < end)).count() as u32;
        }
    }
}

/// The value at which the distribution function reaches `fraction`.
#[inline]
fn invert_poisson(mut fraction: f64, mean: f64) -> u64 {
    let (mut value, mut mass) = (0, libm::exp(-mean));
    while fraction > mass {
        fraction -= mass;
        mass *= mean / f64::from(value + 1);
        // Rounding may leave a remainder when the masses have run out.
        if mass < 1e-18 {
            break;
        }
        value += 1;
    }
    value as u64
}

/// ln k! less Stirling's approximation (k + 1/2) ln(k + 1) - (k + 1) + ln √(2π).
fn stirling_error(k: f64) -> f64 {
    let x = k + 1.0;
    if k < 10.0 {
        return libm::lgamma(x) - ((k + 0.5) * libm::log(x) - x + 0.5 * libm::log(TAU));
    }
    (1.0 / 12.0 - (1.0 / 360.0 - 1.0 / (1260.0 * x * x)) / (x * x)) / x
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Binomial, ContinuousCDF, DiscreteCDF, Gamma, Hypergeometric, Normal, Poisson};

    use super::*;
    use crate::Seed;

    const SAMPLES: usize = 200_000;

    /// Compares the sample's distribution function with the true one at about 40 quantiles, within 4.5 standard errors.
    #[track_caller]
    fn assert_follows(mut draw: impl FnMut(&mut Draws) -> f64, cdf: impl Fn(f64) -> f64) {
        let mut draws = Draws::new(Seed(7).site(0, 0), 0);
        let mut sample: Vec<_> = (0..SAMPLES).map(|_| draw(&mut draws)).collect();
        sample.sort_by(f64::total_cmp);
        for rank in (200..SAMPLES).step_by(SAMPLES / 40).chain([SAMPLES - 200]) {
            let (value, expected) = (sample[rank], cdf(sample[rank]));
            let share = sample.partition_point(|&other| other <= value) as f64 / SAMPLES as f64;
            let error = (expected * (1.0 - expected) / SAMPLES as f64).sqrt();
            assert!((share - expected).abs() <= 4.5 * error + 1e-9, "{share} for {expected} at {value}");
        }
    }

    #[test]
    fn variates_follow_their_distributions() {
        for (n, p) in
            [(1, 0.3), (7, 0.9), (1000, 0.002), (21, 0.49), (190, 0.5), (200, 0.48), (5000, 0.7), (90_000, 5e-5)]
        {
            assert_follows(|draws| draws.binomial(n, p) as f64, |k| Binomial::new(p, n).unwrap().cdf(k as u64));
        }
        for p in [0.003, 0.25, 0.3, 0.97] {
            let draw = |draws: &mut Draws| f64::from(draws.keep_bits(u64::MAX << 4, p).count_ones());
            assert_follows(draw, |k| Binomial::new(p, 60).unwrap().cdf(k as u64));
        }
        for mean in [0.01, 3.0, 9.99, 10.0, 47.5, 3000.0] {
            assert_follows(|draws| draws.poisson(mean) as f64, |k| Poisson::new(mean).unwrap().cdf(k as u64));
        }
        for shape in [0.16, 1.0, 2.5, 400.0] {
            assert_follows(|draws| draws.gamma(shape), |x| Gamma::new(shape, 1.0).unwrap().cdf(x));
        }
        for (first, wanted) in [(3, 2), (40, 2), (3, 5), (40, 55), (1, 1)] {
            let draw = |draws: &mut Draws| {
                let mut sizes = [first, 0, 9, 50];
                draws.choose_among(&mut sizes, wanted);
                assert_eq!(u64::from(sizes.iter().sum::<u32>()), wanted);
                f64::from(sizes[0])
            };
            assert_follows(draw, |k| {
                Hypergeometric::new(u64::from(first) + 59, first.into(), wanted).unwrap().cdf(k as u64)
            });
        }
    }

    #[test]
    fn huge_counts_and_tiny_chances_keep_their_precision() {
        let normal = |mean: f64, variance: f64| move |k: f64| Normal::new(mean, variance.sqrt()).unwrap().cdf(k + 0.5);
        assert_follows(|draws| draws.binomial(4_000_000_000, 0.25) as f64, normal(1e9, 7.5e8));
        assert_follows(|draws| draws.poisson(1e12) as f64, normal(1e12, 1e12));
        assert_follows(
            |draws| draws.binomial(4_000_000_000, 1e-10) as f64,
            |k| Poisson::new(0.4).unwrap().cdf(k as u64),
        );
    }

    #[test]
    fn many_words_are_the_same_on_every_back_end() {
        let words = |backend| {
            let (mut draws, mut buffer) = (Draws::new(Seed(1).site(2, 3), 4), Vec::new());
            [0, 1, 8, 9, 64, 65, 301].map(|count| (draws.many(backend, count, &mut buffer).to_vec(), draws.bits()))
        };
        assert!(Backend::available().all(|backend| words(backend) == words(Backend::REFERENCE)));
    }
}
