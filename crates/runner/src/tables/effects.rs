//! A row for each point and output: how it differs from its baseline.

use std::{collections::HashSet, env, iter, path::PathBuf};

use epigrid_core::{Column, ColumnType, Value};

use super::{RowWriter, Table, Target, number, point_column, spool::Spool, whole_number};
use crate::{
    contrast::Contrast, error::Result, inventory::StoredRuns, plan::Plan, statistics::Output, store::Staged,
    watch::Watch,
};

/// Replicas that are read back at a time.
const STRETCH: usize = 4096;

/// Every run's outputs, at the place that its point and replica give. NaN stands for none.
struct Outputs {
    width: usize,
    spool: Spool,
    /// Each point's first row, and then the end.
    starts: Vec<usize>,
}

impl Outputs {
    /// Points that are not `wanted` get no rows.
    fn gather(
        runs: StoredRuns<'_>,
        outputs: &[Output],
        scratch: PathBuf,
        wanted: impl Fn(u32) -> bool,
    ) -> Result<Self> {
        let mut all = Self { width: outputs.len(), spool: Spool::new(scratch), starts: vec![0] };
        let mut groups = runs.groups()?;
        for point in 0..runs.plan.points.len() {
            let mut rows = 0;
            if wanted(point as u32) {
                groups.for_each_run(point as u32, |replica, row| {
                    (rows..replica).try_for_each(|_| all.spool.push(iter::repeat_n(f64::NAN, all.width)))?;
                    rows = replica + 1;
                    all.spool.push(outputs.iter().map(|output| output.of(row).unwrap_or(f64::NAN)))
                })?;
            }
            all.starts.push(all.starts[point] + rows as usize);
        }
        Ok(all)
    }

    fn contrast(&mut self, point: usize, baseline: usize, paired: bool, watch: &Watch) -> Result<Vec<Contrast>> {
        let mut contrasts = vec![Contrast::default(); self.width];
        for first in (0..).step_by(STRETCH) {
            watch.check()?;
            let mut read = |point: usize| {
                let at = |row: usize| (self.starts[point] + row).min(self.starts[point + 1]) * self.width;
                self.spool.read(at(first)..at(first + STRETCH)).map(<[f64]>::to_vec)
            };
            let (own, other) = (read(point)?, read(baseline)?);
            if own.is_empty() && other.is_empty() {
                break;
            }
            for at in 0..own.len().max(other.len()) {
                let value = |values: &[f64]| values.get(at).copied().filter(|value| !value.is_nan());
                contrasts[at % self.width].add(value(&own), value(&other), paired);
            }
        }
        Ok(contrasts)
    }

    /// A row for each output of a point.
    fn rows(
        &mut self,
        plan: &Plan,
        outputs: &[Output],
        (own, baseline): (u32, u32),
        watch: &Watch,
    ) -> Result<Vec<Vec<Value>>> {
        let point = plan.point(own)?;
        let contrasts = self.contrast(own as usize, baseline as usize, plan.experiment.paired(), watch)?;
        let row = |(output, contrast): (&Output, Contrast)| {
            let means =
                [contrast.point, contrast.baseline].map(|moments| (moments.count > 0.0).then_some(moments.mean));
            let mut row: Vec<_> = [number(own), number(baseline)].into_iter().chain(point.values().cloned()).collect();
            row.extend([output.column.name.as_str().into(), (contrast.point.count as u64).into()]);
            row.extend(means.into_iter().chain(contrast.difference()).chain(contrast.relative()).map(Value::from));
            row
        };
        Ok(outputs.iter().zip(contrasts).map(row).collect())
    }
}

fn columns(plan: &Plan) -> Vec<Column> {
    let real = |name, meaning| Column::new(name, ColumnType::Real, meaning);
    let estimates =
        [("difference", "`mean` less `baseline_mean`."), ("relative", "`difference` over `baseline_mean`.")];
    let mut columns = [
        vec![point_column(), whole_number("baseline_point", "The point that it is compared with.")],
        plan.experiment.columns(),
    ]
    .concat();
    columns.extend([
        Column::new("output", ColumnType::Text, "What is compared."),
        whole_number("replicas", "The point's runs that count; if the runs are paired, the pairs."),
        real("mean", "The output's mean at the point."),
        real("baseline_mean", "Its mean at the baseline."),
    ]);
    for (name, meaning) in estimates {
        columns
            .extend(["", "_low", "_high"].map(|end| Column::new(&format!("{name}{end}"), ColumnType::Real, meaning)));
    }
    columns
}

/// Each point that has a baseline, and that baseline, by number. `baselines` is by index.
fn pairs(plan: &Plan, baselines: &[Option<usize>]) -> impl Iterator<Item = (u32, u32)> {
    let numbers = plan.numbers_by_index();
    (0..).zip(plan.order()).filter_map(move |(point, index)| Some((point, numbers[baselines[index as usize]?])))
}

/// Builds the table, and returns it with the rows of its first `most_points` points.
pub fn effects(
    runs @ StoredRuns { plan, watch, .. }: StoredRuns<'_>,
    baselines: &[Option<usize>],
    most_points: usize,
    target: &Target<'_>,
) -> Result<((String, Staged), Table)> {
    let (outputs, scratch) = (Output::all(&plan.experiment), target.staging.path().into());
    let mut all = Outputs::gather(runs, &outputs, scratch, |_| true)?;
    let mut head = Table { columns: columns(plan), rows: Vec::new() };
    let mut table = RowWriter::new(target, "effects", head.columns.clone())?;
    for (place, pair) in pairs(plan, baselines).enumerate() {
        let rows = all.rows(plan, &outputs, pair, watch)?;
        rows.iter().try_for_each(|row| table.push(row))?;
        head.rows.extend(rows.into_iter().filter(|_| place < most_points));
    }
    Ok((table.finish()?, head))
}

/// Only the rows of the first `most_points` points. It writes nothing to the folder.
pub fn effects_head(
    runs @ StoredRuns { plan, watch, .. }: StoredRuns<'_>,
    baselines: &[Option<usize>],
    most_points: usize,
) -> Result<Table> {
    let pairs: Vec<_> = pairs(plan, baselines).take(most_points).collect();
    let wanted: HashSet<_> = pairs.iter().flat_map(|&(point, baseline)| [point, baseline]).collect();
    let outputs = Output::all(&plan.experiment);
    let mut all = Outputs::gather(runs, &outputs, env::temp_dir(), |point| wanted.contains(&point))?;
    let rows = pairs.into_iter().map(|pair| all.rows(plan, &outputs, pair, watch)).collect::<Result<Vec<_>>>()?;
    Ok(Table { columns: columns(plan), rows: rows.concat() })
}
