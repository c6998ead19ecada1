//! Reading the parts of results format 1, by converting them to the present format in a scratch folder.
//!
//! A format 1 part is a sorted list of records, whose rows have no names or types. `docs/format.md` describes it.
//! Nor does a part name its experiment, so one of its runs is replayed to see that it belongs to the folder.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufReader, Read, Seek},
    num::NonZero,
    path::Path,
};

use epigrid_core::{Backend, Column, Run, Value};

use super::{
    BlockBuilder, Layout, Parts, RunId, SEGMENT_ROWS, Staging,
    disk::{self, BUFFER, absent_as_default},
    packing::Reader,
    writer::LARGEST_PART,
};
use crate::{
    Bytes, Resources,
    error::{Error, IoContext, Result},
    plan::Plan,
    watch::Watch,
};

/// The rows in each record of a long series.
const CHUNK_ROWS: usize = 4096;
/// The most cell-steps that go into checking one part.
const LONGEST_REPLAY: u64 = 1 << 26;
/// The outputs that all models had. Format 1 cannot hold any that were added since.
const RUN_OUTPUTS: [&str; 8] =
    ["people", "steps", "extinct", "total_infections", "attack_rate", "peak_active", "peak_step", "equilibrium_step"];
const STEP_OUTPUTS: [&str; 6] = ["active", "new_infections", "growth", "stability", "entropy", "equilibrium"];

/// Whether this is the name of a format 1 part, `SERIAL-TIER.part`.
pub fn is_part(name: &str) -> bool {
    let numbers = name.strip_suffix(".part").and_then(|stem| stem.split_once('-'));
    numbers.is_some_and(|(serial, tier)| serial.parse::<u64>().is_ok() && tier.len() < 6 && tier.parse::<u16>().is_ok())
}

/// Converts the parts in `folder`, which stays as it is. The result lives in files without a name under `scratch`.
pub fn convert(folder: &Path, plan: &Plan, scratch: &Path, watch: &Watch) -> Result<Parts> {
    let mut converter = Converter::new(plan, scratch, watch);
    // One file is open at a time, since there can be thousands. A writer of the old release may compact them
    // meanwhile, so the folder is listed again until it has nothing new.
    let mut seen = BTreeSet::new();
    loop {
        let new: Vec<_> =
            disk::list(folder)?.into_iter().filter(|name| is_part(name) && seen.insert(name.clone())).collect();
        if new.is_empty() {
            return converter.commit().map(|()| converter.parts);
        }
        new.iter().try_for_each(|name| converter.add_part(&folder.join(name)))?;
    }
}

struct Converter<'a> {
    plan: &'a Plan,
    watch: &'a Watch,
    /// How many values a run's row has up to the end of the model's own outputs, and the columns of them all.
    own_outputs_end: usize,
    outputs: Vec<Column>,
    builder: BlockBuilder,
    parts: Parts,
    staging: Staging,
}

impl<'a> Converter<'a> {
    fn new(plan: &'a Plan, scratch: &Path, watch: &'a Watch) -> Self {
        let schema = plan.experiment.schema();
        let is_state = |name: &str| schema.states.iter().any(|state| state.name == name);
        let is_intervention =
            |column: &Column| column.name.ends_with(".steps_on") && !schema.run_outputs.contains(column);
        let mut outputs = plan.experiment.run_columns().to_vec();
        outputs.retain(|column| {
            RUN_OUTPUTS.contains(&column.name.as_str())
                || column.name.strip_prefix("final_").is_some_and(is_state)
                || schema.run_outputs.contains(column)
                || is_intervention(column)
        });
        let mut steps = schema.step_columns();
        steps.retain(|column| {
            is_state(&column.name)
                || STEP_OUTPUTS.contains(&column.name.as_str())
                || schema.step_outputs.contains(column)
        });
        Self {
            plan,
            watch,
            own_outputs_end: outputs.iter().filter(|column| !is_intervention(column)).count(),
            builder: BlockBuilder::new(Layout::new(&outputs, &steps), &outputs),
            // Nothing has this path, so removing a part that was compacted removes no file.
            parts: Parts::empty(&scratch.join("epigrid-converted")),
            staging: Staging::scratch(scratch),
            outputs,
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.parts.commit(&mut self.builder.take(), &self.staging)?;
        self.parts.compact(self.plan, &self.staging, self.watch)
    }

    fn add_part(&mut self, path: &Path) -> Result<()> {
        let Some(file) = absent_as_default(File::open(path).map(Some)).context("read", path)? else { return Ok(()) };
        let (plan, watch) = (self.plan, self.watch);
        let part = disk::sealed_len(&file, path, || watch.check())?.map(|len| OldPart { file, len, path });
        let part = match part {
            Some(part) if self.belongs(&part)? => part,
            _ => {
                self.parts.damaged.push(path.into());
                return Ok(());
            }
        };
        part.for_each_record(watch, |[point, replica, chunk, steps], bytes| {
            let Some(identity) = plan.identity(point) else { return Ok(()) };
            self.add_record(RunId { point, identity, replica }, chunk, steps, Reader(bytes)).ok_or_else(|| {
                Error::Refused(format!(
                    "the stored replica {replica} of point {point} is no run of this folder's experiment; `--force` starts over"
                ))
            })?;
            if self.builder.size() >= LARGEST_PART { self.commit() } else { Ok(()) }
        })
    }

    /// Replays the part's longest run that is quick to make, and tells whether it ends as stored. If all are long, it
    /// compares only the people at step 0, and on a huge grid nothing.
    fn belongs(&self, part: &OldPart<'_>) -> Result<bool> {
        let (plan, mut chosen) = (self.plan, None);
        part.for_each_record(self.watch, |[point, replica, chunk, steps], bytes| {
            let cells = plan.points.get(point as usize).map_or(u64::MAX, |planned| planned.cells);
            let replayed = Some(steps).filter(|&steps| cells.saturating_mul(steps.into()) <= LONGEST_REPLAY);
            if chunk == 0 && cells <= LONGEST_REPLAY && chosen.as_ref().is_none_or(|(best, _)| replayed > *best) {
                chosen = Some((replayed, (point, replica, self.read_run(&mut Reader(bytes)))));
            }
            Ok(())
        })?;
        let has_stream = plan.stream_version == plan.experiment.schema().stream_version;
        let Some((steps, (point, replica, run))) = chosen.filter(|_| has_stream) else { return Ok(true) };
        let (Some((_, stored)), point) = (run, plan.point(point)?) else { return Ok(false) };

        let mut row = Vec::new();
        Resources { threads: NonZero::<usize>::MIN, memory: Bytes(u64::MAX) }.pool()?.install(|| {
            let mut run =
                Run::new(point.scenario(), Backend::fastest(), point.run_seed(replica), steps.unwrap_or(0).into());
            while run.step() {}
            run.run_row(&mut row);
        });
        let compared = if steps.is_some() { &RUN_OUTPUTS[..] } else { &["people"] };
        let named =
            |columns: &[Column], row: &[Value], name| row.get(columns.iter().position(|at| at.name == name)?).cloned();
        Ok(compared
            .iter()
            .all(|&name| named(&self.outputs, &stored, name) == named(plan.experiment.run_columns(), &row, name)))
    }

    /// Reads how many full chunks a run's series has, and the run's row.
    fn read_run(&self, reader: &mut Reader<'_>) -> Option<(usize, Vec<Value>)> {
        let (chunks, mut row) = (u32::try_from(reader.number()? >> 1).ok()?, read_row(reader)?);
        // A model may have gained outputs of its own since.
        let own_outputs = self.plan.experiment.schema().run_outputs.len();
        let gained = self.outputs.len().checked_sub(row.len()).filter(|&gained| gained <= own_outputs)?;
        let end = self.own_outputs_end - gained;
        row.splice(end..end, vec![Value::Null; gained]);
        Some((chunks as usize, row))
    }

    /// Chunk 0 is a run, with the end of its series. The others are the full chunks before that, from 1.
    fn add_record(&mut self, run: RunId, chunk: u32, steps: u32, mut reader: Reader<'_>) -> Option<()> {
        if chunk > 0 {
            let end = self.add_series(run, chunk as usize - 1, u32::MAX, reader)?;
            return (end == chunk as usize * CHUNK_ROWS).then_some(());
        }
        let (chunks, row) = self.read_run(&mut reader)?;
        let rows = self.add_series(run, chunks, steps, reader)?;
        self.builder.add_run(run, &row);
        (rows == self.plan.kept_steps(run.replica).map_or(0, |kept| kept.rows(steps))).then_some(())
    }

    /// Adds the rows that follow `chunks` full chunks, and returns how many the series then has.
    fn add_series(&mut self, run: RunId, chunks: usize, last_step: u32, mut reader: Reader<'_>) -> Option<usize> {
        let (mut rows, mut columns) = (chunks * CHUNK_ROWS, Vec::new());
        let own_outputs = self.plan.experiment.schema().step_outputs.len();
        while !reader.0.is_empty() {
            if columns.is_empty() {
                columns = self.builder.step_columns();
            }
            let (step, row) = (reader.number()?, read_row(&mut reader)?);
            let is_due = step == u64::from(self.plan.kept_steps(run.replica)?.step(rows, last_step));
            columns.len().checked_sub(row.len()).filter(|&gained| is_due && gained <= own_outputs)?;
            let values = row.iter().chain(std::iter::repeat(&Value::Null));
            columns.iter_mut().zip(values).for_each(|(column, value)| column.push(value));
            rows += 1;
            if rows % SEGMENT_ROWS == 0 || reader.0.is_empty() {
                self.builder.add_segment(run, ((rows - 1) / SEGMENT_ROWS) as u64, step, &mut columns);
            }
        }
        Some(rows)
    }
}

/// A format 1 part whose checksum is right.
struct OldPart<'a> {
    file: File,
    len: u64,
    path: &'a Path,
}

impl OldPart<'_> {
    /// Visits each record's point, replica, chunk and steps, and its bytes.
    fn for_each_record(&self, watch: &Watch, mut visit: impl FnMut([u32; 4], &[u8]) -> Result<()>) -> Result<()> {
        (&self.file).rewind().context("read", self.path)?;
        let mut rest = BufReader::with_capacity(BUFFER, &self.file).take(self.len);
        let (mut bytes, mut previous) = (Vec::new(), [0; 3]);
        while rest.limit() > 0 {
            watch.check()?;
            let mut header = [[0; 4]; 5];
            rest.read_exact(header.as_flattened_mut()).context("read", self.path)?;
            let [point, replica, chunk, steps, len] = header.map(u32::from_le_bytes);
            if std::mem::replace(&mut previous, [point, replica, chunk]) > previous || u64::from(len) > rest.limit() {
                return Err(io::Error::other("its records are out of order or cut short")).context("read", self.path);
            }
            bytes.resize(len as usize, 0);
            rest.read_exact(&mut bytes).context("read", self.path)?;
            visit([point, replica, chunk, steps], &bytes)?;
        }
        Ok(())
    }
}

fn read_row(reader: &mut Reader<'_>) -> Option<Vec<Value>> {
    let width = reader.number().filter(|&width| width <= reader.0.len() as u64)?;
    let mut row = Vec::with_capacity(width as usize);
    for _ in 0..width {
        row.push(match reader.number()? {
            0 => Value::Null,
            flag @ (1 | 2) => Value::Bool(flag == 2),
            3 => Value::Real(f64::from_le_bytes(reader.0.split_off(..8)?.try_into().ok()?)),
            4 => Value::Int(!reader.number()? as i64),
            5 => reader.text()?.into(),
            count => Value::Int((count - 6) as i64),
        });
    }
    Some(row)
}
