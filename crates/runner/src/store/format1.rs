//! Reading the parts of results format 1, by converting them to the current format in a scratch folder.
//!
//! A format 1 part is a sorted list of records whose values have no names or types (see `docs/reference/format.md`). It
//! does not identify its experiment either, so one of its runs is replayed to check that it belongs to the folder.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{self, BufReader, Read, Seek},
    num::NonZero,
    path::Path,
};

use epigrid_core::{Backend, Column, Run, Value};

use super::{
    BlockBuilder, BlockLayout, PartSet, RunId, SEGMENT_ROWS, Staging,
    bit_packing::ByteReader,
    checked_read::{BUFFER_BYTES, checked_len, list_folder, open_if_present},
    part::is_format1_part,
    part_set::MAX_PART_BYTES,
};
use crate::{
    error::{Error, IoContext, Result},
    plan::{Bytes, Monitor, Plan, Resources, thread_pool},
};

/// The rows in each record of a long series.
const CHUNK_ROWS: usize = 4096;
const MAX_REPLAY_CELL_STEPS: u64 = 1 << 26;
/// The outputs that every model had in format 1, which cannot hold any later ones.
const RUN_OUTPUTS: [&str; 8] =
    ["people", "steps", "extinct", "total_infections", "attack_rate", "peak_active", "peak_step", "equilibrium_step"];
const STEP_OUTPUTS: [&str; 6] = ["active", "new_infections", "growth", "stability", "entropy", "equilibrium"];

/// Converts the parts in `folder` without changing them. The result is kept in unnamed files under `scratch`.
pub fn convert(folder: &Path, plan: &Plan, scratch: &Path, monitor: &Monitor) -> Result<PartSet> {
    let mut converter = Converter::new(plan, scratch, monitor);
    // One file is open at a time, since there can be thousands. A writer of the old release may compact them
    // meanwhile, so the folder is listed again until it has nothing new.
    let mut seen = BTreeSet::new();
    loop {
        let new: Vec<_> = list_folder(folder)?
            .into_iter()
            .filter(|name| is_format1_part(name) && seen.insert(name.clone()))
            .collect();
        if new.is_empty() {
            return converter.commit().map(|()| converter.parts);
        }
        new.iter().try_for_each(|name| converter.add_part(&folder.join(name)))?;
    }
}

struct Converter<'a> {
    plan: &'a Plan,
    monitor: &'a Monitor,
    /// The position in `outputs` at which the model's outputs end and the interventions' begin.
    own_outputs_end: usize,
    outputs: Vec<Column>,
    builder: BlockBuilder,
    parts: PartSet,
    staging: Staging,
}

impl<'a> Converter<'a> {
    fn new(plan: &'a Plan, scratch: &Path, monitor: &'a Monitor) -> Self {
        let schema = plan.experiment.schema();
        let is_state = |name: &str| schema.states.iter().any(|state| state.name == name);
        let is_model_output = |column: &Column| schema.run_outputs.iter().any(|output| output.name == column.name);
        let is_intervention = |column: &Column| column.name.ends_with(".steps_on") && !is_model_output(column);
        let mut outputs = plan.experiment.run_columns().to_vec();
        outputs.retain(|column| {
            RUN_OUTPUTS.contains(&column.name.as_str())
                || column.name.strip_prefix("final_").is_some_and(is_state)
                || is_model_output(column)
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
            monitor,
            own_outputs_end: outputs.iter().filter(|column| !is_intervention(column)).count(),
            builder: BlockBuilder::new(BlockLayout::new(&outputs, &steps), &outputs),
            // This path does not exist, so compaction cannot remove a real file.
            parts: PartSet::empty(&scratch.join("epigrid-converted")),
            staging: Staging::scratch(scratch),
            outputs,
        }
    }

    fn commit(&mut self) -> Result<()> {
        self.parts.commit(&mut self.builder.take(), &self.staging)?;
        self.parts.compact(self.plan, &self.staging, self.monitor)
    }

    fn add_part(&mut self, path: &Path) -> Result<()> {
        let Some(file) = open_if_present(path)? else { return Ok(()) };
        let (plan, monitor) = (self.plan, self.monitor);
        let part = match checked_len(&file, path, monitor)?.map(|len| Format1Part { file, len, path }) {
            Some(part) if self.matches_replay(&part)? => part,
            _ => {
                self.parts.damaged.push(path.into());
                return Ok(());
            }
        };
        part.for_each_record(monitor, |[point, replica, chunk, steps], bytes| {
            let Some(point_hash) = plan.point_hash(point) else { return Ok(()) };
            self.add_record(RunId { point, point_hash, replica }, chunk, steps, ByteReader(bytes)).ok_or_else(|| {
                Error::Refused(format!(
                    "the stored replica {replica} of point {point} is no run of this folder's experiment; `--force` starts over"
                ))
            })?;
            if self.builder.size() >= MAX_PART_BYTES { self.commit() } else { Ok(()) }
        })
    }

    /// Replays the part's longest run of at most [`MAX_REPLAY_CELL_STEPS`], and returns whether it ends as stored. If
    /// every run is longer, only the population at step 0 is compared, and on an even larger grid nothing is.
    fn matches_replay(&self, part: &Format1Part<'_>) -> Result<bool> {
        let (plan, mut chosen) = (self.plan, None);
        part.for_each_record(self.monitor, |[point, replica, chunk, steps], bytes| {
            let cells = plan.points.get(point as usize).map_or(u64::MAX, |planned| planned.cells);
            let replayed = Some(steps).filter(|&steps| cells.saturating_mul(steps.into()) <= MAX_REPLAY_CELL_STEPS);
            if chunk == 0 && cells <= MAX_REPLAY_CELL_STEPS && chosen.as_ref().is_none_or(|(best, _)| replayed > *best)
            {
                chosen = Some((replayed, (point, replica, self.read_run(&mut ByteReader(bytes)))));
            }
            Ok(())
        })?;
        let has_stream = plan.stream_version == plan.experiment.schema().stream_version;
        let Some((steps, (point, replica, run))) = chosen.filter(|_| has_stream) else { return Ok(true) };
        let (Some((_, stored)), point) = (run, plan.point(point)?) else { return Ok(false) };

        let mut row = Vec::new();
        thread_pool(&Resources { threads: NonZero::<usize>::MIN, memory: Bytes(u64::MAX) })?.install(|| {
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
    fn read_run(&self, reader: &mut ByteReader<'_>) -> Option<(usize, Vec<Value>)> {
        let (chunks, mut row) = (u32::try_from(reader.varint()? >> 1).ok()?, read_row(reader)?);
        // The model may have gained outputs since the run was stored. They are null.
        let own_outputs = self.plan.experiment.schema().run_outputs.len();
        let gained = self.outputs.len().checked_sub(row.len()).filter(|&gained| gained <= own_outputs)?;
        let end = self.own_outputs_end - gained;
        row.splice(end..end, vec![Value::Null; gained]);
        Some((chunks as usize, row))
    }

    /// Chunk 0 holds a run's outputs and the end of its series. Chunks 1 and up hold the full chunks before that end.
    fn add_record(&mut self, run: RunId, chunk: u32, steps: u32, mut reader: ByteReader<'_>) -> Option<()> {
        if chunk > 0 {
            let end = self.add_series(run, chunk as usize - 1, u32::MAX, reader)?;
            return (end == chunk as usize * CHUNK_ROWS).then_some(());
        }
        let (chunks, row) = self.read_run(&mut reader)?;
        let rows = self.add_series(run, chunks, steps, reader)?;
        self.builder.add_run(run, &row);
        (rows == self.plan.recorded_steps(run.replica).map_or(0, |kept| kept.rows(steps))).then_some(())
    }

    /// Adds the rows that follow `chunks` full chunks, and returns how many the series then has.
    fn add_series(&mut self, run: RunId, chunks: usize, last_step: u32, mut reader: ByteReader<'_>) -> Option<usize> {
        let (mut rows, mut columns) = (chunks * CHUNK_ROWS, Vec::new());
        let own_outputs = self.plan.experiment.schema().step_outputs.len();
        while !reader.0.is_empty() {
            if columns.is_empty() {
                columns = self.builder.step_columns();
            }
            let (step, row) = (reader.varint()?, read_row(&mut reader)?);
            let is_due = step == u64::from(self.plan.recorded_steps(run.replica)?.step(rows, last_step));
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
struct Format1Part<'a> {
    file: File,
    len: u64,
    path: &'a Path,
}

impl Format1Part<'_> {
    /// Visits each record's point, replica, chunk and steps, and its bytes.
    fn for_each_record(&self, monitor: &Monitor, mut visit: impl FnMut([u32; 4], &[u8]) -> Result<()>) -> Result<()> {
        (&self.file).rewind().context("read", self.path)?;
        let mut rest = BufReader::with_capacity(BUFFER_BYTES, &self.file).take(self.len);
        let (mut bytes, mut previous) = (Vec::new(), [0; 3]);
        while rest.limit() > 0 {
            monitor.check_stop()?;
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

fn read_row(reader: &mut ByteReader<'_>) -> Option<Vec<Value>> {
    let width = reader.varint().filter(|&width| width <= reader.0.len() as u64)?;
    let mut row = Vec::with_capacity(width as usize);
    for _ in 0..width {
        row.push(match reader.varint()? {
            0 => Value::Null,
            flag @ (1 | 2) => Value::Bool(flag == 2),
            3 => Value::Real(f64::from_le_bytes(reader.0.split_off(..8)?.try_into().ok()?)),
            4 => Value::Int(!reader.varint()? as i64),
            5 => reader.text()?.into(),
            count => Value::Int((count - 6) as i64),
        });
    }
    Some(row)
}
