//! Means, quantiles and intervals that come out the same on every machine.

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::Experiment;

/// The 97.5 % quantile of the standard normal.
const Z: f64 = 1.959_963_984_540_054;
/// The attack rate from which an outbreak counts as major.
const MAJOR: f64 = 0.1;

/// What is summarised of each run: its outputs that are not text, and `major`.
#[derive(Clone)]
pub(crate) struct Output {
    pub column: Column,
    /// Where in a run's row it comes from.
    pub source: usize,
    is_major: bool,
}

impl Output {
    pub fn all(experiment: &Experiment) -> Vec<Self> {
        let plain = experiment.run_columns().iter().cloned().enumerate().map(|(source, column)| Self {
            column,
            source,
            is_major: false,
        });
        let mut outputs: Vec<_> = plain.filter(|output| output.column.kind != ColumnType::Text).collect();
        let attack_rate = outputs.iter().find(|output| output.column.name == "attack_rate").map(|output| output.source);
        let column = Column::new("major", ColumnType::Bool, "Whether the attack rate is 0.1 or more.");
        outputs.extend(attack_rate.map(|source| Self { column, source, is_major: true }));
        outputs
    }

    pub fn is_flag(&self) -> bool {
        self.column.kind == ColumnType::Bool
    }

    pub fn of(&self, row: &[Value]) -> Option<f64> {
        self.of_number(row.get(self.source)?.number())
    }

    /// Its value in a run whose `source` is this.
    #[inline]
    pub fn of_number(&self, number: Option<f64>) -> Option<f64> {
        let number = number.filter(|number| !number.is_nan())?;
        Some(if self.is_major { f64::from(number >= MAJOR) } else { number })
    }
}

/// Wilson's 95 % interval for a share seen in `n` trials.
pub(crate) fn wilson(share: f64, n: f64) -> (f64, f64) {
    let pull = Z * Z / n;
    let (center, half) = (share + pull / 2.0, Z * (share * (1.0 - share) / n + pull / (4.0 * n)).sqrt());
    let low = if share == 0.0 { 0.0 } else { (center - half) / (1.0 + pull) };
    let high = if share == 1.0 { 1.0 } else { (center + half) / (1.0 + pull) };
    (low, high)
}

/// The 97.5 % quantile of Student's t, for at least one degree of freedom.
pub(crate) fn student(freedom: f64) -> f64 {
    /// The series is poor below five degrees of freedom.
    const FIRST: [f64; 5] = [12.706_205, 4.302_653, 3.182_446, 2.776_445, 2.570_582];
    if freedom < 5.0 {
        let whole = freedom.max(1.0).floor();
        let (below, above) = (FIRST[whole as usize - 1], FIRST[whole as usize]);
        return below + (above - below) * (freedom - whole).max(0.0);
    }
    // Fisher's expansion in powers of 1 / freedom (Abramowitz and Stegun, 26.7.5).
    let square = Z * Z;
    let terms = [
        (square + 1.0) / 4.0,
        ((5.0 * square + 16.0) * square + 3.0) / 96.0,
        (((3.0 * square + 19.0) * square + 17.0) * square - 15.0) / 384.0,
        ((((79.0 * square + 776.0) * square + 1482.0) * square - 1920.0) * square - 945.0) / 92160.0,
    ];
    Z * (1.0 + terms.iter().rev().fold(0.0, |sum, term| (sum + term) / freedom))
}

/// A running mean and variance, by Welford's method.
#[derive(Clone, Copy, Default)]
pub(crate) struct Moments {
    pub count: f64,
    pub mean: f64,
    squares: f64,
}

impl Moments {
    pub fn add(&mut self, value: f64) {
        let apart = value - self.mean;
        self.count += 1.0;
        self.mean += apart / self.count;
        self.squares += apart * (value - self.mean);
    }

    /// The mean, and the ends of its 95 % interval: Wilson's if the values are true or false, and else Student's.
    pub fn estimate(&self, of_flags: bool) -> [Option<f64>; 3] {
        let mean = (self.count > 0.0).then_some(self.mean);
        let ends = match of_flags {
            true => mean.map(|share| wilson(share.clamp(0.0, 1.0), self.count)),
            false => self.variance_of_mean().map(|variance| {
                let half = student(self.count - 1.0) * variance.sqrt();
                (self.mean - half, self.mean + half)
            }),
        };
        [mean, ends.map(|ends| ends.0), ends.map(|ends| ends.1)]
    }

    /// The square of the standard error.
    pub fn variance_of_mean(&self) -> Option<f64> {
        (self.count > 1.0).then(|| self.squares / (self.count - 1.0) / self.count)
    }
}

/// Numbers, kept whole for exact quantiles. Equal ones are merged, so counts of people take little room however many.
#[derive(Clone, Default)]
pub(crate) struct Distribution {
    pending: Vec<f64>,
    /// Ascending values, and how often each came.
    counted: Vec<(f64, u64)>,
    /// Whether `counted` has several ascending stretches, and its length when it last had just one.
    needs_merge: bool,
    merged_len: usize,
}

impl Distribution {
    const LEAST_BATCH: usize = 1 << 16;

    pub fn clear(&mut self) {
        self.pending.clear();
        self.counted.clear();
    }

    pub fn add(&mut self, value: f64) {
        self.pending.push(value);
        if self.pending.len() >= Self::LEAST_BATCH.max(self.counted.len()) {
            self.sorted();
        }
    }

    /// Adds the values of another. The result does not depend on how the values were divided between the two.
    pub fn merge(&mut self, other: Self) {
        self.pending.extend(other.pending);
        self.counted.extend(other.counted);
        self.needs_merge = true;
        // Waiting until the list has doubled keeps the cost of many merges in step with the values.
        if self.pending.len() + self.counted.len() >= 2 * Self::LEAST_BATCH.max(self.merged_len) {
            self.sorted();
        }
    }

    /// The values so far, unless there are none.
    pub fn sorted(&mut self) -> Option<Sorted<'_>> {
        let merging = std::mem::take(&mut self.needs_merge) || !self.counted.is_empty() && !self.pending.is_empty();
        self.pending.sort_unstable_by(f64::total_cmp);
        self.counted.extend(self.pending.chunk_by(|a, b| a == b).map(|equal| (equal[0], equal.len() as u64)));
        self.pending.clear();
        if merging {
            self.counted.sort_by(|a, b| a.0.total_cmp(&b.0));
            self.counted.dedup_by(|later, kept| {
                kept.1 += if later.0 == kept.0 { later.1 } else { 0 };
                later.0 == kept.0
            });
        }
        self.merged_len = self.counted.len();
        let count = self.counted.iter().map(|(_, times)| times).sum();
        (count > 0).then_some(Sorted { counted: &self.counted, count })
    }
}

pub(crate) struct Sorted<'a> {
    counted: &'a [(f64, u64)],
    pub count: u64,
}

impl Sorted<'_> {
    fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        self.counted.iter().map(|&(value, times)| term(value) * times as f64).sum()
    }

    pub fn mean(&self) -> f64 {
        match self.counted {
            [(only, _)] => *only,
            _ => self.sum(|value| value) / self.count as f64,
        }
    }

    /// With n − 1 in the denominator.
    pub fn standard_deviation(&self) -> Option<f64> {
        let mean = self.mean();
        (self.count > 1).then(|| (self.sum(|value| (value - mean) * (value - mean)) / (self.count - 1) as f64).sqrt())
    }

    pub fn quantile(&self, share: f64) -> f64 {
        let at_rank = |rank: u64| {
            let mut seen = 0;
            let reaches = |(_, times): &&(f64, u64)| {
                seen += times;
                seen > rank
            };
            self.counted.iter().find(reaches).map_or(f64::NAN, |found| found.0)
        };
        quantile(share, self.count, at_rank)
    }
}

/// A quantile of `count` values, given the value at each rank from 0. It is linear between the two nearest, as in R and NumPy.
pub(crate) fn quantile(share: f64, count: u64, at_rank: impl Fn(u64) -> f64) -> f64 {
    let position = share * (count - 1) as f64;
    let (below, above) = (at_rank(position as u64), at_rank((position as u64 + 1).min(count - 1)));
    below + (above - below) * position.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_match_the_tables() {
        for (freedom, expected) in [(1.0, 12.7062), (5.0, 2.5706), (10.0, 2.2281), (30.0, 2.0423), (1e9, 1.96)] {
            assert!((student(freedom) - expected).abs() < 5e-4, "{freedom}");
        }
        let (low, high) = wilson(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 5e-5 && (high - 0.3662).abs() < 5e-5);
    }

    #[test]
    fn a_distribution_is_exact_across_its_merges() {
        let values: Vec<_> = (0..200_001u64).map(|i| (i * i % 1009) as f64).collect();
        let mut distribution = Distribution::default();
        values.iter().for_each(|&value| distribution.add(value));
        let (sorted, mut plain) = (distribution.sorted().unwrap(), values.clone());
        plain.sort_by(f64::total_cmp);
        assert_eq!(
            [0.05, 0.5, 1.0].map(|share| sorted.quantile(share)),
            [10_000, 100_000, 200_000].map(|rank| plain[rank])
        );
        assert_eq!(sorted.mean(), values.iter().sum::<f64>() / 200_001.0);
    }
}
