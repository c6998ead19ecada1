//! The data that a report shows: a folder of any size, reduced to a *budget* of about so many numbers.
//!
//! Marginal means and outbreak sizes cover every run. Sections that list points show an even sample of them if not all
//! fit, and say how many they have. `Data` in `assets/report/data.js` describes the resulting JSON.

mod analyses;
mod calibration;
mod curves;
mod descriptions;
mod maps;
mod marginal_means;
mod outbreak_sizes;
mod output_limits;
mod parameter;
mod point_means;
mod scenarios;
mod sweep;

pub use calibration::calibration_data;
use serde_json::Value as Json;
pub use sweep::sweep_data;

/// Rounds a number to six significant digits, or to the nearest integer if that keeps more digits.
fn rounded(number: Option<f64>) -> Json {
    const EXACT_BELOW: f64 = (1u64 << 53) as f64;
    let short = |number: f64| match number.abs() < 1e6 && number.fract() != 0.0 {
        true => format!("{number:.5e}").parse().unwrap_or(number),
        false => number.round(),
    };
    match number.map(short) {
        Some(whole) if whole.fract() == 0.0 && whole.abs() < EXACT_BELOW => (whole as i64).into(),
        other => other.into(),
    }
}

/// Means and the ends of their intervals, as three lists.
fn estimates_json(estimates: impl Iterator<Item = [Option<f64>; 3]>) -> Json {
    let mut lists = [const { Vec::new() }; 3];
    for estimate in estimates {
        lists.iter_mut().zip(estimate).for_each(|(list, number)| list.push(rounded(number)));
    }
    ["mean", "low", "high"].into_iter().zip(lists).collect()
}

/// Cuts a user's name or value to a length that the page can show.
fn truncated(text: &str) -> String {
    const LONGEST: usize = 200;
    text.char_indices().nth(LONGEST).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// An even sample of up to `limit` of the numbers below `count`, in ascending order.
///
/// A fixed step would not do: every hundredth point of a grid with a hundred columns lies in the same column. So the
/// sample is the multiples, modulo `count`, of a stride near the golden section, which cover every axis evenly.
fn sample_evenly(count: usize, limit: usize) -> Vec<usize> {
    fn common_divisor(a: usize, b: usize) -> usize {
        if b == 0 { a } else { common_divisor(b, a % b) }
    }
    let stride =
        ((count as f64 * 0.618_034) as usize..).find(|&stride| common_divisor(count, stride) == 1).unwrap_or(1);
    let multiple = |times: usize| (times as u64 * stride as u64 % count as u64) as usize;
    let mut chosen: Vec<_> = (0..limit.clamp(1, count)).map(multiple).collect();
    chosen.sort_unstable();
    chosen
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn a_spread_of_a_grid_visits_every_row_and_column() {
        let chosen = sample_evenly(100 * 100, 400);
        let distinct = |key: fn(&usize) -> usize| chosen.iter().map(key).collect::<HashSet<_>>().len();
        assert_eq!([distinct(|at| *at), distinct(|at| at / 100), distinct(|at| at % 100)], [400, 100, 100]);
        assert_eq!(
            [sample_evenly(1, 5), sample_evenly(6, 6), sample_evenly(6, 0)],
            [vec![0], vec![0, 1, 2, 3, 4, 5], vec![0]]
        );
    }
}
