//! Reads a number for each cell from a file of any format, which its first bytes tell.

use std::{borrow::Cow, collections::BTreeSet, io::Read};

use epigrid_core::{Domain, Raster, internal::Georeference, ndarray::Array2};
use flate2::read::MultiGzDecoder;

use super::{Input, MAX_TABLE_MIB, PNG_SIGNATURE, decode_csv, esri_ascii, file_error, geotiff, npy, open_npy};
use crate::{InputError, document::Node, table::DataTable};

/// What a raster's numbers mean.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// From 0 to 1. White in a PNG is 1.
    Density,
    /// At least 0. White in a PNG is 1.
    Factor,
    /// At least 0. A PNG gives its grey levels.
    Count,
}

impl Meaning {
    pub fn of_key(key: &str, domain: &Domain) -> Self {
        match key {
            _ if *domain == Domain::DensityMap => Self::Density,
            "population" | "initial_map" => Self::Count,
            _ => Self::Factor,
        }
    }

    fn domain(self) -> Domain {
        if self == Self::Density { Domain::CHANCE } else { Domain::Real(0.0, f64::INFINITY) }
    }
}

pub struct Numbers {
    pub cells: Array2<f64>,
    pub georeference: Option<Georeference>,
}

/// An empty vector with room for a raster of this size.
pub fn reserve_cells(width: u64, height: u64) -> Result<Vec<f64>, String> {
    let (cells, mut vector) = (width.saturating_mul(height), Vec::new());
    match cells {
        0 => Err("it has no cells".into()),
        _ if cells > Raster::MAX_CELLS as u64 => {
            Err(format!("{width} by {height} cells are over the limit of 2^28; crop or coarsen it"))
        }
        _ if vector.try_reserve_exact(cells as usize).is_err() => {
            Err(format!("{width} by {height} cells do not fit in the memory"))
        }
        _ => Ok(vector),
    }
}

/// Reads the raster that `node` names, with 0 where it has no data. `band` counts from 1.
pub fn read(
    file: &Input,
    node: &Node,
    meaning: Meaning,
    band: Option<u64>,
    warnings: &mut BTreeSet<String>,
) -> Result<Numbers, InputError> {
    let (refuse, allowed) = (|problem: String| file_error(file, node, problem), meaning.domain());
    let file = &*decompress(file).map_err(refuse)?;
    let (bytes, unplaced) = (&file.bytes, |cells| Numbers { cells, georeference: None });
    let mut numbers = if geotiff::has_signature(bytes) {
        geotiff::read(bytes, band).map_err(refuse)?
    } else if band > Some(1) {
        return Err(refuse("only a GeoTIFF can have several bands".into()));
    } else if bytes.starts_with(PNG_SIGNATURE) {
        let fractions = epigrid_picture::read_density_png(bytes).map_err(|error| refuse(error.to_string()))?;
        unplaced(if meaning == Meaning::Count { grey_levels(fractions, bytes) } else { fractions })
    } else if bytes.starts_with(npy::SIGNATURE) {
        let array = open_npy(file, node)?;
        reserve_cells(array.columns as u64, array.rows as u64).map_err(refuse)?;
        unplaced(array.into_cells(Some).map_err(refuse)?)
    } else {
        let source = decode_csv(file, node, None)?;
        if source.text.contains('\0') {
            return Err(refuse("this is no GeoTIFF, ESRI ASCII grid, NumPy array, PNG or CSV".into()));
        } else if esri_ascii::has_header(&source.text) {
            esri_ascii::read(&source.text).map_err(refuse)?
        } else {
            unplaced(DataTable::read_matrix(source, &allowed, warnings)?)
        }
    };
    // Adding zero turns -0 into 0.
    numbers.cells.mapv_inplace(|value| if value.is_nan() { 0.0 } else { value + 0.0 });
    let is_allowed = |value: &f64| (0.0..=if meaning == Meaning::Density { 1.0 } else { f64::MAX }).contains(value);
    if let Some((value, index)) = numbers.cells.iter().zip(0..).find(|(value, _)| !is_allowed(value)) {
        let (row, column) = (index / numbers.cells.ncols(), index % numbers.cells.ncols());
        let hint = if *value < 0.0 {
            "; if negative values mean no data, declare that in the file or set them to 0"
        } else {
            ""
        };
        return Err(refuse(format!("{value}, in row {row} and column {column}, is not {allowed}{hint}")));
    }
    Ok(numbers)
}

/// A warning if a density map is a PNG that is nearly black, as one that holds counts is.
pub fn darkness_warning(file: &Input, cells: &Array2<f64>) -> Option<String> {
    let brightest =
        file.bytes.starts_with(PNG_SIGNATURE).then(|| cells.fold(0.0f64, |most, &value| most.max(value)))?;
    (brightest < 0.02).then(|| {
        format!(
            "the brightest pixel of the `density_map` {} is {:.2} % of white, so almost no cell will hold a person; \
             white is a density of 1, and counts of hosts belong in the `population` of a `landscape`",
            file.path.display(),
            100.0 * brightest
        )
    })
}

fn decompress(file: &Input) -> Result<Cow<'_, Input>, String> {
    if !file.bytes.starts_with(b"\x1f\x8b") {
        return Ok(Cow::Borrowed(file));
    }
    let (limit, mut bytes) = (MAX_TABLE_MIB << 20, Vec::new());
    match MultiGzDecoder::new(file.bytes.as_slice()).take(limit as u64 + 1).read_to_end(&mut bytes) {
        Ok(length) if length > limit => {
            Err(format!("it unpacks to over the limit of {MAX_TABLE_MIB} MiB; save it as a GeoTIFF"))
        }
        Ok(_) => Ok(Cow::Owned(Input { bytes, ..file.clone() })),
        Err(error) => Err(format!("it cannot be unpacked: {error}")),
    }
}

/// Converts fractions of white to the levels that a valid PNG stores.
fn grey_levels(fractions: Array2<f64>, png: &[u8]) -> Array2<f64> {
    const PALETTE: u8 = 3;
    let (depth, color_type) = (png[24], png[25]);
    let white = f64::from((1u32 << if color_type == PALETTE { 8 } else { depth }) - 1);
    fractions.mapv_into(|fraction| (fraction * white).round())
}
