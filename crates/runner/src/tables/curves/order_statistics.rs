//! The mean and the quantiles of one count at one step, over the live runs and the ended runs together.
//!
//! Values are handled as *sort keys*: an integer is its own key, and a float's key is ordered as the floats are.

use epigrid_core::ColumnType;

use crate::{analysis::quantile, store::min_max, tables::summary::QUANTILES};

/// The key of null, which sorts first.
pub const NULL: i64 = i64::MIN;

/// Converts a column's slot to its key, or a key back to its slot.
pub fn key_of(kind: ColumnType, slot: i64) -> i64 {
    if kind == ColumnType::Real && slot < 0 { slot ^ i64::MAX } else { slot }
}

/// Uses counting sort if the values lie close together, as the counts of one step mostly do.
pub fn sort(values: &mut [i64], histogram: &mut Vec<u32>) {
    /// Counting sort is quicker than comparing values up to this many bins per value.
    const BINS_PER_VALUE: u64 = 4;
    let (min, max) = min_max(values);
    if max.abs_diff(min) >= BINS_PER_VALUE * values.len() as u64 {
        return values.sort_unstable();
    }
    if min < max {
        histogram.clear();
        histogram.resize((max - min) as usize + 1, 0);
        values.iter().for_each(|&value| histogram[(value - min) as usize] += 1);
        let mut rest = values;
        for (value, &count) in (min..=max).zip(histogram.iter()).filter(|(_, count)| **count > 0) {
            rest.split_off_mut(..count as usize).expect("the counts add up").fill(value);
        }
    }
}

/// The last values of the runs that have ended, as a sorted multiset.
pub struct EndedRuns {
    kind: ColumnType,
    /// The distinct values in ascending order, each with the number of values at or below it.
    cumulative: Vec<(i64, u64)>,
    /// The exact sum of integers, and the sum of floats in ascending order.
    sum: i128,
    real_sum: f64,
}

impl EndedRuns {
    pub fn new(kind: ColumnType) -> Self {
        Self { kind, cumulative: Vec::new(), sum: 0, real_sum: 0.0 }
    }

    fn number(&self, key: i64) -> f64 {
        if self.kind == ColumnType::Real { f64::from_bits(key_of(self.kind, key) as u64) } else { key as f64 }
    }

    /// Sorts `values`, and merges them in.
    pub fn add(&mut self, values: &mut [i64]) {
        if values.is_empty() {
            return;
        }
        values.sort_unstable();
        self.sum += sum(values);
        let mut merged = Vec::with_capacity(self.cumulative.len() + 1);
        let (mut old, mut new) = (self.cumulative.iter().copied().peekable(), values.chunk_by(i64::eq).peekable());
        let (mut old_count, mut new_count) = (0, 0);
        while let Some(value) = old.peek().map(|old| old.0).into_iter().chain(new.peek().map(|new| new[0])).min() {
            old_count = old.next_if(|old| old.0 == value).map_or(old_count, |old| old.1);
            new_count += new.next_if(|new| new[0] == value).map_or(0, |new| new.len() as u64);
            merged.push((value, old_count + new_count));
        }
        if self.kind == ColumnType::Real {
            // Summing afresh makes the result independent of the order in which runs ended.
            let add = |(sum, below): (f64, u64), &(key, count): &(i64, u64)| {
                (sum + self.number(key) * (count - below) as f64, count)
            };
            self.real_sum = merged.iter().fold((0.0, 0), add).0;
        }
        self.cumulative = merged;
    }

    fn len(&self) -> u64 {
        self.cumulative.last().map_or(0, |last| last.1)
    }

    fn count_below(&self, value: i64) -> u64 {
        let position = self.cumulative.partition_point(|entry| entry.0 < value);
        position.checked_sub(1).map_or(0, |position| self.cumulative[position].1)
    }

    /// The value at a rank (from 0) among the ended values and the ascending `live` values together.
    fn at_rank(&self, live: &[i64], rank: u64) -> i64 {
        // Among equal values the live ones come first, so each live value has a unique rank to search for.
        let rank_of = |position: usize| position as u64 + self.count_below(live[position]);
        let (mut low, mut high) = (rank.saturating_sub(self.len()) as usize, live.len().min(rank as usize + 1));
        while low < high {
            let middle = low.midpoint(high);
            match rank_of(middle).cmp(&rank) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Equal => return live[middle],
                std::cmp::Ordering::Greater => high = middle,
            }
        }
        // No live value has this rank, and `low` of them have lower ranks.
        self.cumulative[self.cumulative.partition_point(|entry| entry.1 <= rank - low as u64)].0
    }

    /// The mean and the [`QUANTILES`] of the ended values and the ascending `live` values together, if there are any.
    pub fn statistics(&self, live: &[i64]) -> Option<[f64; 4]> {
        let count = Some(self.len() + live.len() as u64).filter(|&count| count > 0)?;
        let [low, median, high] =
            QUANTILES.map(|(_, share)| quantile(share, count, |rank| self.number(self.at_rank(live, rank))));
        let total = match self.kind {
            ColumnType::Real => live.iter().fold(self.real_sum, |sum, &key| sum + self.number(key)),
            _ => (self.sum + sum(live)) as f64,
        };
        Some([total / count as f64, low, median, high])
    }
}

fn sum(ascending: &[i64]) -> i128 {
    match ascending {
        [first, .., last] if first == last => i128::from(*first) * ascending.len() as i128,
        _ => ascending.iter().map(|&value| i128::from(value)).sum(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn every_rank_is_that_of_all_values_sorted_together(
            mut live in vec(-5..5i64, 0..12),
            mut endings in vec(vec(-5..5i64, 0..6), 0..4),
        ) {
            let mut ended = EndedRuns::new(ColumnType::Int);
            endings.iter_mut().for_each(|values| ended.add(values));
            let mut all = [endings.concat(), live.clone()].concat();
            all.sort_unstable();
            sort(&mut live, &mut Vec::new());
            prop_assert_eq!((0..all.len() as u64).map(|rank| ended.at_rank(&live, rank)).collect::<Vec<_>>(), all);
        }
    }
}
