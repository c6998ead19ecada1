//! Finds the people on a sparse grid who may have someone within two cells.

use super::{
    compaction::{Compactor, reuse},
    grid::Band,
};
use crate::vector::Simd;

#[derive(Default)]
pub struct CompanyFinder {
    /// A bit for each of a band's cells, in reading order. Unlike the band's planes, it fits in the L1 cache, and the
    /// five cells of a row around a person take one load. It is all zeros between uses.
    occupied: Vec<u8>,
    /// Each person's bit.
    bits: Vec<u32>,
}

impl CompanyFinder {
    /// The table indices of everyone who has company, and of everyone within two cells of an edge of the band.
    pub fn find<'a>(&mut self, simd: impl Simd, band: &Band, width: usize, compactor: &'a mut Compactor) -> &'a [u32] {
        let (table, layout, height) = (&band.table, band.layout, band.rows.len());
        let occupied = reuse(&mut self.occupied, height * width / 8 + 2);
        let bits = reuse(&mut self.bits, table.row.len());
        vectorized!(simd, {
            for ((bit, &row), &column) in bits.iter_mut().zip(&table.row).zip(&table.column) {
                *bit = layout.cell(row, column);
            }
            bits.iter().for_each(|&bit| occupied[bit as usize / 8] |= 1 << (bit % 8));
        });
        let plane = &*occupied;
        let may_have_company = bits.iter().zip(&table.row).map(
            #[inline(always)]
            move |(&bit, &row)| {
                let (bit, row) = (bit as usize, row as usize);
                let x = bit - row * width;
                (row < 2) | (row + 2 >= height) | (x < 2) | (x + 2 >= width) || has_company(plane, bit, width)
            },
        );
        let found = compactor.indices_where(simd, may_have_company);
        bits.iter().for_each(|&bit| occupied[bit as usize / 8] = 0);
        found
    }
}

#[inline(always)]
fn has_company(occupied: &[u8], center: usize, width: usize) -> bool {
    let mut others = 0;
    for y in 0..5 {
        let first = center + y * width - 2 * width - 2;
        let bytes = &occupied[first / 8..first / 8 + 2];
        others |=
            u32::from(u16::from_le_bytes([bytes[0], bytes[1]])) >> (first % 8) & if y == 2 { 0b11011 } else { 0b11111 };
    }
    others != 0
}
