//! The effects table: for each point and output, how the mean differs from that of the point's baseline.

use std::{collections::HashSet, env, iter, path::Path};

use epigrid_core::{Column, ColumnType, Value};
use epigrid_experiment::internal::Baselines;

use super::{
    RowWriter, Table, TableTarget, int_column, point_column, point_value, pooled_effects::PooledEffects,
    spill_file::SpillFile,
};
use crate::{
    analysis::{MeanComparison, NumericOutput, StoredRuns},
    error::{IoContext, Result},
    plan::{Plan, counted},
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
    fn table_rows(&self, (point, baseline): (u32, u32), comparisons: &[MeanComparison]) -> Result<Vec<Vec<Value>>> {
        let mut keys = vec![point_value(point), point_value(baseline)];
        keys.extend(self.runs.plan.point(point)?.values().cloned());
        let row = |(output, comparison): (&NumericOutput, &MeanComparison)| {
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

/// What a comparison found, in the amount that a caller can show.
pub struct Comparison {
    /// The first rows of the effects table.
    pub effects: Table,
    /// The number of points that the whole table has.
    pub points: usize,
    /// For a sampled design, the effects pooled over its samples.
    pub pooled: Option<Table>,
    /// Counts and names the points that have no baseline, if there are any.
    pub warning: Option<String>,
}

/// Compares each point with its baseline, and keeps the rows of the first `max_points`. With a `target`, it also writes
/// the tables.
pub fn compare(
    runs: StoredRuns<'_>,
    baselines: &Baselines,
    max_points: usize,
    target: Option<&TableTarget<'_>>,
) -> Result<(Comparison, Vec<StagedTable>)> {
    let (plan, numbers, temporary) = (runs.plan, runs.plan.numbers_by_index(), env::temp_dir());
    let pair = |(point, index): (u32, u32)| Some((point, numbers[baselines.of_point[index as usize]?]));
    let mut pairs: Vec<_> = (0..).zip(plan.order()).filter_map(pair).collect();
    let (points, mut pooled) = (pairs.len(), PooledEffects::new(plan));
    let needs_all = target.is_some() || pooled.is_some();
    pairs.truncate(if needs_all { points } else { max_points });
    let wanted: Option<HashSet<_>> =
        (!needs_all).then(|| pairs.iter().flat_map(|&pair| <[_; 2]>::from(pair)).collect());
    let scratch = target.map_or(temporary.as_path(), |target| target.staging.path());
    let mut matrix = OutputMatrix::read(runs, scratch, |point| wanted.iter().all(|wanted| wanted.contains(&point)))?;

    let mut effects = Table { columns: columns(plan), rows: Vec::new() };
    let mut writer = target.map(|target| RowWriter::new(target, "effects", effects.columns.clone())).transpose()?;
    for (position, pair @ (point, baseline)) in pairs.into_iter().enumerate() {
        let comparisons = matrix.compare(point as usize, baseline as usize)?;
        pooled.iter_mut().for_each(|pooled| pooled.add(point, &comparisons));
        let rows = matrix.table_rows(pair, &comparisons)?;
        writer.iter_mut().try_for_each(|writer| writer.extend(&rows))?;
        effects.rows.extend(rows.into_iter().filter(|_| position < max_points));
    }
    let mut staged = Vec::from_iter(writer.map(RowWriter::finish).transpose()?);
    let pooled = pooled.map(|pooled| pooled.table(&matrix.outputs)).transpose()?;
    if let Some((target, pooled)) = target.zip(pooled.as_ref()) {
        let mut writer = RowWriter::new(target, "effects_pooled", pooled.columns.clone())?;
        writer.extend(&pooled.rows)?;
        staged.push(writer.finish()?);
    }
    let warning = unmatched_warning(plan, &baselines.unmatched, &numbers);
    Ok((Comparison { effects, points, pooled, warning }, staged))
}

fn unmatched_warning(plan: &Plan, unmatched: &[usize], numbers: &[u32]) -> Option<String> {
    const MAX_NAMED: usize = 5;
    let name = |&index: &usize| format!("point {} ({})", numbers[index], plan.experiment.describe(index));
    let named = unmatched.iter().take(MAX_NAMED).map(name).reduce(|all, next| all + ", " + &next)?;
    let more = if unmatched.len() > MAX_NAMED { ", and more" } else { "" };
    Some(format!(
        "the effects leave out {} without a baseline: {named}{more}",
        counted(unmatched.len() as u64, "point")
    ))
}
