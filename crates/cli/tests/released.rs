//! The folders of earlier releases. The fixtures are never regenerated: a new format adds folders beside them.

mod common;

use std::{fs, process::Command};

use common::{EPIGRID, TestDir, fixture, numbers, succeeds};

/// Finished sweeps with at most two replicas.
const FINISHED: [&str; 11] = [
    "v1-sir",
    "v1-sir-young",
    "v1-town",
    "v1-walkers",
    "v1-custom",
    "v1-custom-state-names",
    "v1-custom-parameter-names",
    "v1-thinned",
    "v1-long-series",
    "v1-interventions",
    "v1-quoted-name",
];
const QUOTED_NAME: &str =
    "model = 'sir'\nparams.size = 8\n[interventions.\"mayor's \\\"stay home\\\" order\"]\nscale = { p_infect = 0.5 }";

/// A fixture's experiment file. One fixture needs a replacement, because the release wrote it as invalid TOML.
fn experiment_of(folder: &str) -> String {
    if folder == "v1-quoted-name" { "e.toml".into() } else { format!("{folder}/experiment.toml") }
}

#[test]
fn reading_a_folder_gives_its_values_and_changes_nothing() {
    let dir = TestDir::with("");
    for folder in FINISHED {
        dir.copy_fixture(folder);
        let before = dir.files(folder);
        let (stored, status) = (dir.table(&format!("{folder}/runs.parquet")), dir.json(&format!("status {folder}")));
        assert_eq!((&status["complete"], &status["runs"]), (&true.into(), &stored.height().into()));
        for (point, replica) in numbers(&stored, "point").into_iter().zip(numbers(&stored, "replica")) {
            dir.ok(&format!("replay {folder} --point {point} --replica {replica}"));
        }
        dir.ok(&format!("report {folder} --out {folder}.html"));
        dir.ok(&format!("export {folder} --out {folder}-exported"));
        dir.assert_same_values(folder, &format!("{folder}-exported"));
        assert!(dir.files(folder) == before, "{folder}");
    }
}

#[test]
fn the_experiment_files_give_the_same_rows() {
    let dir = TestDir::with(QUOTED_NAME);
    // The first was extended, so its file numbers the points otherwise.
    for folder in &FINISHED[1..] {
        dir.copy_fixture(folder);
        dir.ok(&format!("run {} --out {folder}-again", experiment_of(folder)));
        if *folder == "v1-interventions" {
            dir.ok("compare v1-interventions-again --baseline lockdown.enabled=false");
        }
        dir.assert_same_values(folder, &format!("{folder}-again"));
    }
}

#[test]
fn an_extension_migrates_a_folder_and_keeps_its_runs() {
    let dir = TestDir::with(QUOTED_NAME);
    for folder in FINISHED {
        dir.copy_fixture(folder);
        let (run, stored) =
            (format!("run {} --out {folder}", experiment_of(folder)), dir.table(&format!("{folder}/runs.parquet")));
        let replicas = numbers(&stored, "replica").into_iter().fold(0.0, f64::max) + 1.0;
        assert_eq!(dir.json(&run)["runs_new"], 0);
        assert!(
            dir.read(&format!("{folder}/manifest.json")).contains("\"format_version\": 1"),
            "there was nothing to do"
        );

        let extended = dir.json(&format!("{run} --set replicas={}", replicas + 1.0));
        assert_eq!(extended["runs_new"], extended["points"]);
        assert!(dir.read(&format!("{folder}/manifest.json")).contains("\"format_version\": 2"));
        assert!(dir.parts(folder).iter().all(|part| !part.ends_with("00000000-0.part")));
        let runs = dir.table(&format!("{folder}/runs.parquet"));
        assert!(runs.filter("replica", |replica| replica.number() < Some(replicas)) == stored, "{folder}");
        assert_eq!(dir.json(&format!("status {folder}"))["complete"], true);
    }
}

/// The run that was cut short is made again, in format 2, while its first rows are still those of format 1.
#[test]
fn a_higher_max_steps_gives_the_tables_of_a_fresh_folder() {
    let dir = TestDir::with("");
    for folder in ["v1-long-series", "v1-thinned"] {
        dir.copy_fixture(folder);
        for out in [folder, "fresh"] {
            dir.ok(&format!("run {folder}/experiment.toml --out {out} --set max_steps=4400"));
        }
        if folder == "v1-thinned" {
            // Format 1 did not store the running totals of a thinned series.
            let is_total = |table: &str, column: &str| {
                (table.contains("series") || table.contains("curves")) && column.starts_with("total_")
            };
            dir.assert_same_values_except(folder, "fresh", is_total);
        } else {
            dir.assert_same_tables(folder, "fresh");
        }
        fs::remove_dir_all(dir.path("fresh")).unwrap();
    }
}

#[test]
fn an_unfinished_folder_is_finished_as_the_release_would_have() {
    let dir = TestDir::with("");
    dir.copy_fixture("v1-unfinished");
    let status = dir.json("status v1-unfinished");
    assert_eq!([&status["runs"], &status["runs_missing"]], [8, 4]);
    assert_eq!(dir.json("run v1-unfinished/experiment.toml --out v1-unfinished")["runs_new"], 4);
    dir.assert_same_values(fixture("v1-unfinished-when-finished").to_str().unwrap(), "v1-unfinished");
}

#[test]
fn shards_merge_also_with_those_of_this_release() {
    let dir = TestDir::with("");
    dir.copy_fixture("v1-shards");
    let before = dir.files("v1-shards");
    dir.ok("merge v1-shards --out merged");
    dir.assert_same_values(fixture("v1-shards-when-merged").to_str().unwrap(), "merged");
    dir.ok("run v1-shards/shard-1-of-2/experiment.toml --out new --shard 1/2");
    dir.ok("merge v1-shards/shard-0-of-2 new --out mixed");
    dir.assert_same_tables("merged", "mixed");
    assert!(dir.files("v1-shards") == before);
}

#[cfg(unix)]
#[test]
fn a_folder_with_more_parts_than_file_handles_opens_and_migrates() {
    let dir = TestDir::with("");
    dir.copy_fixture("v1-town");
    let part = fs::read(&dir.parts("v1-town")[0]).unwrap();
    (1..1100).for_each(|serial| dir.write(&format!("v1-town/.epigrid/{serial:08}-0.part"), &part));
    for command in ["status v1-town", "run v1-town/experiment.toml --out v1-town --set replicas=3"] {
        let script = format!("ulimit -n 64; exec \"$0\" {command}");
        succeeds(Command::new("sh").args(["-c", &script, EPIGRID]).current_dir(dir.path("")));
    }
    assert!(dir.parts("v1-town").len() <= 3);
}
