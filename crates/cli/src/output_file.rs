//! A file that the user named. What was there before stays until the new one is whole.

use std::{
    fs::{self, File},
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
};

use crate::error::{Error, Result};

pub struct OutputFile {
    writer: BufWriter<File>,
    path: PathBuf,
    /// Where it is written meanwhile. A pipe or a device is written to directly.
    draft: Option<PathBuf>,
}

impl OutputFile {
    /// Fails now, before any work, if the file cannot be written.
    pub fn create(path: &Path) -> Result<Self> {
        let is_plain = path.symlink_metadata().map_or(true, |existing| existing.is_file());
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let draft = is_plain.then(|| path.with_file_name(format!(".{name}.{}.tmp", std::process::id())));
        let file = match &draft {
            Some(draft) => File::create_new(draft),
            None => File::create(path),
        };
        let file = file.map_err(|error| Error::BadInput(format!("cannot write {}: {error}", path.display())))?;
        Ok(Self { writer: BufWriter::new(file), path: path.into(), draft })
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()?;
        self.draft.as_ref().map_or(Ok(()), |draft| fs::rename(draft, &self.path))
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

impl Drop for OutputFile {
    fn drop(&mut self) {
        _ = self.draft.take().map(fs::remove_file);
    }
}
