//! A list of numbers that moves to a nameless file when it outgrows memory.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::PathBuf,
};

use crate::error::{IoContext, Result};

const IN_MEMORY: usize = 1 << 21;

pub struct Spool {
    folder: PathBuf,
    file: Option<File>,
    /// How many of the numbers are in the file. The rest are in `recent`.
    spilled: usize,
    recent: Vec<f64>,
    read: Vec<f64>,
}

impl Spool {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder, file: None, spilled: 0, recent: Vec::new(), read: Vec::new() }
    }

    pub fn push(&mut self, numbers: impl Iterator<Item = f64>) -> Result<()> {
        self.recent.extend(numbers);
        if self.recent.len() >= IN_MEMORY { self.spill().context("write to", &self.folder) } else { Ok(()) }
    }

    fn spill(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            none => none.insert(tempfile::tempfile_in(&self.folder)?),
        };
        file.seek(SeekFrom::Start((self.spilled * size_of::<f64>()) as u64))?;
        file.write_all(bytemuck::cast_slice(&self.recent))?;
        self.spilled += self.recent.len();
        self.recent.clear();
        Ok(())
    }

    pub fn read(&mut self, range: Range<usize>) -> Result<&[f64]> {
        let recent = &self.recent[range.start.saturating_sub(self.spilled)..range.end.saturating_sub(self.spilled)];
        let Some(file) = self.file.as_mut().filter(|_| range.start < self.spilled) else { return Ok(recent) };
        self.read.resize(range.len() - recent.len(), 0.0);
        file.seek(SeekFrom::Start((range.start * size_of::<f64>()) as u64))
            .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut self.read)))
            .context("read from", &self.folder)?;
        self.read.extend_from_slice(recent);
        Ok(&self.read)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_span_the_file_and_memory() {
        let folder = tempfile::tempdir().unwrap();
        let mut spool = Spool::new(folder.path().into());
        (0..2 * IN_MEMORY + 10).for_each(|number| spool.push([number as f64].into_iter()).unwrap());
        for start in [0, IN_MEMORY - 2, 2 * IN_MEMORY - 2, 2 * IN_MEMORY + 3] {
            assert_eq!(spool.read(start..start + 4).unwrap(), [0, 1, 2, 3].map(|at| (start + at) as f64));
        }
    }
}
