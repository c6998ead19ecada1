//! A list of numbers that moves to an unnamed temporary file when it outgrows memory.

use std::{
    io::{self, BufWriter, Read, Seek, SeekFrom, Write},
    ops::Range,
    path::Path,
};

use tempfile::SpooledTempFile;

/// How many numbers are kept in memory before all of them move to the file.
const IN_MEMORY: usize = 1 << 21;

pub struct SpillFile(BufWriter<SpooledTempFile>);

impl SpillFile {
    pub fn new(folder: &Path) -> Self {
        Self(BufWriter::with_capacity(1 << 16, SpooledTempFile::new_in(IN_MEMORY * size_of::<f64>(), folder)))
    }

    /// Appends numbers. All of them must be appended before any is read.
    pub fn push(&mut self, numbers: impl Iterator<Item = f64>) -> io::Result<()> {
        numbers.map(f64::to_ne_bytes).try_for_each(|bytes| self.0.write_all(&bytes))
    }

    pub fn read(&mut self, range: Range<usize>) -> io::Result<Vec<f64>> {
        let mut numbers = vec![0.0; range.len()];
        self.0.seek(SeekFrom::Start((range.start * size_of::<f64>()) as u64))?;
        self.0.get_mut().read_exact(bytemuck::cast_slice_mut(&mut numbers)).map(|()| numbers)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_span_the_file_and_memory() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = SpillFile::new(folder.path());
        (0..2 * IN_MEMORY + 10).for_each(|number| file.push([number as f64].into_iter()).unwrap());
        for start in [0, IN_MEMORY - 2, 2 * IN_MEMORY - 2, 2 * IN_MEMORY + 3] {
            assert_eq!(file.read(start..start + 4).unwrap(), [0, 1, 2, 3].map(|at| (start + at) as f64));
        }
    }
}
