//! Reads a two-dimensional array of numbers from a `.npy` file, as `numpy.save` writes it.

use std::io::Read;

use epigrid_core::ndarray::{Array2, ShapeBuilder};
use npyz::{DType, Deserialize, NpyFile, Order, TypeChar};

pub const SIGNATURE: &[u8] = b"\x93NUMPY";

/// An array whose header has been checked, and whose numbers have yet to be read.
pub struct NpyArray<'a> {
    pub rows: usize,
    pub columns: usize,
    column_major: bool,
    numbers: Numbers<'a>,
}

type Numbers<'a> = Box<dyn Iterator<Item = f64> + 'a>;

impl<'a> NpyArray<'a> {
    /// `None` unless the file is a complete two-dimensional array of booleans, integers or floats.
    pub fn open(bytes: &'a [u8]) -> Option<Self> {
        let (prefix, header, data) = split_file(bytes)?;
        // NumPy also reads `=` and `|` as byte orders of any type, and a line break anywhere. `npyz` does not.
        let header = header.replace("'=", "'<").replace("'|", "'<").replace('\n', " ");
        let file = NpyFile::with_header(npyz::NpyHeader::from_reader(prefix.chain(header.as_bytes())).ok()?, data);
        let (&[rows, columns], DType::Plain(dtype)) = (file.shape(), file.dtype()) else { return None };
        if rows.checked_mul(columns)?.checked_mul(dtype.size_field())? != data.len() as u64 {
            return None;
        }
        let column_major = file.order() == Order::Fortran;
        let numbers = match (dtype.type_char(), dtype.size_field()) {
            (TypeChar::Bool | TypeChar::Uint, 1) => Box::new(data.iter().map(|&byte| f64::from(byte))),
            (TypeChar::Uint, 2) => numbers::<u16>(file, f64::from)?,
            (TypeChar::Uint, 4) => numbers::<u32>(file, f64::from)?,
            (TypeChar::Uint, 8) => numbers(file, |number: u64| number as f64)?,
            (TypeChar::Int, 1) => numbers::<i8>(file, f64::from)?,
            (TypeChar::Int, 2) => numbers::<i16>(file, f64::from)?,
            (TypeChar::Int, 4) => numbers::<i32>(file, f64::from)?,
            (TypeChar::Int, 8) => numbers(file, |number: i64| number as f64)?,
            (TypeChar::Float, 4) => numbers::<f32>(file, f64::from)?,
            (TypeChar::Float, 8) => numbers::<f64>(file, f64::from)?,
            _ => return None,
        };
        Some(Self { rows: rows as usize, columns: columns as usize, column_major, numbers })
    }

    /// Converts every number to a cell. The error names the first number that `convert` refuses, and its position.
    pub fn into_cells<T>(self, convert: impl Fn(f64) -> Option<T>) -> Result<Array2<T>, String> {
        let Self { rows, columns, column_major, numbers } = self;
        let cell = |(index, number)| {
            convert(number).ok_or_else(|| {
                let (row, column) =
                    if column_major { (index % rows, index / rows) } else { (index / columns, index % columns) };
                format!("{number}, in row {row} and column {column},")
            })
        };
        let cells = numbers.enumerate().map(cell).collect::<Result<_, _>>()?;
        Array2::from_shape_vec((rows, columns).set_f(column_major), cells).map_err(|_| "its shape".into())
    }
}

fn numbers<'a, T: Deserialize + 'a>(file: NpyFile<&'a [u8]>, widen: impl Fn(T) -> f64 + 'a) -> Option<Numbers<'a>> {
    // Reading cannot fail, since the length of the data has been checked.
    Some(Box::new(file.data().ok()?.map_while(Result::ok).map(widen)))
}

/// Splits a file into its fixed prefix, its header and its data, if the header is safe to hand to `npyz`.
///
/// `npyz` allocates whatever length the prefix claims, takes exponential time over nested brackets, and multiplies the
/// dimensions without checking for overflow. A plain array's header is short, with two brackets and few decimal digits.
fn split_file(bytes: &[u8]) -> Option<(&[u8], &str, &[u8])> {
    let (prefix_len, header_len) = match *bytes.strip_prefix(SIGNATURE)? {
        [1, _, low, high, ..] => (10, [low, high]),
        [_, _, low, high, 0, 0, ..] => (12, [low, high]),
        _ => return None,
    };
    let (header, data) = bytes[prefix_len..].split_at_checked(u16::from_le_bytes(header_len).into())?;
    let header = str::from_utf8(header).ok()?;
    let (brackets, digits) = (header.matches(['{', '[', '(']).count(), header.matches(char::is_numeric).count());
    (brackets <= 2 && digits <= 19 && !header.contains(['x', 'X'])).then_some((&bytes[..prefix_len], header, data))
}
