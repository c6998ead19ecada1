//! A random wait: a value of a distribution, rounded to the nearest step and at least 1. It is sampled by inversion.

use std::sync::OnceLock;

use super::Distribution;
use crate::Domain;

/// The distribution function is tabulated up to this many steps. Longer waits invert the continuous distribution.
const MAX_TABULATED: usize = 1 << 14;
/// This many leading bits of a uniform nearly always determine its wait.
const GUIDE_BITS: u32 = 12;
const AMBIGUOUS: u16 = 0;

#[derive(Debug)]
pub struct Wait {
    distribution: Distribution,
    /// Built at the first draw, since every point of a sweep is prepared before any runs.
    table: OnceLock<Box<WaitTable>>,
}

#[derive(Debug)]
pub struct WaitTable {
    distribution: Distribution,
    /// Entry `n` is the probability of waiting at most `n` steps.
    cdf: Vec<f64>,
    /// The wait of all uniforms with these leading bits, or [`AMBIGUOUS`] if they differ.
    guide: [u16; 1 << GUIDE_BITS],
}

impl Wait {
    /// An upper bound on the bytes of a table.
    pub const MEMORY: u64 = (2 * MAX_TABULATED * size_of::<f64>() + size_of::<WaitTable>()) as u64;

    pub fn new(distribution: Distribution) -> Self {
        Self { distribution, table: OnceLock::new() }
    }

    /// Few waits are longer than this. It is quick to find, since it needs no table.
    pub fn rough_span(&self) -> u64 {
        self.distribution.quantile(0.9999).min(Domain::LONGEST as f64) as u64 + 1
    }

    /// Whether [`WaitTable::draw`] never gives more than so many steps.
    pub fn is_at_most(&self, steps: u32) -> bool {
        self.distribution.cdf(f64::from(steps) + 0.5) > fraction(u32::MAX)
    }

    #[inline]
    pub fn table(&self) -> &WaitTable {
        self.table.get_or_init(|| Box::new(WaitTable::new(self.distribution)))
    }
}

/// The middle of the interval of [0, 1) that a 32-bit uniform stands for.
fn fraction(uniform: u32) -> f64 {
    (f64::from(uniform) + 0.5) / (1u64 << 32) as f64
}

impl WaitTable {
    fn new(distribution: Distribution) -> Self {
        let mut cdf = vec![0.0];
        while cdf.len() <= MAX_TABULATED && cdf[cdf.len() - 1] <= fraction(u32::MAX) {
            cdf.push(distribution.cdf(cdf.len() as f64 + 0.5).max(cdf[cdf.len() - 1]));
        }
        // The lowest uniform whose fraction is at least this one.
        let first_from = |fraction: f64| (fraction * (1u64 << 32) as f64 - 0.5).ceil() as u64;
        let (mut guide, uniforms_per_entry) = ([AMBIGUOUS; _], 1u64 << (u32::BITS - GUIDE_BITS));
        for (steps, &[before, by_now]) in (1..).zip(cdf.array_windows()) {
            let entries = first_from(before).div_ceil(uniforms_per_entry) as usize
                ..(first_from(by_now) / uniforms_per_entry) as usize;
            guide.get_mut(entries).unwrap_or_default().fill(steps);
        }
        Self { distribution, cdf, guide }
    }

    /// Nearly all waits are shorter than this.
    pub fn span(&self) -> usize {
        self.cdf.len()
    }

    /// The wait that a uniform stands for.
    #[inline(always)]
    pub fn draw(&self, uniform: u32) -> u32 {
        self.draw_by_halves((uniform >> u16::BITS) as u16, || uniform as u16)
    }

    /// [`Self::draw`] for a uniform in two halves, of which the second is seldom needed.
    #[inline(always)]
    pub fn draw_by_halves(&self, leading: u16, trailing: impl FnOnce() -> u16) -> u32 {
        match self.guide[usize::from(leading >> (u16::BITS - GUIDE_BITS))] {
            AMBIGUOUS => self.quantile(fraction(u32::from(leading) << u16::BITS | u32::from(trailing()))),
            steps => steps.into(),
        }
    }

    /// Like [`Self::draw`], given that the wait is longer than `waited`.
    pub fn draw_longer_than(&self, waited: u32, uniform: u32) -> u32 {
        let over = self.at_most(waited);
        self.quantile(over + (1.0 - over) * fraction(uniform)).max(waited + 1)
    }

    /// The probability of waiting at most this many steps.
    pub fn at_most(&self, steps: u32) -> f64 {
        self.cdf.get(steps as usize).copied().unwrap_or_else(|| self.distribution.cdf(f64::from(steps) + 0.5))
    }

    /// The probability of waiting exactly this many steps, given that the wait is no shorter: the discrete hazard.
    #[inline]
    pub fn chance_of_ending(&self, steps: u32) -> f64 {
        let before = self.at_most(steps - 1);
        if before < 1.0 { (self.at_most(steps) - before) / (1.0 - before) } else { 1.0 }
    }

    /// The shortest wait that has more than this `fraction` of all waits at or below it.
    #[inline(never)]
    pub fn quantile(&self, fraction: f64) -> u32 {
        match self.cdf.partition_point(|&below| below <= fraction) {
            steps if steps < self.cdf.len() => steps as u32,
            steps => {
                libm::round(self.distribution.quantile(fraction)).clamp(steps as f64, Domain::LONGEST as f64) as u32
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::distribution::Family;

    #[test]
    fn a_draw_is_the_rounded_quantile_inside_the_table_and_beyond() {
        for (family, mean, sd) in [
            (Family::Gamma, 5.0, 2.0),
            (Family::Gamma, 0.4, 1.0),
            (Family::Lognormal, 9000.0, 9000.0),
            (Family::Gamma, 2.5, 0.0),
        ] {
            let distribution = Distribution::new(family, mean, sd).unwrap();
            let table = WaitTable::new(distribution);
            for uniform in (0..=u32::MAX).step_by(999_983) {
                assert_eq!(f64::from(table.draw(uniform)), distribution.quantile(fraction(uniform)).round().max(1.0));
            }
        }
    }
}
