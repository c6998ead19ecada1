//! The private files of a results folder: its manifest, its parts and a calibration's state.
//!
//! An input is these files, each after a line with its name. They are given their checksums here.

#![no_main]

use std::{fs, io, path::Path};

use epigrid_fuzz::{MOST_POINTS, RUNNER, is_large};
use epigrid_runner::{Error, Format};
use xxhash_rust::xxh3::xxh3_64;

/// What stands before a file's name.
const MARK: &[u8] = b"\n==> ";
const ROOM: usize = 2000;

/// Each file's name and bytes.
fn files(mut rest: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    std::iter::from_fn(move || {
        rest = rest.strip_prefix(MARK)?;
        let end = rest.windows(MARK.len()).position(|window| window == MARK).unwrap_or(rest.len());
        let mut pieces = rest.split_off(..end)?.splitn(2, |&byte| byte == b'\n');
        let name = str::from_utf8(pieces.next()?).ok()?;
        name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)).then_some((name, pieces.next()?))
    })
}

/// Whether a manifest's experiment would take long to check, point by point.
fn is_slow(manifest: &[u8], bundle: &[u8]) -> bool {
    let json: serde_json::Value = serde_json::from_slice(manifest).unwrap_or_default();
    let read_input = |_: &Path| {
        Ok(files(bundle).find(|(name, _)| name.ends_with(".input")).ok_or(io::ErrorKind::NotFound)?.1.to_vec())
    };
    json["experiment"].as_str().is_some_and(|text| {
        let load = || RUNNER.loader().text_with_files("", text, &read_input);
        is_large(text) || load().is_ok_and(|experiment| experiment.points() > MOST_POINTS)
    })
}

fn read_sweep(folder: &Path) -> Result<(), Error> {
    let mut results = RUNNER.open(folder)?;
    results.status();
    results.summary(10)?;
    results.overview(ROOM)?;
    results.export(&folder.join("export"), Format::Csv)?;
    results.export(&folder.join("export"), Format::Parquet)?;
    results.find_run(0, 0).map(drop)
}

fn read_calibration(folder: &Path) -> Result<(), Error> {
    let calibrated = RUNNER.open_calibration(folder)?;
    calibrated.status();
    calibrated.marginals();
    // The fit may run each particle again.
    let cells = calibrated.experiment().point(0)?.scenario().size().cells();
    if cells <= 1024 && calibrated.calibration().project <= 100 {
        calibrated.overview(&calibrated.fit()?, ROOM)?;
        calibrated.export(&folder.join("export"), Format::Csv)?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|bundle: &[u8]| {
    if files(bundle).any(|(name, bytes)| name == "manifest.json" && is_slow(bytes, bundle)) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let private = folder.path().join(".epigrid");
    fs::create_dir(&private).unwrap();
    for (name, bytes) in files(bundle) {
        let seal = if name.ends_with(".input") { &[][..] } else { &xxh3_64(bytes).to_le_bytes() };
        // Not every name is one that a file can have.
        _ = fs::write(private.join(name), [bytes, seal].concat());
    }
    _ = read_sweep(folder.path());
    _ = read_calibration(folder.path());
});
