//! A case throws one Poisson number of hits for its whole reach, and an alias table says where each lands.
//!
//! The table is Walker's ("An efficient method for generating discrete random variables with general distributions",
//! 1977), in integers: each of the 2^32 words belongs to one offset.

use super::Contagion;
use crate::{Site, Size, geometry::Cell, models::town::rules::State, random::Chance};

/// Beyond this reach the table would fall out of the cache,
const FARTHEST: usize = 127;
/// and beyond this many hits a case, gathering is quicker.
const MOST_HITS: f64 = 64.0;

const WORDS: u64 = 1 << 32;

/// The bytes of the largest table for a grid, and of the lists that it is built from.
pub fn memory(size: Size) -> u64 {
    const BYTES_AN_OFFSET: u64 = 192;
    let offsets_along = |side: usize| 2 * side.min(FARTHEST) as u64 + 1;
    BYTES_AN_OFFSET * offsets_along(size.width) * offsets_along(size.height)
}

/// Where a hit lands, seen from its case.
#[derive(Clone, Copy)]
struct Offset {
    dy: i8,
    dx: i8,
    /// The share of the hits here that count for a vaccinated person.
    breakthrough: Chance,
}

pub struct Throw {
    size: Size,
    /// For each n, the chance of more than n hits.
    more_than: Vec<Chance>,
    /// A word's top bits pick a column of the table. This many are left.
    low_bits: u32,
    /// For each column, the first word that belongs to the second of its two offsets.
    splits: Vec<u32>,
    offsets: Vec<Offset>,
    /// Each offset as a wrapping difference of cell numbers.
    jumps: Vec<u32>,
}

impl Throw {
    /// `None` if the kernel is too wide or too strong to throw.
    pub fn new(contagion: Contagion) -> Option<Self> {
        let (rows, columns) = contagion.reach();
        if rows.max(columns) > FARTHEST {
            return None;
        }
        let around = |reach: usize| -(reach as i8)..=reach as i8;
        let others = around(rows).flat_map(|dy| around(columns).map(move |dx| (dy, dx))).filter(|&by| by != (0, 0));
        let weigh = |(dy, dx): (i8, i8)| {
            let hazard = |factor| contagion.hazard(dy.unsigned_abs().into(), dx.unsigned_abs().into(), factor);
            let (healthy, vaccinated) = (hazard(1.0), hazard(contagion.leak));
            (healthy > 0.0).then(|| (healthy, Offset { dy, dx, breakthrough: Chance::new(vaccinated / healthy) }))
        };
        let hazards: Vec<_> = others.filter_map(weigh).collect();
        let mean_hits = hazards.iter().map(|&(hazard, _)| hazard).sum();
        if mean_hits > MOST_HITS {
            return None;
        }

        let (splits, offsets) = alias_table(share_out_words(hazards, mean_hits));
        let jump = |offset: &Offset| (i64::from(offset.dy) * contagion.size.width as i64 + i64::from(offset.dx)) as u32;
        Some(Self {
            size: contagion.size,
            more_than: poisson_tail(mean_hits),
            low_bits: u32::BITS - splits.len().ilog2(),
            jumps: offsets.iter().map(jump).collect(),
            splits,
            offsets,
        })
    }

    /// A case throws hit number `hit`, counted from 0, if this admits the word for its count of hits.
    #[inline(always)]
    pub fn chance_of_hit(&self, hit: usize) -> Chance {
        self.more_than.get(hit).copied().unwrap_or(Chance::NEVER)
    }

    #[inline(always)]
    fn slot(&self, word: u32) -> usize {
        let column = (word >> self.low_bits) as usize;
        2 * column + usize::from(word >= self.splits[column])
    }

    /// The number of the cell where a hit lands, if that is on the grid. If not, any number.
    #[inline(always)]
    pub fn landing_unless_off_grid(&self, case: u32, word: u32) -> u32 {
        case.wrapping_add(self.jumps[self.slot(word)])
    }

    /// The number of the cell whose person a case's hit infects, if any. `word` places the hit, and `breakthroughs`
    /// decide for the vaccinated.
    #[inline(always)]
    pub fn victim(&self, cells: &[State], case: u32, hit: usize, word: u32, breakthroughs: Site) -> Option<usize> {
        let (from, offset) = (self.size.cell(case.into()), self.offsets[self.slot(word)]);
        let along = |at: usize, by: i8, side: usize| at.checked_add_signed(by.into()).filter(|&to| to < side);
        let to = Cell { y: along(from.y, offset.dy, self.size.height)?, x: along(from.x, offset.dx, self.size.width)? };
        let infected = match cells[self.size.index(to)] {
            State::Healthy => true,
            State::Vaccinated => offset.breakthrough.happens(breakthroughs.block(case, hit as u32)[0]),
            _ => false,
        };
        infected.then_some(self.size.index(to))
    }
}

/// For each n, the chance that a Poisson number is above it, for as long as that can be told from never.
fn poisson_tail(mean: f64) -> Vec<Chance> {
    let (mut exactly, mut above) = (libm::exp(-mean), 1.0);
    let tail = (1..).map(|next| {
        above -= exactly;
        exactly *= mean / f64::from(next);
        Chance::new(above)
    });
    tail.take_while(|&chance| chance != Chance::NEVER).collect()
}

/// Gives each offset its share of the words, and drops those that get none. Rounding the running sum loses no word.
fn share_out_words(hazards: Vec<(f64, Offset)>, total: f64) -> Vec<(u64, Offset)> {
    let (mut sum, mut given) = (0.0, 0);
    let shares = hazards.into_iter().map(|(hazard, offset)| {
        sum += hazard;
        let due = (sum / total * WORDS as f64 + 0.5) as u64;
        (due - std::mem::replace(&mut given, due), offset)
    });
    shares.filter(|&(words, _)| words > 0).collect()
}

/// Packs the shares into a power of two of equal columns, two offsets to a column.
fn alias_table(mut shares: Vec<(u64, Offset)>) -> (Vec<u32>, Vec<Offset>) {
    let nowhere = Offset { dy: 0, dx: 0, breakthrough: Chance::NEVER };
    shares.resize(shares.len().next_power_of_two().max(2), (0, nowhere));
    let height = WORDS / shares.len() as u64;
    let mut offsets: Vec<_> = shares.iter().flat_map(|&(_, offset)| [offset; 2]).collect();
    let mut splits = vec![0; shares.len()];

    let (mut short, mut tall): (Vec<_>, Vec<_>) = (0..shares.len()).partition(|&column| shares[column].0 < height);
    while let (Some(column), Some(&donor)) = (short.pop(), tall.last()) {
        splits[column] = (column as u64 * height + shares[column].0) as u32;
        offsets[2 * column + 1] = shares[donor].1;
        shares[donor].0 -= height - shares[column].0;
        if shares[donor].0 < height {
            short.extend(tall.pop());
        }
    }
    (splits, offsets)
}
