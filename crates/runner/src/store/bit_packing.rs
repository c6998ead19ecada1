//! Compressing a column by frame-of-reference bit packing.
//!
//! Each value of a column is held as a 64-bit integer, its *slot*. The column is stored as its smallest slot, followed
//! by each slot's distance from that in as many bits as the largest distance needs. So a constant column takes no bits,
//! and any row can be read without the rows before it.

use std::ops::Range;

use epigrid_core::{ColumnType, ColumnValues};

/// Set in the bit-width byte if the values are followed by one null flag for each row.
const HAS_NULLS: u8 = 0x80;
/// A wider value might not fit in one unaligned 8-byte load, so it gets all 64 bits.
const MAX_PACKED_BITS: u32 = 56;

/// Appends a number as LEB128: seven bits to a byte, lowest first, with the top bit set on all but the last.
pub fn write_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

pub fn min_max(slots: &[i64]) -> (i64, i64) {
    let first = slots.first().copied().unwrap_or(0);
    // Before AVX-512 there is no vector minimum of 64-bit integers, so first try 16-bit distances from the first slot.
    let (mut far_bits, mut min, mut max) = (0, 0, 0);
    for &slot in slots {
        let distance = slot.wrapping_sub(first);
        far_bits |= distance.wrapping_sub(i16::MIN.into()) as u64 >> i16::BITS;
        (min, max) = (min.min(distance as i16), max.max(distance as i16));
    }
    match (first.checked_add(min.into()), first.checked_add(max.into())) {
        (Some(min), Some(max)) if far_bits == 0 => (min, max),
        _ => slots.iter().fold((first, first), |(min, max), &slot| (min.min(slot), max.max(slot))),
    }
}

pub fn pack_column(bytes: &mut Vec<u8>, column: &ColumnValues) {
    let slots = column.slots();
    let (min, max) = min_max(slots);
    let width = u64::BITS - max.abs_diff(min).leading_zeros();
    let width = if width > MAX_PACKED_BITS { u64::BITS } else { width };
    // Zigzag order keeps small negative numbers short.
    write_varint(bytes, (min << 1 ^ min >> 63) as u64);
    bytes.push(width as u8 | if column.has_nulls() { HAS_NULLS } else { 0 });
    pack_bits(bytes, slots.iter().map(|&slot| slot.wrapping_sub(min) as u64), width);
    if column.has_nulls() {
        pack_bits(bytes, (0..slots.len()).map(|row| column.is_null(row).into()), 1);
    }
    if column.kind() == ColumnType::Text {
        write_varint(bytes, column.texts().len() as u64);
        for text in column.texts() {
            write_varint(bytes, text.len() as u64);
            bytes.extend(text.as_bytes());
        }
    }
}

fn pack_bits(bytes: &mut Vec<u8>, numbers: impl Iterator<Item = u64>, width: u32) {
    if width == 0 {
        return;
    }
    let (mut word, mut filled) = (0u64, 0);
    for number in numbers {
        word |= number << filled;
        filled += width;
        if filled >= u64::BITS {
            bytes.extend_from_slice(&word.to_le_bytes());
            filled -= u64::BITS;
            word = number.unbounded_shr(width - filled);
        }
    }
    bytes.extend_from_slice(&word.to_le_bytes()[..filled.div_ceil(8) as usize]);
}

/// Reads what the functions above wrote. Each method returns `None` if the bytes are malformed.
pub struct ByteReader<'a>(pub &'a [u8]);

impl<'a> ByteReader<'a> {
    #[inline]
    pub fn varint(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..u64::BITS).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7F) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    pub fn text(&mut self) -> Option<&'a str> {
        let len = self.varint()?.try_into().ok()?;
        str::from_utf8(self.0.split_off(..len)?).ok()
    }

    #[inline]
    pub fn column(&mut self, kind: ColumnType, rows: usize) -> Option<PackedColumn<'a>> {
        let zigzag = self.varint()?;
        let min = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        let flags = *self.0.split_off_first()?;
        let values = self.bits(rows, (flags & !HAS_NULLS).into())?;
        let nulls = if flags & HAS_NULLS == 0 { None } else { Some(self.bits(rows, 1)?) };
        let count = if kind == ColumnType::Text { self.varint()? } else { 0 };
        let texts = (0..count).map(|_| self.text()).collect::<Option<_>>()?;
        Some(PackedColumn { min, values, nulls, texts })
    }

    #[inline]
    fn bits(&mut self, rows: usize, width: u32) -> Option<Bits<'a>> {
        let bits = Bits { bytes: self.0, width };
        self.0.split_off(..(rows * width as usize).div_ceil(8))?;
        (width <= MAX_PACKED_BITS || width == u64::BITS).then_some(bits)
    }
}

#[derive(Clone, Copy)]
struct Bits<'a> {
    /// Extends past the last number, so that nearly every number can be read with one 8-byte load.
    bytes: &'a [u8],
    width: u32,
}

impl Bits<'_> {
    #[inline(always)]
    fn get(self, row: usize) -> u64 {
        let bit = row * self.width as usize;
        let word = match self.bytes.get(bit / 8..bit / 8 + 8).and_then(<[u8]>::first_chunk) {
            Some(word) => u64::from_le_bytes(*word),
            None => self.bytes[bit / 8..].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        word >> (bit % 8) & self.mask()
    }

    #[inline(always)]
    fn mask(self) -> u64 {
        !u64::MAX.unbounded_shl(self.width)
    }

    /// Fills `slots` with the numbers from `first_row` on, plus `min`. Narrow numbers are loaded four at a time.
    fn unpack(self, first_row: usize, min: i64, slots: &mut [i64]) {
        let (width, mask, mut done) = (self.width as usize, self.mask(), 0);
        if 4 * self.width <= MAX_PACKED_BITS {
            for four in slots.as_chunks_mut::<4>().0 {
                let bit = (first_row + done) * width;
                let Some(word) = self.bytes.get(bit / 8..).and_then(<[u8]>::first_chunk) else { break };
                let word = u64::from_le_bytes(*word) >> (bit % 8);
                *four = [0, 1, 2, 3].map(|at| min.wrapping_add((word >> (at * width) & mask) as i64));
                done += 4;
            }
        }
        for (row, slot) in (first_row + done..).zip(&mut slots[done..]) {
            *slot = min.wrapping_add(self.get(row) as i64);
        }
    }
}

pub struct PackedColumn<'a> {
    min: i64,
    values: Bits<'a>,
    nulls: Option<Bits<'a>>,
    texts: Vec<&'a str>,
}

impl PackedColumn<'_> {
    #[inline(always)]
    pub fn slot(&self, row: usize) -> i64 {
        self.min.wrapping_add(self.values.get(row) as i64)
    }

    #[inline]
    pub fn append_to(&self, column: &mut ColumnValues, rows: Range<usize>) {
        let (min, values, is_text) = (self.min, self.values, column.kind() == ColumnType::Text);
        if self.nulls.is_some() || is_text {
            for row in rows {
                match self.nulls.is_some_and(|nulls| nulls.get(row) == 1) {
                    true => column.push_nulls(1),
                    false if is_text => column.push(&self.texts.get(self.slot(row) as usize).copied().into()),
                    false => column.push_slot(self.slot(row)),
                }
            }
        } else if values.width == 0 {
            column.extend_slots(rows.map(move |_| min));
        } else {
            values.unpack(rows.start, min, column.push_zeros(rows.len()));
        }
    }
}

#[cfg(test)]
mod tests {
    use epigrid_core::Value;
    use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

    use super::*;

    fn columns() -> impl Strategy<Value = (ColumnType, Vec<Value>)> {
        fn of<T: Strategy<Value: Into<Value>> + 'static>(
            kind: ColumnType,
            values: T,
        ) -> BoxedStrategy<(ColumnType, Vec<Value>)> {
            let values = vec(option::weighted(0.95, values).prop_map(Value::from), 0..40);
            values.prop_map(move |values| (kind, values)).boxed()
        }
        prop_oneof![
            (0..64).prop_flat_map(|shift| of(ColumnType::Int, any::<i64>().prop_map(move |n| Value::Int(n >> shift)))),
            of(ColumnType::Real, -1e300..1e300),
            of(ColumnType::Bool, any::<bool>()),
            of(ColumnType::Text, "[aü]{0,2}".prop_map(|text| Value::from(text.as_str()))),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_rows_of_any_column_read_back((kind, values) in columns(), skipped in 0..40usize) {
            let (mut column, mut read, mut bytes) = (ColumnValues::new(kind), ColumnValues::new(kind), Vec::new());
            values.iter().for_each(|value| column.push(value));
            pack_column(&mut bytes, &column);
            let (mut reader, rows) = (ByteReader(&bytes), skipped.min(values.len())..values.len());
            reader.column(kind, values.len()).unwrap().append_to(&mut read, rows.clone());
            prop_assert!(reader.0.is_empty());
            prop_assert_eq!(&(0..read.len()).map(|row| read.get(row)).collect::<Vec<_>>(), &values[rows]);
            prop_assert!(ByteReader(&bytes[..bytes.len() - 1]).column(kind, values.len()).is_none());
        }
    }
}
