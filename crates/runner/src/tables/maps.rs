//! The maps table, with a row for each point and cell that had an infection, and the same maps as GeoTIFFs.

use std::{io, ops::ControlFlow, path::Path};

use epigrid_core::{Cell, Column, ColumnType, Raster, Scenario, Value};

use super::{RowWriter, TableTarget, int_column, point_column, point_value};
use crate::{
    analysis::{InfectionTotals, MAP_COLUMNS, MapValues, UNREACHED},
    error::{Error, IoContext, Result},
    store::{StagedTable, encode_geotiff, parquet::scan_parquet},
};

pub struct MapWriter<'a> {
    target: &'a TableTarget<'a>,
    table: RowWriter,
    has_coordinates: bool,
    pub rasters: Vec<StagedTable>,
    pub rows: u64,
}

impl<'a> MapWriter<'a> {
    pub fn new(target: &'a TableTarget<'a>, has_coordinates: bool) -> Result<Self> {
        let coordinates = [("x", "The x of the cell's centre."), ("y", "The y of the cell's centre.")]
            .into_iter()
            .filter(|_| has_coordinates);
        let reals = coordinates.chain(MAP_COLUMNS).map(|(name, meaning)| Column::new(name, ColumnType::Real, meaning));
        let keys =
            [point_column(), int_column("row", "From 0 at the top."), int_column("column", "From 0 at the left.")];
        let table = RowWriter::new(target, "maps", keys.into_iter().chain(reals).collect())?;
        Ok(Self { target, table, has_coordinates, rasters: Vec::new(), rows: 0 })
    }

    pub fn add_rows(&mut self, point: u32, scenario: &Scenario, totals: &InfectionTotals) -> Result<()> {
        let (place, mut row) = (scenario.georeference(), [Vec::new()]);
        for (cell, values) in totals.cells() {
            let center = place.map_or([f64::NAN; 2], |place| place.center_of(cell));
            let reals = center.into_iter().filter(|_| self.has_coordinates).chain(values);
            row[0].clear();
            row[0].extend([point_value(point), (cell.y as u64).into(), (cell.x as u64).into()]);
            row[0].extend(reals.map(|real| Value::from(Some(real).filter(|real| !real.is_nan()))));
            self.table.extend(&row)?;
            self.rows += 1;
        }
        Ok(())
    }

    /// Stages a GeoTIFF for each column. `by` is the last step that counted.
    pub fn add_rasters(
        &mut self,
        point: u32,
        scenario: &Scenario,
        totals: &InfectionTotals,
        by: Option<u64>,
    ) -> Result<()> {
        let (size, steps) = (scenario.size(), by.map_or("all steps".into(), |step| format!("up to step {step}")));
        if size.cells() > Raster::MAX_CELLS as u64 {
            return Err(Error::Refused("a GeoTIFF has at most 2^28 cells; leave out `--tif`".into()));
        }
        for (index, (column, meaning)) in MAP_COLUMNS.into_iter().enumerate() {
            let mut cells = vec![UNREACHED[index]; size.cells() as usize];
            totals.cells().for_each(|(cell, values)| cells[size.index(cell)] = values[index]);
            let (name, description) =
                (format!("maps/point-{point}-{column}.tif"), format!("{meaning} From {} runs, {steps}.", totals.runs));
            let path = self.target.folder.join(&name);
            let bytes = encode_geotiff(&cells, size, scenario.georeference(), &description).map_err(io::Error::other);
            let mut file = self.target.staging.create(path.clone())?;
            file.put(&bytes.context("write", &path)?)?;
            self.rasters.push((name, file.finish()?));
        }
        Ok(())
    }

    pub fn finish(self) -> Result<Vec<StagedTable>> {
        Ok([self.table.finish()?].into_iter().chain(self.rasters).collect())
    }
}

/// Visits the rows of a maps table up to those of `last_point`.
pub fn read_maps(path: &Path, last_point: u32, mut visit: impl FnMut(u32, Cell, MapValues) + Send) -> Result<()> {
    let names: Vec<_> = ["point", "row", "column"].into_iter().chain(MAP_COLUMNS.map(|(name, _)| name)).collect();
    let read = scan_parquet(path, &names, |columns| {
        for row in 0..columns[0].len() {
            let [point, y, x, values @ ..]: [f64; 7] =
                std::array::from_fn(|at| columns[at].get(row).number().unwrap_or(f64::NAN));
            if point > last_point.into() {
                return ControlFlow::Break(());
            }
            visit(point as u32, Cell { y: y as usize, x: x as usize }, values);
        }
        ControlFlow::Continue(())
    });
    read.map_err(|why| Error::Refused(format!("cannot read {}: {why}; `epigrid maps` writes it again", path.display())))
}
