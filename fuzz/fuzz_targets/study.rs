//! Expressions in every place that takes one, and tables of forcing.

#![no_main]

use epigrid_fuzz::with_file;

const PLACES: [&str; 4] = [
    "model = 'sir'\nmax_steps = 9\nparams = { size = 4, x = 2 }\nforcing.p_import = 'x'\nforcing.p_infect = TEXT",
    "model = 'walkers'\nparams = { size = 4, people = 9 }\nmeasures = { x = TEXT, y.mean = TEXT }",
    "model = 'sir'\nparams.size = 4\ninterventions.a = { infect = 1, start_above = 1, watch = TEXT }",
    "model = 'custom'\nparams = { size = 4, x = 0.5 }\nstates = { a = {}, b = {} }\n\
     rules = [{ from = 'a', to = 'b', p = 'x', after = { mean = TEXT, sd = TEXT } }]",
];
const TABLES: [&str; 2] = [
    "model = 'sir'\nparams.size = 4\nforcing.p_infect = { file = 'file', step = 'day', column = 'x' }",
    "model = 'sir'\nparams.size = 4\nforcing.p_infect = { file = 'file', date = 'day', column = 'x', start = 2020-03-01 }",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let quoted = toml::Value::from(String::from_utf8_lossy(bytes).as_ref()).to_string();
    PLACES.into_iter().for_each(|text| with_file(&text.replace("TEXT", &quoted), b""));
    TABLES.into_iter().for_each(|text| with_file(text, bytes));
});
