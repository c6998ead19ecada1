//! Gathering: summing the hazard of each cell over all sources, straight from the model's formula.

use std::sync::{
    OnceLock,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{
    kernel::Kernel,
    population::{Population, Position, Source},
    rules::Contact,
};
use crate::{
    Size,
    models::definition::{KernelKind, Mixing},
    random::Draws,
};

pub struct Gather {
    kernel: Kernel,
    reach: [u32; 2],
    /// The kernel for each number of rows and columns within reach. Empty if the cells have fewer pairs than that.
    weights: OnceLock<Vec<f64>>,
    /// The bits of Σₖ Nₖ Kⱼₖ for each occupied cell j, or 0 until that is needed.
    normalizers: OnceLock<Vec<AtomicU64>>,
}

/// An occupied cell's index, with its hazard or its strength as a source.
pub type CellValue = (u32, f64);

impl Contact {
    /// The strength of all sources of a cell, given its hosts in each state.
    #[inline]
    pub fn strength_of_cell(&self, hosts: impl Fn(usize) -> u32, draws: &mut Draws) -> f64 {
        let sources = self.sources.iter().filter(|&&(state, _)| hosts(state) > 0);
        sources.map(|&(state, weight)| self.strength(hosts(state).into(), weight, draws)).sum()
    }

    /// The strength of some sources of one weight: their number, or the sum of their gamma factors.
    #[inline]
    pub fn strength(&self, sources: u64, weight: f64, draws: &mut Draws) -> f64 {
        let total_shape = |shape: f64| (sources as f64 * shape).min(f64::MAX / 16.0);
        weight
            * self
                .dispersion
                .map_or(sources as f64, |shape| sources as f64 * (draws.gamma(total_shape(shape)) / total_shape(shape)))
    }
}

impl Gather {
    pub fn memory(source: &Source) -> u64 {
        (source.size.cells() + source.occupied()) * size_of::<f64>() as u64
    }

    pub fn new(kernel: Kernel, size: Size) -> Self {
        Self { kernel, reach: kernel.reach(size), weights: OnceLock::new(), normalizers: OnceLock::new() }
    }

    /// Roughly the pairs of cells that a gather visits for this many sources.
    pub fn cost(&self, population: &Population, sources: u64) -> f64 {
        let cells = population.occupied.len() as f64;
        let in_reach = self.reach.iter().map(|&reach| f64::from(2 * reach + 1)).product::<f64>().min(cells);
        if self.kernel.kind == KernelKind::Global { cells } else { in_reach * cells.min(sources as f64) }
    }

    /// Replaces the strengths of the source `cells` by the hazards of the cells that they reach. `sums` is working
    /// memory, which holds only zeros between calls.
    #[inline]
    pub fn hazards(
        &self,
        population: &Population,
        contact: &Contact,
        rate: f64,
        cells: &mut Vec<CellValue>,
        sums: &mut Vec<f64>,
    ) {
        let (position_of, is_shared) =
            (|index: u32| population.occupied[index as usize].position, contact.mixing == Mixing::Frequency);
        match self.kernel.kind {
            _ if cells.is_empty() => {}
            KernelKind::Local if is_shared => {
                cells.iter_mut().for_each(|(index, value)| *value /= f64::from(population.at(position_of(*index))));
            }
            KernelKind::Local => {}
            KernelKind::Global => {
                let sum = cells.drain(..).map(|(_, strength)| strength).sum::<f64>();
                let each = if is_shared { sum / population.total as f64 } else { sum };
                cells.extend((0..population.occupied.len() as u32).map(|index| (index, each)));
            }
            _ => self.convolve(population, is_shared, cells, sums),
        }
        for (index, value) in cells {
            let factor = contact.susceptibility.as_ref().map_or(1.0, |raster| raster.at(position_of(*index).cell()));
            *value = if factor > 0.0 { *value * rate * factor } else { 0.0 };
        }
    }

    fn convolve(&self, population: &Population, is_shared: bool, cells: &mut Vec<CellValue>, sums: &mut Vec<f64>) {
        sums.resize(population.occupied.len(), 0.0);
        for (source, strength) in std::mem::take(cells) {
            let strength = if is_shared { strength / self.normalizer(population, source) } else { strength };
            self.for_each_weight(population, source, |index, _, weight| {
                let (sum, term) = (&mut sums[index as usize], strength * weight);
                if *sum == 0.0 && term > 0.0 {
                    cells.push((index, 0.0));
                }
                *sum += term;
            });
        }
        cells.iter_mut().for_each(|(index, value)| *value = std::mem::take(&mut sums[*index as usize]));
    }

    fn normalizer(&self, population: &Population, source: u32) -> f64 {
        let all = self.normalizers.get_or_init(|| population.occupied.iter().map(|_| AtomicU64::new(0)).collect());
        let mut sum = f64::from_bits(all[source as usize].load(Relaxed));
        if sum == 0.0 {
            self.for_each_weight(population, source, |_, position, weight| {
                sum += weight * f64::from(population.at(position))
            });
            all[source as usize].store(sum.to_bits(), Relaxed);
        }
        sum
    }

    /// Visits the index, position and kernel weight of each occupied cell within reach of the source.
    #[inline(always)]
    fn for_each_weight(&self, population: &Population, source: u32, mut visit: impl FnMut(u32, Position, f64)) {
        let ([rows, columns], from) =
            (self.reach.map(|reach| reach + 1), population.occupied[source as usize].position);
        let weights = self.weights.get_or_init(|| {
            let is_worthwhile = (population.occupied.len() as u64).pow(2) > u64::from(rows * columns);
            (0..if is_worthwhile { rows * columns } else { 0 })
                .map(|at| self.kernel.at(at / columns, at % columns))
                .collect()
        });
        for index in population.cells_near(from, self.reach).flatten() {
            let to = population.occupied[index as usize].position;
            let (dy, dx) = (to.y.abs_diff(from.y), to.x.abs_diff(from.x));
            if dy < rows && dx < columns {
                visit(
                    index,
                    to,
                    weights.get((dy * columns + dx) as usize).copied().unwrap_or_else(|| self.kernel.at(dy, dx)),
                );
            }
        }
    }
}

/// The chance that an event with this hazard happens in a step.
#[inline]
pub fn chance_of(hazard: f64) -> f64 {
    -libm::expm1(-hazard)
}
