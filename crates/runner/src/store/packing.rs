//! Columns as bytes, by frame-of-reference bit packing.
//!
//! A column is stored as its least slot, and then each slot's distance from that, in as many bits as the largest
//! distance needs. A constant column takes no bits, and any row can be read without the rows before it.

use std::ops::Range;

use epigrid_core::{ColumnType, ColumnValues};

/// Set in the byte that holds the bit width, if a packed flag for each row follows that tells whether it is null.
const HAS_NULLS: u8 = 0x80;
/// A wider value might not fit in eight bytes that are read from a byte boundary, so it gets all 64 bits.
const WIDEST_PACKED: u32 = 56;

/// Appends a number as LEB128: seven bits to a byte, lowest first, with the top bit set on all but the last.
pub fn put_number(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// The least and the greatest slot.
pub fn bounds(slots: &[i64]) -> (i64, i64) {
    let first = slots.first().copied().unwrap_or(0);
    // Vectors have no 64-bit minimum before AVX-512, so near values are compared as 16-bit distances from the first.
    let (mut far_bits, mut least, mut most) = (0, 0, 0);
    for &slot in slots {
        let distance = slot.wrapping_sub(first);
        far_bits |= distance.wrapping_sub(i16::MIN.into()) as u64 >> i16::BITS;
        (least, most) = (least.min(distance as i16), most.max(distance as i16));
    }
    match (first.checked_add(least.into()), first.checked_add(most.into())) {
        (Some(least), Some(most)) if far_bits == 0 => (least, most),
        _ => slots.iter().fold((first, first), |(least, most), &slot| (least.min(slot), most.max(slot))),
    }
}

pub fn put_column(bytes: &mut Vec<u8>, column: &ColumnValues) {
    let slots = column.slots();
    let (least, most) = bounds(slots);
    let width = u64::BITS - most.abs_diff(least).leading_zeros();
    let width = if width > WIDEST_PACKED { u64::BITS } else { width };
    // Zigzag order keeps small negative numbers short.
    put_number(bytes, (least << 1 ^ least >> 63) as u64);
    bytes.push(width as u8 | if column.has_nulls() { HAS_NULLS } else { 0 });
    put_bits(bytes, slots.iter().map(|&slot| slot.wrapping_sub(least) as u64), width);
    if column.has_nulls() {
        put_bits(bytes, (0..slots.len()).map(|row| column.is_null(row).into()), 1);
    }
    if column.kind() == ColumnType::Text {
        put_number(bytes, column.texts().len() as u64);
        for text in column.texts() {
            put_number(bytes, text.len() as u64);
            bytes.extend(text.as_bytes());
        }
    }
}

fn put_bits(bytes: &mut Vec<u8>, numbers: impl Iterator<Item = u64>, width: u32) {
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

/// Reads what the functions above wrote. Each method returns `None` if the bytes cannot be that.
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn number(&mut self) -> Option<u64> {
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
        let len = self.number()?.try_into().ok()?;
        str::from_utf8(self.0.split_off(..len)?).ok()
    }

    #[inline]
    pub fn column(&mut self, kind: ColumnType, rows: usize) -> Option<Packed<'a>> {
        let zigzag = self.number()?;
        let least = (zigzag >> 1) as i64 ^ -((zigzag & 1) as i64);
        let flags = *self.0.split_off_first()?;
        let values = self.bits(rows, (flags & !HAS_NULLS).into())?;
        let nulls = if flags & HAS_NULLS == 0 { None } else { Some(self.bits(rows, 1)?) };
        let count = if kind == ColumnType::Text { self.number()? } else { 0 };
        let texts = (0..count).map(|_| self.text()).collect::<Option<_>>()?;
        Some(Packed { least, values, nulls, texts })
    }

    #[inline]
    fn bits(&mut self, rows: usize, width: u32) -> Option<Bits<'a>> {
        let bits = Bits { bytes: self.0, width };
        self.0.split_off(..(rows * width as usize).div_ceil(8))?;
        (width <= WIDEST_PACKED || width == u64::BITS).then_some(bits)
    }
}

#[derive(Clone, Copy)]
struct Bits<'a> {
    /// Runs on past the last number, so that nearly every one can be loaded as eight whole bytes.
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

    /// Fills `slots` with the numbers from `first_row` on, plus `least`. Narrow numbers are loaded four at a time.
    fn unpack(self, first_row: usize, least: i64, slots: &mut [i64]) {
        let (width, mask, mut done) = (self.width as usize, self.mask(), 0);
        if 4 * self.width <= WIDEST_PACKED {
            for four in slots.as_chunks_mut::<4>().0 {
                let bit = (first_row + done) * width;
                let Some(word) = self.bytes.get(bit / 8..).and_then(<[u8]>::first_chunk) else { break };
                let word = u64::from_le_bytes(*word) >> (bit % 8);
                *four = [0, 1, 2, 3].map(|at| least.wrapping_add((word >> (at * width) & mask) as i64));
                done += 4;
            }
        }
        for (row, slot) in (first_row + done..).zip(&mut slots[done..]) {
            *slot = least.wrapping_add(self.get(row) as i64);
        }
    }
}

/// A column that is still packed.
pub struct Packed<'a> {
    least: i64,
    values: Bits<'a>,
    nulls: Option<Bits<'a>>,
    texts: Vec<&'a str>,
}

impl Packed<'_> {
    #[inline(always)]
    pub fn slot(&self, row: usize) -> i64 {
        self.least.wrapping_add(self.values.get(row) as i64)
    }

    #[inline]
    pub fn append_to(&self, column: &mut ColumnValues, rows: Range<usize>) {
        let (least, values, is_text) = (self.least, self.values, column.kind() == ColumnType::Text);
        if self.nulls.is_some() || is_text {
            for row in rows {
                match self.nulls.is_some_and(|nulls| nulls.get(row) == 1) {
                    true => column.push_nulls(1),
                    false if is_text => column.push(&self.texts.get(self.slot(row) as usize).copied().into()),
                    false => column.push_slot(self.slot(row)),
                }
            }
        } else if values.width == 0 {
            column.extend_slots(rows.map(move |_| least));
        } else {
            values.unpack(rows.start, least, column.push_zeros(rows.len()));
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
            put_column(&mut bytes, &column);
            let (mut reader, rows) = (Reader(&bytes), skipped.min(values.len())..values.len());
            reader.column(kind, values.len()).unwrap().append_to(&mut read, rows.clone());
            prop_assert!(reader.0.is_empty());
            prop_assert_eq!(&(0..read.len()).map(|row| read.get(row)).collect::<Vec<_>>(), &values[rows]);
            prop_assert!(Reader(&bytes[..bytes.len() - 1]).column(kind, values.len()).is_none());
        }
    }
}
