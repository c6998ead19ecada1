//! Running means and their 95 % confidence intervals.

use std::sync::OnceLock;

use statrs::distribution::{ContinuousCDF, StudentsT};

/// The 97.5 % quantile of the standard normal.
const NORMAL_975: f64 = 1.959_963_984_540_054;

/// Wilson's 95 % score interval for a proportion observed in `n` trials.
pub(crate) fn wilson_interval(proportion: f64, n: f64) -> (f64, f64) {
    let correction = NORMAL_975 * NORMAL_975 / n;
    let (center, half) = (
        proportion + correction / 2.0,
        NORMAL_975 * (proportion * (1.0 - proportion) / n + correction / (4.0 * n)).sqrt(),
    );
    let low = if proportion == 0.0 { 0.0 } else { (center - half) / (1.0 + correction) };
    let high = if proportion == 1.0 { 1.0 } else { (center + half) / (1.0 + correction) };
    (low, high)
}

/// The 97.5 % quantile of Student's t, to within one part in a million, for at least one degree of freedom.
///
/// statrs computes the quantile for few degrees of freedom. It loses accuracy from 10^5 on, so a series takes over.
pub(crate) fn student_t_975(degrees: f64) -> f64 {
    /// From here on the series is accurate to 4 parts in ten million.
    const SERIES_FROM: f64 = 16.0;
    const KNOTS: usize = 2048;
    static QUANTILES: [OnceLock<f32>; KNOTS + 1] = [const { OnceLock::new() }; KNOTS + 1];
    if degrees < SERIES_FROM {
        // statrs takes about 5 µs a call, too long for millions of rows, so its values are cached and interpolated in
        // 1 / degrees. Rounding them to `f32` hides the last bits, which depend on the system's math library.
        let compute = |degrees| StudentsT::new(0.0, 1.0, degrees).expect("`degrees` is positive").inverse_cdf(0.975);
        let at = |knot: usize| f64::from(*QUANTILES[knot].get_or_init(|| compute(KNOTS as f64 / knot as f64) as f32));
        let position = KNOTS as f64 / degrees.max(1.0);
        let (below, above) = (at(position as usize), at(position.ceil() as usize));
        return below + (above - below) * position.fract();
    }
    // Fisher's expansion in powers of 1 / freedom (Abramowitz and Stegun, 26.7.5).
    let square = NORMAL_975 * NORMAL_975;
    let terms = [
        (square + 1.0) / 4.0,
        ((5.0 * square + 16.0) * square + 3.0) / 96.0,
        (((3.0 * square + 19.0) * square + 17.0) * square - 15.0) / 384.0,
        ((((79.0 * square + 776.0) * square + 1482.0) * square - 1920.0) * square - 945.0) / 92160.0,
    ];
    NORMAL_975 * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / degrees))
}

/// A running mean and variance, by Welford's method.
#[derive(Clone, Copy, Default)]
pub struct Moments {
    pub(crate) count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    /// Adds one value.
    pub fn add(&mut self, value: f64) {
        let deviation = value - self.mean;
        self.count += 1.0;
        self.mean += deviation / self.count;
        self.squared_deviations += deviation * (value - self.mean);
    }

    /// The mean, unless there are no values.
    pub fn mean(&self) -> Option<f64> {
        (self.count > 0.0).then_some(self.mean)
    }

    /// The mean and the ends of its 95 % interval, which is Wilson's for true-or-false values and otherwise Student's.
    pub fn estimate(&self, of_flags: bool) -> [Option<f64>; 3] {
        let ends = match of_flags {
            true => self.mean().map(|proportion| wilson_interval(proportion.clamp(0.0, 1.0), self.count)),
            false => self.variance_of_mean().map(|variance| {
                let half = student_t_975(self.count - 1.0) * variance.sqrt();
                (self.mean - half, self.mean + half)
            }),
        };
        [self.mean(), ends.map(|ends| ends.0), ends.map(|ends| ends.1)]
    }

    /// The square of the standard error.
    pub fn variance_of_mean(&self) -> Option<f64> {
        (self.count > 1.0).then(|| self.squared_deviations / (self.count - 1.0) / self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The expected values are SciPy's `t.ppf(0.975, degrees)`.
    #[test]
    fn student_quantiles_are_right_at_whole_fractional_and_huge_degrees_of_freedom() {
        let few = [(1.0, 12.7062047), (1.0001, 12.7032028), (1.5, 6.0166631), (2.0, 4.3026527), (2.5, 3.5746548)];
        let more = [(3.7, 2.8675207), (5.0, 2.5705818), (7.25, 2.3481948), (19.0, 2.0930241), (99.5, 1.9840936)];
        let huge = [(1e5, 1.9599877), (1e7, 1.9599642), (4e9, 1.959964)];
        // statrs itself is the reference between the knots, and across the change to the series.
        let exact = |degrees| (degrees, StudentsT::new(0.0, 1.0, degrees).unwrap().inverse_cdf(0.975));
        let dense = (0..4000).map(|step| exact(1.001f64.powi(step)));
        for (degrees, expected) in few.into_iter().chain(more).chain(huge).chain(dense) {
            assert!((student_t_975(degrees) / expected - 1.0).abs() < 1e-6, "{degrees}");
        }
    }

    #[test]
    fn intervals_match_the_tables() {
        for (degrees, expected) in [(1.0, 12.7062), (5.0, 2.5706), (10.0, 2.2281), (30.0, 2.0423), (1e9, 1.96)] {
            assert!((student_t_975(degrees) - expected).abs() < 5e-4, "{degrees}");
        }
        let (low, high) = wilson_interval(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 5e-5 && (high - 0.3662).abs() < 5e-5);
    }
}
