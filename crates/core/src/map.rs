//! Grids that come from a file, as the value of a parameter.

use std::sync::Arc;

use ndarray::Array2;

use crate::{Domain, Param, ParamError, Params, Size, Value, geometry::Cell};

/// A value for each cell, and the name of the file that gave them.
#[derive(Clone, Debug)]
pub struct Map<T> {
    name: String,
    cells: Array2<T>,
    digest: u128,
}

impl<T: bytemuck::Pod> Map<T> {
    /// Row 0 of `cells` is the top.
    pub fn new(name: &str, cells: Array2<T>) -> Self {
        let cells = if cells.is_standard_layout() { cells } else { cells.as_standard_layout().into_owned() };
        let bytes = bytemuck::cast_slice(cells.as_slice().unwrap_or_default());
        let digest = xxhash_rust::xxh3::xxh3_128_with_seed(bytes, cells.ncols() as u64);
        Self { name: name.into(), cells, digest }
    }
}

impl<T> Map<T> {
    /// What results tables call it.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The cells, in standard layout.
    pub fn cells(&self) -> &Array2<T> {
        &self.cells
    }

    /// The size that it gives the grid.
    pub fn size(&self) -> Size {
        Size { width: self.cells.ncols(), height: self.cells.nrows() }
    }

    pub(crate) fn in_reading_order(&self) -> &[T] {
        self.cells.as_slice().unwrap_or_default()
    }

    pub(crate) fn at(&self, cell: Cell) -> &T {
        &self.cells[(cell.y, cell.x)]
    }

    /// A hash of the size and the cells, which stands for them in a run's identity.
    pub fn digest(&self) -> u128 {
        self.digest
    }
}

/// Maps are the same if their cells are, whatever their names.
impl<T> PartialEq for Map<T> {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The maps that a point was given. At most one is.
#[derive(Clone)]
pub(crate) struct Maps {
    pub initial: Option<Arc<Map<u8>>>,
    pub density: Option<Arc<Map<f64>>>,
}

impl Maps {
    /// The two parameters, for a model in which `density` names the chance that a cell holds a person.
    pub fn params(density: &str) -> [Param; 2] {
        let multiplies = format!("Gives the size, and multiplies `{density}` cell by cell.");
        [
            Param::new("map", Domain::Map, Value::Null, "The cells that every run starts from, and so the size."),
            Param::new("density_map", Domain::DensityMap, Value::Null, &multiplies),
        ]
    }

    pub fn read(params: &Params) -> Self {
        Self {
            initial: if let Value::Map(map) = params.get("map") { Some(map.clone()) } else { None },
            density: if let Value::DensityMap(map) = params.get("density_map") { Some(map.clone()) } else { None },
        }
    }

    /// Takes the size from a map. A `map` also leaves the `placing` parameters without a value, and makes 0 the
    /// default of those that apply `on_top` of it.
    pub fn resolve(params: &mut Params, placing: &[&str], on_top: &[&str]) -> Result<(), ParamError> {
        let Self { initial, density } = Self::read(params);
        let Some(map) = initial else {
            return density.map_or(Ok(()), |map| imply_size(params, "density_map", &map));
        };
        for &name in placing.iter().chain(&["density_map"]) {
            if params.is_given(name) {
                let message = format!("`map` already says what each cell holds, so it takes no `{name}`");
                return Err(ParamError::new(&[name, "map"], message));
            }
            params.imply(name, Value::Null);
        }
        for &name in on_top {
            let whole = matches!(params.get(name), Value::Int(_));
            params.imply(name, if whole { Value::Int(0) } else { Value::Real(0.0) });
        }
        let (highest, schema) = (map.cells.fold(0, |highest, &look| look.max(highest)), params.schema());
        if usize::from(highest) >= schema.legend.len() {
            let message = format!("`map` holds a {highest}, which is not in the legend of `{}`", schema.name);
            return Err(ParamError::new(&["map"], message));
        }
        imply_size(params, "map", &map)
    }

    /// What the chance that a cell holds a person is multiplied by.
    #[inline]
    pub fn density_at(&self, cell: Cell) -> f64 {
        self.density.as_ref().map_or(1.0, |map| *map.at(cell))
    }
}

fn imply_size<T>(params: &mut Params, param: &str, map: &Map<T>) -> Result<(), ParamError> {
    if map.cells.is_empty() {
        return Err(ParamError::new(&[param], format!("the `{param}` {} has no cells", map.name)));
    }
    for (name, side) in [("width", map.size().width as u64), ("height", map.size().height as u64)] {
        params.imply(name, side);
        if params.count(name) != side {
            let given = params.count(name);
            let message =
                format!("`{name}` is {given}, but that of the `{param}` {} is {side}; leave it out", map.name);
            return Err(ParamError::new(&[name, param], message));
        }
    }
    Ok(())
}
