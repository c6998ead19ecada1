//! The stored runs, one after another by point and replica.

use epigrid_core::Value;

use super::{
    Merge, Parts,
    record::{Decoder, Key},
};
use crate::{
    error::{Error, Result},
    watch::Watch,
};

/// What is known of a run without reading its row.
#[derive(Clone, Copy)]
pub struct StoredRun {
    pub replica: u32,
    pub steps: u32,
    pub died_out: bool,
}

pub struct Runs<'a> {
    merge: Merge<'a>,
    /// The current run's key, last step, number of chunks, and the rest of its record.
    key: Key,
    steps: u32,
    chunks: u32,
    bytes: Vec<u8>,
}

impl<'a> Runs<'a> {
    pub fn new(parts: &'a mut Parts) -> Result<Self> {
        Ok(Self { merge: Merge::new(parts)?, key: Key::default(), steps: 0, chunks: 0, bytes: Vec::new() })
    }

    /// Moves to the next run of this point. Points must be asked for in order.
    pub fn next_of(&mut self, point: u32) -> Result<Option<StoredRun>> {
        while let Some((header, bytes)) = self.merge.current().filter(|(header, _)| header.key.point <= point) {
            // Chunks without a run before them are from one that was stopped midway.
            if header.key.point < point || header.key.chunk > 0 {
                self.merge.advance()?;
                continue;
            }
            let mut decoder = Decoder(bytes);
            let flags = decoder.number();
            (self.key, self.steps, self.chunks) = (header.key, header.steps, (flags >> 1) as u32);
            decoder.0.clone_into(&mut self.bytes);
            self.merge.advance()?;
            return Ok(Some(StoredRun { replica: header.key.replica, steps: header.steps, died_out: flags & 1 == 1 }));
        }
        Ok(None)
    }

    /// Reads the current run's outputs, of which its experiment has `width`.
    pub fn row(&self, row: &mut Vec<Value>, width: usize) -> Result<()> {
        Decoder(&self.bytes).row(row);
        if row.len() == width { Ok(()) } else { Err(misfit(self.key)) }
    }

    /// Whether all the current run's chunks are there. This uses them up.
    pub fn has_whole_series(&mut self, watch: &Watch) -> Result<bool> {
        self.for_each_chunk(|_| watch.check())
    }

    /// Visits the recorded steps of the current run, with `row` to decode them into. They are `every` steps apart but
    /// for the last, and have `width` outputs.
    pub fn series(
        &mut self,
        (every, width): (u64, usize),
        row: &mut Vec<Value>,
        mut visit: impl FnMut(u64, &[Value]) -> Result<()>,
    ) -> Result<()> {
        let (key, last, mut due) = (self.key, u64::from(self.steps), Some(0));
        let mut steps = |mut decoder: Decoder<'_>, row: &mut Vec<Value>| {
            while !decoder.0.is_empty() {
                let step = decoder.number();
                decoder.row(row);
                if Some(step) != due || row.len() != width {
                    return Err(misfit(key));
                }
                due = (step < last).then(|| last.min(step + every));
                visit(step, row)?;
            }
            Ok(())
        };
        self.for_each_chunk(|bytes| steps(Decoder(bytes), row))?;
        let mut rest = Decoder(&self.bytes);
        rest.row(row);
        steps(rest, row)?;
        due.map_or(Ok(()), |_| Err(misfit(key)))
    }

    fn for_each_chunk(&mut self, mut visit: impl FnMut(&[u8]) -> Result<()>) -> Result<bool> {
        for chunk in 1..=self.chunks {
            match self.merge.current() {
                Some((header, bytes)) if header.key == Key { chunk, ..self.key } => visit(bytes)?,
                _ => return Ok(false),
            }
            self.merge.advance()?;
        }
        Ok(true)
    }
}

/// A checksum says that a part is as it was written, but not that it was written for this folder.
fn misfit(Key { point, replica, .. }: Key) -> Error {
    Error::Refused(format!(
        "the stored replica {replica} of point {point} is no run of this folder's experiment; `--force` starts over"
    ))
}
