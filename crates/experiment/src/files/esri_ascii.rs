//! Reads an ESRI ASCII grid: a few lines of keys and values, and then the cells from the top row down.

use std::collections::HashMap;

use epigrid_core::{
    internal::{GeoKeys, Georeference},
    ndarray::Array2,
};

use super::raster::{Numbers, reserve_cells};

const KEYS: [&str; 10] =
    ["ncols", "nrows", "xllcorner", "yllcorner", "xllcenter", "yllcenter", "cellsize", "dx", "dy", "nodata_value"];

fn find_key(word: &str) -> Option<&'static str> {
    KEYS.into_iter().find(|key| key.eq_ignore_ascii_case(word))
}

pub fn has_header(text: &str) -> bool {
    text.split_whitespace().next().and_then(find_key).is_some()
}

/// ArcGIS writes a decimal comma in some countries.
fn parse(word: &str) -> Option<f64> {
    word.parse().or_else(|_| word.replace(',', ".").parse()).ok()
}

/// Cells without data are NaN.
pub fn read(text: &str) -> Result<Numbers, String> {
    let (mut words, mut header) = (text.split_whitespace().peekable(), HashMap::new());
    while let Some(key) = words.next_if(|word| find_key(word).is_some()).and_then(find_key) {
        let value = words.next().and_then(parse).ok_or_else(|| format!("`{key}` must be followed by a number"))?;
        header.insert(key, value);
    }
    let side = |key| header.get(key).filter(|side| side.fract() == 0.0 && **side >= 1.0).map(|&side| side as u64);
    let (width, height) =
        side("ncols").zip(side("nrows")).ok_or("`ncols` and `nrows` must be whole numbers of at least 1")?;
    let (mut cells, nodata) = (reserve_cells(width, height)?, header.get("nodata_value").copied().unwrap_or(-9999.0));
    for (index, word) in (0..width * height).zip(&mut words) {
        let place = || format!("row {} and column {}", index / width, index % width);
        let value = parse(word).ok_or_else(|| {
            format!("{:?}, in {}, is not a number", word.chars().take(20).collect::<String>(), place())
        })?;
        cells.push(if value == nodata { f64::NAN } else { value });
    }
    let count = (cells.len() + words.count()) as u64;
    let cells =
        Array2::from_shape_vec((height as usize, width as usize), cells).ok().filter(|_| count == width * height);
    let cells =
        cells.ok_or_else(|| format!("its header says {width} by {height} cells, but it has {count} numbers"))?;

    let georeference = || {
        let [dx, dy] =
            ["dx", "dy"].map(|key| header.get(key).or(header.get("cellsize")).copied().filter(|side| side.is_normal()));
        let edge =
            |corner, center, side: f64| header.get(corner).copied().or_else(|| Some(header.get(center)? - side / 2.0));
        let corner = [edge("xllcorner", "xllcenter", dx?)?, edge("yllcorner", "yllcenter", dy?)? + height as f64 * dy?];
        Some(Georeference { corner, step: [dx?, -dy?], unit: None, keys: GeoKeys::default() })
    };
    Ok(Numbers { cells, georeference: georeference() })
}
