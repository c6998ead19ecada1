//! The private files of a results folder: its manifest, its parts and a calibration's state.
//!
//! An input is a bundle of these files, each preceded by a line with its name. The target adds their checksums.

#![no_main]

use std::{fs, io, path::Path};

use epigrid_fuzz::{MAX_POINTS, RUNNER, is_large};
use epigrid_runner::{Error, Format};
use epigrid_web::{write_calibration_report, write_report};
use xxhash_rust::xxh3::xxh3_64;

/// The marker before each file's name in a bundle.
const NAME_MARKER: &[u8] = b"\n==> ";

/// Each file's name and bytes.
fn files(mut rest: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    std::iter::from_fn(move || {
        rest = rest.strip_prefix(NAME_MARKER)?;
        let end = rest.windows(NAME_MARKER.len()).position(|window| window == NAME_MARKER).unwrap_or(rest.len());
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
        is_large(text) || load().is_ok_and(|experiment| experiment.points() > MAX_POINTS)
    })
}

fn read_sweep(folder: &Path) -> Result<(), Error> {
    let mut results = RUNNER.open(folder)?;
    results.status();
    results.summary(10)?;
    write_report(&mut results, None)?;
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
        write_calibration_report(&calibrated, None)?;
        calibrated.export(&folder.join("export"), Format::Csv)?;
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(init: epigrid_fuzz::allow_parquet_panics(), |bundle: &[u8]| {
    if files(bundle).any(|(name, bytes)| name == "manifest.json" && is_slow(bytes, bundle)) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let private = folder.path().join(".epigrid");
    fs::create_dir(&private).unwrap();
    for (name, bytes) in files(bundle) {
        let checksum = if name.ends_with(".input") { &[][..] } else { &xxh3_64(bytes).to_le_bytes() };
        // Some fuzzed names are not valid file names.
        _ = fs::write(private.join(name), [bytes, checksum].concat());
    }
    _ = read_sweep(folder.path());
    _ = read_calibration(folder.path());
});
