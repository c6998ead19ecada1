//! The effects table: for each point and output, how the mean differs from that of the point's baseline.

use std::{collections::HashSet, env, iter, path::Path};

use epigrid_core::{Column, ColumnType, Value};

use super::{RowWriter, Table, TableTarget, int_column, point_column, point_value, spill_file::SpillFile};
use crate::{
    analysis::{MeanComparison, NumericOutput, StoredRuns},
    error::{IoContext, Result},
    plan::Plan,
    store::StagedTable,
};

const REPLICAS_PER_READ: usize = 4096;

/// The numeric outputs of the runs, with random access by point and replica. NaN marks a missing value.
struct OutputMatrix<'a> {
    runs: StoredRuns<'a>,
    outputs: Vec<NumericOutput>,
    scratch: &'a Path,
    /// One row for each replica, with one number for each output.
    file: SpillFile,
    /// The first row of each point, followed by the total number of rows.
    starts: Vec<usize>,
}

impl<'a> OutputMatrix<'a> {
    /// Reads the runs of the `wanted` points. A large matrix goes to a temporary file under `scratch`.
    fn read(runs: StoredRuns<'a>, scratch: &'a Path, wanted: impl Fn(u32) -> bool) -> Result<Self> {
        let (outputs, mut scan) = (NumericOutput::all(&runs.plan.experiment), runs.scan()?);
        let (mut file, mut starts) = (SpillFile::new(scratch), vec![0]);
        for point in 0..runs.plan.points.len() as u32 {
            let mut rows = 0;
            if wanted(point) {
                scan.for_each_run(point, |replica, row| {
                    let gap = iter::repeat_n(f64::NAN, (replica - rows) as usize * outputs.len());
                    rows = replica + 1;
                    let values = outputs.iter().map(|output| output.value_in(row).unwrap_or(f64::NAN));
                    file.push(gap.chain(values)).context("write to", scratch)
                })?;
            }
            starts.push(starts[point as usize] + rows as usize);
        }
        Ok(Self { runs, outputs, scratch, file, starts })
    }

    fn compare(&mut self, point: usize, baseline: usize) -> Result<Vec<MeanComparison>> {
        let (width, paired) = (self.outputs.len(), self.runs.plan.experiment.paired());
        let mut comparisons = vec![MeanComparison::default(); width];
        let rows_of = |point: usize| self.starts[point + 1] - self.starts[point];
        for first in (0..rows_of(point).max(rows_of(baseline))).step_by(REPLICAS_PER_READ) {
            self.runs.check_stop()?;
            let mut read = |point: usize| {
                let at = |row: usize| (self.starts[point] + row.min(rows_of(point))) * width;
                self.file.read(at(first)..at(first + REPLICAS_PER_READ)).context("read from", self.scratch)
            };
            let (own, other) = (read(point)?, read(baseline)?);
            for at in 0..own.len().max(other.len()) {
                let value = |values: &[f64]| values.get(at).copied().filter(|value| !value.is_nan());
                comparisons[at % width].add(value(&own), value(&other), paired);
            }
        }
        Ok(comparisons)
    }

    /// The table's rows for one point, one for each output.
    fn table_rows(&mut self, (point, baseline): (u32, u32)) -> Result<Vec<Vec<Value>>> {
        let mut keys = vec![point_value(point), point_value(baseline)];
        keys.extend(self.runs.plan.point(point)?.values().cloned());
        let comparisons = self.compare(point as usize, baseline as usize)?;
        let row = |(output, comparison): (&NumericOutput, MeanComparison)| {
            let mut row = keys.clone();
            row.extend([output.column.name.as_str().into(), (comparison.point.count as u64).into()]);
            row.extend([comparison.point.mean(), comparison.baseline.mean()].map(Value::from));
            row.extend(comparison.difference_and_relative().into_iter().flatten().map(Value::from));
            row
        };
        Ok(self.outputs.iter().zip(comparisons).map(row).collect())
    }
}

fn columns(plan: &Plan) -> Vec<Column> {
    let real = |name: &str, meaning| Column::new(name, ColumnType::Real, meaning);
    let estimate = |name, meaning| ["", "_low", "_high"].map(|end| real(&format!("{name}{end}"), meaning));
    let mut columns = vec![point_column(), int_column("baseline_point", "The point that it is compared with.")];
    columns.extend(plan.experiment.columns());
    columns.extend([
        Column::new("output", ColumnType::Text, "What is compared."),
        int_column("replicas", "The point's runs that count; if the runs are paired, the pairs."),
        real("mean", "The output's mean at the point."),
        real("baseline_mean", "Its mean at the baseline."),
    ]);
    columns.extend(estimate("difference", "`mean` less `baseline_mean`."));
    columns.extend(estimate("relative", "`difference` over `baseline_mean`."));
    columns
}

/// The numbers of each point that has a baseline and of that baseline. `baselines` maps indices to indices.
fn pairs(plan: &Plan, baselines: &[Option<usize>]) -> impl Iterator<Item = (u32, u32)> {
    let numbers = plan.numbers_by_index();
    (0..).zip(plan.order()).filter_map(move |(point, index)| Some((point, numbers[baselines[index as usize]?])))
}

/// Writes the table, and also returns the rows of its first `max_points` points.
pub fn write_effects(
    runs: StoredRuns<'_>,
    baselines: &[Option<usize>],
    max_points: usize,
    target: &TableTarget<'_>,
) -> Result<(StagedTable, Table)> {
    let mut matrix = OutputMatrix::read(runs, target.staging.path(), |_| true)?;
    let mut head = Table { columns: columns(runs.plan), rows: Vec::new() };
    let mut writer = RowWriter::new(target, "effects", head.columns.clone())?;
    for (position, pair) in pairs(runs.plan, baselines).enumerate() {
        let rows = matrix.table_rows(pair)?;
        writer.extend(&rows)?;
        head.rows.extend(rows.into_iter().filter(|_| position < max_points));
    }
    Ok((writer.finish()?, head))
}

/// Computes the rows of the first `max_points` points, without writing to the folder.
pub fn effects_head(runs: StoredRuns<'_>, baselines: &[Option<usize>], max_points: usize) -> Result<Table> {
    let (pairs, scratch) = (pairs(runs.plan, baselines).take(max_points).collect::<Vec<_>>(), env::temp_dir());
    let wanted: HashSet<_> = pairs.iter().flat_map(|&(point, baseline)| [point, baseline]).collect();
    let mut matrix = OutputMatrix::read(runs, &scratch, |point| wanted.contains(&point))?;
    let rows = pairs.into_iter().map(|pair| matrix.table_rows(pair)).collect::<Result<Vec<_>>>()?;
    Ok(Table { columns: columns(runs.plan), rows: rows.concat() })
}
