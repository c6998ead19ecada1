//! Files that have a correct checksum, but are not what epigrid wrote for their folder.

use std::{
    fs,
    path::{Path, PathBuf},
};

use epigrid_experiment::{Experiment, Loader};
use epigrid_runner::{Error, Format, Runner};
use serde_json::{Value as Json, json};
use tempfile::{TempDir, tempdir};
use xxhash_rust::xxh3::xxh3_64;

const SWEEP: &str = "model = 'sir'\nreplicas = 2\nmax_steps = 4\nparams.size = 8\n";
const SERIES: &str = "output.series = true";
fn runner() -> Runner {
    Runner::new(Loader::built_in())
}

fn run(text: &str) -> TempDir {
    let folder = tempdir().unwrap();
    runner().run(&Loader::built_in().text("test", text).unwrap(), folder.path()).unwrap();
    folder
}

fn read_without_checksum(path: &Path) -> Vec<u8> {
    fs::read(path).unwrap().split_last_chunk::<8>().unwrap().0.to_vec()
}

fn write_with_checksum(path: &Path, bytes: &[u8]) {
    fs::write(path, [bytes, &xxh3_64(bytes).to_le_bytes()].concat()).unwrap();
}

fn parts(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder.join(".epigrid")).unwrap().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "part")).collect()
}

fn export(folder: &Path) -> Result<(), Error> {
    runner().open(folder)?.export(tempdir().unwrap().path(), Format::Parquet).map(drop)
}

#[test]
fn the_runs_of_another_experiment_do_not_count() {
    let folder = run(&[SWEEP, SERIES].concat());
    for other in ["", "output.series.every = 2", "output.series = true\ninterventions.a.infect = 1"] {
        parts(folder.path()).into_iter().for_each(|part| fs::remove_file(part).unwrap());
        let other = run(&[SWEEP, other].concat());
        for part in parts(other.path()) {
            fs::copy(&part, folder.path().join(".epigrid").join(part.file_name().unwrap())).unwrap();
        }
        let status = runner().open(folder.path()).unwrap().status();
        assert!(status.runs == 0 && status.damaged.len() == parts(folder.path()).len(), "{status:?}");
    }
}

#[test]
fn a_part_with_any_byte_changed_or_cut_short_causes_no_panic() {
    let folder = run(&[SWEEP, SERIES].concat());
    let path = parts(folder.path()).remove(0);
    let intact = read_without_checksum(&path);
    let blocks_start = intact.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    for at in blocks_start..intact.len() {
        let mut changed = intact.clone();
        changed[at] ^= 0xC7;
        write_with_checksum(&path, &changed);
        _ = export(folder.path());
    }
    write_with_checksum(&path, &intact[..intact.len() - 1]);
    assert!(export(folder.path()).unwrap_err().to_string().contains("cut short"));
}

/// Exports a folder of format 1 with the records that `edit` makes of those of `source`, and counts its runs.
fn export_format_1(source: &str, edit: fn(Vec<Vec<u8>>) -> Vec<Vec<u8>>) -> Result<u64, Error> {
    /// A record's header ends with the length of its bytes.
    const HEADER_BYTES: usize = 20;
    let (fixtures, folder) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("../cli/tests/fixtures"), tempdir().unwrap());
    let (mut rest, mut records) = (read_without_checksum(&parts(&fixtures.join(source))[0]), Vec::new());
    while let Some(length) = rest.get(..HEADER_BYTES).and_then(<[u8]>::last_chunk) {
        let end = HEADER_BYTES + u32::from_le_bytes(*length) as usize;
        records.push(rest.drain(..end).collect());
    }
    fs::create_dir(folder.path().join(".epigrid")).unwrap();
    fs::copy(fixtures.join("v1-interventions/manifest.json"), folder.path().join("manifest.json")).unwrap();
    write_with_checksum(&folder.path().join(".epigrid/00000000-0.part"), &edit(records).concat());
    export(folder.path())?;
    Ok(runner().open(folder.path())?.status().runs)
}

#[test]
fn records_of_format_1_that_do_not_fit_their_folder_are_never_used() {
    assert_eq!(export_format_1("v1-interventions", |records| records).unwrap(), 4);
    for other in ["v1-sir-young", "v1-thinned", "v1-long-series"] {
        assert_eq!(export_format_1(other, |records| records).unwrap(), 0, "{other}");
    }
    let edits: [fn(Vec<Vec<u8>>) -> _; 2] =
        [|records| records.into_iter().rev().collect(), |records| vec![records[0][..records[0].len() - 1].to_vec()]];
    for edit in edits {
        assert!(
            export_format_1("v1-interventions", edit).unwrap_err().to_string().contains("out of order or cut short")
        );
    }
}

fn calibration() -> Experiment {
    let text = "model = 'sir'\nparams.size = 8\n[calibrate]\ndata = 'data'\nstep = 'day'\ncount = 'cases'\n\
        particles = 10\nmax_runs = 20\npriors.p_infect = { from = 0, to = 1 }";
    Loader::built_in().text_with_files("test", text, &|_| Ok(b"day,cases\n1,2\n2,30".into())).unwrap()
}

#[test]
fn a_calibrations_impossible_state_counts_as_damaged() {
    let experiment = calibration();
    let folder = tempdir().unwrap();
    runner().calibrate(&experiment, folder.path()).unwrap();
    let path = folder.path().join(".epigrid/calibration");
    let intact: Json = serde_json::from_slice(&read_without_checksum(&path)).unwrap();
    for (place, value, is_valid) in [
        ("/population/0/shares/0", json!(0.5), true),
        ("/population/0/shares/0", json!(1.5), false),
        ("/population/0/weight", json!(-1.0), false),
        ("/open_runs", json!(u64::MAX), false),
    ] {
        let mut state = intact.clone();
        *state.pointer_mut(place).unwrap() = value;
        write_with_checksum(&path, state.to_string().as_bytes());
        assert_eq!(runner().open_calibration(folder.path()).unwrap().status().damaged.is_empty(), is_valid, "{place}");
    }
}

#[test]
fn a_calibration_that_was_stopped_before_its_first_run_exports_no_particle() {
    let experiment = calibration();
    let folder = tempdir().unwrap();
    runner().calibrate(&experiment, folder.path()).unwrap();
    fs::remove_file(folder.path().join(".epigrid/calibration")).unwrap();
    let calibrated = runner().open_calibration(folder.path()).unwrap();
    assert!(calibrated.posterior().rows.is_empty() && calibrated.fit().unwrap().fitted.is_none());
    assert_eq!(calibrated.export(tempdir().unwrap().path(), Format::Parquet).unwrap().len(), 3);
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
