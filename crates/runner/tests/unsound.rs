//! Files that look whole, and yet are not what epigrid wrote for their folder.

use std::{fs, path::Path};

use epigrid_experiment::Loader;
use epigrid_runner::{Error, Format, Runner};
use serde_json::{Value as Json, json};
use tempfile::{TempDir, tempdir};
use xxhash_rust::xxh3::xxh3_64;

const SWEEP: &str = "model = 'sir'\nreplicas = 2\nmax_steps = 4\nparams.size = 8\n";
const SERIES: &str = "output.series = true";
/// A record's header ends with the length of its bytes.
const HEADER_BYTES: usize = 20;

fn runner() -> Runner {
    Runner::new(Loader::built_in())
}

fn run(text: &str) -> TempDir {
    let folder = tempdir().unwrap();
    runner().run(&Loader::built_in().text("test", text).unwrap(), folder.path()).unwrap();
    folder
}

fn unseal(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap().split_last_chunk::<8>().unwrap().0.to_vec()
}

fn seal(path: &Path, bytes: &[u8]) {
    fs::write(path, [bytes, &xxh3_64(bytes).to_le_bytes()].concat()).unwrap();
}

/// Removes a folder's parts, and returns their records in order.
fn take_records(folder: &TempDir) -> Vec<Vec<u8>> {
    let mut records = Vec::new();
    let paths = fs::read_dir(folder.path().join(".epigrid")).unwrap().map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| path.extension().is_some_and(|extension| extension == "part")) {
        let mut rest = unseal(&path);
        while let Some(length) = rest.get(..HEADER_BYTES).and_then(<[u8]>::last_chunk) {
            let end = HEADER_BYTES + u32::from_le_bytes(*length) as usize;
            records.push(rest.drain(..end).collect());
        }
        fs::remove_file(path).unwrap();
    }
    records.sort();
    records
}

/// Exports the folder of `text`, with these records in place of its own.
fn export_with(text: &str, records: &[Vec<u8>]) -> Result<(), Error> {
    let (folder, out) = (run(text), tempdir().unwrap());
    take_records(&folder);
    seal(&folder.path().join(".epigrid/00000000-0.part"), &records.concat());
    runner().open(folder.path())?.export(out.path(), Format::Parquet).map(drop)
}

#[test]
fn the_runs_of_another_experiment_are_refused() {
    let text = [SWEEP, SERIES].concat();
    export_with(&text, &take_records(&run(&text))).unwrap();
    for other in ["", "output.series.every = 2", "output.series = true\ninterventions.a.infect = 1"] {
        let error = export_with(&text, &take_records(&run(&[SWEEP, other].concat()))).expect_err(other);
        assert!(error.to_string().contains("no run of this folder's experiment"), "{other}: {error}");
    }
}

#[test]
fn records_out_of_order_or_cut_short_are_refused() {
    let [first, second] = take_records(&run(SWEEP)).try_into().unwrap();
    for records in [[second.clone(), first.clone()], [first, second[..second.len() - 1].to_vec()]] {
        assert!(export_with(SWEEP, &records).unwrap_err().to_string().contains("out of order or cut short"));
    }
}

#[test]
fn a_calibrations_impossible_state_counts_as_damaged() {
    let text = "model = 'sir'\nparams.size = 8\n[calibrate]\ndata = 'data'\nstep = 'day'\ncount = 'cases'\n\
        particles = 10\nmax_runs = 20\npriors.p_infect = { from = 0, to = 1 }";
    let experiment = Loader::built_in().text_with_files("test", text, &|_| Ok(b"day,cases\n1,2\n2,30".into())).unwrap();
    let folder = tempdir().unwrap();
    runner().calibrate(&experiment, folder.path()).unwrap();
    let path = folder.path().join(".epigrid/calibration");
    let sound: Json = serde_json::from_slice(&unseal(&path)).unwrap();
    for (place, value, is_sound) in [
        ("/population/0/shares/0", json!(0.5), true),
        ("/population/0/shares/0", json!(1.5), false),
        ("/population/0/weight", json!(-1.0), false),
        ("/open_runs", json!(u64::MAX), false),
    ] {
        let mut state = sound.clone();
        *state.pointer_mut(place).unwrap() = value;
        seal(&path, state.to_string().as_bytes());
        assert_eq!(runner().open_calibration(folder.path()).unwrap().status().damaged.is_empty(), is_sound, "{place}");
    }
}

#[test]
fn a_parquet_table_that_claims_a_trillion_rows_is_refused() {
    /// A field of the footer with the number 37, and one with 2^40.
    const ROWS: [&[u8]; 2] = [b"\x16\x4a", b"\x16\x80\x80\x80\x80\x80\x40"];
    let file = fs::read(run(&SWEEP.replace("= 2", "= 37")).path().join("runs.parquet")).unwrap();
    let (rest, length) = file.strip_suffix(b"PAR1").unwrap().split_last_chunk().unwrap();
    let (pages, footer) = rest.split_at(rest.len() - u32::from_le_bytes(*length) as usize);
    // The file's count comes first, and its row group's last.
    let places: Vec<_> = (0..footer.len()).filter(|&at| footer[at..].starts_with(ROWS[0])).collect();
    for at in [places[0], places[places.len() - 1]] {
        let footer = [&footer[..at], ROWS[1], &footer[at + ROWS[0].len()..]].concat();
        let file = [pages, &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat();
        let text = "model = 'sir'\ndesign = { kind = 'table', file = 'runs.parquet' }";
        let error = runner().loader().text_with_files("test", text, &|_| Ok(file.clone())).err().unwrap();
        assert!(error.message().contains("claims 1099511627776 rows"), "{error}");
    }
}
