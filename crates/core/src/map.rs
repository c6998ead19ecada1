//! Maps: parameter values that give one value for each cell, and usually come from a file.

use std::sync::Arc;

use ndarray::Array2;

use crate::{Domain, Param, ParamError, Params, Size, Value, geometry::Cell, georeference::Georeference};

/// A value for each cell, and the name of the file that gave them.
#[derive(Clone, Debug)]
pub struct Map<T> {
    name: String,
    cells: Array2<T>,
    digest: u128,
    georeference: Option<Georeference>,
}

impl<T: bytemuck::Pod> Map<T> {
    /// Row 0 of `cells` is the top.
    pub fn new(name: &str, cells: Array2<T>) -> Self {
        let cells = if cells.is_standard_layout() { cells } else { cells.as_standard_layout().into_owned() };
        let bytes = bytemuck::cast_slice(cells.as_slice().unwrap_or_default());
        let digest = xxhash_rust::xxh3::xxh3_128_with_seed(bytes, cells.ncols() as u64);
        Self { name: name.into(), cells, digest, georeference: None }
    }
}

impl<T> Map<T> {
    /// The name that stands for the map in results tables.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Says where the map lies. That is no part of its digest.
    #[doc(hidden)]
    pub fn placed(self, georeference: Option<Georeference>) -> Self {
        Self { georeference, ..self }
    }

    pub(crate) fn georeference(&self) -> Option<&Georeference> {
        self.georeference.as_ref()
    }

    /// The cells, in row-major layout.
    pub fn cells(&self) -> &Array2<T> {
        &self.cells
    }

    /// The size of the map, which is also that of the grid.
    pub fn size(&self) -> Size {
        Size { width: self.cells.ncols(), height: self.cells.nrows() }
    }

    pub(crate) fn in_reading_order(&self) -> &[T] {
        self.cells.as_slice().unwrap_or_default()
    }

    /// The value of one cell.
    pub fn at(&self, cell: Cell) -> &T {
        &self.cells[(cell.y, cell.x)]
    }

    /// A hash of the size and the cells, which represents the map in a run's identity.
    pub fn digest(&self) -> u128 {
        self.digest
    }
}

/// Two maps are equal if their cells are equal. Names are ignored.
impl<T> PartialEq for Map<T> {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

/// The values of the parameters `map` and `density_map`. At most one of them is set.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Maps {
    /// The initial state of each cell, as an index into the schema's legend.
    pub initial: Option<Arc<Map<u8>>>,
    /// A factor from 0 to 1 on the probability that each cell holds a person.
    pub density: Option<Arc<Map<f64>>>,
}

impl Maps {
    /// The two parameters, for a model to add to its schema. It may add only one of them. `density` is the name of the
    /// model's parameter for the probability that a cell holds a person, and appears in the help text.
    pub fn params(density: &str) -> [Param; 2] {
        let multiplies = format!("Gives the size, and multiplies `{density}` cell by cell.");
        [
            Param::new("map", Domain::Map, Value::Null, "The cells that every run starts from, and so the size."),
            Param::new("density_map", Domain::DensityMap, Value::Null, &multiplies),
        ]
    }

    /// Reads the values of [`Self::params`].
    pub fn read(params: &Params) -> Self {
        let get =
            |name| params.schema().params.iter().position(|param| param.name == name).map(|at| &params.values()[at]);
        Self {
            initial: if let Some(Value::Map(map)) = get("map") { Some(map.clone()) } else { None },
            density: if let Some(Value::DensityMap(map)) = get("density_map") { Some(map.clone()) } else { None },
        }
    }

    /// Sets `width` and `height` from a map. A model calls this from [`Model::resolve`](crate::Model::resolve).
    ///
    /// A `map` fixes the initial state. The parameters in `replaced`, such as a density, then become null, and giving
    /// one is an error. Those in `added`, such as a number of initial cases, still apply but default to 0.
    pub fn resolve(params: &mut Params, replaced: &[&str], added: &[&str]) -> Result<(), ParamError> {
        let Self { initial, density } = Self::read(params);
        let Some(map) = initial else {
            return density.map_or(Ok(()), |map| imply_size(params, "density_map", &map));
        };
        for &name in replaced.iter().chain(density.as_ref().map(|_| &"density_map")) {
            if params.is_given(name) {
                let message = format!("`map` already says what each cell holds, so it takes no `{name}`");
                return Err(ParamError::new(&[name, "map"], message));
            }
            params.imply(name, Value::Null);
        }
        for &name in added {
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

    /// The value of the density map at a cell, or 1 if there is no density map.
    #[inline]
    pub fn density_at(&self, cell: Cell) -> f64 {
        self.density.as_ref().map_or(1.0, |map| *map.at(cell))
    }
}

pub(crate) fn imply_size<T>(params: &mut Params, param: &str, map: &Map<T>) -> Result<(), ParamError> {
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
