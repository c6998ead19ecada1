//! Exact quantiles, means and standard deviations of any number of values.

/// A multiset of numbers. Each distinct value is stored once with its frequency, so counts of people take little
/// memory.
#[derive(Clone, Default)]
pub(crate) struct EmpiricalDistribution {
    pending: Vec<f64>,
    /// Ascending values with their frequencies.
    counted: Vec<(f64, u64)>,
    /// Whether `counted` is several ascending lists end to end, and its length after the last merge.
    needs_merge: bool,
    merged_len: usize,
}

impl EmpiricalDistribution {
    const MIN_BATCH: usize = 1 << 16;

    pub fn clear(&mut self) {
        self.pending.clear();
        self.counted.clear();
    }

    pub fn add(&mut self, value: f64) {
        self.pending.push(value);
        if self.pending.len() >= Self::MIN_BATCH.max(self.counted.len()) {
            self.sorted();
        }
    }

    /// Adds another distribution. The result does not depend on how the values were divided between the two.
    pub fn merge(&mut self, other: Self) {
        self.pending.extend(other.pending);
        self.counted.extend(other.counted);
        self.needs_merge = true;
        // Sorting only once the list has doubled keeps the total cost of many merges proportional to the values.
        if self.pending.len() + self.counted.len() >= 2 * Self::MIN_BATCH.max(self.merged_len) {
            self.sorted();
        }
    }

    /// Sorts the values so far. Returns `None` if there are none.
    pub fn sorted(&mut self) -> Option<SortedValues<'_>> {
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
        (count > 0).then_some(SortedValues { counted: &self.counted, count })
    }
}

pub(crate) struct SortedValues<'a> {
    counted: &'a [(f64, u64)],
    pub count: u64,
}

impl SortedValues<'_> {
    fn sum(&self, term: impl Fn(f64) -> f64) -> f64 {
        self.counted.iter().map(|&(value, times)| term(value) * times as f64).sum()
    }

    pub fn mean(&self) -> f64 {
        match self.counted {
            [(only, _)] => *only,
            _ => self.sum(|value| value) / self.count as f64,
        }
    }

    /// The sample standard deviation, with n − 1 in the denominator.
    pub fn standard_deviation(&self) -> Option<f64> {
        let mean = self.mean();
        (self.count > 1).then(|| (self.sum(|value| (value - mean) * (value - mean)) / (self.count - 1) as f64).sqrt())
    }

    pub fn quantile(&self, probability: f64) -> f64 {
        let at_rank = |rank: u64| {
            let mut seen = 0;
            let reaches = |(_, times): &&(f64, u64)| {
                seen += times;
                seen > rank
            };
            self.counted.iter().find(reaches).map_or(f64::NAN, |found| found.0)
        };
        quantile(probability, self.count, at_rank)
    }
}

/// A quantile of `count` values, given the value at each rank from 0. It interpolates linearly, as R and NumPy do.
pub(crate) fn quantile(probability: f64, count: u64, at_rank: impl Fn(u64) -> f64) -> f64 {
    let position = probability * (count - 1) as f64;
    let (below, above) = (at_rank(position as u64), at_rank((position as u64 + 1).min(count - 1)));
    below + (above - below) * position.fract()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_distribution_is_exact_across_its_merges() {
        let values: Vec<_> = (0..200_001u64).map(|i| (i * i % 1009) as f64).collect();
        let mut distribution = EmpiricalDistribution::default();
        values.iter().for_each(|&value| distribution.add(value));
        let (sorted, mut plain) = (distribution.sorted().unwrap(), values.clone());
        plain.sort_by(f64::total_cmp);
        assert_eq!(
            [0.05, 0.5, 1.0].map(|probability| sorted.quantile(probability)),
            [10_000, 100_000, 200_000].map(|rank| plain[rank])
        );
        assert_eq!(sorted.mean(), values.iter().sum::<f64>() / 200_001.0);
    }
}
