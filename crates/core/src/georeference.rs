//! Where a raster lies on the Earth.

use crate::{Cell, Size};

/// A degree of a great circle, on a sphere with the Earth's mean radius.
const KM_PER_DEGREE: f64 = 111.195;

/// The position of a raster whose rows run along the x axis.
#[derive(Clone, Debug)]
pub struct Georeference {
    /// The x and y of the outer corner of the first cell.
    pub corner: [f64; 2],
    /// The change in x from one column to the next, and in y from one row to the next.
    pub step: [f64; 2],
    /// The unit of x and y, if the file says.
    pub unit: Option<MapUnit>,
    /// The coordinate system, to copy into the files that are written.
    pub keys: GeoKeys,
}

/// The unit of a map's coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MapUnit {
    /// Longitude and latitude.
    Degrees,
    /// A length of this many metres.
    Metres(f64),
}

/// The three tags that hold a GeoTIFF's coordinate system. They are empty for other files.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct GeoKeys {
    pub directory: Vec<u16>,
    pub doubles: Vec<f64>,
    pub text: String,
}

impl GeoKeys {
    /// The value of a key that is a small number, as most are.
    pub fn get(&self, key: u16) -> Option<u16> {
        let mut entries = self.directory.as_chunks().0.iter().skip(1);
        entries.find(|&&[id, location, _, _]| (id, location) == (key, 0)).map(|entry| entry[3])
    }

    /// The EPSG code of the coordinate system, if it has one.
    pub fn epsg(&self) -> Option<u16> {
        const PROJECTED: u16 = 3072;
        const GEOGRAPHIC: u16 = 2048;
        const USER_DEFINED: u16 = 32767;
        self.get(PROJECTED).or(self.get(GEOGRAPHIC)).filter(|&code| code != USER_DEFINED)
    }
}

impl Georeference {
    /// The x and y of a cell's centre.
    pub fn center_of(&self, cell: Cell) -> [f64; 2] {
        [self.corner[0] + (cell.x as f64 + 0.5) * self.step[0], self.corner[1] + (cell.y as f64 + 0.5) * self.step[1]]
    }

    /// The width and the height of a cell in km, at a `row` that may be fractional and counts from the top edge.
    pub(crate) fn cell_km(&self, row: f64) -> Option<[f64; 2]> {
        let [width, height] = self.step.map(f64::abs);
        Some(match self.unit? {
            MapUnit::Metres(metres) => [width * metres / 1000.0, height * metres / 1000.0],
            MapUnit::Degrees => {
                let latitude = self.corner[1] + row * self.step[1];
                [width * KM_PER_DEGREE * libm::cos(latitude.to_radians()), height * KM_PER_DEGREE]
            }
        })
    }

    /// How two rasters of this size differ in position, if any corner is more than a hundredth of a cell away.
    pub(crate) fn difference(&self, other: &Self, size: Size) -> Option<String> {
        if let Some((own, others)) = self.keys.epsg().zip(other.keys.epsg()).filter(|(own, others)| own != others) {
            return Some(format!("their coordinate systems are EPSG:{own} and EPSG:{others}"));
        }
        let is_apart = |axis: usize, cells: usize| {
            let shift = self.corner[axis] - other.corner[axis] + cells as f64 * (self.step[axis] - other.step[axis]);
            shift.abs() > 0.01 * self.step[axis].abs()
        };
        let describe =
            |Self { corner: [x, y], step: [dx, dy], .. }: &Self| format!("({x}, {y}) with cells of {dx} by {dy}");
        (is_apart(0, 0) || is_apart(1, 0) || is_apart(0, size.width) || is_apart(1, size.height))
            .then(|| format!("one starts at {}, and the other at {}", describe(self), describe(other)))
    }
}
