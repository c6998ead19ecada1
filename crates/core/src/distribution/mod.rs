//! Continuous distributions that are given by their mean and standard deviation, for designs, priors and waits.

mod special;
mod wait;

use std::f64::consts::TAU;

pub(crate) use wait::Wait;

/// A family of distributions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Family {
    Normal,
    Lognormal,
    Gamma,
    Beta,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 4] = [Self::Normal, Self::Lognormal, Self::Gamma, Self::Beta];

    /// Its `kind` in an experiment file.
    pub fn name(self) -> &'static str {
        ["normal", "lognormal", "gamma", "beta"][self as usize]
    }
}

/// A distribution, which may be truncated.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Distribution {
    shape: Shape,
    /// The lowest and highest value.
    ends: [f64; 2],
    /// The untruncated distribution function at the two ends.
    mass_below: [f64; 2],
}

/// Each shape is handled on a *standard scale* without bounds, on which its density is log-concave.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Shape {
    Constant(f64),
    Normal { mean: f64, sd: f64 },
    Lognormal { mu: f64, sigma: f64 },
    Gamma { shape: f64, scale: f64 },
    Beta { a: f64, b: f64 },
}

impl Distribution {
    /// The distribution with this mean and standard deviation, or the reason why there is none.
    pub fn new(family: Family, mean: f64, sd: f64) -> Result<Self, String> {
        /// With a larger shape, a gamma or beta distribution is as good as normal, and its series converge slowly.
        const NEARLY_NORMAL: f64 = 1e7;
        let (name, relative_variance) = (family.name(), (sd / mean) * (sd / mean));
        let beta_size = mean * (1.0 - mean) / (sd * sd) - 1.0;
        let shape = match family {
            Family::Lognormal | Family::Gamma | Family::Beta if mean <= 0.0 => {
                return Err(format!("the `mean` of a {name} distribution must be above 0, not {mean}"));
            }
            Family::Beta if mean >= 1.0 => {
                return Err(format!("the `mean` of a beta distribution must be below 1, not {mean}"));
            }
            Family::Beta if beta_size <= 0.0 => {
                let limit = (mean * (1.0 - mean)).sqrt();
                return Err(format!(
                    "a beta distribution with a `mean` of {mean} needs an `sd` below {limit:.4}, not {sd}"
                ));
            }
            Family::Lognormal | Family::Gamma if relative_variance > 1e12 => {
                return Err(format!("the `sd` of a {name} distribution may be at most a million times its `mean`"));
            }
            _ if mean + sd == mean => Shape::Constant(mean),
            Family::Lognormal => {
                let variance = libm::log1p(relative_variance);
                Shape::Lognormal { mu: libm::log(mean) - variance / 2.0, sigma: variance.sqrt() }
            }
            Family::Gamma if relative_variance * NEARLY_NORMAL > 1.0 => {
                Shape::Gamma { shape: 1.0 / relative_variance, scale: mean * relative_variance }
            }
            Family::Beta if mean.min(1.0 - mean) * beta_size < NEARLY_NORMAL => {
                Shape::Beta { a: mean * beta_size, b: (1.0 - mean) * beta_size }
            }
            _ => Shape::Normal { mean, sd },
        };
        let ends = match family {
            Family::Normal => [f64::NEG_INFINITY, f64::INFINITY],
            Family::Beta => [0.0, 1.0],
            _ => [0.0, f64::INFINITY],
        };
        Ok(Self { shape, ends, mass_below: [0.0, 1.0] })
    }

    /// The distribution given that the value lies between `from` and `to`. `None` if it practically never does.
    pub fn truncated(self, from: f64, to: f64) -> Option<Self> {
        const MIN_MASS: f64 = 1e-10;
        let ends = [from.max(self.ends[0]), to.min(self.ends[1])];
        let truncated = Self { ends, mass_below: [self.shape.cdf(ends[0]), self.shape.cdf(ends[1].next_up())], ..self };
        (truncated.mass() >= MIN_MASS).then_some(truncated)
    }

    /// The share of the untruncated distribution that is left.
    pub fn mass(&self) -> f64 {
        self.mass_below[1] - self.mass_below[0]
    }

    /// The probability of a value below `x`.
    pub fn cdf(&self, x: f64) -> f64 {
        ((self.shape.cdf(x) - self.mass_below[0]) / self.mass()).clamp(0.0, 1.0)
    }

    /// The value that has this `fraction` of the distribution below it. It is always finite.
    pub fn quantile(&self, fraction: f64) -> f64 {
        let fraction = (self.mass_below[0] + fraction * self.mass()).clamp(f64::EPSILON / 2.0, 1.0f64.next_down());
        self.shape.quantile(fraction).clamp(self.ends[0].max(f64::MIN), self.ends[1].min(f64::MAX))
    }
}

impl Shape {
    fn cdf(self, x: f64) -> f64 {
        match self {
            Self::Constant(value) => f64::from(value < x),
            Self::Normal { mean, sd } => self.standard_cdf((x - mean) / sd),
            _ if x <= 0.0 => 0.0,
            Self::Lognormal { mu, sigma } => self.standard_cdf((libm::log(x) - mu) / sigma),
            Self::Gamma { scale, .. } => self.standard_cdf(libm::log(x / scale)),
            Self::Beta { .. } if x >= 1.0 => 1.0,
            Self::Beta { .. } => self.standard_cdf(libm::log(x / (1.0 - x))),
        }
    }

    fn standard_cdf(self, y: f64) -> f64 {
        match self {
            Self::Gamma { shape, .. } => special::log_gamma_cdf(shape, y),
            Self::Beta { a, b } => special::logit_beta_cdf(a, b, y),
            _ => special::normal_cdf(y),
        }
    }

    fn standard_density(self, y: f64) -> f64 {
        match self {
            Self::Gamma { shape, .. } => special::log_gamma_density(shape, y),
            Self::Beta { a, b } => special::logit_beta_density(a, b, y),
            _ => libm::exp(-y * y / 2.0) / TAU.sqrt(),
        }
    }

    fn quantile(self, fraction: f64) -> f64 {
        match self {
            Self::Constant(value) => value,
            Self::Normal { mean, sd } => mean + sd * self.invert(fraction, 0.0),
            Self::Lognormal { mu, sigma } => libm::exp(mu + sigma * self.invert(fraction, 0.0)),
            Self::Gamma { shape, scale } => scale * libm::exp(self.invert(fraction, libm::log(shape))),
            Self::Beta { a, b } => special::logistic(self.invert(fraction, libm::log(a / b))),
        }
    }

    /// The quantile on the standard scale, by Newton's method from the `mode`. The density falls away on both sides of
    /// the mode, so each step stays short of the solution, and the iteration ends when rounding turns it back.
    fn invert(self, fraction: f64, mode: f64) -> f64 {
        const MAX_ITERATIONS: usize = 200;
        let (mut y, mut direction) = (mode, 0.0);
        for _ in 0..MAX_ITERATIONS {
            let step = (fraction - self.standard_cdf(y)) / self.standard_density(y);
            if !step.is_finite() || step * direction < 0.0 || y + step == y {
                break;
            }
            (y, direction) = (y + step, step);
        }
        y
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Beta, ContinuousCDF, Gamma, LogNormal, Normal};

    use super::*;

    #[test]
    fn quantiles_agree_with_an_independent_library() {
        let check = |family, mean, sd, cdf: &dyn Fn(f64) -> f64| {
            let own = Distribution::new(family, mean, sd).unwrap();
            for fraction in [1e-6, 0.01, 0.3, 0.5, 0.9, 0.999] {
                let x = own.quantile(fraction);
                assert!(
                    (cdf(x) - fraction).abs() < 1e-8 && (own.cdf(x) - fraction).abs() < 1e-9,
                    "{own:?} at {fraction}"
                );
            }
        };
        check(Family::Normal, -3.0, 2.0, &|x| Normal::new(-3.0, 2.0).unwrap().cdf(x));
        let sigma = 1.25f64.ln().sqrt();
        check(Family::Lognormal, 2.0, 1.0, &|x| LogNormal::new(2f64.ln() - sigma * sigma / 2.0, sigma).unwrap().cdf(x));
        for (mean, sd) in [(5.0, 2.0), (1.0, 1.0), (1.0, 1.4), (300.0, 3.0)] {
            check(Family::Gamma, mean, sd, &|x| Gamma::new(mean * mean / (sd * sd), mean / (sd * sd)).unwrap().cdf(x));
        }
        for (a, b) in [(3.0, 12.0), (0.5, 0.7), (400.0, 100.0), (2.0, 5000.0f64)] {
            let sd = (a * b / (a + b + 1.0)).sqrt() / (a + b);
            check(Family::Beta, a / (a + b), sd, &|x| Beta::new(a, b).unwrap().cdf(x));
        }
    }

    #[test]
    fn a_truncated_distribution_stays_between_its_ends() {
        let half = Distribution::new(Family::Normal, 0.0, 1.0).unwrap().truncated(0.0, f64::INFINITY).unwrap();
        assert_eq!(half.quantile(0.0), 0.0);
        assert!((half.quantile(0.95) - 1.959_963_984_540_054).abs() < 1e-12 && half.quantile(1.0).is_finite());
        assert_eq!(half.truncated(50.0, 60.0), None);
    }

    /// Sampled values enter run seeds.
    #[test]
    fn quantiles_are_pinned() {
        let found = Family::ALL.map(|family| Distribution::new(family, 0.3, 0.1).unwrap().quantile(0.8));
        assert_eq!(found, [0.38416212335729144, 0.3740114635938673, 0.3793257636850728, 0.38413216657932125]);
    }
}
