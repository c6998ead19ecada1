//! Alias tables (Walker 1977; Vose 1991), which draw from a discrete distribution in constant time.

use crate::{random::to_below, vector::prefetch};

/// The threshold is a float, so a rare outcome keeps its relative precision however rare it is.
#[derive(Clone, Copy)]
struct Column {
    /// The column's own outcome holds this much of [`WHOLE_COLUMN`].
    threshold: f32,
    /// The own outcome in the low half, and the alias in the high half.
    outcomes: u32,
}

const WHOLE_COLUMN: f64 = (1u64 << 63) as f64;

impl Column {
    fn new(share: f64, own: u16, alias: u16) -> Self {
        Self { threshold: (share * WHOLE_COLUMN) as f32, outcomes: u32::from(own) | u32::from(alias) << u16::BITS }
    }
}

/// One table among [`AliasTables`]. The default always gives their fallback outcome.
#[derive(Clone, Copy)]
pub struct Table {
    start: u32,
    len: u32,
}

impl Default for Table {
    fn default() -> Self {
        Self { start: 0, len: 1 }
    }
}

/// Many tables in one allocation.
pub struct AliasTables {
    columns: Vec<Column>,
}

impl AliasTables {
    pub const BYTES_PER_OUTCOME: u64 = size_of::<Column>() as u64;

    pub fn new(fallback: u16) -> Self {
        Self { columns: vec![Column::new(1.0, fallback, fallback)] }
    }

    /// Adds a table of these outcomes and weights, which it consumes. Returns the table and the total weight.
    pub fn add(&mut self, outcomes: &mut Vec<(u16, f64)>) -> (Table, f64) {
        outcomes.retain(|&(_, weight)| weight > 0.0);
        let (start, len, total) =
            (self.columns.len(), outcomes.len(), outcomes.iter().map(|outcome| outcome.1).sum::<f64>());
        if len == 0 {
            return (Table::default(), 0.0);
        }
        // The heavy outcomes go to the back. Each column then takes the lightest outcome that is left at the front.
        let mut light = 0;
        for index in 0..len {
            outcomes[index].1 = outcomes[index].1 / total * len as f64;
            let is_light = outcomes[index].1 < 1.0;
            outcomes.swap(light, index);
            light += usize::from(is_light);
        }
        for index in 0..len {
            let (own, weight) = outcomes[index];
            self.columns.push(match outcomes.get_mut(light).filter(|_| index < light) {
                Some((alias, spare)) => {
                    *spare -= 1.0 - weight;
                    light += usize::from(*spare < 1.0);
                    Column::new(weight, own, *alias)
                }
                None => Column::new(1.0, own, own),
            });
        }
        outcomes.clear();
        (Table { start: start as u32, len: len as u32 }, total)
    }

    pub fn shrink_to_fit(&mut self) {
        self.columns.shrink_to_fit();
    }

    /// Prepares the cache for [`Self::draw`].
    #[inline(always)]
    pub fn prefetch(&self, table: Table, bits: u64) {
        prefetch(&self.columns, table.start as usize + to_below(bits, table.len.into()) as usize);
    }

    #[inline(always)]
    pub fn draw(&self, table: Table, bits: u64) -> u16 {
        draw(&self.columns, table, bits)
    }

    /// [`Self::draw`] for a loop over one table.
    #[inline(always)]
    pub fn sampler(&self, table: Table) -> impl Fn(u64) -> u16 {
        let columns = self.columns.as_slice();
        move |bits| draw(columns, table, bits)
    }
}

#[inline(always)]
fn draw(columns: &[Column], table: Table, bits: u64) -> u16 {
    let product = u128::from(bits) * u128::from(table.len);
    let column = columns[table.start as usize + (product >> 64) as usize];
    let is_alias = (product as u64 >> 1) as i64 as f32 >= column.threshold;
    (column.outcomes >> (u16::BITS * u32::from(is_alias))) as u16
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_holds_every_weight_with_its_relative_precision() {
        let (weights, mut tables) = ([3.0, 0.0, 1e-13, 0.5, 700.0, 2.0, 1e-5, 400.0], AliasTables::new(0));
        let (table, total) = tables.add(&mut (0..).zip(weights).collect());
        let mut held = [0.0; 8];
        for column in &tables.columns[table.start as usize..] {
            let share = f64::from(column.threshold) / WHOLE_COLUMN;
            held[usize::from(column.outcomes as u16)] += share * total / f64::from(table.len);
            held[(column.outcomes >> u16::BITS) as usize] += (1.0 - share) * total / f64::from(table.len);
        }
        assert!(held.iter().zip(weights).all(|(held, weight)| (held - weight).abs() <= 1e-6 * weight), "{held:?}");
    }
}
