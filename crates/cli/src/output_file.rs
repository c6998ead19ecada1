//! Writes a file that the user named. An existing file is replaced only once the new one is complete.

use std::{
    fs::File,
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use epigrid_runner::internal::persist;
use tempfile::{Builder, TempPath};

use crate::error::{Error, Result};

pub struct OutputFile {
    writer: BufWriter<File>,
    path: PathBuf,
    /// Holds the contents until [`Self::finish`]. `None` for a pipe, device or link, which is written directly.
    temporary: Option<TempPath>,
}

impl OutputFile {
    /// Opens the file at once, so that an unwritable path fails before any work is done.
    pub fn create(path: &Path) -> Result<Self> {
        let opened = if path.symlink_metadata().map_or(true, |existing| existing.is_file()) {
            // `tempfile`'s own way of opening would make the file readable only by its owner.
            let prefix = format!(".{}.", path.file_name().unwrap_or_default().to_string_lossy());
            let create = |path: &Path| File::create_new(path);
            let temporary =
                Builder::new().prefix(&prefix).suffix(".tmp").make_in(path.parent().unwrap_or(path), create);
            temporary.map(|temporary| temporary.into_parts()).map(|(file, path)| (file, Some(path)))
        } else {
            File::create(path).map(|file| (file, None))
        };
        let (file, temporary) =
            opened.map_err(|error| Error::BadInput(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { writer: BufWriter::new(file), path: path.into(), temporary })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        self.temporary.map_or(Ok(()), |temporary| persist(temporary, &self.path))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush()
    }
}
