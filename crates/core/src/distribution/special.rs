//! The distribution functions of the normal, gamma and beta distributions.
//!
//! Their results enter run seeds and random streams, so they are built on `libm` alone. Statistics crates call the
//! platform's `exp` and `log`, whose last bits differ between machines.

use std::f64::consts::FRAC_1_SQRT_2;

const MAX_TERMS: u32 = 100_000;

pub fn normal_cdf(z: f64) -> f64 {
    0.5 * libm::erfc(-z * FRAC_1_SQRT_2)
}

/// The density of ln X at `y`, for a gamma variable X with this `shape` and scale 1.
pub fn log_gamma_density(shape: f64, y: f64) -> f64 {
    libm::exp(shape * y - libm::exp(y) - libm::lgamma(shape))
}

/// The regularised incomplete gamma function P(`shape`, e^`y`): DLMF 8.7.1 below the mode, and 8.9.2 above it.
pub fn log_gamma_cdf(shape: f64, y: f64) -> f64 {
    let (x, density) = (libm::exp(y), log_gamma_density(shape, y));
    if x < shape + 1.0 {
        let terms = (1..MAX_TERMS).scan(1.0, |term, n| {
            *term *= x / (shape + f64::from(n));
            (*term > f64::EPSILON / 16.0).then_some(*term)
        });
        density / shape * (1.0 + terms.sum::<f64>())
    } else if density > 0.0 {
        1.0 - density / continued_fraction(x + 1.0 - shape, |n| (n * (shape - n), x + 2.0 * n + 1.0 - shape))
    } else {
        1.0
    }
}

/// The density of logit X at `y`, for a beta variable X with the shapes `a` and `b`.
pub fn logit_beta_density(a: f64, b: f64, y: f64) -> f64 {
    let log_logistic = |y: f64| y.min(0.0) - libm::log1p(libm::exp(-y.abs()));
    libm::exp(a * log_logistic(y) + b * log_logistic(-y) + libm::lgamma(a + b) - libm::lgamma(a) - libm::lgamma(b))
}

/// The regularised incomplete beta function at the logistic of `y`, by DLMF 8.17.22.
pub fn logit_beta_cdf(a: f64, b: f64, y: f64) -> f64 {
    let lower_tail = |a: f64, b: f64, y: f64| {
        let x = logistic(y);
        let term = |n: f64| {
            let m = libm::floor(n / 2.0);
            let numerator = if n == 2.0 * m { m * (b - m) } else { -(a + m) * (a + b + m) };
            (numerator * x / ((a + n - 1.0) * (a + n)), 1.0)
        };
        logit_beta_density(a, b, y) / (a * continued_fraction(1.0, term))
    };
    if logistic(y) < (a + 1.0) / (a + b + 2.0) { lower_tail(a, b, y) } else { 1.0 - lower_tail(b, a, -y) }
}

pub fn logistic(y: f64) -> f64 {
    1.0 / (1.0 + libm::exp(-y))
}

/// `first` + a₁ / (b₁ + a₂ / (b₂ + …)) by Lentz's method, where `term(n)` is (aₙ, bₙ).
fn continued_fraction(first: f64, term: impl Fn(f64) -> (f64, f64)) -> f64 {
    let nonzero = |x: f64| if x == 0.0 { 1e-300 } else { x };
    let (mut value, mut numerator_ratio, mut denominator_ratio) = (first, first, 0.0);
    for n in 1..MAX_TERMS {
        let (a, b) = term(n.into());
        numerator_ratio = nonzero(b + a / numerator_ratio);
        denominator_ratio = 1.0 / nonzero(b + a * denominator_ratio);
        value *= numerator_ratio * denominator_ratio;
        if (numerator_ratio * denominator_ratio - 1.0).abs() <= f64::EPSILON {
            break;
        }
    }
    value
}
