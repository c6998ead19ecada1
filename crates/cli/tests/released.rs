//! The folders of every release. The fixtures are never regenerated: a new format adds folders beside them.

mod common;

use std::fs;

use common::{TestDir, fixture, numbers};

/// Finished sweeps with at most two replicas. A fixture's name starts with the version of its format.
const FINISHED: [&str; 14] = [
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
    "v2-sir",
    "v2-study",
    "v2-landscape",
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
        if ["v1-interventions", "v2-sir"].contains(folder) {
            dir.ok(&format!("compare {folder}-again --baseline lockdown.enabled=false"));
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
        let stored_format = format!("\"format_version\": {}", &folder[1..2]);
        assert!(dir.read(&format!("{folder}/manifest.json")).contains(&stored_format), "there was nothing to do");

        let extended = dir.json(&format!("{run} --set replicas={}", replicas + 1.0));
        assert_eq!(extended["runs_new"], extended["points"]);
        assert!(dir.read(&format!("{folder}/manifest.json")).contains("\"format_version\": 2"));
        assert!(dir.parts(folder).iter().all(|part| !part.ends_with("00000000-0.part")));
        let runs = dir.table(&format!("{folder}/runs.parquet"));
        assert!(runs.filter("replica", |replica| replica.number() < Some(replicas)) == stored, "{folder}");
        assert_eq!(dir.json(&format!("status {folder}"))["complete"], true);
    }
}

/// The run that was cut short is made again, while its first rows are still those that the release stored.
#[test]
fn a_higher_max_steps_gives_the_tables_of_a_fresh_folder() {
    let dir = TestDir::with("");
    for folder in ["v1-long-series", "v1-thinned", "v2-sir"] {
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
fn an_unfinished_folder_of_format_2_keeps_its_runs_and_gets_the_rest() {
    let dir = TestDir::with("");
    dir.copy_fixture("v2-unfinished");
    let status = dir.json("status v2-unfinished");
    assert_eq!([&status["runs"], &status["runs_missing"]], [4, 2]);
    dir.ok("replay v2-unfinished --point 1 --replica 1");
    for (out, new) in [("fresh", 6), ("v2-unfinished", 2)] {
        assert_eq!(dir.json(&format!("run v2-unfinished/experiment.toml --out {out}"))["runs_new"], new);
    }
    dir.assert_same_tables("v2-unfinished", "fresh");
}

#[test]
fn stored_maps_of_risk_are_reported_and_are_made_again_the_same() {
    let dir = TestDir::with("");
    dir.copy_fixture("v2-maps");
    dir.ok("report v2-maps --out stored.html");
    dir.ok("maps v2-maps --by 10");
    dir.assert_same_values(fixture("v2-maps").to_str().unwrap(), "v2-maps");
    dir.ok("report v2-maps --out again.html");
    assert!(dir.read("stored.html") == dir.read("again.html"));
}

#[test]
fn a_fit_with_a_likelihood_opens_and_carries_on_like_a_fresh_one() {
    let dir = TestDir::with("");
    dir.copy_fixture("v2-likelihood");
    dir.ok("export v2-likelihood --out exported");
    dir.assert_same_values("v2-likelihood", "exported");
    dir.ok("report v2-likelihood --out fit.html");
    let [fresh, resumed] = ["fresh", "v2-likelihood"].map(|out| {
        dir.json(&format!("calibrate v2-likelihood/experiment.toml --out {out} --set max_runs=1e6"))["runs_new"]
            .as_u64()
    });
    assert!(Some(0) < resumed && resumed < fresh, "{resumed:?} of {fresh:?}");
    dir.assert_same_tables("v2-likelihood", "fresh");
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
        let mut shell = std::process::Command::new("sh");
        common::succeeds(shell.args(["-c", &script, common::EPIGRID]).current_dir(dir.path("")));
    }
    assert!(dir.parts("v1-town").len() <= 3);
}
