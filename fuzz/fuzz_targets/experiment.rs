//! Experiment files. The maps and tables that they name are those of the examples.

#![no_main]

use std::{fs, io, path::Path};

use epigrid_fuzz::{is_large, with_files};

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../experiments");

fn read_example(path: &Path) -> io::Result<Vec<u8>> {
    let name = path.file_name().ok_or(io::ErrorKind::NotFound)?;
    let read = |folder| fs::read(Path::new(EXAMPLES).join(folder).join(name)).ok();
    ["data", "maps", "points"].into_iter().find_map(read).ok_or(io::ErrorKind::NotFound.into())
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    if !is_large(&text) {
        with_files(&text, &read_example);
    }
});
