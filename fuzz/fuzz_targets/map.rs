//! Maps and density maps: text, CSV, PNG and NumPy arrays.

#![no_main]

use epigrid_fuzz::with_file;

const EXPERIMENTS: [&str; 2] = ["model = 'sir'\nparams.map = 'file'", "model = 'sir'\nparams.density_map = 'file'"];

/// Corrects the checksum of each chunk of a PNG. Otherwise the decoder would reject every mutation at once.
fn fix_png_checksums(file: &mut [u8]) -> Option<()> {
    let mut rest = file.starts_with(b"\x89PNG").then_some(file)?.get_mut(8..)?;
    loop {
        let length = u32::from_be_bytes(*rest.split_off_mut(..4)?.first_chunk()?);
        let checksum = crc32fast::hash(rest.split_off_mut(..length as usize + 4)?);
        rest.split_off_mut(..4)?.copy_from_slice(&checksum.to_be_bytes());
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut file = bytes.to_vec();
    fix_png_checksums(&mut file);
    EXPERIMENTS.into_iter().for_each(|text| with_file(text, &file));
});
