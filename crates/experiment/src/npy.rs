//! Maps as NumPy arrays, in the format that `numpy.save` writes.

use std::sync::Arc;

use epigrid_core::{
    Domain, Map, Schema, Value,
    ndarray::{Array2, ShapeBuilder},
};

use crate::Input;

pub(crate) const SIGNATURE: &[u8] = b"\x93NUMPY";
/// Each takes eight bytes once it is read, however few it has in the file.
const MOST_DENSITIES: usize = 1 << 28;

/// Reads labels as a `map`, or numbers from 0 to 1 as a `density_map`.
pub(crate) fn read_map(file: &Input, domain: &Domain, schema: &Schema) -> Result<Value, String> {
    let array = Array::parse(&file.bytes).ok_or("expected a whole array of numbers, with rows and columns")?;
    if *domain == Domain::DensityMap {
        if array.rows * array.columns > MOST_DENSITIES {
            return Err(format!(
                "{} by {} cells are over the limit of 2^28 for a density map",
                array.columns, array.rows
            ));
        }
        let cells = array.cells(|number| (0.0..=1.0).contains(&number).then_some(number + 0.0));
        let cells = cells.map_err(|cell| format!("{cell} is not a number from 0 to 1"))?;
        return Ok(Value::DensityMap(Arc::new(Map::new(&file.name, cells))));
    }
    let labels = schema.labels();
    let cells = array.cells(|number| Some(labels.iter().position(|&label| f64::from(label) == number)? as u8));
    let cells = cells.map_err(|cell| {
        let known: Vec<_> =
            labels.iter().zip(&schema.legend).map(|(label, look)| format!("{label} ({})", look.name)).collect();
        format!("{cell} is no label of `{}`, which has {}", schema.name, known.join(", "))
    })?;
    Ok(Value::Map(Arc::new(Map::new(&file.name, cells))))
}

struct Array<'a> {
    rows: usize,
    columns: usize,
    by_column: bool,
    big_endian: bool,
    /// `b`, `u`, `i` or `f`.
    kind: u8,
    item_bytes: usize,
    data: &'a [u8],
}

impl<'a> Array<'a> {
    fn parse(file: &'a [u8]) -> Option<Self> {
        let mut data = file.strip_prefix(SIGNATURE)?;
        let major_version = data.split_off(..2)?[0];
        let header_bytes = unsigned(data.split_off(..if major_version == 1 { 2 } else { 4 })?, false);
        // The header is a dict as Python prints it.
        let header = str::from_utf8(data.split_off(..header_bytes as usize)?).ok()?.replace(' ', "");
        let between = |start: &str, end: char| header.split_once(start)?.1.split(end).next();
        let (rows, columns) = between("'shape':(", ')')?.split_once(',')?;
        let (&[order, kind], size) = between("'descr':'", '\'')?.as_bytes().split_first_chunk()?;
        let array = Self {
            rows: rows.parse().ok()?,
            columns: columns.parse().ok()?,
            by_column: header.contains("'fortran_order':True"),
            big_endian: order == b'>',
            kind,
            item_bytes: str::from_utf8(size).ok()?.parse().ok()?,
            data,
        };
        let is_number = matches!((kind, array.item_bytes), (b'b' | b'u' | b'i', 1 | 2 | 4 | 8) | (b'f', 4 | 8));
        let bytes = array.rows.checked_mul(array.columns)?.checked_mul(array.item_bytes)?;
        (is_number && bytes == data.len()).then_some(array)
    }

    fn number(&self, item: &[u8]) -> f64 {
        let (bits, unused) = (unsigned(item, self.big_endian), u64::BITS as usize - 8 * item.len());
        match (self.kind, item.len()) {
            (b'f', 4) => f32::from_bits(bits as u32).into(),
            (b'f', _) => f64::from_bits(bits),
            (b'i', _) => ((bits << unused) as i64 >> unused) as f64,
            _ => bits as f64,
        }
    }

    /// Every number as a cell, or else the first that `admit` refuses, and where it is.
    fn cells<T>(&self, admit: impl Fn(f64) -> Option<T>) -> Result<Array2<T>, String> {
        let cell = |(index, item): (usize, &[u8])| {
            let number = self.number(item);
            admit(number).ok_or_else(|| {
                let (row, column) = match self.by_column {
                    true => (index % self.rows, index / self.rows),
                    false => (index / self.columns, index % self.columns),
                };
                format!("{number}, in row {row} and column {column},")
            })
        };
        let cells = self.data.chunks_exact(self.item_bytes).enumerate().map(cell).collect::<Result<_, _>>()?;
        Array2::from_shape_vec((self.rows, self.columns).set_f(self.by_column), cells).map_err(|_| "its shape".into())
    }
}

fn unsigned(bytes: &[u8], big_endian: bool) -> u64 {
    let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
    if big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
}
