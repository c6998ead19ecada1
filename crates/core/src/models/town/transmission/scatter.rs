//! Scatter sampling: a case draws one Poisson number of hits, and an alias table gives the target of each.
//!
//! The table is Walker's ("An efficient method for generating discrete random variables with general distributions",
//! 1977), in integers: each of the 2^32 values of a random word maps to one offset.

use super::SpatialKernel;
use crate::{Site, Size, models::town::state::State, random::Chance};

/// Beyond this reach, the alias table would not fit in the cache.
const MAX_REACH: usize = 127;
/// Above this mean number of hits per case, gathering is faster.
const MAX_MEAN_HITS: f64 = 64.0;

const TOTAL_WEIGHT: u64 = 1 << 32;

/// The bytes of the largest table for a grid, and of the lists that it is built from.
pub fn memory(size: Size) -> u64 {
    const BYTES_PER_OFFSET: u64 = 192;
    let offsets_along = |side: usize| 2 * side.min(MAX_REACH) as u64 + 1;
    BYTES_PER_OFFSET * offsets_along(size.width) * offsets_along(size.height)
}

/// The bytes of a finished table for a kernel that reaches this far.
pub fn table_memory(rows: usize, columns: usize) -> u64 {
    let table_columns = ((2 * rows as u64 + 1).saturating_mul(2 * columns as u64 + 1)).min(1 << 40).next_power_of_two();
    table_columns * (2 * size_of::<Offset>() + 3 * size_of::<u32>()) as u64 + 1024
}

/// A hit's target, relative to its case.
#[derive(Clone, Copy)]
struct Offset {
    dy: i8,
    dx: i8,
    /// The probability that a hit at this offset infects a vaccinated person.
    breakthrough: Chance,
}

/// A column of the alias table, with its two offsets.
#[repr(align(16))]
struct Column {
    /// The lowest word that maps to the second offset.
    split: u32,
    /// The offsets as `(dy, dx)`, and as wrapping differences of cell numbers.
    offsets: [(i8, i8); 2],
    deltas: [u32; 2],
}

pub struct Scatter {
    size: Size,
    /// Entry n is the probability of more than n hits.
    hit_count_tail: Vec<Chance>,
    /// The top bits of a random word pick a column of the alias table. This is the number of remaining bits.
    low_bits: u32,
    columns: Vec<Column>,
    /// [`Offset::breakthrough`] for each column's two offsets. It is kept apart, because it is seldom needed.
    breakthroughs: Vec<[Chance; 2]>,
}

impl Scatter {
    /// The hits that one iteration of [`Self::look_up_ignoring_edges`] handles.
    pub const UNROLL: usize = 8;

    /// `None` if the kernel is too wide or too strong for scatter sampling.
    pub fn new(kernel: SpatialKernel) -> Option<Self> {
        let (rows, columns) = kernel.reach();
        if rows.max(columns) > MAX_REACH {
            return None;
        }
        let around = |reach: usize| -(reach as i8)..=reach as i8;
        let others = around(rows).flat_map(|dy| around(columns).map(move |dx| (dy, dx))).filter(|&by| by != (0, 0));
        // Forcing needs a table for every step, so each hazard is computed once for its eight mirror images.
        let octant = |longer: usize| (0..=longer).map(move |shorter| (longer, shorter));
        let at_distance = |(dy, dx)| {
            let healthy = kernel.hazard(dy, dx, 1.0);
            let vaccinated = if kernel.vaccine_leak > 0.0 { kernel.hazard(dy, dx, kernel.vaccine_leak) } else { 0.0 };
            (healthy > 0.0).then(|| (healthy, Chance::new(vaccinated / healthy)))
        };
        let by_distance: Vec<_> = (0..=rows.max(columns)).flat_map(octant).map(at_distance).collect();
        let weigh = |(dy, dx): (i8, i8)| {
            let [longer, shorter] = [dy.abs().max(dx.abs()), dy.abs().min(dx.abs())].map(|by| by as usize);
            let (healthy, breakthrough) = by_distance[longer * (longer + 1) / 2 + shorter]?;
            Some((healthy, Offset { dy, dx, breakthrough }))
        };
        let mut hazards = Vec::with_capacity((2 * rows + 1) * (2 * columns + 1));
        hazards.extend(others.filter_map(weigh));
        let mean_hits = hazards.iter().map(|&(hazard, _)| hazard).sum();
        if mean_hits > MAX_MEAN_HITS {
            return None;
        }

        let (splits, offsets) = alias_table(integer_weights(hazards, mean_hits));
        let delta = |offset: Offset| (i64::from(offset.dy) * kernel.size.width as i64 + i64::from(offset.dx)) as u32;
        let column = |(split, pair): (u32, &[Offset; 2])| Column {
            split,
            offsets: pair.map(|offset| (offset.dy, offset.dx)),
            deltas: pair.map(delta),
        };
        let pairs = offsets.as_chunks().0;
        Some(Self {
            size: kernel.size,
            hit_count_tail: poisson_tail(mean_hits),
            low_bits: u32::BITS - splits.len().ilog2(),
            columns: splits.into_iter().zip(pairs).map(column).collect(),
            breakthroughs: pairs.iter().map(|pair| pair.map(|offset| offset.breakthrough)).collect(),
        })
    }

    /// A case has hit number `hit`, counted from 0, if its hit-count word is below this threshold.
    #[inline(always)]
    pub fn hit_probability(&self, hit: usize) -> Chance {
        self.hit_count_tail.get(hit).copied().unwrap_or(Chance::NEVER)
    }

    /// The column that a word picks, and which of its offsets.
    #[inline(always)]
    fn slot(columns: &[Column], low_bits: u32, word: u32) -> (usize, usize) {
        let column = (word >> low_bits) as usize;
        (column, usize::from(word >= columns[column].split))
    }

    /// Fills `found`, whose length is a multiple of [`Self::UNROLL`], with the state of the cell that each hit lands
    /// on. That state is arbitrary if the target is off the grid.
    #[inline(always)]
    pub fn look_up_ignoring_edges(&self, cells: &[State], cases: &[u32], words: &[u32], found: &mut [State]) {
        let (columns, low_bits) = (self.columns.as_slice(), self.low_bits);
        let hits = cases.as_chunks::<{ Self::UNROLL }>().0.iter().zip(words.as_chunks::<{ Self::UNROLL }>().0);
        for (found, (cases, words)) in found.as_chunks_mut::<{ Self::UNROLL }>().0.iter_mut().zip(hits) {
            for ((found, &case), &word) in found.iter_mut().zip(cases).zip(words) {
                let (column, side) = Self::slot(columns, low_bits, word);
                let target = case.wrapping_add(columns[column].deltas[side]) as usize;
                *found = cells.get(target).copied().unwrap_or(State::Empty);
            }
        }
    }

    /// The cell number of the person that a case's hit infects, if any. `word` gives the target. For a vaccinated
    /// target, a draw from `breakthroughs` decides whether the hit counts.
    #[inline(always)]
    pub fn infectee(&self, cells: &[State], case: u32, hit: usize, word: u32, breakthroughs: Site) -> Option<usize> {
        let (column, side) = Self::slot(&self.columns, self.low_bits, word);
        let (from, (dy, dx)) = (self.size.cell(case.into()), self.columns[column].offsets[side]);
        let is_inside = |at: usize, by: i8, side: usize| at.wrapping_add_signed(by.into()) < side;
        if !is_inside(from.y, dy, self.size.height) || !is_inside(from.x, dx, self.size.width) {
            return None;
        }
        let target = case.wrapping_add(self.columns[column].deltas[side]) as usize;
        let infected = match cells[target] {
            State::Healthy => true,
            State::Vaccinated => self.breakthroughs[column][side].happens(breakthroughs.block(case, hit as u32)[0]),
            _ => false,
        };
        infected.then_some(target)
    }
}

/// Entry n is the probability that a Poisson number exceeds n. The list ends where that rounds to zero.
fn poisson_tail(mean: f64) -> Vec<Chance> {
    let (mut exactly, mut above) = (libm::exp(-mean), 1.0);
    let tail = (1..).map(|next| {
        above -= exactly;
        exactly *= mean / f64::from(next);
        Chance::new(above)
    });
    tail.take_while(|&chance| chance != Chance::NEVER).collect()
}

/// Converts hazards to integer weights, and drops zero weights. Rounding the running sum keeps the total at 2^32.
fn integer_weights(hazards: Vec<(f64, Offset)>, total: f64) -> Vec<(u64, Offset)> {
    let (mut sum, mut given) = (0.0, 0);
    let weights = hazards.into_iter().map(|(hazard, offset)| {
        sum += hazard;
        let due = (sum / total * TOTAL_WEIGHT as f64 + 0.5) as u64;
        (due - std::mem::replace(&mut given, due), offset)
    });
    weights.filter(|&(weight, _)| weight > 0).collect()
}

/// Packs the weights into equal columns of two offsets each. The number of columns is a power of two.
fn alias_table(mut weights: Vec<(u64, Offset)>) -> (Vec<u32>, Vec<Offset>) {
    let nowhere = Offset { dy: 0, dx: 0, breakthrough: Chance::NEVER };
    weights.resize(weights.len().next_power_of_two().max(2), (0, nowhere));
    let height = TOTAL_WEIGHT / weights.len() as u64;
    let mut offsets: Vec<_> = weights.iter().flat_map(|&(_, offset)| [offset; 2]).collect();
    let mut splits = vec![0; weights.len()];

    let (mut small, mut large): (Vec<_>, Vec<_>) = (0..weights.len()).partition(|&column| weights[column].0 < height);
    while let (Some(column), Some(&donor)) = (small.pop(), large.last()) {
        splits[column] = (column as u64 * height + weights[column].0) as u32;
        offsets[2 * column + 1] = weights[donor].1;
        weights[donor].0 -= height - weights[column].0;
        if weights[donor].0 < height {
            small.extend(large.pop());
        }
    }
    (splits, offsets)
}
