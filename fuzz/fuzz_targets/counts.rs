//! Case counts and their dates. The first byte chooses how they are read.

#![no_main]

const EXPERIMENT: &str = "model = 'sir'
params.size = 64
[calibrate]
data = 'file'
count = 'cases'
priors.p_infect = { from = 0.0, to = 1.0 }
";

const READING_OPTIONS: [&str; 6] = [
    "date = 'date'",
    "step = 'date'",
    "date = 'date'\ncumulative = true\nuntil = 2024-03-04",
    "date = 'date'\naggregate = 7\ndecimal = ','",
    "date = 'date'\nwhere = { place = 'a' }",
    "date = 'date'\ndate_format = '%d/%m/%Y'\nencoding = 'shift_jis'",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Some((&choice, file)) = bytes.split_first() {
        epigrid_fuzz::with_file(
            &[EXPERIMENT, READING_OPTIONS[usize::from(choice) % READING_OPTIONS.len()]].concat(),
            file,
        );
    }
});
