//! Reads a CSV that is a rectangle of numbers, with one for each cell of a grid.

use std::{
    collections::{BTreeSet, HashSet},
    sync::Arc,
};

use epigrid_core::{
    Domain,
    ndarray::{Array2, ArrayView2},
};

use super::{DELIMITERS, DataTable, DecimalMark, Row, check_size, is_missing, split_rows};
use crate::error::{InputError, Origin, Source};

impl DataTable {
    /// Skips any title rows. A cell that says it is missing, such as `NA`, is NaN. A guess adds to `warnings`.
    pub fn read_matrix(
        source: Arc<Source>,
        allowed: &Domain,
        warnings: &mut BTreeSet<String>,
    ) -> Result<Array2<f64>, InputError> {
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
        let mut marks = Marks::default();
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
                if may_exceed_one && number.is_some_and(f64::is_finite) {
                    marks.add(cell, delimiter, &origin)?;
                }
                if first_error.is_none()
                    && !number.is_some_and(|number| number.is_nan() || allowed.admit(&number.into()).is_some())
                {
                    first_error = Some(origin.error(match &**cell {
                        "" => format!(
                            "column {column} is empty; write `NA` for no data, and leave out any row and column numbers"
                        ),
                        _ => format!("column {column} must be {allowed}, not `{cell}`"),
                    }));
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
        let matrix = first_error.or(marks.doubt).map_or(matrix, Err)?;
        warnings.extend(empty_row_warning(&source, delimiter.into()));
        let mut first_row = split_rows(&source.text, delimiter).skip_while(is_title).take(1);
        if first_row.any(|row| row.cells.iter().all(|cell| &**cell == "-")) {
            warnings.insert(format!(
                "the first row of {} has only dashes, and is read as cells without data; if it gives units, remove it",
                source.name
            ));
        }
        if header.is_none() && starts_by_counting(matrix.view(), 0) {
            warnings.insert(format!(
                "the first row of {} is 0, 1, 2 and so on, and is read as cells; if it numbers the columns, write the \
                 matrix without it, as with `header=False`",
                source.name
            ));
        }
        if [0, 1].into_iter().any(|first| starts_by_counting(matrix.t(), first)) {
            warnings.insert(format!(
                "the first column of {} goes up by 1 in each row, and is read as cells; if it numbers the rows, write \
                 the matrix without it, as with `index=False` or `row.names = FALSE`",
                source.name
            ));
        }
        Ok(matrix)
    }
}

/// What the numbers so far say about their commas and points, which are read as decimal marks.
#[derive(Default)]
struct Marks {
    has_comma: bool,
    has_point: bool,
    /// Whether some number's mark cannot be a thousands separator.
    is_settled: bool,
    /// Until then, the error for the first number whose mark could be one.
    doubt: Option<InputError>,
}

impl Marks {
    fn add(&mut self, cell: &str, delimiter: u8, origin: &Origin) -> Result<(), InputError> {
        let (has_comma, has_point) = (cell.contains(','), cell.contains('.'));
        self.has_comma |= has_comma;
        self.has_point |= has_point;
        if self.has_comma && self.has_point {
            return Err(
                origin.error("the numbers have both commas and points; write them without thousands separators")
            );
        }
        // Spreadsheets that group thousands by points separate the cells by semicolons or tabs.
        if self.is_settled || !(has_comma || has_point && b";\t".contains(&delimiter)) {
            return Ok(());
        }
        if DecimalMark::detect(cell).is_some() {
            (self.is_settled, self.doubt) = (true, None);
        } else if self.doubt.is_none() {
            self.doubt = Some(origin.error(format!(
                "`{cell}` could have a decimal mark or a thousands separator; write the matrix without thousands \
                 separators, with decimal points, and with commas between the cells"
            )));
        }
        Ok(())
    }
}

/// A warning if a row of empty cells has been skipped, which moves the rows below it up.
fn empty_row_warning(source: &Source, delimiter: char) -> Option<String> {
    let is_filler = |letter: char| letter == delimiter || letter.is_whitespace();
    let is_empty_row = |line: &str| delimiter != ' ' && line.chars().all(is_filler) && line.contains(delimiter);
    let line = source.text.trim_end_matches(is_filler).lines().position(is_empty_row)? + 1;
    Some(format!(
        "line {line} of {} has only empty cells, and is skipped; if it is a row of the grid, write `NA` in its cells",
        source.name
    ))
}

/// Whether the first row counts up from `first`, and the second does not, as it would in a gradient.
fn starts_by_counting(matrix: ArrayView2<'_, f64>, first: u32) -> bool {
    let counts = |row: usize| matrix.row(row).iter().zip(first..).all(|(&cell, number)| cell == f64::from(number));
    matrix.nrows() >= 2 && matrix.ncols() >= 3 && counts(0) && !counts(1)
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
