//! Reporting noise: the distribution of a reported count around its expected value.

use std::f64::consts::TAU;

use crate::{Site, random::Draws};

/// With a higher dispersion, a negative binomial is a Poisson distribution, and its own formula loses precision.
const MAX_DISPERSION: f64 = 1e10;

/// A family of noise. `T` is its parameter, as a formula or as a number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Noise<T = f64> {
    /// The variance is the mean.
    Poisson,
    /// The variance is μ + μ² / dispersion.
    NegativeBinomial(T),
    /// With this standard deviation.
    Normal(T),
}

impl<T> Noise<T> {
    /// The family's parameter, with its key.
    pub fn parameter(&self) -> Option<(&'static str, &T)> {
        match self {
            Self::Poisson => None,
            Self::NegativeBinomial(dispersion) => Some(("dispersion", dispersion)),
            Self::Normal(sd) => Some(("sd", sd)),
        }
    }

    #[inline]
    pub(crate) fn evaluate(&self, value: impl Fn(&T) -> f64) -> Noise {
        match self {
            Self::NegativeBinomial(dispersion) if value(dispersion) > MAX_DISPERSION => Noise::Poisson,
            Self::NegativeBinomial(dispersion) => Noise::NegativeBinomial(value(dispersion)),
            Self::Normal(sd) => Noise::Normal(value(sd)),
            Self::Poisson => Noise::Poisson,
        }
    }
}

impl Noise {
    /// The terms of a count's log-likelihood that do not depend on its mean.
    pub fn constant_terms(self, count: f64) -> f64 {
        match self {
            Self::Poisson => -libm::lgamma(count + 1.0),
            Self::NegativeBinomial(k) => {
                libm::lgamma(count + k) - libm::lgamma(k) - libm::lgamma(count + 1.0) - count * libm::log(k)
            }
            Self::Normal(sd) => -libm::log(sd * TAU.sqrt()),
        }
    }

    /// The other terms.
    #[inline]
    pub fn terms_of_mean(self, count: f64, mean: f64) -> f64 {
        let of_count = || if count > 0.0 { count * libm::log(mean) } else { 0.0 };
        match self {
            Self::Poisson => of_count() - mean,
            Self::NegativeBinomial(k) => of_count() - (count + k) * libm::log1p(mean / k),
            Self::Normal(sd) => -0.5 * ((count - mean) / sd) * ((count - mean) / sd),
        }
    }

    /// A reported count, from one of the numbered streams of a site.
    pub fn draw(self, mean: f64, site: Site, stream: u32) -> f64 {
        const MAX_POISSON_MEAN: f64 = 1e15;
        let draws = &mut Draws::new(site, stream);
        let mean = match self {
            Self::Normal(sd) => return mean + sd * site.sequence(stream).normal(),
            Self::NegativeBinomial(k) if k > 0.0 => mean * draws.gamma(k) / k,
            _ => mean,
        };
        if mean < MAX_POISSON_MEAN { draws.poisson(mean) as f64 } else { mean }
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Continuous, Discrete, NegativeBinomial, Normal, Poisson};

    use super::*;
    use crate::Seed;

    #[test]
    fn likelihoods_agree_with_an_independent_library() {
        for (count, mean) in [(0, 0.001), (3, 7.5), (5000, 4200.0)] {
            for (noise, expected) in [
                (Noise::Poisson, Poisson::new(mean).unwrap().ln_pmf(count)),
                (Noise::NegativeBinomial(2.5), NegativeBinomial::new(2.5, 2.5 / (2.5 + mean)).unwrap().ln_pmf(count)),
                (Noise::Normal(40.0), Normal::new(mean, 40.0).unwrap().ln_pdf(count as f64)),
            ] {
                let found = noise.constant_terms(count as f64) + noise.terms_of_mean(count as f64, mean);
                assert!((found - expected).abs() < 1e-8, "{noise:?}: {found} for {expected}");
            }
        }
    }

    /// The variance of 100,000 draws has a standard error of under 0.7 %.
    #[test]
    fn draws_have_the_stated_variance() {
        for (noise, variance) in
            [(Noise::Poisson, 20.0), (Noise::NegativeBinomial(4.0), 120.0), (Noise::Normal(3.0), 9.0)]
        {
            let squares = (0..100_000).map(|stream| (noise.draw(20.0, Seed(1).site(0, 0), stream) - 20.0).powi(2));
            assert!((squares.sum::<f64>() / 1e5 / variance - 1.0).abs() < 0.028, "{noise:?}");
        }
    }
}
