//! Reads a CSV that is a rectangle of numbers, with one for each cell of a grid.

use std::{collections::HashSet, sync::Arc};

use epigrid_core::{Domain, ndarray::Array2};

use super::{DELIMITERS, DataTable, DecimalMark, Row, check_size, is_missing, split_rows};
use crate::error::{InputError, Source};

impl DataTable {
    /// Skips any title rows. A cell that says it is missing, such as `NA`, is NaN.
    pub fn read_matrix(source: Arc<Source>, allowed: &Domain) -> Result<Array2<f64>, InputError> {
        // A row of missing values is not a title: skipping that row would shift the map.
        let is_marked_missing = |cell: &str| !cell.is_empty() && is_missing(cell);
        let is_title = |row: &Row| {
            row.cells.iter().all(|cell| DecimalMark::parse_either(cell).is_none() && !is_marked_missing(cell))
        };
        let last_line = source.text.trim_end().lines().next_back().unwrap_or_default().as_bytes();
        let delimiter =
            DELIMITERS.into_iter().chain([b' ']).find(|delimiter| last_line.contains(delimiter)).unwrap_or(b',');
        check_size(&source, &[delimiter])?;
        let list_error = || {
            let name = &source.name;
            InputError::new(format!(
                "{name} is a list of x, y and value, not a matrix with a number for each cell; convert it to a raster, as with \
                 `gdal_translate` or a pivot"
            ))
        };
        let titles: Vec<_> = split_rows(&source.text, delimiter).take_while(is_title).collect();
        // Densities are too small to have thousands separators, or to be mistaken for coordinates or row numbers.
        let may_exceed_one = *allowed != Domain::CHANCE;
        if titles.iter().any(names_coordinates) {
            return Err(list_error());
        }
        let (mut width, mut numbers, mut first_error) = (None, Vec::new(), None);
        let (mut has_comma, mut has_point) = (false, false);
        for row in split_rows(&source.text, delimiter).skip_while(is_title) {
            let (origin, expected) = (source.at(row.offset..usize::MAX), *width.get_or_insert(row.cells.len()));
            if row.cells.len() != expected {
                return Err(
                    origin.error(format!("this row has {} numbers, but the first has {expected}", row.cells.len()))
                );
            }
            for (column, cell) in (1..).zip(&row.cells) {
                let mark = if cell.contains(',') { DecimalMark::Comma } else { DecimalMark::Point };
                let number = cell
                    .parse()
                    .ok()
                    .or_else(|| mark.parse(cell)?.number())
                    .or(is_marked_missing(cell).then_some(f64::NAN));
                if may_exceed_one
                    && delimiter == b','
                    && mark == DecimalMark::Comma
                    && DecimalMark::Point.parse(cell).is_some()
                {
                    return Err(origin.error(format!(
                        "`{cell}` could have a decimal comma or a thousands separator; write it without"
                    )));
                }
                has_comma |= mark == DecimalMark::Comma;
                has_point |= cell.contains('.');
                if may_exceed_one && has_comma && has_point {
                    return Err(origin
                        .error("the numbers have both commas and points; write them without thousands separators"));
                }
                if first_error.is_none()
                    && !number.is_some_and(|number| number.is_nan() || allowed.admit(&number.into()).is_some())
                {
                    first_error = Some(origin.error(format!("column {column} must be {allowed}, not `{cell}`")));
                }
                numbers.push(number.unwrap_or(f64::NAN));
            }
        }
        let header = titles.last().filter(|row| may_exceed_one && Some(row.cells.len()) == width);
        let is_list = |rows: &[[f64; 3]]| {
            lists_coordinates(rows) || may_exceed_one && lists_places(rows) || header.is_some_and(has_own_names)
        };
        if width == Some(3) && is_list(numbers.as_chunks().0) {
            return Err(list_error());
        }
        if let Some(header) = header.filter(|row| row.cells[0].is_empty()) {
            let problem = "the first column has no name, so it seems to number the rows; write the matrix without it, as \
                           with `row.names = FALSE`";
            return Err(source.at(header.offset..usize::MAX).error(problem));
        }
        let matrix = width.and_then(|width| Array2::from_shape_vec((numbers.len() / width, width), numbers).ok());
        let matrix =
            matrix.ok_or_else(|| InputError::new(format!("{} is neither a raster nor a CSV of numbers", source.name)));
        first_error.map_or(matrix, Err)
    }
}

fn names_coordinates(row: &Row) -> bool {
    let has_any =
        |names: &[&str]| row.cells.iter().any(|cell| names.iter().any(|name| cell.eq_ignore_ascii_case(name)));
    has_any(&["x", "lon", "long", "lng", "longitude", "easting", "col", "column"])
        && has_any(&["y", "lat", "latitude", "northing", "row"])
}

/// Whether the columns have different names, apart from mere labels such as `V1` and `V2`, or `A` and `B`.
fn has_own_names(header: &Row) -> bool {
    let stems = header.cells.iter().map(|name| name.trim_end_matches(|letter: char| letter.is_ascii_digit()));
    stems.filter(|stem| stem.len() > 1).collect::<HashSet<_>>().len() > 1
}

/// Whether the first two columns look like scattered coordinates: mostly different, in two ranges apart, and not counts.
fn lists_places(rows: &[[f64; 3]]) -> bool {
    let column = |axis: usize| rows.iter().map(move |row| row[axis]);
    let is_below =
        |low: usize, high: usize| column(low).fold(f64::MIN, f64::max) < column(high).fold(f64::MAX, f64::min);
    let is_coordinate = |axis| {
        let distinct = column(axis).map(f64::to_bits).collect::<HashSet<_>>().len();
        2 * distinct > rows.len() && 2 * column(axis).filter(|at| at.fract() != 0.0 || *at > 1e5).count() > rows.len()
    };
    rows.len() >= 4 && (is_below(0, 1) || is_below(1, 0)) && is_coordinate(0) && is_coordinate(1)
}

/// Whether the first two columns name the points of a grid once each: all of them, or many of them in order.
fn lists_coordinates(rows: &[[f64; 3]]) -> bool {
    let distinct = |key: fn(&[f64; 3]) -> [f64; 2]| {
        rows.iter().map(|row| key(row).map(f64::to_bits)).collect::<HashSet<_>>().len()
    };
    let (xs, ys, pairs) = (distinct(|row| [row[0]; 2]), distinct(|row| [row[1]; 2]), distinct(|row| [row[0], row[1]]));
    let is_sorted =
        |axis: usize| rows.is_sorted_by(|a, b| a[axis] <= b[axis]) || rows.is_sorted_by(|a, b| a[axis] >= b[axis]);
    let is_most_of_a_grid = pairs >= 20 && xs * ys <= 10 * pairs && (is_sorted(0) || is_sorted(1));
    pairs == rows.len() && xs.min(ys) >= 2 && (pairs >= 6 && pairs == xs * ys || is_most_of_a_grid)
}
