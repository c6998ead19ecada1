//! Tables of points and posteriors, as CSV and as Parquet.

#![no_main]

use epigrid_fuzz::with_file;

const EXPERIMENTS: [&str; 2] = [
    "model = 'sir'\ndesign = { kind = 'table', file = 'file' }",
    "model = 'sir'\ndesign = { kind = 'posterior', file = 'file', samples = 5 }",
];

libfuzzer_sys::fuzz_target!(init: epigrid_fuzz::allow_parquet_panics(), |file: &[u8]| {
    EXPERIMENTS.into_iter().for_each(|text| with_file(text, file));
});
