//! The folder's maps of risk, reduced to small pictures.

use epigrid_core::{Cell, Size, Value};
use epigrid_runner::{
    Error, Results,
    internal::{MapValues, UNREACHED, read_maps, stored_maps},
};
use serde_json::{Value as Json, json};

use super::{rounded, sample_evenly, truncated};

const MAX_POINTS: usize = 12;
const MAX_SIDE: usize = 320;
/// A pixel is one of these characters: two for ground without an infection, and then the shades of a value.
const NO_HOSTS: u8 = b'.';
const NOT_REACHED: u8 = b'/';
const SHADES: std::ops::RangeInclusive<u8> = b'A'..=b'Z';

/// A map with `block` × `block` cells to a pixel.
struct Picture {
    point: u32,
    runs: u32,
    block: usize,
    size: Size,
    pixels: Vec<MapValues>,
    has_hosts: Vec<bool>,
}

impl Picture {
    fn index(&self, cell: Cell) -> usize {
        self.size.index(Cell { y: cell.y / self.block, x: cell.x / self.block })
    }

    /// A pixel has the highest risk and the earliest arrival of its cells, and their infections together.
    fn add(&mut self, cell: Cell, [risk, arrival, _, infections]: MapValues) {
        let index = self.index(cell);
        if let Some(pixel) = self.pixels.get_mut(index) {
            *pixel = [pixel[0].max(risk), pixel[1].min(arrival), f64::NAN, pixel[3] + infections];
        }
    }

    fn encode(&self, column: usize, [low, high]: [f64; 2], scale: fn(f64) -> f64) -> String {
        let last = f64::from(SHADES.end() - SHADES.start());
        let shade = |value: f64| {
            ((scale(value) - scale(low)) / (scale(high) - scale(low)) * last).round().clamp(0.0, last) as u8
        };
        let pixels = self.pixels.iter().zip(&self.has_hosts).map(|(values, &has_hosts)| match values[0] > 0.0 {
            true => SHADES.start() + shade(values[column]),
            false if has_hosts => NOT_REACHED,
            false => NO_HOSTS,
        });
        pixels.map(char::from).collect()
    }
}

/// A pixel takes about a fifth of the bytes of a number.
pub fn maps(results: &Results, budget: usize) -> Result<Json, Error> {
    let Some(stored) = stored_maps(results).filter(|stored| !stored.points.is_empty()) else { return Ok(Json::Null) };
    let (chosen, mut pictures, mut labels) = (sample_evenly(stored.points.len(), MAX_POINTS), Vec::new(), Vec::new());
    let side = (5 * budget / (3 * chosen.len())).isqrt().clamp(8, MAX_SIDE);
    for [point, runs] in chosen.into_iter().map(|index| stored.points[index]) {
        let index = results.index_of(point)?;
        let scenario = results.experiment().point(index)?.scenario().clone();
        let (grid, params) = (scenario.size(), scenario.params());
        let block = grid.width.max(grid.height).div_ceil(side);
        let size = Size { width: grid.width.div_ceil(block), height: grid.height.div_ceil(block) };
        let population = params.values().iter().find_map(|value| match value {
            Value::Raster(raster) => Some(raster.map()),
            Value::DensityMap(map) => Some(&**map),
            _ => None,
        });
        let (pixels, has_hosts) =
            (vec![UNREACHED; size.cells() as usize], vec![population.is_none(); size.cells() as usize]);
        let mut picture = Picture { point, runs, block, size, pixels, has_hosts };
        for ((y, x), _) in
            population.iter().flat_map(|map| map.cells().indexed_iter()).filter(|(_, hosts)| **hosts > 0.0)
        {
            let index = picture.index(Cell { y, x });
            picture.has_hosts[index] = true;
        }
        pictures.push(picture);
        labels.push(truncated(&results.experiment().describe(index)));
    }
    read_maps(results, pictures[pictures.len() - 1].point, |point, cell, values| {
        pictures.iter_mut().filter(|picture| picture.point == point).for_each(|picture| picture.add(cell, values));
    })?;

    // All points share their scales, so that they can be compared.
    let reached = || pictures.iter().flat_map(|picture| &picture.pixels).filter(|values| values[0] > 0.0);
    let range = |column: usize| {
        reached().fold([f64::MAX, 0.0f64], |[low, high], values| [low.min(values[column]), high.max(values[column])])
    };
    let (risk, arrival, infections) = ([0.0, 1.0], [0.0, range(1)[1]], range(3));
    let describe = |(picture, label): (&Picture, String)| {
        let layers = [
            picture.encode(0, risk, f64::sqrt),
            picture.encode(1, arrival, |step| step),
            picture.encode(3, infections, f64::ln),
        ];
        let Picture { point, runs, block, size, .. } = picture;
        json!({ "point": point, "label": label, "runs": runs, "block": block, "width": size.width, "layers": layers })
    };
    Ok(json!({
        "by": stored.by,
        "stored": stored.points.len(),
        "ranges": ([risk, arrival, infections].map(|[low, high]| [low.min(high), high].map(|end| rounded(Some(end))))),
        "points": pictures.iter().zip(labels).map(describe).collect::<Json>(),
    }))
}
